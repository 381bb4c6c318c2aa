"""Checks of the options that subset selection and its risk bounds share."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

from rootlasso._arrays import Floats, Indices, Mask
from rootlasso.designs.inputs import check_labels, check_vector
from rootlasso.subsets.priors import SETTINGS, Prior, make_prior

_WIDEST_GROUP = 1000


def _number_above(value: Any, least: float, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not least < float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number above {least:g}, not {value!r}.")
    return float(value)


def check_K(K: Any) -> float:
    return _number_above(K, 1, "K")


def check_noise(noise: Any) -> float:
    return _number_above(noise, 0, "noise")


def check_count(count: Any, name: str) -> int | None:
    if count is None:
        return None
    if isinstance(count, bool) or not isinstance(count, Integral) or count < 0:
        raise ValueError(f"{name} must be None or a whole number, at least 0, not {count!r}.")
    return min(int(count), 1 << 62)


def check_coef(coef: Any, n_columns: int) -> Floats:
    if np.shape(coef) != (n_columns,):
        raise ValueError(
            f"coef must have one number for each of {n_columns} columns, but has shape {np.shape(coef)}."
        )
    return check_vector(coef, n_columns, "coef")


def column_mask(columns: Any, names: list[str] | None, n_columns: int, argument: str) -> Mask:
    """A mask from a mask, or from columns given by name or position."""
    mask = np.zeros(n_columns, bool)
    items = list(columns) if np.iterable(columns) and not isinstance(columns, str) else [columns]
    if len(items) == n_columns and all(isinstance(item, bool | np.bool_) for item in items):
        return np.array(items)
    places: dict[Any, int] = {name: place for place, name in enumerate(names or ())}
    for item in items:
        if isinstance(item, str) and item in places:
            mask[places[item]] = True
        elif isinstance(item, Integral) and not isinstance(item, bool) and 0 <= int(item) < n_columns:
            mask[int(item)] = True
        else:
            raise ValueError(
                f"{argument} must hold names of X's columns, positions from 0 to {n_columns - 1}, "
                f"or a boolean for each column, but holds {item!r}."
            )
    return mask


def _group_codes(groups: Any, n_columns: int) -> Indices:
    if groups is None:
        return np.arange(n_columns)
    if (shape := np.asarray(groups, dtype=object).shape) != (n_columns,):
        raise ValueError(
            f"groups must have one label for each of {n_columns} columns, but has shape {shape}."
        )
    return check_labels(groups, n_columns, "groups")


def priors_of(sparsity: Any, groups: Any, kept: Mask, pooled: bool = True) -> list[Prior]:
    """The priors that a value of `sparsity` pools, on the columns that are not kept."""
    if not isinstance(sparsity, str) or sparsity not in (*SETTINGS, "auto"):
        raise ValueError(f"sparsity must be one of {(*SETTINGS, 'auto')}, not {sparsity!r}.")
    if groups is None and sparsity in SETTINGS[1:]:
        raise ValueError(f"sparsity={sparsity!r} needs groups, one label for each column.")
    settings = (sparsity,) if sparsity != "auto" else SETTINGS[:1] if groups is None else SETTINGS
    codes = _group_codes(groups, len(kept))
    if kept.any():
        codes = np.unique(codes[~kept], return_inverse=True)[1]
    if "group" in settings and (widest := np.bincount(codes).max(initial=0)) > _WIDEST_GROUP:
        raise ValueError(
            f"groups has a group of {widest} columns, and the group setting takes at most {_WIDEST_GROUP}. "
            "Split it, put it in keep, or use sparsity='sparse-group'."
        )
    return [make_prior(setting, codes).pooled(len(settings) if pooled else 1) for setting in settings]
