"""Turns options that name a table's columns into options for the columns of its matrix."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rootlasso._arrays import Mask
from rootlasso.guarantees.sensitivity import AnyShift
from rootlasso.penalties import Group, SparseGroup
from rootlasso.shifts import Ball, Shift
from rootlasso.tables.encoding import Encoding
from rootlasso.tables.table import find_name

OTHERS = "*"


class ByName:
    """Options for the matrix of `encoding`. In a fold, that may lack some of the columns that `whole` has.

    A name is that of a table's column, which stands for all its levels, or that of a single level or flag.
    """

    def __init__(self, encoding: Encoding, groups: Mapping[str, str], whole: Encoding | None = None) -> None:
        whole = whole or encoding
        self.encoding, self._groups = encoding, groups
        self._known = dict.fromkeys([*whole.is_number, *whole.names])

    def estimator(self, template: Any) -> Any:
        """An unfitted copy of the template, for this matrix."""
        from sklearn.base import clone

        given = template.get_params(deep=False)
        changes: dict[str, Any] = {}
        if "shift" in given:
            changes["shift"] = self.shift(given["shift"], by_position=True)
        if isinstance(given.get("penalty_weights"), Mapping):
            changes["penalty_weights"] = np.array(self._spread(given["penalty_weights"], 1.0, flags=True))
        if given.get("keep") is not None:
            names = [given["keep"]] if isinstance(given["keep"], str) else given["keep"]
            changes["keep"] = np.array(self._spread(dict.fromkeys(names, True), False, flags=True))
        if isinstance(given.get("penalty"), SparseGroup):
            changes["penalty"] = self.penalty(given["penalty"])
        elif "groups" in given and given.get("sparsity") != "coordinate":
            changes["groups"] = self._group_codes(given["groups"])
        elif self._groups:
            raise ValueError("groups has no effect on this estimator. Choose a group penalty or sparsity.")
        return clone(template).set_params(**changes)

    def penalty(self, template: Any, columns: Mask | slice = slice(None)) -> Any:
        if not isinstance(template, SparseGroup):
            return template
        codes = self._group_codes(template.groups)[columns]
        return Group(codes) if isinstance(template, Group) else SparseGroup(codes, template.l1_ratio)

    def shift(self, shift: AnyShift, by_position: bool = False) -> AnyShift:
        if isinstance(shift, Ball):
            return replace(shift, penalty=self.penalty(shift.penalty))
        if not isinstance(shift, Shift) or isinstance(shift.columns, float):
            return shift
        if not isinstance(shift.columns, dict):
            raise ValueError("The shift of a table's columns must be given by name.")
        amounts = self._spread(shift.columns, 0.0, flags=False)
        if by_position:
            return Shift(amounts, shift.outcome)
        named = zip(self.encoding.names, amounts, strict=True)
        return Shift({name: amount for name, amount in named if amount}, shift.outcome)

    def _spread(self, values: Mapping[Any, Any], default: Any, flags: bool) -> list[Any]:
        """A value for each column of the matrix. `flags` says whether a number passes its own to its flag."""
        found = {_find(key, self._known): value for key, value in values.items()}
        if len(found) < len(values):
            raise ValueError(f"One column is named twice among {list(values)}.")
        default = found.get(OTHERS, default)
        is_number = self.encoding.is_number
        return [
            found.get(name, default if is_number[source] and not flags else found.get(source, default))
            for name, source in zip(self.encoding.names, self.encoding.sources, strict=True)
        ]

    def _group_codes(self, own: Any) -> Any:
        labels = self._spread(self._groups, None, flags=True)
        keys = [
            (label, source if label is None else None)
            for label, source in zip(labels, self.encoding.sources, strict=True)
        ]
        codes = {key: code for code, key in enumerate(dict.fromkeys(keys))}
        groups = np.array([codes[key] for key in keys])
        if own is not None and len(own) and not np.array_equal(own, groups):
            raise ValueError("Leave the estimator's own groups empty, and give TableModel groups by name.")
        return groups


def _find(name: Any, known: Collection[str]) -> str:
    if not isinstance(name, str):
        raise TypeError(f"A table's columns are given by name, not as {name!r}.")
    return name if name == OTHERS else find_name(name, known, "a column of the model")
