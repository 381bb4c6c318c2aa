"""How well subset selection can do on a given design and truth, in each sparsity setting."""

import math
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rootlasso._arrays import Floats, Mask
from rootlasso._records import Record, text_table
from rootlasso._threads import one_scipy_thread
from rootlasso.designs import make_design
from rootlasso.designs.inputs import check_matrix, column_names
from rootlasso.subsets.criterion import EXACT_FIT, make_criterion, terms
from rootlasso.subsets.objective import Objective
from rootlasso.subsets.options import check_coef, check_count, check_K, check_noise, column_mask, priors_of
from rootlasso.subsets.priors import Prior
from rootlasso.subsets.problem import Problem, Projection
from rootlasso.subsets.search import default_budget, search

_REASONS = {
    "coordinate": "the columns that matter are scattered, so groups do not help to find them",
    "group": "the columns that matter nearly fill their groups, so only the groups need to be found",
    "sparse-group": "the columns that matter lie in few groups, but fill little of them",
}


@dataclass(frozen=True, repr=False, eq=False)
class Oracle(Record):
    """A setting's least `risk + noise^2 (L + 1)` over subsets, and the subset that has it."""

    value: float
    support: Mask
    proved: bool  # if not, `value` may be above the least

    def __str__(self) -> str:
        return f"{self.value:.6g} at {self.support.sum()} columns ({'proved' if self.proved else 'searched'})"


@dataclass(frozen=True, repr=False, eq=False)
class RiskBound(Record):
    """Risks are expected sums, over the rows of X, of the squared error in the fitted mean."""

    bound: float  # `constant` times `oracle`
    sharp_bound: float  # the inequality that `bound` is simplified from: as valid, and never larger
    constant: float
    oracle: float
    oracles: Mapping[str, Oracle]
    proved: bool  # whether `oracle` is proved to be the minimum
    subset_risk: float
    subset: Mask
    sparsity: str
    best_setting: str
    K: float
    noise: float

    standing = "theorem"

    @property
    def assumptions(self) -> tuple[str, ...]:
        searched = "The minimum over subsets was searched, not proved. Any subset gives a valid bound."
        return (
            "The rows of X are fixed, and y is X @ coef plus independent Gaussian noise.",
            f"The estimator is given noise={self.noise:g} and K={self.K:g}, and attains its optimum.",
            *(() if self.proved else (searched,)),
        )

    @property
    def advice(self) -> str:
        """Which setting suits the problem, and why."""
        if len(self.oracles) == 1:
            return "Give groups to compare the coordinate setting with the group and sparse-group ones."
        best = self.oracles[self.best_setting]
        reason = _REASONS[self.best_setting] if best.support.any() else "no column stands out from the noise"
        return f"The {self.best_setting} setting has the least oracle term: {reason}."

    def __str__(self) -> str:
        rows = [
            (
                name,
                f"{oracle.value:.6g}",
                str(oracle.support.sum()),
                "proved" if oracle.proved else "searched",
            )
            for name, oracle in self.oracles.items()
        ]
        sentences = [
            f"With sparsity={self.sparsity!r} the risk is at most {self.sharp_bound:.6g}, and so at most "
            f"{self.bound:.6g}: the constant {self.constant:.6g} times the oracle term {self.oracle:.6g}.",
            f"Least squares on the subset of {self.subset.sum()} columns has risk {self.subset_risk:.6g}.",
            self.advice,
            " ".join(["This is a theorem.", *self.assumptions]),
        ]
        table = text_table(["setting", "oracle term", "columns", "minimum"], rows)
        return "\n".join([table, *(textwrap.fill(sentence, 100) for sentence in sentences)])


def _remainder(K: float, a: Any) -> Any:
    """What the theorem adds to the minimum, in units of the noise's variance, for any 1 < a < K."""
    return a + 2 * a * K / (K - a)


def risk_constant(K: float) -> float:
    a = (K + 1) / 2
    return a / (a - 1) * max(4 * K, _remainder(K, a))


def _sharp_bound(K: float, least: float) -> float:
    a: Floats = 1 + (K - 1) * np.linspace(0, 1, 1001)[1:-1]
    return float((a / (a - 1) * (least + _remainder(K, a))).min())


@one_scipy_thread
def risk_bound(
    X: Any,
    coef: Any,
    noise: float,
    sparsity: str = "coordinate",
    groups: Any = None,
    *,
    K: float = 1.1,
    subset: Any = None,
    fit_intercept: bool = False,
    max_nodes: int | None = None,
) -> RiskBound:
    """Bound the risk of `SubsetRegressor` when `y = X @ coef` plus Gaussian noise of known size.

    Args:
        X: The design: an array, a frame or a sparse matrix.
        coef: The true coefficients, or a guess at them.
        noise: The standard deviation of the noise.
        sparsity: The estimator's setting. Given `groups`, all three oracle terms are reported in any case.
        groups: One label for each column.
        K: The estimator's constant, above 1.
        subset: The columns whose exact least-squares risk is wanted, as a mask, names or positions. By
            default, those with a coefficient.
        fit_intercept: Whether the estimator fits an intercept, which adds `noise**2` to every risk.
        max_nodes: The budget of each search for a minimum. By default they take a few seconds in all.
    """
    names, X = column_names(X), check_matrix(X)
    coef, noise, K = check_coef(coef, X.shape[1]), check_noise(noise), check_K(K)
    max_nodes, truth, nothing = check_count(max_nodes, "max_nodes"), coef != 0, np.zeros(len(coef), bool)
    subset = truth if subset is None else column_mask(subset, names, len(coef), "subset")
    priors = priors_of(sparsity, groups, nothing)
    with np.errstate(invalid="ignore"):
        mean = np.nan_to_num(
            X @ coef, posinf=0, neginf=0
        )  # the design then names a column that is not finite
    problem = Problem(make_design(X, mean, None, fit_intercept, names), nothing)
    variance = (noise / problem.y_scale) ** 2 / X.shape[0]

    def minimise(prior: Prior, hint: Mask, K: float, per_rank: float, per_length: float) -> Oracle:
        criterion = make_criterion(K, variance, problem.rows, per_rank=per_rank, per_length=per_length)
        objective = Objective(problem, prior, criterion)
        budget = default_budget(objective) // 4 if max_nodes is None else max_nodes
        outcome = search(objective, budget, may_give_up=max_nodes is None, hint=hint)
        best, proved = outcome.best, outcome.lower_bound >= outcome.best.score
        cost = terms(criterion._replace(variance=1.0), best.projection.rank, best.length)[1]
        return Oracle(bias(best.projection) + noise**2 * cost, best.support, proved)

    def bias(projection: Projection) -> float:
        return projection.rss * problem.y_scale**2 * X.shape[0] if projection.rss > EXACT_FIT else 0.0

    # The intercept is fitted apart from the selection, so its risk simply adds.
    intercept_risk, oracles = noise**2 * fit_intercept, {}
    for prior in priors_of("auto", groups, nothing, pooled=False):
        least = minimise(prior, truth, 0.0, 1.0, 1.0)
        oracles[prior.setting] = replace(least, value=least.value + noise**2 + intercept_risk)
    oracle = min(oracles[prior.setting].value for prior in priors) + noise**2 * math.log(len(priors))
    sharp = min(minimise(prior, oracles[prior.setting].support, K, -1.0, 0.0).value for prior in priors)
    projection = problem.project(subset)
    return RiskBound(
        bound=risk_constant(K) * oracle,
        sharp_bound=noise**2 * _sharp_bound(K, sharp / noise**2) + intercept_risk,
        constant=risk_constant(K),
        oracle=oracle,
        oracles=oracles,
        proved=all(oracles[prior.setting].proved for prior in priors),
        subset_risk=bias(projection) + noise**2 * projection.rank + intercept_risk,
        subset=subset,
        sparsity=sparsity,
        best_setting=min(oracles, key=lambda setting: oracles[setting].value),
        K=K,
        noise=noise,
    )
