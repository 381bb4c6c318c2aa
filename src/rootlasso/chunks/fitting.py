"""A whole fit to rows in chunks: choose delta by its rule, and solve there."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from rootlasso._arrays import Floats
from rootlasso.chunks.band import solve_on_bands
from rootlasso.chunks.design import ChunkedDesign
from rootlasso.chunks.newton import solve_by_newton_passes
from rootlasso.chunks.passes import Search
from rootlasso.chunks.sampled import WIDEST_SAMPLE, cross_validate_sample
from rootlasso.chunks.source import unserved
from rootlasso.designs.parts import SummaryParts
from rootlasso.solvers.driver import Solutions
from rootlasso.solvers.objective import Objective
from rootlasso.tuning.fitting import Fit, Rule, fit_parts, fit_path
from rootlasso.tuning.folds import Folding
from rootlasso.tuning.pivotal import pivotal_delta
from rootlasso.tuning.radii import RadiusRule, sample_radius
from rootlasso.tuning.recipe import Fitter, Recipe


def check_streamed(rule: Rule, cv: Any) -> None:
    """Refuse what batches that are seen once cannot serve."""
    if not (isinstance(rule, float) or rule in ("cv", "pivotal")):
        raise ValueError(
            f"delta={rule!r} needs a second look at the rows. partial_fit takes a number, 'cv' or 'pivotal'."
        )
    _check_folds(rule, cv)


def _check_folds(rule: Rule, cv: Any) -> None:
    if rule == "cv" and not isinstance(cv, Integral):
        raise unserved("A splitter or a list as cv", "Give a number of folds.")


def check_served(recipe: Recipe, rule: Rule, cv: Any) -> None:
    """Refuse, before any pass, what chunks cannot serve."""
    name = rule.name if isinstance(rule, RadiusRule) else rule
    if name in ("robust", "uniform"):
        raise unserved(f"delta={name!r}", "Use a number, 'cv', 'pivotal' or another radius.")
    _check_folds(rule, cv)
    if recipe.r != 2 and recipe.refit:
        raise unserved(f"refit at r = {recipe.r:g}", "Fit the chosen columns again with delta=0.")
    if recipe.r != 2 and (width := len(recipe.penalty_weights)) > WIDEST_SAMPLE:
        raise ValueError(
            f"{width:,} columns are too many for r = {recipe.r:g} in chunks: the limit is {WIDEST_SAMPLE}, "
            "as a sample of the rows must fit in memory. Use fewer columns, or r = 2."
        )


def _solve_by_passes(design: ChunkedDesign, objective: Objective, delta: float, tol: float) -> Solutions:
    search = Search(design, objective, delta, tol)
    (solve_on_bands if objective.r == 1 else solve_by_newton_passes)(search)
    line, scale = search.line(search.point), search.problem.y_scale
    intercept = line.y_mean - line.coef @ line.means + line.offset
    figures = line.coef, intercept, search.loss * scale, search.value * scale, search.gap * scale
    coefs, intercepts, losses, objectives, gaps = (np.array([figure]) for figure in figures)
    return Solutions(coefs, intercepts, losses, objectives, gaps, np.array([search.converged]), search.passes)


class _PassSolver:
    def __init__(self, design: ChunkedDesign, objective: Objective, tol: float) -> None:
        self._design, self._objective, self._tol = design, objective, tol

    def solve(self, deltas: Floats) -> Solutions:
        each = [_solve_by_passes(self._design, self._objective, delta, self._tol) for delta in deltas]
        *figures, passes = zip(*each, strict=True)
        return Solutions._make([*map(np.concatenate, figures), sum(passes)])


def _solve(design: ChunkedDesign, recipe: Recipe, objective: Objective, deltas: Floats) -> Solutions:
    fitter = Fitter(design, recipe, objective)
    if recipe.r != 2 and design.y_spread:
        fitter.solver = _PassSolver(design, objective, recipe.tol)  # type: ignore[assignment]
        return fitter.solve(deltas)
    solutions = fitter.solve(deltas)
    return (
        solutions if solutions.converged.all() else Fitter(design.precise(), recipe, objective).solve(deltas)
    )


def fit_chunks(
    design: ChunkedDesign, recipe: Recipe, rule: Rule, folding: Folding | None, n_jobs: int | None
) -> Fit:
    """`folding` is that of the rule "cv". At r = 2 the design's survey must have it."""
    objective, cv, radius = recipe.objective(design), None, None
    if folding and recipe.r == 2:
        parts, splits = SummaryParts(design.survey.parts), design.survey.plan.splits(folding)
        return fit_parts(parts, design.counts, splits, recipe, n_jobs, design.precise)
    if folding:
        cv = cross_validate_sample(design.sample, design.centre, design.total_weight, recipe, folding, n_jobs)
        delta = float(cv.deltas[cv.best])
    elif rule == "pivotal":
        delta = pivotal_delta(design, objective, recipe.confidence, recipe.seed)
    elif isinstance(rule, str | RadiusRule):
        settings: dict[str, Any] = {"confidence": recipe.confidence, "random_state": recipe.seed}
        settings |= {"column_scales": objective.column_scales, "outcome_scale": objective.outcome_scale}
        radius = sample_radius(rule, design, r=recipe.r, penalty=recipe.penalty, **settings)
        delta = radius.value
        objective = replace(objective, column_scales=radius.column_scales, outcome_scale=radius.outcome_scale)
    else:
        delta = rule
    solution = _solve(design, recipe, objective, np.array([delta]))
    if radius and not solution.coefs.any():
        rows = design if recipe.r == 2 else design.sample.design(design.centre)
        if top := Fitter(rows, recipe, objective).delta_max():
            return Fit(delta, objective, solution, why_zero=radius.why_zero(top))
    return Fit(delta, objective, solution, cv)


def fit_chunked_path(
    design: ChunkedDesign, recipe: Recipe, deltas: Floats | None
) -> tuple[Floats, Solutions]:
    """`deltas` must fall. For r other than 2 each takes its own passes, so they must be given."""
    if deltas is not None:
        return deltas, _solve(design, recipe, recipe.objective(design), deltas)
    deltas, solutions = fit_path(design, recipe, None)
    return (deltas, solutions) if solutions.converged.all() else fit_path(design.precise(), recipe, deltas)
