"""How far rows lie from a point: all that the paper's radii need to know of the data."""

from abc import abstractmethod
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from rootlasso._arrays import Floats, Matrix
from rootlasso.designs import Design, RowDesign
from rootlasso.designs.rows import CHUNK

# From some rows' X, y and shares of the total weight to a few figures.
RowFigures: TypeAlias = Callable[[Matrix, Floats, Floats], Floats]


class RowsElsewhere(Design):
    """A design that does not hold its rows, but can visit them a chunk at a time."""

    is_weighted: bool

    @abstractmethod
    def over_rows(self, figures: RowFigures, combine: np.ufunc) -> Floats:
        """The figures of all chunks, combined."""


Rows: TypeAlias = RowDesign | RowsElsewhere


def reciprocal(scales: Floats | float) -> Floats:
    """1 / scale, and 0 for a scale of 0, which belongs to something that never varies."""
    return np.divide(1.0, scales, out=np.zeros(np.shape(scales)), where=np.asarray(scales) > 0)


def row_shares(design: RowDesign) -> Floats:
    return np.broadcast_to(design.shares, design.n_rows)


def farthest_row(design: Rows, column_scales: Floats, outcome_scale: float) -> float:
    """The greatest distance of a row from the mean row, in standard units."""
    centre = np.append(design.means, design.y_mean)
    if not design.centre:
        centre = _over_rows(design, lambda X, y, shares: np.append(shares @ X, shares @ y), np.add)
    factors = reciprocal(np.append(column_scales, outcome_scale))

    def farthest(X: Matrix, y: Floats, shares: Floats) -> Floats:
        return _lengths(X, y, centre, factors)[2][shares > 0].max()

    return float(_over_rows(design, farthest, np.maximum))


def length_norms(design: Rows, column_scales: Floats, outcome_scale: float, s: float) -> list[float]:
    """The L^s norms of the lengths of x, of y and of the whole row, in standard units.

    Lengths are from the design's own origin, which is the mean only with an intercept.
    """
    centre = np.append(design.means, design.y_mean)
    factors = reciprocal(np.append(column_scales, outcome_scale))

    def powers(X: Matrix, y: Floats, shares: Floats) -> Floats:
        return _lengths(X, y, centre, factors)[:, shares > 0] ** s @ shares[shares > 0]

    return [float(power ** (1 / s)) for power in _over_rows(design, powers, np.add)]


def _over_rows(design: Rows, figures: RowFigures, combine: np.ufunc) -> Floats:
    if isinstance(design, RowsElsewhere):
        return design.over_rows(figures, combine)
    return figures(design.X, design.y, row_shares(design))


def _lengths(X: Matrix, y: Floats, centre: Floats, factors: Floats) -> Floats:
    """Of x, of y and of both."""
    squares = _squared_lengths(X, centre[:-1], factors[:-1]), ((y - centre[-1]) * factors[-1]) ** 2
    return np.sqrt([*squares, squares[0] + squares[1]])


def _squared_lengths(X: Matrix, centre: Floats, factors: Floats) -> Floats:
    if isinstance(X, np.ndarray):
        size = max(CHUNK // X.shape[1], 1)
        chunks = ((X[start : start + size] - centre) * factors for start in range(0, len(X), size))
        return np.concatenate([np.einsum("ij,ij->i", chunk, chunk) for chunk in chunks])
    counts = np.diff(X.indptr)
    # What a row's absent entry adds. A full column has none, and may lie too far from 0 to subtract it again.
    absent = np.where(counts < X.shape[0], centre * factors, 0.0) ** 2
    stored = ((X.data - np.repeat(centre, counts)) * np.repeat(factors, counts)) ** 2
    changes = np.bincount(X.indices, stored - np.repeat(absent, counts), minlength=X.shape[0])
    return np.maximum(absent.sum() + changes, 0.0)
