"""The paper's radii, and the bootstrap radius, measured on a sample.

With the stated confidence, every model `b` has a true error of at most its error on the sample plus
`radius * (outcome_scale + rho(b))`. A radius so serves both as `delta` and as a certificate.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rootlasso import radius
from rootlasso._arrays import Floats
from rootlasso._records import Record
from rootlasso.penalties import Penalty
from rootlasso.tuning.row_lengths import Rows, RowsElsewhere, farthest_row, length_norms
from rootlasso.tuning.uniform import uniform_radius

_OPTIONS = {
    "bounded": ("diameter",),
    "moments": ("moment", "s"),
    "normalized": ("s",),
    "asymptotic": ("diameter",),
    "uniform": (),
}
RADIUS_NAMES = tuple(_OPTIONS)
_INDEPENDENT = "The rows are independent draws from one distribution."


@dataclass(frozen=True)
class RadiusRule:
    """A radius, with what you know of the population. Use it as `delta=` or as `certify`'s `method=`.

    Rows are measured as `z = (x / column_scales_, y / outcome_scale_)`: in standard deviations by default,
    and in your own units with `standardize=False`. What is not given is estimated from the sample.

    Args:
        name: `"bounded"`, `"moments"`, `"normalized"`, `"asymptotic"` or `"uniform"`.
        diameter: For `bounded` and `asymptotic`: the greatest Euclidean distance between two possible rows.
        moment: For `moments`: a bound on `E ||z||^s`, with `z` centred if the model has an intercept.
        s: For `moments` and `normalized`: the moment's order, above `2 r`. The default is `2 r + 1`.
    """

    name: str
    diameter: float | None = None
    moment: float | None = None
    s: float | None = None

    def __post_init__(self) -> None:
        if self.name not in RADIUS_NAMES:
            raise ValueError(f"name must be one of {', '.join(RADIUS_NAMES)}, not {self.name!r}")
        for option in ("diameter", "moment", "s"):
            value = getattr(self, option)
            if value is not None and option not in _OPTIONS[self.name]:
                raise ValueError(f"the {self.name} radius has no use for {option}")
            if value is not None and not 0 < value < math.inf:
                raise ValueError(f"{option} must be positive and finite, not {value!r}")
        if self.moment is not None and self.s is None:
            raise ValueError("moment needs s, the order of that moment")


@dataclass(frozen=True, repr=False, eq=False)
class Radius(Record):
    """A radius, what it rests on, and the scaling in which it holds.

    Attributes:
        standing: `"theorem"`, `"approximation"` or `"heuristic"`.
        at_rows: The radius for another number of rows of the same kind.
    """

    name: str
    value: float
    n_rows: float
    standing: str
    assumptions: tuple[str, ...]
    column_scales: Floats
    outcome_scale: float
    at_rows: Callable[[float], float]

    def rows_for(self, target: float) -> float:
        """About how many rows bring the radius down to `target`: infinity if no number does."""
        low, high = math.log(self.n_rows), 700.0
        if target <= 0 or self.at_rows(math.exp(high)) > target:
            return math.inf
        while high - low > 1e-9:
            middle = (low + high) / 2
            low, high = (middle, high) if self.at_rows(math.exp(middle)) > target else (low, middle)
        return math.exp(high)

    def why_zero(self, delta_max: float) -> str:
        """Why a fit at this radius keeps no column, and how many rows it would take to keep one."""
        rows = self.rows_for(delta_max)
        cause = (
            f"Every coefficient is zero: the {self.name} radius at {self.n_rows:,.0f} rows is "
            f"{self.value:.3g}, and no column is worth its penalty above delta = {delta_max:.3g}."
        )
        if math.isinf(rows):
            return f"{cause} No number of rows like these would change that."
        count = f"{float(f'{rows:.2g}'):,.0f}" if rows < 1e12 else f"{rows:.1e}"
        return (
            f"{cause} The radius covers every linear model at once, so it shrinks slowly: it would take "
            f"about {count} rows like these to keep a column. delta='cv' is made for real sample sizes."
        )

    def __str__(self) -> str:
        head = f"The {self.name} radius at {self.n_rows:,.0f} rows is {self.value:.4g} ({self.standing})."
        return "\n".join([head, *(f"- {assumption}" for assumption in self.assumptions)])


def sample_radius(
    rule: str | RadiusRule,
    design: Rows,
    *,
    r: float,
    penalty: Penalty,
    column_scales: Floats,
    outcome_scale: float,
    confidence: float,
    random_state: Any,
) -> Radius:
    """The rule's radius for these rows, under `rho(b) = outcome_scale * penalty(column_scales b / ...)`."""
    rule = RadiusRule(rule) if isinstance(rule, str) else rule
    d = design.n_columns
    least_ratio = penalty.euclidean_constant(d)
    if least_ratio <= 0 or np.any((column_scales == 0) & (design.spreads > 0)):
        raise ValueError(
            f"the {rule.name} radius is infinite when a column has no penalty: "
            "give every column a positive penalty weight, or use another rule"
        )
    settings: dict[str, Any] = {"r": r, "confidence": confidence, "c": max(1 / least_ratio, 1)}
    s = 2 * r + 1 if rule.s is None else rule.s
    at_rows: Callable[[float], float]
    standing = "approximation" if rule.diameter is None and rule.moment is None else "theorem"

    if rule.name == "uniform":
        if r != 2:
            raise ValueError(f"the uniform radius needs r = 2, not r = {r:g}")
        if isinstance(design, RowsElsewhere):
            raise ValueError("the uniform radius resamples rows in memory, and these come in chunks")
        at_rows, notes = uniform_radius(
            design, penalty, column_scales, outcome_scale, confidence, random_state
        )
    elif rule.name == "normalized":
        column_norm, outcome_norm, _ = length_norms(design, column_scales, outcome_scale, s)
        column_scales = column_scales * (column_norm or 1.0)
        outcome_scale *= max(outcome_norm, 1.0)
        at_rows = partial(radius.normalized, d=d, s=s, **settings)
        notes = [
            f"The columns are scaled to E||x||^{s:g} = 1 and the outcome to E|y|^{s:g} <= 1. The theorem "
            "needs both in the population; here they are estimated from the sample."
        ]
    elif rule.name == "moments":
        moment = _moment(rule.moment, design, column_scales, outcome_scale, s)
        at_rows = partial(radius.moments, d=d, moment=moment, s=s, **settings)
        notes = [
            f"E||z||^{s:g} is at most {moment:.4g} for rows z in standard units, {_source(rule.moment)}."
        ]
    else:
        diameter = _diameter(rule.diameter, design, column_scales, outcome_scale)
        notes = [
            f"No two rows can lie over {diameter:.4g} apart in standard units, {_source(rule.diameter)}."
        ]
        if rule.name == "bounded":
            at_rows = partial(radius.bounded, d=d, diameter=diameter, **settings)
        else:
            at_rows, standing = partial(radius.asymptotic, diameter=diameter, **settings), "heuristic"
            notes.append("The radius rests on a large-sample limit that fails for some distributions.")

    n = max(design.effective_rows, 1.0)
    if design.is_weighted if isinstance(design, RowsElsewhere) else design.weights is not None:
        standing = "approximation" if standing == "theorem" else standing
        notes.append(f"The weighted rows are taken to be worth {n:,.0f} rows of equal weight.")
    assumptions = (_INDEPENDENT, *notes)
    return Radius(rule.name, at_rows(n), n, standing, assumptions, column_scales, outcome_scale, at_rows)


def _source(given: float | None) -> str:
    return "an estimate from the sample that later rows may exceed" if given is None else "as you stated"


def _diameter(given: float | None, design: Rows, column_scales: Floats, outcome_scale: float) -> float:
    """The sample's diameter lies between once and twice the distance from its mean to its outermost row."""
    reach = farthest_row(design, column_scales, outcome_scale)
    if given is not None and given < reach:
        raise ValueError(
            f"diameter is {given:g}, but the sample holds rows at least {reach:.4g} apart in standard units"
        )
    return 2 * reach if given is None else given


def _moment(
    given: float | None, design: Rows, column_scales: Floats, outcome_scale: float, s: float
) -> float:
    seen = length_norms(design, column_scales, outcome_scale, s)[2] ** s
    # By Markov's inequality, at most one sample in a hundred lies this far above a true bound.
    if given is not None and seen > 100 * given:
        raise ValueError(f"moment is {given:g}, but the sample's own is {seen:.4g} in standard units")
    return seen if given is None else given
