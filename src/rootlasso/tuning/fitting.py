"""A whole fit: choose delta by its rule, and solve there."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from rootlasso._arrays import Floats, Indices
from rootlasso._parallel import parallel_map
from rootlasso.designs import Design, RowDesign
from rootlasso.designs.parts import Parts, RowParts, split_into_parts, worth_summarising
from rootlasso.designs.summary import Summary
from rootlasso.solvers.driver import Solutions
from rootlasso.solvers.objective import Objective
from rootlasso.tuning.cross_validation import CrossValidation, cross_validate
from rootlasso.tuning.folds import Splits, crossed, listed_folds, make_folds
from rootlasso.tuning.grid import Grid, first_delta
from rootlasso.tuning.pivotal import pivotal_delta
from rootlasso.tuning.radii import RADIUS_NAMES, RadiusRule, sample_radius
from rootlasso.tuning.recipe import Fitter, Recipe
from rootlasso.tuning.robust import robust_objective

Rule: TypeAlias = float | str | RadiusRule
RULE_NAMES = ("cv", "pivotal", "robust", *RADIUS_NAMES)
PATH_LENGTH = 50


@dataclass(frozen=True)
class Fit:
    delta: float
    objective: Objective
    solution: Solutions
    cv: CrossValidation | None = None
    why_zero: str | None = None


def _solve(fitter: Fitter, deltas: Floats, rows: Callable[[], Design]) -> Solutions:
    """Go back to the rows only if a summary of them was too coarse to prove the gaps."""
    solutions = fitter.solve(deltas)
    if fitter.design.rounding and not solutions.converged.all():
        return Fitter(rows(), fitter.recipe, fitter.objective).solve(deltas)
    return solutions


def fit_design(design: Design, recipe: Recipe, rule: Rule, clusters: Indices | None = None) -> Fit:
    """For every rule but "cv". Only numbers and "pivotal" can do with a summary of the rows."""
    objective, radius = recipe.objective(design), None
    if not isinstance(rule, str | RadiusRule):
        delta = float(rule)
    elif rule == "pivotal":
        delta = pivotal_delta(design, objective, recipe.confidence, recipe.seed)
    elif rule == "robust":
        assert isinstance(design, RowDesign)
        objective, delta = robust_objective(design, recipe, clusters)
    else:
        assert isinstance(design, RowDesign)
        scales: dict[str, Any] = {
            "column_scales": objective.column_scales,
            "outcome_scale": objective.outcome_scale,
        }
        radius = sample_radius(
            rule,
            design,
            r=recipe.r,
            penalty=recipe.penalty,
            confidence=recipe.confidence,
            random_state=recipe.seed,
            **scales,
        )
        delta = radius.value
        objective = replace(objective, column_scales=radius.column_scales, outcome_scale=radius.outcome_scale)
    fitter = Fitter(design, recipe, objective)
    solution = fitter.solve(np.array([delta]))
    if radius and not solution.coefs.any() and (top := fitter.delta_max()):
        return Fit(delta, objective, solution, why_zero=radius.why_zero(top))
    return Fit(delta, objective, solution)


def fit_parts(
    parts: Parts,
    counts: Indices,
    splits: Splits,
    recipe: Recipe,
    n_jobs: int | None,
    rows: Callable[[], Design],
) -> Fit:
    """Cross-validate within the parts that `counts` takes, and fit them. `rows` gives them unsummarised."""
    whole = Fitter(parts.design(counts), recipe)
    cv = cross_validate(whole, parts, splits.within(counts), n_jobs)
    delta = float(cv.deltas[cv.best])
    return Fit(delta, whole.objective, _solve(whole, np.array([delta]), rows), cv)


def fit_rows(
    design: RowDesign, recipe: Recipe, rule: Rule, cv: Any, clusters: Indices | None, n_jobs: int | None
) -> Fit:
    if rule != "cv":
        return fit_design(design, recipe, rule, clusters)
    labels, splits = make_folds(cv, design, clusters, recipe.seed)
    parts = split_into_parts(design, labels, splits.n_parts, recipe.r)
    return fit_parts(parts, np.ones(splits.n_parts, dtype=np.intp), splits, recipe, n_jobs, lambda: design)


def cross_fit_rows(
    design: RowDesign,
    recipe: Recipe,
    rule: Rule,
    cv: Any,
    clusters: Indices | None,
    n_jobs: int | None,
    folds: Any,
) -> list[Fit]:
    """A fit to the training rows of each of `folds`. One pass over the rows serves all, where it can."""
    labels, outer = listed_folds(folds, design.n_rows)
    if rule == "cv":
        # Another seed, lest the inner folds repeat the outer ones.
        inner_folds = make_folds(cv, design, clusters, (recipe.seed + 7919) % 2**32)
        labels, outer, inner = crossed((labels, outer), inner_folds)
    rows: Parts = RowParts(design, labels, outer.n_parts)
    needs_rows = isinstance(rule, RadiusRule) or rule in ("robust", *RADIUS_NAMES)
    parts = rows if needs_rows else split_into_parts(design, labels, outer.n_parts, recipe.r)

    def fit_fold(counts: Indices) -> Fit:
        if rule == "cv":
            return fit_parts(parts, counts, inner, recipe, 1, lambda: rows.design(counts))
        fit = fit_design(parts.design(counts), recipe, rule, clusters)
        return (
            fit
            if fit.solution.converged[0] or parts is rows
            else fit_design(rows.design(counts), recipe, rule)
        )

    return parallel_map(fit_fold, [(counts,) for counts in outer.train], n_jobs)


def _default_deltas(fitter: Fitter) -> Floats:
    """From the empty model down to a thousandth of its lambda, or to interpolation."""
    grid, step = Grid(first_delta(fitter) or 1.0), np.log(1e3) / (PATH_LENGTH - 1)
    if fitter.design.effective_rows > 2 * fitter.design.n_columns:
        return grid.upcoming(1, step) * np.exp(-step * np.arange(PATH_LENGTH))
    # Only a rough look can tell where the residual vanishes.
    scout = Fitter(fitter.design, replace(fitter.recipe, tol=1e-2, refit=False), fitter.objective)
    while not grid.deltas or (grid.fall(0) < 100 and not grid.interpolates):
        deltas = grid.upcoming(2, 0.4)
        grid.record(deltas, scout.solve(deltas).losses)
    places = np.linspace(0, len(grid.deltas) - 1, PATH_LENGTH)
    return np.exp(np.interp(places, np.arange(len(grid.deltas)), np.log(grid.deltas)))


def fit_path(design: Design, recipe: Recipe, deltas: Floats | None) -> tuple[Floats, Solutions]:
    """`deltas` must fall."""
    many = deltas is None or len(deltas) * 20 > design.n_columns
    summarise = (
        isinstance(design, RowDesign)
        and many
        and design.n_rows > 4 * design.n_columns
        and worth_summarising(design, recipe.r)
    )
    fitter = Fitter(Summary.of(design).design() if summarise else design, recipe)  # type: ignore[arg-type]
    deltas = _default_deltas(fitter) if deltas is None else deltas
    return deltas, _solve(fitter, deltas, lambda: design)
