"""Repeated rows in wide data, such as a bootstrap sample, must not pass for evidence that the noise is small."""

import numpy as np

from rootlasso.designs import Design, RowDesign


def merge_repeats(design: Design) -> Design:
    """If there are no more distinct rows than columns, count equal rows as one of their total weight.

    The columns could otherwise fit every distinct row with rows to spare, and that fit would score zero.
    """
    if not isinstance(design, RowDesign):
        return design
    X, y = design.X, design.y
    weights = np.ones(design.n_rows) if design.weights is None else design.weights
    rows = np.flatnonzero(weights)
    if len(np.unique(design.row_keys[rows[: 4 * design.n_columns]])) > design.n_columns:
        return design
    _, first, inverse = np.unique(design.row_keys[rows], return_index=True, return_inverse=True)
    originals = rows[first][inverse]
    copies, originals = rows[rows != originals], originals[rows != originals]
    if len(first) > design.n_columns or not len(copies) or (y[copies] != y[originals]).any():
        return design
    # Keys are hashes of rounded numbers, so the rows themselves must be compared.
    X = X.tocsr() if design.is_sparse else X
    for chunk in design.chunks(design.n_columns, least=64):
        if (X[copies[chunk]] != X[originals[chunk]]).sum():
            return design
    totals = np.zeros(design.n_rows)
    totals[rows[first]] = np.bincount(inverse, weights[rows])
    return design.reweighted(np.divide(totals, weights, where=weights > 0, out=totals))
