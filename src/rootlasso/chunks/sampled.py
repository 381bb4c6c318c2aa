"""Cross-validation for r other than 2 on very many rows, where no summary exists and a sample must do."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from rootlasso._arrays import Floats, Indices
from rootlasso._parallel import parallel_map
from rootlasso.chunks.source import Piece
from rootlasso.chunks.survey import is_sampled, sample_share
from rootlasso.designs import RowDesign
from rootlasso.designs.parts import RowParts
from rootlasso.tuning.cross_validation import CrossValidation, cross_validate
from rootlasso.tuning.fitting import Fit, Rule, fit_design
from rootlasso.tuning.folds import MOST_SHUFFLED, Folding, Splits, listed_folds
from rootlasso.tuning.recipe import Fitter, Recipe

WIDEST_SAMPLE = 500


def cross_validate_sample(
    sample: Piece, centre: bool, total_weight: float, recipe: Recipe, folding: Folding, n_jobs: int | None
) -> CrossValidation:
    """The deltas are restated for all rows: one of the same strength shrinks as the root of their number."""
    design = sample.design(centre)
    parts = RowParts(design, folding.labels(sample.positions), folding.count)
    cv = cross_validate(Fitter(design, recipe), parts, Splits.leaving_one_out(folding.count), n_jobs)
    return replace(cv, deltas=cv.deltas * (design.total_weight / total_weight) ** 0.5)


def tunes_on_sample(design: RowDesign, recipe: Recipe, rule: Rule, cv: Any, clusters: Indices | None) -> bool:
    """Whether rows in memory are tuned as they would be in chunks."""
    if recipe.r == 2 or rule != "cv" or not isinstance(cv, Integral) or clusters is not None:
        return False
    return (
        not design.is_sparse and design.n_columns <= WIDEST_SAMPLE and len(_counted(design)) > MOST_SHUFFLED
    )


def fit_on_sample(design: RowDesign, recipe: Recipe, cv: int, n_jobs: int | None) -> Fit:
    return _fit(design, _counted(design), recipe, Folding(cv, recipe.seed), n_jobs)


def cross_fit_on_sample(
    design: RowDesign, recipe: Recipe, cv: int, n_jobs: int | None, folds: Any
) -> list[Fit]:
    labels, splits = listed_folds(folds, design.n_rows)
    parts, counted = RowParts(design, labels, splits.n_parts), _counted(design)

    def fit_fold(counts: Indices) -> Fit:
        return _fit(parts.design(counts), counted, recipe, Folding(cv, recipe.seed).nested(), 1)

    return parallel_map(fit_fold, [(counts,) for counts in splits.train], n_jobs)


def _counted(design: RowDesign) -> Indices:
    return np.arange(design.n_rows) if design.weights is None else np.flatnonzero(design.weights)


def _fit(design: Any, counted: Indices, recipe: Recipe, folding: Folding, n_jobs: int | None) -> Fit:
    """`counted` are the rows that have positions, of which a fold's design gives some no weight."""
    positions = np.flatnonzero(is_sampled(np.arange(len(counted)), sample_share(len(counted))))
    rows = counted[positions]
    weights: Floats | None = None if design.weights is None else design.weights[rows]
    sample = Piece(design.X[rows], design.y[rows], weights, positions)
    sample = sample.take(sample.row_weights > 0)
    cv = cross_validate_sample(sample, design.centre, design.total_weight, recipe, folding, n_jobs)
    return replace(fit_design(design, recipe, float(cv.deltas[cv.best])), cv=cv)
