"""How far rows lie from a point: all that the paper's radii need to know of the data."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from rootlasso._arrays import Floats

if TYPE_CHECKING:
    from rootlasso.designs import Design

_CHUNK_CELLS = 1 << 16


def reciprocal(scales: Floats | float) -> Floats:
    """1 / scale, and 0 for a scale of 0, which belongs to something that never varies."""
    return np.divide(1.0, scales, out=np.zeros(np.shape(scales)), where=np.asarray(scales) > 0)


def row_lengths(
    design: Design, column_scales: Floats, outcome_scale: float, *, about_mean: bool
) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Chunks of (length of x, size of y, share of the total weight) in standard units, for rows that count.

    Lengths are from the design's own origin, which is the mean only with an intercept, unless `about_mean`.
    """
    shares = row_shares(design)
    centre, y_centre = design.means, design.y_mean
    if about_mean:
        centre, y_centre = shares @ design.X, shares @ design.y
    squares = _squared_lengths(design.X, centre, reciprocal(column_scales))
    sizes = np.abs(design.y - y_centre) * reciprocal(outcome_scale)
    counts = shares > 0
    yield np.sqrt(squares[counts]), sizes[counts], shares[counts]


def row_shares(design: Design) -> Floats:
    weights = np.ones(design.n_rows) if design.weights is None else design.weights
    return weights / weights.sum()


def row_chunks(n_rows: int, n_columns: int) -> list[slice]:
    """Runs of rows whose dense copy stays in cache."""
    step = max(_CHUNK_CELLS // n_columns, 1)
    return [slice(start, start + step) for start in range(0, n_rows, step)]


def _squared_lengths(X: Floats | sparse.csc_array, centre: Floats, factors: Floats) -> Floats:
    if isinstance(X, np.ndarray):
        chunks = ((X[rows] - centre) * factors for rows in row_chunks(*X.shape))
        return np.concatenate([np.einsum("ij,ij->i", chunk, chunk) for chunk in chunks])
    counts = np.diff(X.indptr)
    # What a row's absent entry adds. A full column has none, and may lie too far from 0 to subtract it again.
    absent = np.where(counts < X.shape[0], centre * factors, 0.0) ** 2
    stored = ((X.data - np.repeat(centre, counts)) * np.repeat(factors, counts)) ** 2
    changes = np.bincount(X.indices, stored - np.repeat(absent, counts), minlength=X.shape[0])
    return np.maximum(absent.sum() + changes, 0.0)
