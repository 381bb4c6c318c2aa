"""Data cut into disjoint parts, from which every fold's training and test rows are put together."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from rootlasso._arrays import Floats, Indices
from rootlasso.designs.base import Design
from rootlasso.designs.rows import CHUNK, RowDesign
from rootlasso.designs.summary import Summary
from rootlasso.penalties.lq import row_norms

_WIDEST_SUMMARY, _WIDEST_TALL_SUMMARY = 600, 1150


class Parts(ABC):
    """In both methods, `counts` says how many times each part is taken."""

    weights: Floats  # of each part

    @abstractmethod
    def design(self, counts: Indices) -> Design:
        """The chosen rows."""

    @abstractmethod
    def errors(self, counts: Indices, coefs: Floats, intercepts: Floats, r: float) -> Floats:
        """For each row of `coefs`, the L^r norm of the residuals, summed by weight over the chosen rows."""


class RowParts(Parts):
    def __init__(self, design: RowDesign, labels: Indices, n_parts: int) -> None:
        self._design, self._labels = design, labels
        self.weights = np.bincount(labels, design.weights, n_parts).astype(np.float64)

    def design(self, counts: Indices) -> Design:
        if (counts == 1).all():
            return self._design
        return self._design.reweighted(counts.astype(np.float64)[self._labels])

    def errors(self, counts: Indices, coefs: Floats, intercepts: Floats, r: float) -> Floats:
        design, columns = self._design, np.flatnonzero(coefs.any(axis=0))
        coefs = coefs[:, columns]
        shifts = design.y_mean - intercepts - coefs @ design.means[columns]
        weights = counts[self._labels] * (1.0 if design.weights is None else design.weights)
        chosen, norms = np.flatnonzero(weights), []
        size = max(16 * CHUNK // max(len(coefs), 1 if design.is_sparse else len(columns)), 1)
        for start in range(0, len(chosen), size):
            rows = chosen[start : start + size]
            residuals = design.centred_outcome(rows) + shifts[:, None] - design.fitted(rows, columns, coefs)
            norms.append(row_norms(residuals * weights[rows] ** (1 / r), r))
        return row_norms(np.transpose(norms), r)


class SummaryParts(Parts):
    """Serves r = 2 without another look at the rows. A part without rows is None."""

    def __init__(self, summaries: Sequence[Summary | None]) -> None:
        self._summaries = summaries
        self.weights = np.array([part.total_weight if part else 0.0 for part in summaries])

    def _chosen(self, counts: Indices) -> list[Summary]:
        return [
            part for part, count in zip(self._summaries, counts, strict=True) if part for _ in range(count)
        ]

    def design(self, counts: Indices) -> Design:
        return Summary.merge(self._chosen(counts)).design()

    def errors(self, counts: Indices, coefs: Floats, intercepts: Floats, r: float) -> Floats:
        squares = [
            part.total_weight * part.mean_squared_errors(coefs, intercepts) for part in self._chosen(counts)
        ]
        return np.sqrt(np.sum(squares, axis=0))


def worth_summarising(design: Design, r: float, n_parts: int = 1) -> bool:
    """Whether one product of all columns costs less than many visits to the rows, and fits in memory."""
    d = design.n_columns
    widest = _WIDEST_TALL_SUMMARY if design.n_rows > 10 * d else _WIDEST_SUMMARY
    small = d <= widest and n_parts * (d + 2) ** 2 <= 1 << 25
    return r == 2 and not design.is_sparse and small and design.n_rows > d


def split_into_parts(design: RowDesign, labels: Indices, n_parts: int, r: float) -> Parts:
    if worth_summarising(design, r, n_parts):
        return SummaryParts(Summary.of_parts(design, labels, n_parts))
    return RowParts(design, labels, n_parts)
