"""Rows and columns that repeat others."""

import numpy as np

from rootlasso.designs import Design, RowDesign
from rootlasso.subsets.objective import Objective, Subset


def merge_repeats(design: Design) -> Design:
    """If there are no more distinct rows than columns, count equal rows as one of their total weight.

    In a bootstrap sample of wide data, say, the columns could otherwise fit every distinct row with rows to
    spare, and with unknown noise that fit would score zero.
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


def prefer_first_copies(objective: Objective, subset: Subset) -> Subset:
    """Of equal columns that tie, take the first, so that rounding does not decide between them."""
    problem, prior, support = objective.problem, objective.prior, subset.support.copy()
    if objective.has_wide_units:
        return subset
    candidates, scales = problem.candidates, problem.inverse_spreads[problem.candidates]
    families = prior.family_of[prior.unit_of]
    pulls = np.abs(problem.design.cross[candidates]) * scales / problem.y_scale
    for j in np.flatnonzero(support):
        alike = np.flatnonzero(
            (np.abs(pulls[:j] - pulls[j]) < 1e-12) & ~support[:j] & (families[:j] == families[j])
        )
        if len(alike):
            cosines = (
                problem.design.gram(candidates[alike], candidates[[j]])[:, 0] * scales[alike] * scales[j]
            )
            if len(copies := alike[np.abs(cosines) > 1 - 1e-12]):
                support[[j, copies[0]]] = False, True
    if (support == subset.support).all():
        return subset
    moved = objective.measure(prior.units(support))
    return moved if moved.score <= subset.score * (1 + 1e-10) else subset
