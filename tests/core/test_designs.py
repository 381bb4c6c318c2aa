"""The contract that every design keeps, against plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from rootlasso.designs import make_design
from rootlasso.designs.inputs import check_matrix
from rootlasso.designs.selection import Selection
from rootlasso.designs.summary import Summary

N, D = 9000, 8
rng = np.random.default_rng(0)
TABLE = rng.standard_normal((N, D + 1)).round(2) * (rng.random((N, D + 1)) < 0.4)
TABLE[:, 2], TABLE[:, 3] = 5, TABLE[:, 4]
WEIGHTS = rng.integers(0, 3, N).astype(float)
STORAGES = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "strided": lambda X: np.hstack([X, X])[:, :D],
    "sparse": sparse.csr_array,
}


def merged(precise):
    return lambda design: Summary.merge(Summary.of_parts(design, np.arange(N) % 3, 3, precise)).design()


VIEWS = {
    "rows": lambda design: design,
    "selection": lambda design: Selection(design, np.arange(D)),
    "summary": merged(precise=False),
    "precise summary": merged(precise=True),
}


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["equal", "weighted"])
@pytest.mark.parametrize(("centre", "offset"), [(True, 0), (True, 2.0**30), (False, 0)])
@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("store", STORAGES.values(), ids=STORAGES)
def test_contract(store, view, centre, offset, weights):
    offsets = offset * (np.arange(D + 1) % 2 == 0)
    moved = TABLE + offsets
    design = view(make_design(check_matrix(store(moved[:, :D])), moved[:, D].copy(), weights, centre))
    table = moved - offsets
    shares = np.full(N, 1 / N) if weights is None else weights / weights.sum()
    means = shares @ table * centre
    moments = (table - means).T * shares @ (table - means)
    everything, some, coefs = np.arange(D), np.array([5, 0, 3]), np.array([[1, 2, -3.0], [0, 1, 0]])

    def close(actual, expected):
        assert_allclose(actual, expected, atol=1e-10, rtol=1e-14)

    close([*design.means, design.y_mean], means + offsets)
    close([*design.spreads, design.y_spread], moments.diagonal() ** 0.5)
    assert (design.spreads[2] == 0) == centre
    assert design.effective_rows == pytest.approx(1 / (shares @ shares))
    close(design.cross, moments[D, :D])
    close(design.gram(everything), moments[:D, :D])
    close(design.gram(some, everything), moments[some, :D])
    close(design.columns(some).T @ design.outcome(), moments[D, some])
    close(design.gradients(design.products(some, coefs)), coefs @ moments[some, :D])
    block = design.block(some, np.array([1, 2, 4.0]), 2.0, intercept=False)
    close(block @ (coefs[0] * [1, 2, 4]), design.products(some, coefs)[0])


@pytest.mark.parametrize("store", STORAGES.values(), ids=STORAGES)
def test_row_keys_depend_on_a_row_alone(store):
    order = np.random.default_rng(1).permutation(N)
    keys = make_design(TABLE[:, :D].copy(), TABLE[:, D].copy()).row_keys
    shuffled = make_design(check_matrix(store(TABLE[order, :D])), TABLE[order, D], WEIGHTS, centre=False)
    assert_array_equal(shuffled.row_keys, keys[order])
    assert len(np.unique(keys)) == len(np.unique(TABLE, axis=0))
