"""`worst_case`: the largest error that a shift allows, and the data that attains it (Corollary 1)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from rootlasso._arrays import Floats
from rootlasso._records import Record
from rootlasso.chunks.inputs import as_chunks, is_dask
from rootlasso.guarantees import chunked
from rootlasso.guarantees.losses import LossSummary
from rootlasso.guarantees.models import view_of
from rootlasso.guarantees.record import error_name, figure
from rootlasso.guarantees.sensitivity import AnyShift, in_words, is_exact

# Every row of a moved column moves, so sparse data fills up. This many numbers take about 3 GB.
_MOST_FILLED = 250_000_000


@dataclass(frozen=True, repr=False, eq=False)
class WorstCase(Record):
    """The rows, moved so that the model does as badly as the shift allows.

    Attributes:
        error: The model's error on `X` and `y`. No data within the shift of the given rows has more.
        unshifted_error: Its error on the rows given.
        X, y: The moved rows, in the kind of container that came in.
        transformed: Whether `X` holds a pipeline's transformed columns, for its last step to predict from.
    """

    error: float
    unshifted_error: float
    X: Any
    y: Any
    shift: AnyShift
    r: float
    transformed: bool

    def __str__(self) -> str:
        claim = (
            f"On these rows the {error_name(self.r)} is {figure(self.unshifted_error)}, and exactly "
            f"{figure(self.error)} at worst if {in_words(self.shift)}. That data is in .X and .y."
        )
        return claim + " Its columns are the pipeline's transformed ones." * self.transformed


def worst_case(
    model: Any,
    X: Any,
    y: Any,
    shift: AnyShift | None = None,
    *,
    sample_weight: Any = None,
    r: float | None = None,
) -> WorstCase:
    """The worst that a shift of these rows can do to a fitted linear model. It is exact, and no forecast.

    Args:
        model: One of this package's models, a scikit-learn linear model, or a pipeline that ends in one.
        X, y: Rows in memory, or on Dask, where the moved rows stay lazy.
        shift: A number of standard deviations, a `Shift` or a `Ball`. By default, the model's own.
        sample_weight: Errors and moves are both weighted by these.
        r: Both are L^r norms. By default r is that of the model's loss.
    """
    chunks = as_chunks(X, y, sample_weight) if is_dask(X) else None
    view = chunked.view_of_chunks(model, chunks) if chunks else view_of(model, X, y, sample_weight)
    shift, r = view.shift(shift), view.exponent(r)
    column_moves, outcome_move = view.sensitivity.moves(shift)
    if not is_exact(shift):
        raise ValueError(
            "No worst case is known for a Ball whose penalty is not a norm: the formula is then only an "
            "upper bound, which certify gives. Use a norm, a number or a Shift."
        )
    if chunks:
        error = chunked.score(view, chunks, r).losses.error
        moved, outcome = chunked.moved_rows(view, chunks, X, y, error, shift)
        return WorstCase(error + view.sensitivity.cost(shift), error, moved, outcome, shift, r, False)
    residuals, weights = view.residuals(), view.design.weights
    error = LossSummary.of(residuals, r, None if weights is None else weights / weights.max()).error
    # Each row moves in proportion to its residual, so that the triangle inequality is an equality.
    pushes = residuals / error if error else np.ones(len(residuals))
    transformed = view.slopes is None
    moved = _move_columns(view.inner if transformed else X, pushes, column_moves)
    if transformed and hasattr(X, "columns") and isinstance(moved, np.ndarray):
        moved = _frame_like(X, moved, view.sensitivity.names)
    outcome = _series_like(y, view.design.y + outcome_move * pushes)
    return WorstCase(error + view.sensitivity.cost(shift), error, moved, outcome, shift, r, transformed)


def _move_columns(X: Any, pushes: Floats, moves: Floats) -> Any:
    """`X + outer(pushes, moves)` as a new container of the same kind. Columns that stay keep their type."""
    moving = np.flatnonzero(moves)
    if sparse.issparse(X):
        if len(moving) * len(pushes) > _MOST_FILLED:
            raise ValueError(
                f"The worst case would fill {len(moving):,} sparse columns in all {len(pushes):,} rows. "
                "Use fewer rows, or a Shift of fewer columns. certify gives the cost without the data."
            )
        change = sparse.csc_array(pushes[:, None]) @ sparse.csc_array(moves[None, :])
        return type(X)(X.astype(np.float64) + change)
    if hasattr(X, "with_columns"):
        return X.with_columns(
            **{X.columns[j]: X[:, int(j)].to_numpy().astype(np.float64) + moves[j] * pushes for j in moving}
        )
    if hasattr(X, "iloc"):
        moved = X.copy()
        if len(moving):
            moved.isetitem(
                list(moving), X.iloc[:, moving].to_numpy(np.float64) + np.outer(pushes, moves[moving])
            )
        return moved
    moved = np.outer(pushes, moves)
    moved += np.asarray(X, np.float64)
    return moved


def _frame_like(frame: Any, values: Floats, names: list[str] | None) -> Any:
    if hasattr(frame, "iloc"):
        return type(frame)(values, index=frame.index, columns=names)
    return type(frame)(values, schema=names, orient="row")


def _series_like(y: Any, values: Floats) -> Any:
    if hasattr(y, "columns"):
        return _frame_like(y, values[:, None], list(y.columns))
    if hasattr(y, "iloc"):
        return type(y)(values, index=y.index, name=y.name)
    return type(y)(y.name, values) if hasattr(y, "alias") else values
