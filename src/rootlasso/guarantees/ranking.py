"""`compare`: is one model's worst-case error larger than another's?"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rootlasso._records import Record, text_table
from rootlasso.chunks.inputs import in_memory
from rootlasso.designs import RowDesign, make_design
from rootlasso.designs.inputs import check_matrix, check_vector, check_weights
from rootlasso.guarantees.certificate import check_confidence
from rootlasso.guarantees.crossfit import fit_options, refit
from rootlasso.guarantees.losses import LossSummary
from rootlasso.guarantees.models import LinearView, is_fitted, take_apart, view_of
from rootlasso.guarantees.paired import paired_test
from rootlasso.guarantees.record import error_name, figure, standing_in_words
from rootlasso.guarantees.sampling import Sampling, generator
from rootlasso.guarantees.sensitivity import AnyShift, Sensitivity, in_words, is_exact
from rootlasso.guarantees.training_rows import find_fresh_rows
from rootlasso.penalties import L1
from rootlasso.shifts import Ball
from rootlasso.tuning.radii import Radius, RadiusRule, sample_radius

_METHODS = ("paired", "bounded", "moments")


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Record):
    """A test of "first is no worse than second", by worst-case error under one shift.

    Attributes:
        first, second: The fitted models that were compared.
        errors, shift_costs: For each model, its error on the rows and what the shift adds at worst.
        statistic: The difference in standard errors, or the paper's T_n.
        pvalue: A small one shows that the first model is worse. A large one shows nothing.
        critical_value: What T_n must pass at this confidence. None for the paired test.
    """

    first: Any
    second: Any
    errors: tuple[float, float]
    shift_costs: tuple[float, float]
    statistic: float
    pvalue: float
    critical_value: float | None
    shift: AnyShift
    confidence: float
    r: float
    n_rows: int
    method: str
    standing: str
    assumptions: tuple[str, ...]

    @property
    def difference(self) -> float:
        """The first model's worst-case error less the second's."""
        return self.errors[0] - self.errors[1] + (self.shift_costs[0] - self.shift_costs[1])

    @property
    def rejected(self) -> bool:
        """Whether the first model is shown to be worse, at this confidence."""
        return self.pvalue <= 1 - self.confidence

    @property
    def statement(self) -> str:
        verdict = "The first model is worse" if self.rejected else "The first model is not shown to be worse"
        condition = f" if {in_words(self.shift)}" if any(self.shift_costs) else ""
        side = "below" if self.difference < 0 else "above"
        return (
            f"{verdict} (p = {self.pvalue:.2g}). Its {'worst ' * bool(condition)}{error_name(self.r)} is "
            f"{figure(abs(self.difference))} {side} the second's{condition}."
        )

    def __str__(self) -> str:
        rows = [
            [name, *map(figure, (error, cost, error + cost))]
            for name, error, cost in zip(("First", "Second"), self.errors, self.shift_costs, strict=True)
        ]
        table = text_table([f"{self.n_rows:,} rows", error_name(self.r), "Shift", "At worst"], rows)
        test = f"The {self.method} test's statistic is {self.statistic:.4g}"
        test += "." if self.critical_value is None else f", and must pass {self.critical_value:.4g}."
        return "\n\n".join(
            [self.statement, table, f"{test} {standing_in_words(self.standing, self.assumptions)}"]
        )


def compare(
    first: Any,
    second: Any,
    X: Any,
    y: Any,
    shift: AnyShift = 0.0,
    method: str | RadiusRule = "paired",
    *,
    confidence: float = 0.95,
    sample_weight: Any = None,
    clusters: Any = None,
    time_ordered: bool = False,
    r: float | None = None,
    random_state: Any = 0,
) -> Comparison:
    """Test "first is no worse than second", by their worst-case errors under one shift.

    Args:
        first, second: Two fitted models, as `certify` takes them, or two unfitted estimators. For the
            paired test, copies of those are fitted to half of the rows and tested on the rest.
        method: `"paired"` is a bootstrap on rows that neither model saw. `"bounded"` and `"moments"`, or a
            `RadiusRule` of those names, give the paper's T_n: valid on any rows, but almost powerless.
        r: The errors are L^r norms. It is needed only if the models' losses differ.

    The other arguments are those of `certify`.
    """
    name = method.name if isinstance(method, RadiusRule) else method
    if name not in _METHODS:
        raise ValueError(f"method must be one of {', '.join(_METHODS)}, not {method!r}.")
    confidence, rng = check_confidence(confidence), generator(random_state)
    if is_fitted(first) != is_fitted(second):
        raise ValueError("first and second must both be fitted, or both be unfitted.")
    X, y, sample_weight, clusters = in_memory(X, y, sample_weight, clusters)
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
    y, weights = check_vector(y, n_rows, "y"), check_weights(sample_weight, n_rows)
    sampling = Sampling.of(n_rows, weights, clusters, time_ordered)
    if name != "paired" and sampling.is_dependent:
        raise ValueError("T_n needs independent rows. With clusters or time_ordered, use method='paired'.")
    if not is_exact(shift):
        raise ValueError("compare needs exact worst cases, so the Ball's penalty must be a norm.")

    rows, notes, guard = sampling.counted(), [], name == "paired" and is_fitted(first)
    if not is_fitted(first):
        train = rows
        if name == "paired":
            sampling.take(rows).require_units(4)
            halves = sampling.take(rows).split(2, rng)
            train, rows = rows[halves == 0], rows[halves == 1]
            notes.append(f"The verdict is on these two fits, made on {len(train):,} other rows.")
        first, second = (
            refit(model, X, y, train, fit_options(take_apart(model)[1], weights, sampling.clusters))
            for model in (first, second)
        )
    views = [view_of(model, X, y, weights) for model in (first, second)]
    if guard:
        advice = "compare needs rows that neither model saw. Or pass both unfitted, and it splits the rows."
        masks, checks = zip(*(find_fresh_rows(view, X, advice) for view in views), strict=True)
        rows = np.flatnonzero(masks[0] & masks[1])
        notes += [f"{name} model: {check}" for name, check in zip(("First", "Second"), checks, strict=True)]
    sampling = sampling.take(rows)
    sampling.require_units(2)

    r = _common_exponent(views, r)
    residuals = np.array([view.residuals()[rows] for view in views])
    errors = [LossSummary.of(each, r, sampling.weights).error for each in residuals]
    costs, critical_value, standing = [view.sensitivity.cost(shift) for view in views], None, "approximation"
    if any(costs) or name != "paired":
        units = _common_units(views)
        costs = [each.cost(shift) for each in units]
    if name == "paired":
        statistic, pvalue = paired_test(residuals, sampling, r, costs[0] - costs[1], rng)
        notes.insert(0, sampling.assumption())
    else:
        difference = errors[0] - errors[1] + costs[0] - costs[1]
        statistic, radius_at = _papers_statistic(
            _unscaled_design(views, X), units, shift, method, r, difference
        )
        radius = radius_at(confidence)
        critical_value, standing = radius.value * radius.n_rows ** (0.5 / r), radius.standing
        pvalue, notes = _least_level(statistic / radius.n_rows ** (0.5 / r), radius_at), [*radius.assumptions]
    return Comparison(
        first=first,
        second=second,
        errors=(errors[0], errors[1]),
        shift_costs=(costs[0], costs[1]),
        statistic=statistic,
        pvalue=pvalue,
        critical_value=critical_value,
        shift=shift,
        confidence=confidence,
        r=r,
        n_rows=len(rows),
        method=name,
        standing=standing,
        assumptions=tuple(notes),
    )


def _common_exponent(views: list[LinearView], given: float | None) -> float:
    first, second = (view.exponent(given) for view in views)
    if first != second:
        raise ValueError(f"The models minimise different errors (r = {first:g} and {second:g}). Give r.")
    return first


def _common_units(views: list[LinearView]) -> list[Sensitivity]:
    """Both models' coefficients in one scaling: the first model's, unless only the second knows its own."""
    first, second = views
    units = [view.sensitivity for view in views]
    if first.slopes is None or second.slopes is None:
        one, other = first.design.X, second.design.X
        if one.shape != other.shape or (one != other).sum():
            raise ValueError(
                "One shift cannot act on both models, as their pipelines make different columns. "
                "Use the paired test with shift=0, or transform X first."
            )
        units = [view.inner_sensitivity for view in views]
    source = units[second.knows_its_units and not first.knows_its_units]
    return [replace(source, coef=each.coef) for each in units]


def _unscaled_design(views: list[LinearView], X: Any) -> RowDesign:
    """The rows in the units that `_common_units` speaks of."""
    design = views[0].design
    if views[0].steps is None or any(view.slopes is None for view in views):
        return design
    return make_design(check_matrix(X), design.y, design.weights, design.centre)


def _papers_statistic(
    design: RowDesign,
    units: list[Sensitivity],
    shift: AnyShift,
    rule: str | RadiusRule,
    r: float,
    difference: float,
) -> tuple[float, Callable[[float], Radius]]:
    """T_n, and the radius at any confidence. The norm is the Ball's, or else L1."""
    penalty, sigma = (shift.penalty, shift.sigma) if isinstance(shift, Ball) else (L1(), None)
    scales, sigma = units[0].column_scales, sigma or units[0].outcome_scale or 1.0

    def radius_at(confidence: float) -> Radius:
        scaling: dict[str, Any] = {"penalty": penalty, "column_scales": scales, "outcome_scale": sigma}
        return sample_radius(rule, design, r=r, confidence=confidence, random_state=0, **scaling)

    size = 2 * sigma + units[0].size(penalty) + units[1].size(penalty)
    return design.effective_rows ** (0.5 / r) * difference / size, radius_at


def _least_level(gap: float, radius_at: Callable[[float], Radius]) -> float:
    """The least alpha whose radius the gap passes, which is the test's p-value."""
    from scipy.optimize import brentq

    def shortfall(log_alpha: float) -> float:
        return radius_at(-np.expm1(log_alpha)).value - gap

    least, most = np.log(1e-12), -1e-9
    if shortfall(most) >= 0:
        return 1.0
    return float(np.exp(least if shortfall(least) <= 0 else brentq(shortfall, least, most, xtol=1e-6)))
