"""Checks of the arguments that penalties share."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from rootlasso._arrays import Floats


def checked_weights(weights: ArrayLike, name: str = "weights") -> Floats:
    try:
        values = np.array(weights, dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a list of numbers.") from None
    if values.ndim != 1 or not np.all(np.isfinite(values) & (values >= 0)):
        raise ValueError(f"{name} must be a flat list of finite numbers, none negative.")
    return values


def checked_ratio(l1_ratio: float) -> float:
    if not isinstance(l1_ratio, Real) or not 0 <= l1_ratio <= 1:
        raise ValueError(f"l1_ratio must be a number from 0 to 1, not {l1_ratio!r}.")
    return float(l1_ratio)


def require_length(values: np.ndarray, n_columns: int, name: str) -> None:
    if len(values) != n_columns:
        raise ValueError(f"{name} has {len(values)} entries, but there are {n_columns} columns.")
