"""Guarantees on rows in chunks. Losses are summarised where they arise, and never collected."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rootlasso._arrays import Floats
from rootlasso._parallel import parallel_map
from rootlasso.chunks.design import ChunkedDesign
from rootlasso.chunks.inputs import is_dask
from rootlasso.chunks.sketch import RowSketch
from rootlasso.chunks.source import Chunks, Piece, unserved
from rootlasso.chunks.survey import Plan, Survey
from rootlasso.guarantees.crossfit import fitted_by_fold
from rootlasso.guarantees.findings import Finding, Request, approximate, by_radius, stability
from rootlasso.guarantees.losses import LossSummary
from rootlasso.guarantees.models import LinearView, take_apart, view_of
from rootlasso.guarantees.sampling import Sampling, copies, whole_seed
from rootlasso.guarantees.sensitivity import AnyShift, Sensitivity
from rootlasso.guarantees.training_rows import USE_CROSSFIT, confirm_fresh_sketch, confirm_training_sketch
from rootlasso.tuning.folds import Folding, ListedFolding


class Scored(NamedTuple):
    """What a pass learns of some rows under a model. `outcomes` are the least, mean and largest y."""

    losses: LossSummary
    sketch: RowSketch
    outcomes: Floats

    @classmethod
    def merge(cls, parts: Sequence["Scored"]) -> "Scored":
        losses, sketches, outcomes = zip(*parts, strict=True)
        least, means, largest = np.transpose(outcomes)
        mean = np.average(means, weights=[part.sums[0, 1] for part in losses])
        return cls(
            LossSummary.merge(losses), RowSketch.merge(sketches), np.array([least.min(), mean, largest.max()])
        )

    @property
    def reach(self) -> float:
        """The largest distance of an outcome from their mean."""
        return float(np.diff(self.outcomes).max())


def check_served(method: str, **options: Any) -> None:
    if method == "uniform":
        raise unserved("method='uniform'", "Use another method.")
    for name, value in options.items():
        if value is not None:
            raise unserved(name, "Certify on held-out rows that fit there.")


def find(view: LinearView, chunks: Chunks, request: Request) -> Finding:
    # Its sentence needs to know only whether there are weights.
    sampling = Sampling(chunks.n_rows, None if chunks.heaviest is None else np.empty(0), None, False)
    sampling.require_units(3)
    if request.method == "crossfit":
        folding = _folding(chunks, sampling, request)
        scored, checked = _score_out_of_fold(view.final, chunks, folding, request.r, request.n_jobs)
        notes = [checked, stability(folding.count)]
    elif request.method == "holdout":
        scored = score(view, chunks, request.r)
        notes = [
            confirm_fresh_sketch(view.final, scored.sketch, lambda: _surveyed(view, chunks), USE_CROSSFIT)
        ]
    else:
        return by_radius(view, _surveyed(view, chunks), score(view, chunks, request.r).losses, request)
    return approximate(scored.losses, scored.reach, request.confidence, [sampling.assumption(), *notes])


def _folding(chunks: Chunks, sampling: Sampling, request: Request) -> Folding:
    """As in memory. Copies are sought only among few rows a column, whose keys can be gathered."""
    seed = whole_seed(request.random_state)
    keys = partial(chunks.reduce, lambda piece: piece.design(True).row_keys, np.concatenate)
    if (together := copies(chunks.n_rows, chunks.n_columns, keys)) is None:
        return Folding.of(request.folds, seed, chunks.n_rows)
    folds = sampling.split(request.folds, seed, together)
    return ListedFolding(int(folds.max()) + 1, seed, chunks.n_rows, folds.astype(np.uint32).tobytes())


def view_of_chunks(model: Any, chunks: Chunks) -> LinearView:
    """The model as a linear function. The view's own rows are made up, since any will do to read one."""
    if take_apart(model)[0] is not None:
        raise unserved("A pipeline", "Transform the rows first, and pass its last step.")
    rows: Any = np.random.default_rng(0).standard_normal((8, chunks.n_columns))
    if chunks.names:
        import pandas as pd

        rows = pd.DataFrame(rows, columns=chunks.names)
    view = view_of(model, rows, np.zeros(len(rows)))
    if view.knows_its_units:
        return view
    design = _surveyed(view, chunks)
    units = design.spreads, design.y_spread
    coef, names = view.inner_sensitivity.coef, view.inner_sensitivity.names
    return replace(view, inner_sensitivity=Sensitivity(coef, names, *units, *units))


def _surveyed(view: LinearView, chunks: Chunks) -> ChunkedDesign:
    return ChunkedDesign(chunks, Survey.take(chunks, Plan((), view.design.centre)))


def score(view: LinearView, chunks: Chunks, r: float) -> Scored:
    """One pass, for the losses of the model itself."""
    return _score(chunks, view.inner_sensitivity.coef[None], np.array([view.intercept]), None, r)


def _score(chunks: Chunks, coefs: Floats, intercepts: Floats, folding: Folding | None, r: float) -> Scored:
    heaviest, names = chunks.heaviest or 1.0, chunks.names

    def of_piece(piece: Piece) -> Scored:
        design = piece.design(True, names)
        if folding is None:
            fitted = piece.X @ coefs[0] + intercepts[0]
        else:
            fitted = fitted_by_fold(piece.X, coefs, intercepts, folding.labels(piece.positions))
        residuals = piece.y - fitted
        losses = LossSummary.of(residuals, r, None if piece.weights is None else piece.weights / heaviest)
        outcomes = np.array([piece.y.min(), design.y_mean, piece.y.max()])
        return Scored(losses, RowSketch.of(design.row_keys, piece), outcomes)

    return chunks.reduce(of_piece, Scored.merge)


def _score_out_of_fold(
    model: Any, chunks: Chunks, folding: Folding, r: float, n_jobs: int | None
) -> tuple[Scored, str]:
    """The losses under refits that never saw the row, and what could be checked of the rows."""
    if not hasattr(model, "_fit_fold"):
        raise unserved(f"Refitting a {type(model).__name__}", "Use method='holdout' on fresh rows.")
    plan = model._plan(chunks, in_fold=True).including(folding)

    def cross_fit(survey: Survey) -> Scored:
        train = survey.plan.splits(folding).train
        fits = parallel_map(
            model._fit_fold, [(ChunkedDesign(chunks, survey, counts),) for counts in train], n_jobs
        )
        coefs, intercepts = map(np.array, zip(*fits, strict=True))
        return _score(chunks, coefs, intercepts, folding, r)

    # The fit's own summaries serve, if the pass that uses them finds the very same rows in the same order.
    kept: Survey | None = getattr(model, "_survey", None)
    if kept is not None and kept.plan.serves(plan) and kept.sketch.count == chunks.n_rows:
        scored = cross_fit(kept)
        if scored.sketch.layout == kept.sketch.layout:
            return scored, confirm_training_sketch(model, scored.sketch, kept.summary().design())
    survey = Survey.take(chunks, plan)
    checked = confirm_training_sketch(model, survey.sketch, survey.summary().design())
    return cross_fit(survey), checked


def moved_rows(
    view: LinearView, chunks: Chunks, X: Any, y: Any, error: float, shift: AnyShift
) -> tuple[Any, Any]:
    """The worst case of Dask's X and y, lazily. Frames and series keep their labels."""
    (matrix, outcome), (column_moves, outcome_move) = chunks.arrays[:2], view.sensitivity.moves(shift)
    residuals = outcome - ((matrix * view.inner_sensitivity.coef).sum(axis=1) + view.intercept)
    pushes = residuals / error if error else 0 * residuals + 1
    return _labelled_like(X, matrix + pushes[:, None] * column_moves), _labelled_like(
        y, outcome + outcome_move * pushes
    )


def _labelled_like(given: Any, values: Any) -> Any:
    if not (is_dask(given) and hasattr(given, "index")):
        return values
    import dask.dataframe as dd

    index = given.index if given.npartitions == values.numblocks[0] else None
    if given.ndim == 1:
        return dd.from_dask_array(values, index=index).rename(given.name)
    return dd.from_dask_array(values if values.ndim == 2 else values[:, None], list(given.columns), index)
