"""Data with just too many rows to be gathered into memory, and ways to cut it."""

import dask.array as da
import numpy as np
from numpy.testing import assert_allclose

N = 120_000
UNEVEN = (0, 1, 0, 49_999, 2, 69_998, 0)


def make_rows(n=N, d=6, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d)) + 0.5 * rng.standard_normal((n, 1))
    X *= np.geomspace(1, 30, d)
    return X, 3 + 2 * X[:, 0] - 0.1 * X[:, 2] + 0.002 * X[:, 3] + rng.standard_t(5, n)


def cut(X, y, chunks=25_000):
    return da.from_array(X, chunks=(chunks, -1), name=False), da.from_array(y, chunks=(chunks,), name=False)


class Counted:
    """A lazy copy of X that counts how often it is read in full."""

    def __init__(self, X, chunks=30_000):
        self._rows, self._seen = len(X), []
        self.X = da.from_array(X, chunks=(chunks, -1), name=False).map_blocks(
            self._note, meta=np.empty((0, 0)), name=f"counted-{id(self)}"
        )

    def _note(self, block):
        self._seen.append(len(block))
        return block

    @property
    def passes(self):
        return sum(self._seen) / self._rows


def assert_same_fit(model, reference, X, atol=1e-7):
    """Coefficients are compared by their effect, in standard deviations of the outcome."""
    units = reference.column_spreads_ / reference.outcome_spread_
    assert_allclose(model.coef_ * units, reference.coef_ * units, rtol=0, atol=atol)
    assert_allclose(
        model.predict(X[:50]),
        reference.predict(X[:50]),
        rtol=1e-14,
        atol=50 * atol * reference.outcome_spread_,
    )
    if hasattr(reference, "objective_"):
        assert_allclose(model.delta_, reference.delta_, rtol=1e-6)
        assert_allclose(model.objective_, reference.objective_, rtol=model.tol)
        assert model.dual_gap_ <= model.tol * model.objective_ + 1e-12 * model.outcome_spread_
