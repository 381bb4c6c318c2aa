"""Dense, sparse and summarised data behind one interface."""

from scipy.sparse import issparse

from rootlasso._arrays import Floats, Matrix
from rootlasso.designs.base import Design
from rootlasso.designs.dense import DenseDesign
from rootlasso.designs.rows import RowDesign
from rootlasso.designs.sparse import SparseDesign

__all__ = ["Design", "RowDesign", "make_design"]


def make_design(
    X: Matrix, y: Floats, weights: Floats | None = None, centre: bool = True, names: list[str] | None = None
) -> RowDesign:
    """Take the one pass over checked inputs that finds bad values, means, spreads and `X'y`."""
    return (SparseDesign if issparse(X) else DenseDesign)(X, y, weights, centre, names)
