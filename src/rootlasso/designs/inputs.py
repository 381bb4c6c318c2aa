"""Turns what users pass into the few array types that the kernels take. Nothing passed in is changed."""

from typing import Any

import numpy as np
from scipy import sparse

from rootlasso._arrays import Floats, Indices, Matrix


def column_names(X: Any) -> list[str] | None:
    """A frame's column names, if they are all strings."""
    names = list(getattr(X, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def _as_floats(values: Any, name: str) -> Floats:
    from sklearn.utils import check_array

    if values is None:
        raise ValueError(f"This call requires {name} to be passed, but the target {name} is None.")
    try:
        return check_array(
            values, dtype=np.float64, ensure_all_finite=False, ensure_2d=False, allow_nd=True, input_name=name
        )
    except ValueError as error:
        raise ValueError(f"{name} must hold real numbers{_text_column(values)}: {error}") from None


def _text_column(X: Any) -> str:
    for name in column_names(X) or ():
        try:
            np.asarray(X[name], dtype=np.float64)
        except (TypeError, ValueError):
            return f", and column {name!r} does not"
    return ""


def _is_plain(values: Any) -> bool:
    """Whether scikit-learn's conversion, which costs more than a small fit, can be skipped."""
    return type(values) is np.ndarray and values.dtype.kind in "biuf" and values.size > 0


def check_matrix(X: Any, name: str = "X") -> Matrix:
    """A float64 array with one contiguous axis, or a CSC array. The first pass finds NaN and infinity."""
    if sparse.issparse(X):
        if X.dtype.kind == "c":
            raise ValueError(f"Complex data not supported in {name}.")
    elif np.ma.is_masked(X):
        raise ValueError(f"{name} has masked entries. Fill or drop them first.")
    else:
        X = X.astype(np.float64, copy=False) if _is_plain(X) else _as_floats(X, name)
    if X.ndim != 2:
        raise ValueError(f"{name} must have rows and columns, but has shape {X.shape}. Reshape your data.")
    if 0 in X.shape:
        raise ValueError(f"{name} is empty: its shape is {X.shape}.")
    if not sparse.issparse(X):
        low, high = sorted(X.strides)
        return X if X.flags.forc or (low == 8 and high % 8 == 0 and high > 8) else np.ascontiguousarray(X)
    X = X.tocsc()
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return sparse.csc_array(X).astype(np.float64, copy=False)


def check_vector(values: Any, n_rows: int, name: str) -> Floats:
    """One finite number for each row."""
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries. Fill or drop them first.")
    vector = values if _is_plain(values) else _as_floats(values, name)
    if vector.shape not in [(n_rows,), (n_rows, 1)]:
        raise ValueError(
            f"{name} must have one number for each of {n_rows} rows, but has shape {vector.shape}."
        )
    vector = np.ascontiguousarray(vector, dtype=np.float64).reshape(-1)
    if not (finite := np.isfinite(vector)).all():
        raise ValueError(f"{name} contains NaN or infinity, first in row {finite.argmin()}.")
    return vector


def check_weights(weights: Any, n_rows: int) -> Floats | None:
    if weights is None:
        return None
    weights = check_vector(
        np.full(n_rows, weights) if np.isscalar(weights) else weights, n_rows, "sample_weight"
    )
    if weights.min() < 0:
        raise ValueError(f"sample_weight is negative in row {weights.argmin()}.")
    if not weights.any():
        raise ValueError("sample_weight is zero in every row: some weight must be above zero.")
    return weights


def check_labels(labels: Any, n_rows: int, name: str) -> Indices:
    """Codes 0 to k - 1 for one label a row."""
    values = np.asarray(labels)
    if values.shape != (n_rows,):
        raise ValueError(
            f"{name} must have one label for each of {n_rows} rows, but has shape {values.shape}."
        )
    try:
        if (values == values).all():
            return np.unique(values, return_inverse=True)[1]
    except TypeError:
        pass
    raise ValueError(f"{name} must be all numbers or all strings, none missing.")
