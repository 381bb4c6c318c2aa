import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone

import rootlasso as rl
from tests.chunks.rows import N, assert_same_fit, cut


def streamed(model, X, y, weights=None, ends=(1, 3, 40_000, 90_000)):
    for some in np.split(np.arange(len(y)), ends):
        model.partial_fit(X[some], y[some], None if weights is None else weights[some])
    return model


@pytest.mark.parametrize(
    "model", [rl.SqrtLasso(), rl.SqrtLasso("pivotal"), rl.SqrtSlope(delta=0.02, tol=1e-12)], ids=str
)
@pytest.mark.parametrize("offset", [0, 1e9])
def test_batches_give_the_fit_to_all_rows(rows, model, offset):
    X, y = rows[0] + offset, rows[1] + offset
    assert_same_fit(streamed(clone(model), X, y), clone(model).fit(X, y), X, atol=1e-6)


def test_weighted_sparse_batches(rows):
    X, weights = sparse.csr_array(rows[0] * (rows[0] > 1)), np.arange(1, N + 1) % 50.0
    assert_same_fit(streamed(rl.SqrtLasso(), X, rows[1], weights), rl.SqrtLasso().fit(X, rows[1], weights), X)


def test_subsets(rows):
    assert_same_fit(
        streamed(rl.SubsetRegressor(), *rows, ends=[500]), rl.SubsetRegressor().fit(*rows), rows[0]
    )


def test_it_continues_a_fit_on_chunks(rows):
    X, y = rows
    model = rl.SqrtLasso().fit(*cut(X[:110_000], y[:110_000])).partial_fit(X[110_000:], y[110_000:])
    assert_same_fit(model, rl.SqrtLasso().fit(X, y), X)


def test_it_never_drops_earlier_rows_in_silence(rows):
    X, y = rows[0][:100], rows[1][:100]
    with pytest.warns(UserWarning, match="starts anew"):
        rl.SqrtLasso().partial_fit(X, y).fit(X, y).partial_fit(X, y)


def test_the_state_stops_growing(rows):
    model = rl.SqrtLasso(0.01).partial_fit(*rows)
    before = len(pickle.dumps(model))
    assert len(pickle.dumps(model.partial_fit(*rows))) < before + 1000 < 150_000


def test_a_bad_batch_changes_nothing(rows):
    X, y = pd.DataFrame(rows[0][:100], columns=list("abcdef")), rows[1][:100]
    model, reference = (rl.SqrtLasso(0.01).partial_fit(X[:50], y[:50]) for _ in range(2))
    for bad in X[list("bacdef")], X.assign(c=np.nan):
        with pytest.raises(ValueError, match=r"feature names|column 'c'"):
            model.partial_fit(bad, y)
    assert_array_equal(model.partial_fit(X, y).coef_, reference.partial_fit(X, y).coef_)


def test_what_needs_the_rows_again_is_refused(rows):
    assert not hasattr(rl.LADLasso(), "partial_fit")
    assert not hasattr(rl.RootRegressor(r=3), "partial_fit")
    with pytest.raises(ValueError, match="second look"):
        rl.SqrtLasso("asymptotic").partial_fit(*rows)


def test_dummies_that_a_fold_lacks_are_constant_there_however_the_rows_are_cut():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.standard_normal((600, 3)), np.eye(600)[:, rng.choice(600, 40, replace=False)]])
    y = X[:, 0] + rng.standard_normal(600)
    whole = rl.SqrtLasso().partial_fit(X, y)
    for size in 37, 90, 211:
        model = streamed(rl.SqrtLasso(), X, y, ends=range(size, 600, size))
        assert model.cv_.errors == pytest.approx(whole.cv_.errors)
