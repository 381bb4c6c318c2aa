"""Batches that are seen once each, for r = 2."""

import numpy as np

from rootlasso.chunks.sketch import RowSketch
from rootlasso.chunks.source import Piece
from rootlasso.chunks.survey import Plan, Survey, summarise
from rootlasso.designs import Design, RowDesign
from rootlasso.designs.parts import SummaryParts
from rootlasso.tuning.fitting import Fit, Rule, fit_design, fit_parts
from rootlasso.tuning.folds import Folding
from rootlasso.tuning.grid import first_delta
from rootlasso.tuning.recipe import Fitter, Recipe


def can_extend(survey: Survey | None, plan: Plan) -> bool:
    """A shuffle of a fixed number of rows has no fold for any more."""
    return survey is not None and survey.plan.serves(plan) and not any(f.n_rows for f in survey.plan.foldings)


def extended(survey: Survey | None, plan: Plan, batch: RowDesign) -> Survey:
    """No batch comes back, so each is summarised in the way that loses no residual."""
    plan, seen = (plan, 0) if survey is None else (survey.plan, survey.sketch.count)
    counted = slice(None) if batch.weights is None else batch.weights > 0
    piece = Piece.of(np.empty((batch.n_rows, 0)), batch.y, batch.weights, seen)
    labels = np.zeros(batch.n_rows, dtype=np.intp)
    labels[counted] = plan.labels(piece.positions)
    parts = summarise(batch, labels, plan.n_parts, precise=True)
    new = Survey(plan, parts, RowSketch.of(batch.counted_keys, piece), None)
    return new if survey is None else Survey.merge([survey, new])


def fit_stream(
    survey: Survey, design: Design, recipe: Recipe, rule: Rule, folding: Folding | None, n_jobs: int | None
) -> Fit:
    if folding is None:
        return fit_design(design, recipe, rule)
    parts, splits = SummaryParts(survey.parts), survey.plan.splits(folding)
    if np.count_nonzero(splits.test @ parts.weights) > 1:
        return fit_parts(parts, np.ones(splits.n_parts, np.intp), splits, recipe, n_jobs, lambda: design)
    # The first few rows may all lie in one fold, and then nothing speaks for any column.
    return fit_design(design, recipe, first_delta(Fitter(design, recipe)))
