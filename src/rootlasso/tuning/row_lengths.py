"""How far rows lie from a point: all that the paper's radii need to know of the data."""

from collections.abc import Iterator

import numpy as np

from rootlasso._arrays import Floats
from rootlasso.designs import RowDesign


def reciprocal(scales: Floats | float) -> Floats:
    """1 / scale, and 0 for a scale of 0, which belongs to something that never varies."""
    return np.divide(1.0, scales, out=np.zeros(np.shape(scales)), where=np.asarray(scales) > 0)


def row_lengths(
    design: RowDesign, column_scales: Floats, outcome_scale: float, *, about_mean: bool
) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Chunks of (length of x, size of y, share of the total weight) in standard units, for rows that count.

    Lengths are from the design's own origin, which is the mean only with an intercept, unless `about_mean`.
    """
    shares = row_shares(design)
    centre, y_centre = design.means, design.y_mean
    if about_mean and not design.centre:
        centre, y_centre = shares @ design.X, float(shares @ design.y)
    squares = _squared_lengths(design, centre, reciprocal(column_scales))
    sizes = np.abs(design.y - y_centre) * reciprocal(outcome_scale)
    counts = shares > 0
    yield np.sqrt(squares[counts]), sizes[counts], shares[counts]


def row_shares(design: RowDesign) -> Floats:
    return np.broadcast_to(design.shares, design.n_rows)


def _squared_lengths(design: RowDesign, centre: Floats, factors: Floats) -> Floats:
    X = design.X
    if not design.is_sparse:
        chunks = ((X[rows] - centre) * factors for rows in design.chunks(design.n_columns))
        return np.concatenate([np.einsum("ij,ij->i", chunk, chunk) for chunk in chunks])
    counts = np.diff(X.indptr)
    # What a row's absent entry adds. A full column has none, and may lie too far from 0 to subtract it again.
    absent = np.where(counts < X.shape[0], centre * factors, 0.0) ** 2
    stored = ((X.data - np.repeat(centre, counts)) * np.repeat(factors, counts)) ** 2
    changes = np.bincount(X.indices, stored - np.repeat(absent, counts), minlength=X.shape[0])
    return np.maximum(absent.sum() + changes, 0.0)
