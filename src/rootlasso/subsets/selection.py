"""From a design and options to the chosen subset."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rootlasso._arrays import Floats, Mask
from rootlasso._records import Record, text_table
from rootlasso._threads import one_scipy_thread
from rootlasso.designs import Design
from rootlasso.subsets.criterion import EXACT_FIT, make_criterion, terms
from rootlasso.subsets.objective import Objective
from rootlasso.subsets.options import check_count, check_K, check_noise, column_mask, priors_of
from rootlasso.subsets.problem import Problem
from rootlasso.subsets.repeats import merge_repeats, prefer_first_copies
from rootlasso.subsets.search import search_settings

_LARGEST_SIZE = 2000


@dataclass(frozen=True, repr=False, eq=False)
class Selection(Record):
    """The chosen subset, its least-squares fit, and what was proved about it. All in the user's units."""

    support: Mask
    coef: Floats
    intercept: float
    criterion: float
    rss: float
    rank: int
    sparsity: str
    size: int | None
    optimal: bool
    lower_bound: float  # on the criterion; with `size`, on the RSS
    nodes: int
    names: Sequence[str] | None

    @property
    def statement(self) -> str:
        """What is known of the choice, in a sentence."""
        unit = "group" if self.sparsity == "group" else "column"
        goal = "RSS" if self.size is not None else "criterion"
        rivals = "subset" if self.size is None else f"subset of {self.size} {unit}{'s' * (self.size != 1)}"
        if self.optimal:
            return f"Proved optimal: no {rivals} has a lower {goal}."
        return (
            f"The best found, not proved optimal: every {rivals} has {goal} at least {self.lower_bound:.6g}."
        )

    def __str__(self) -> str:
        columns = np.flatnonzero(self.support).tolist()
        rows = [(self.names[j] if self.names else f"x{j}", f"{self.coef[j]:.6g}") for j in columns]
        return "\n".join(
            [
                f"{len(columns)} of {len(self.support)} columns, {self.sparsity} sparsity",
                text_table(["column", "coefficient"], [*rows, ("(intercept)", f"{self.intercept:.6g}")]),
                f"Criterion {self.criterion:.6g}, RSS {self.rss:.6g}, {self.nodes:,} nodes.",
                self.statement,
            ]
        )


@one_scipy_thread
def select(
    design: Design,
    sparsity: str = "coordinate",
    groups: Any = None,
    noise: float | None = None,
    K: float = 1.1,
    size: int | None = None,
    *,
    keep: Any = None,
    max_nodes: int | None = None,
    names: list[str] | None = None,
) -> Selection:
    """Choose columns of any design, a summary's included. The options are those of `SubsetRegressor`."""
    kept = column_mask(() if keep is None else keep, names, design.n_columns, "keep")
    priors = priors_of(sparsity, groups, kept)
    K, noise = check_K(K), None if noise is None else check_noise(noise)
    size, max_nodes = check_count(size, "size"), check_count(max_nodes, "max_nodes")
    problem = Problem(merge_repeats(design) if noise is None else design, kept)
    unit = problem.design.effective_rows * problem.y_scale**2
    criterion = make_criterion(K, None if noise is None else noise / unit * noise, problem.rows)
    if size is None:
        if terms(criterion, 0, 1.0)[1] == math.inf:
            raise ValueError(
                f"With {problem.design.effective_rows:.3g} sample(s), the intercept and the kept columns "
                "leave too few rows to estimate the noise. Give noise or size, or more rows."
            )
        objectives = [Objective(problem, prior, criterion) for prior in priors]
    else:
        if size > (n_units := len(priors[0].family_of)):
            units = "groups" if sparsity == "group" else "columns"
            raise ValueError(f"size is {size}, but there are only {n_units} {units} to choose from.")
        if min(size, problem.rows) > _LARGEST_SIZE:
            raise ValueError(f"size is {size}, but the search takes at most {_LARGEST_SIZE}.")
        # At a fixed number of columns their groups change the criterion, but not which subset fits best.
        plain = priors[0] if sparsity == "group" else priors_of("coordinate", None, kept)[0]
        objectives = [Objective(problem, plain, make_criterion(K, 0.0, problem.rows, most_units=size))]
    objective, outcome = search_settings(objectives, max_nodes)

    best = prefer_first_copies(objective, outcome.best)
    fit = best.projection
    prior = (
        objective.prior if size is None else min(priors, key=lambda prior: prior.code_length(best.support))
    )
    slope, offset = terms(criterion, fit.rank, prior.code_length(best.support))
    rss = fit.rss if fit.rss > EXACT_FIT else 0.0
    value = slope * rss + offset
    optimal = outcome.lower_bound >= outcome.best.score
    attained = value if size is None else rss
    # Scores carry a trace of the rule for ties.
    bound = attained if optimal else min(max(outcome.lower_bound * (1 - 1e-7) - 1e-150, 0.0), attained)
    support = kept.copy()
    support[problem.candidates] = best.support
    coef, intercept = problem.coefficients(fit)
    return Selection(
        support=support,
        coef=coef,
        intercept=intercept,
        criterion=value * unit,
        rss=rss * unit,
        rank=fit.rank,
        sparsity=prior.setting,
        size=size,
        optimal=optimal,
        lower_bound=bound * unit,
        nodes=outcome.nodes,
        names=names,
    )
