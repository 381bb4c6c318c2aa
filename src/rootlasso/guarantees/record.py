"""The certificate: a bound on a model's error, its parts, and what it assumes."""

from dataclasses import dataclass, fields
from decimal import ROUND_CEILING, Context
from typing import Any

import numpy as np

from rootlasso._arrays import Floats
from rootlasso._records import Record, text_table
from rootlasso.guarantees.sensitivity import AnyShift, Sensitivity, in_words, is_exact
from rootlasso.shifts import Ball, Shift, check_amount

_STANDINGS = {"theorem": "a theorem", "approximation": "an approximation", "heuristic": "a heuristic"}
_COLUMNS_SHOWN = 8


@dataclass(frozen=True, repr=False, eq=False)
class Certificate(Record):
    """With probability `confidence`, the error on new data is at most `bound`, under every allowed shift.

    The error is the L^r norm of the residual, in the outcome's units: the RMSE for r = 2.

    Attributes:
        estimate: The error measured on the rows. For a radius as `method`, it may be a training error.
        unshifted_bound: The upper confidence bound on the error where nothing shifts.
        column_costs: What the shift of each column adds to it, in the order of `column_names`.
        outcome_cost: What the shift of the outcome adds.
        shift: The shift that was certified. A `Ball` does not survive `to_dict`, and comes back as None.
        condition: That shift in words.
        standing: `"theorem"`, `"approximation"` or `"heuristic"`.
    """

    estimate: float
    unshifted_bound: float
    column_costs: Floats
    outcome_cost: float
    shift: AnyShift | None
    condition: str
    confidence: float
    r: float
    n_rows: int
    method: str
    standing: str
    assumptions: tuple[str, ...]
    sensitivity: Sensitivity

    @property
    def shift_cost(self) -> float:
        return float(self.column_costs.sum() + self.outcome_cost)

    @property
    def bound(self) -> float:
        return self.unshifted_bound + self.shift_cost

    @property
    def column_names(self) -> list[str]:
        return self.sensitivity.names or [f"x{j}" for j in range(len(self.column_costs))]

    @property
    def statement(self) -> str:
        claim = (
            f"With {100 * self.confidence:.10g}% confidence, the {error_name(self.r)} on new data "
            f"is at most {_rounded_up(self.unshifted_bound)}"
        )
        if not self.shift_cost:
            return f"{claim}."
        return f"{claim}, and at most {_rounded_up(self.bound)} if {self.condition}."

    def bound_at(self, shift: AnyShift) -> float:
        """The bound under another shift. It holds for all shifts at once, at the same confidence."""
        return self.unshifted_bound + self.sensitivity.cost(shift)

    def tolerable_shift(self, limit: float, pattern: AnyShift = 1.0) -> float:
        """How much shift the model can take before its error may pass `limit`.

        The answer is in standard deviations of every column and the outcome, or else in multiples of
        `pattern`. It is 0 if the limit may be passed with no shift at all, and infinite if the model
        ignores all that `pattern` moves.
        """
        room, cost = check_amount(limit, "limit") - self.unshifted_bound, self.sensitivity.cost(pattern)
        return 0.0 if room < 0 else room / cost if cost else np.inf

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON types, with the bound and the statement for readers that do not rebuild the record."""
        content = _plain(self) | {"shift": _plain_shift(self.shift), "sensitivity": _plain(self.sensitivity)}
        return {"statement": self.statement, "bound": self.bound, "shift_cost": self.shift_cost, **content}

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> "Certificate":
        """The inverse of `to_dict`. Raises `ValueError` on anything that it could not have written."""
        try:
            return _rebuild(content)
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"This is not a certificate: {cause}") from None

    def __str__(self) -> str:
        parts = [
            (f"Error on {self.n_rows:,} rows ({self.method})", self.estimate),
            ("Allowance for sampling", self.unshifted_bound - self.estimate),
            *self._shift_parts(),
        ]
        rows = [[name, figure(value)] for name, value in parts]
        table = text_table(["", error_name(self.r)], [*rows, ["Bound", _rounded_up(self.bound)]])
        return "\n\n".join([self.statement, table, standing_in_words(self.standing, self.assumptions)])

    def _shift_parts(self) -> list[tuple[str, float]]:
        costs, names = self.column_costs, self.column_names
        order = [j for j in np.argsort(-np.abs(costs), kind="stable") if costs[j]]
        parts = [(f"Shift of {names[j]}", costs[j]) for j in order[:_COLUMNS_SHOWN]]
        if rest := order[_COLUMNS_SHOWN:]:
            parts.append((f"Shift of {len(rest):,} more", costs[rest].sum()))
        return [*parts, ("Shift of the outcome", self.outcome_cost)] if self.outcome_cost else parts


def shifted_certificate(
    sensitivity: Sensitivity, shift: AnyShift, assumptions: list[str], shift_notes: list[str], **known: Any
) -> Certificate:
    """Add a shift's cost to what is `known` of the error where nothing shifts."""
    columns, outcome = sensitivity.costs(shift)
    if columns.any() or outcome:
        exactness = "exact" if is_exact(shift) else "only an upper bound, as the penalty is not a norm"
        assumptions = [*assumptions, f"The data moves no further than stated. The cost is {exactness}."]
        assumptions += shift_notes
    return Certificate(
        column_costs=columns,
        outcome_cost=outcome,
        shift=shift,
        condition=in_words(shift),
        assumptions=tuple(assumptions),
        sensitivity=sensitivity,
        **known,
    )


def error_name(r: float) -> str:
    return "RMSE" if r == 2 else "mean absolute error" if r == 1 else f"L^{r:g} error"


def standing_in_words(standing: str, assumptions: tuple[str, ...]) -> str:
    return "\n".join([f"This is {_STANDINGS[standing]}. It assumes:", *(f"- {each}" for each in assumptions)])


def figure(value: float) -> str:
    """Four significant digits, written out in full where that is easier to read."""
    text = f"{value:.4g}"
    return f"{float(text):,.0f}" if 1e3 <= abs(value) < 1e12 else text


def _rounded_up(bound: float) -> str:
    """Four digits, never below the bound that they stand for."""
    return figure(float(Context(prec=4, rounding=ROUND_CEILING).create_decimal(repr(float(bound)))))


def _plain(record: Any) -> dict[str, Any]:
    values = {field.name: getattr(record, field.name) for field in fields(record)}
    lists = {name: list(v) for name, v in values.items() if isinstance(v, tuple | list)}
    return values | lists | {name: v.tolist() for name, v in values.items() if hasattr(v, "tolist")}


def _plain_shift(shift: AnyShift | None) -> Any:
    if not isinstance(shift, Shift):
        return None if shift is None or isinstance(shift, Ball) else float(shift)
    if isinstance(shift.columns, dict):  # As pairs, since JSON would turn a position into a name.
        return {"pairs": [list(pair) for pair in shift.columns.items()], "outcome": shift.outcome}
    return {"columns": np.array(shift.columns).tolist(), "outcome": shift.outcome}


def _rebuild(content: dict[str, Any]) -> Certificate:
    units, shift = content["sensitivity"], content["shift"]
    n_columns = len(units["coef"])
    names = None if units["names"] is None else _texts(units["names"], "names")
    if names is not None and len(names) != n_columns:
        raise ValueError(f"it has {len(names)} names for {n_columns} columns")
    coef, spreads, scales = (
        _numbers(units, k, n_columns) for k in ("coef", "column_spreads", "column_scales")
    )
    y_spread, y_scale = (check_amount(units[key], key) for key in ("outcome_spread", "outcome_scale"))
    sensitivity = Sensitivity(coef, names, spreads, y_spread, scales, y_scale)
    if isinstance(shift, dict):
        shift = Shift(dict(shift["pairs"]) if "pairs" in shift else shift["columns"], shift["outcome"])
    elif shift is not None:
        shift = check_amount(shift, "shift")
    amounts = ("estimate", "unshifted_bound", "outcome_cost", "confidence", "r", "n_rows")
    known: dict[str, Any] = {key: check_amount(content[key], key) for key in amounts}
    known |= {key: _texts([content[key]], key)[0] for key in ("condition", "method", "standing")}
    if known["standing"] not in _STANDINGS or not 0 < known["confidence"] < 1 or known["r"] < 1:
        raise ValueError("its standing, confidence or r is out of range")
    known["n_rows"] = int(known["n_rows"])
    return Certificate(
        **known,
        column_costs=_numbers(content, "column_costs", n_columns),
        shift=shift,
        assumptions=tuple(_texts(content["assumptions"], "assumptions")),
        sensitivity=sensitivity,
    )


def _numbers(content: dict[str, Any], key: str, length: int) -> Floats:
    values = np.array(content[key], dtype=np.float64)
    if values.shape != (length,) or not np.isfinite(values).all():
        raise ValueError(f"{key} must be {length} finite numbers")
    return values


def _texts(values: Any, key: str) -> list[str]:
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise ValueError(f"{key} must be text")
    return list(values)
