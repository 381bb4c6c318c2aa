"""A design that answers from a summary, and can go back to its rows."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

import numpy as np

from rootlasso._arrays import Floats, Indices
from rootlasso.chunks.source import Chunks, Piece
from rootlasso.chunks.survey import Plan, Survey, summarise
from rootlasso.designs.summary import Summary, SummaryDesign
from rootlasso.tuning.row_lengths import RowFigures, RowsElsewhere

Result = TypeVar("Result")


class ChunkedDesign(SummaryDesign, RowsElsewhere):
    """The parts of a survey that `counts` takes: all of them, or a fold's training rows."""

    def __init__(self, chunks: Chunks, survey: Survey, counts: Indices | None = None) -> None:
        super().__init__(survey.summary(counts))
        self.chunks, self.survey, self.is_weighted = chunks, survey, chunks.heaviest is not None
        self.counts = np.ones(survey.plan.n_parts, dtype=np.intp) if counts is None else counts

    def row_scales(self, r: float = 2.0) -> float:
        """Scales, costs and the pivotal rule need only moments, for any r. Losses take passes."""
        return 1.0

    def reduce(
        self, step: Callable[[Piece], Result | None], merge: Callable[[list[Result]], Result]
    ) -> Result:
        """One pass over the rows of these parts."""
        if self.counts.all():
            return self.chunks.reduce(step, merge)
        plan, counts = self.survey.plan, self.counts

        def on_these_parts(piece: Piece) -> Result | None:
            return step(piece) if len((piece := _within(piece, plan, counts)).y) else None

        return self.chunks.reduce(on_these_parts, merge)

    def over_rows(self, figures: RowFigures, combine: np.ufunc) -> Floats:
        total = self.total_weight

        def of_piece(piece: Piece) -> Floats:
            return figures(piece.X, piece.y, piece.row_weights / total)

        return self.reduce(of_piece, combine.reduce)

    @cached_property
    def sample(self) -> Piece:
        assert self.survey.sample is not None
        return _within(self.survey.sample, self.survey.plan, self.counts)

    def well_conditioned(self) -> SummaryDesign:
        """This design if least squares on it keeps eight digits, and else the precise one."""
        varying = np.flatnonzero(self.spreads)
        block = np.column_stack(
            [self.columns(varying) / self.spreads[varying], self.outcome() / (self.y_spread or 1.0)]
        )
        return self if len(block) > len(varying) and np.linalg.cond(block) < 1e4 else self.precise()

    def precise(self) -> SummaryDesign:
        """The same rows after another pass, which keeps residuals that a Gram matrix rounds away."""
        centre = self.centre
        summary = self.reduce(
            lambda piece: summarise(piece.design(centre), None, 1, precise=True)[0], Summary.merge
        )
        return summary.design()


def _within(piece: Piece, plan: Plan, counts: Indices) -> Piece:
    return piece.take(counts[plan.labels(piece.positions)] > 0)
