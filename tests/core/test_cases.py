"""A four-row problem whose answers are known in closed form, under every change that trips other tools."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import rootlasso as rl
from rootlasso import penalties

x1, x2 = np.array([1.0, 1, -1, -1]), np.array([1.0, -1, 1, -1])
X, y = np.column_stack([x1, x2]), 3 * x1 + x1 * x2
STORAGES = [np.ascontiguousarray, np.asfortranarray, sparse.csr_array, sparse.csc_matrix]


def check(model, coef, intercept, objective, scale=1.0):
    assert_allclose(model.coef_, coef, rtol=1e-8)
    assert_allclose(model.intercept_, intercept, rtol=1e-8, atol=1e-8 * scale)
    assert_allclose(model.objective_, objective, rtol=1e-8)
    assert 0 <= model.dual_gap_ <= 1e-6 * model.objective_


def lasso(**keywords):
    return rl.SqrtLasso(**{"delta": 0.6} | keywords)


def test_delta_max():
    assert lasso().delta_max(X, y) == pytest.approx(3 / 10**0.5)


@pytest.mark.parametrize("store", STORAGES)
def test_offsets_move_only_the_intercept(store):
    check(lasso().fit(store(X), y + 1e9), [2.25, 0], 1e9, 2.6)
    check(lasso().fit(store(X + 1e6), y), [2.25, 0], -2.25e6, 2.6)
    check(rl.LADLasso(0.6).fit(store(X + 1e6), y + 1e9), [2, 0], 1e9 - 2e6, 2.2)


@pytest.mark.parametrize("store", STORAGES)
@pytest.mark.parametrize("unit", [1e-8, 1e8])
@pytest.mark.parametrize(("r", "slope", "objective"), [(2, 2.25, 2.6), (1, 2, 2.2)])
def test_units(store, unit, r, slope, objective):
    model = rl.RootRegressor(r, delta=0.6)
    check(model.fit(store(X), y * unit), [slope * unit, 0], 0, objective * unit, unit)
    check(model.fit(store(X * [unit, 1 / unit]), y), [slope / unit, 0], 0, objective)


def test_zero_residual():
    check(lasso().fit(X, 3 * x1), [3, 0], 0, 1.8)


def test_no_intercept():
    check(lasso(fit_intercept=False).fit(X, y + 10), [0, 0], 0, 110**0.5)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def wide_indices(array):
    matrix = sparse.csc_array(array)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def split_entries(array):
    rows, halves = np.tile(np.arange(4), 4), np.repeat(array.T / 2, 2, axis=0).ravel()
    return sparse.csc_array((halves, rows, [0, 8, 16]))


TYPES = {
    "int8": lambda a: a.astype(np.int8),
    "float32": lambda a: a.astype(np.float32),
    "big-endian": lambda a: a.astype(">f8"),
    "list": lambda a: a.tolist(),
    "pandas": lambda a: pd.DataFrame(a) if a.ndim == 2 else pd.Series(a),
    "nullable": lambda a: pd.DataFrame(a).astype("Int64") if a.ndim == 2 else pd.Series(a, dtype="Float64"),
    "polars": lambda a: pl.DataFrame(a) if a.ndim == 2 else pl.Series(a),
    "read-only": read_only,
    "strided": lambda a: a.repeat(2, axis=-1)[..., ::2],
    "every other row": lambda a: a.repeat(2, axis=0)[::2],
    "some columns": lambda a: np.hstack([a, a])[..., : a.shape[-1]],
    "some rows": lambda a: np.asfortranarray(np.concatenate([a, 2 * a]))[:4],
    "backwards": lambda a: a[::-1].copy()[::-1],
    "int64 indices": lambda a: wide_indices(a) if a.ndim == 2 else a,
    "repeated entries": lambda a: split_entries(a) if a.ndim == 2 else a,
}


@pytest.mark.parametrize("convert", TYPES.values(), ids=TYPES)
def test_types_give_one_answer_and_stay_unchanged(convert):
    table, outcome = convert(X), convert(y)
    model = lasso().fit(table, outcome)
    check(model, [2.25, 0], 0, 2.6)
    assert_array_equal(model.row_keys_, lasso().fit(X, y).row_keys_)
    assert_array_equal(*(t.data if sparse.issparse(t) else np.asarray(t) for t in (table, convert(X))))
    assert_array_equal(np.asarray(outcome), y)


def test_booleans():
    check(lasso().fit(X > 0, y), [4.5, 0], -2.25, 2.6)


@pytest.mark.parametrize("store", STORAGES)
def test_weights_are_relative_and_zero_removes_a_row(store):
    check(lasso().fit(store(np.vstack([[9, 9], X])), [1e6, *y], [0, 1, 1, 1, 1]), [2.25, 0], 0, 2.6)
    check(lasso().fit(store(X), y, np.full(4, 1e6)), [2.25, 0], 0, 2.6)


def test_unpenalised_column():
    check(lasso(penalty_weights=[0, 1]).fit(X, y), [3, 0], 0, 1)
    check(lasso(penalty_weights={"a": 0}).fit(pd.DataFrame(X, columns=["a", "b"]), y), [3, 0], 0, 1)
    check(rl.RootRegressor(penalty=penalties.L1([0, 1]), delta=0.6).fit(X, y), [3, 0], 0, 1)


def test_one_column():
    check(lasso().fit(X[:, :1], y), [2.25], 0, 2.6)


@pytest.mark.parametrize("delta", [0, 0.6, "cv", "pivotal", "robust", "bounded", "asymptotic"])
@pytest.mark.parametrize("r", [1, 2, 3])
def test_constant_outcome(r, delta):
    check(rl.RootRegressor(r, delta=delta).fit(X, np.full(4, 5)), [0, 0], 5, 0)


@pytest.mark.parametrize("store", STORAGES)
def test_constant_and_repeated_columns(store):
    model = lasso().fit(store(np.column_stack([x1, x1, x2, np.ones(4), [0.3, 0.1 + 0.2, 0.3, 0.3]])), y)
    assert model.coef_[:2].sum() == pytest.approx(2.25)
    assert not model.coef_[2:].any()
    assert model.objective_ == pytest.approx(2.6)


@pytest.mark.parametrize("refit", [False, True])
def test_empty_model(refit):
    check(lasso(delta=1, refit=refit).fit(X, y), [0, 0], 0, 10**0.5)


def test_lad_with_ties_on_tall_data():
    model = rl.LADLasso(0.5).fit(np.tile(X, (25_000, 1)), np.tile(y, 25_000))
    check(model, [2, 0], 0, 2)


def test_slope():
    check(rl.SqrtSlope([1, 0.5], 0.6).fit(X, y), [2.25, 0], 0, 2.6)


def test_group():
    model = rl.RootRegressor(penalty=penalties.Group(["a", "a"], {"a": 1}), delta=0.6).fit(X, y + 4 * x2)
    assert_allclose(model.coef_, [2.55, 3.4], rtol=1e-8)


def test_positivity():
    check(lasso(positive=True).fit(X, -y), [0, 0], 0, 10**0.5)


def test_a_shift_adds_its_cost():
    spread = 10**0.5
    check(lasso(delta=0.5, shift=0.1).fit(X, y), [2.25, 0], 0, 2.6 + 0.1 * spread)
    check(lasso(delta=0, shift=rl.Shift([0.6, 0.3])).fit(X, y), [2.25, 0], 0, 2.6)
    model = lasso(delta=0.2, shift=rl.Ball(0.4, penalties.L1(), sigma=2)).fit(X, y)
    check(model, [2.25, 0], 0, 3.4)
    assert model.delta_ == 0.2


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("store", [*STORAGES, lambda a: pd.DataFrame(a, columns=["0", "1"])])
def test_bad_values_are_named(bad, store):
    spoilt = X.copy()
    spoilt[2, 1] = bad
    with pytest.raises(ValueError, match=r"X contains NaN or infinity in column '?1'?, first in row 2"):
        lasso().fit(store(spoilt), y)
    with pytest.raises(ValueError, match="y contains NaN or infinity, first in row 2"):
        lasso().fit(store(X), spoilt[:, 1])


@pytest.mark.parametrize(
    ("keywords", "named"),
    [
        ({"delta": -1}, "delta"),
        ({"delta": np.nan}, "delta"),
        ({"delta": "pivot"}, "pivotal"),
        ({"r": 0.5}, "r must"),
        ({"tol": 0}, "tol"),
        ({"cv": 1}, "cv"),
        ({"cv": [([0, 9], [1])]}, "cv"),
        ({"shift": -0.1}, "shift"),
        ({"positive": "no"}, "positive"),
        ({"penalty": "l1"}, "penalty"),
        ({"penalty_weights": [1]}, "penalty_weights"),
        ({"penalty_weights": [1, -1]}, "penalty_weights"),
        ({"penalty": penalties.Group([1, 2, 3])}, "groups"),
        ({"penalty": penalties.Slope([1])}, "weights"),
        ({"shift": rl.Ball(0.1, penalties.Lq(2))}, "own penalty"),
        ({"penalty": penalties.ElasticNet(0), "delta": "pivotal"}, "pivotal"),
    ],
)
def test_bad_settings_are_named(keywords, named):
    with pytest.raises(ValueError, match=named):
        rl.RootRegressor(**keywords).fit(X, y)


def test_bad_rows_are_named():
    with pytest.raises(ValueError, match="sample_weight"):
        lasso().fit(X, y, np.zeros(4))
    with pytest.raises(ValueError, match="clusters"):
        lasso().fit(X, y, clusters=[0, 0, 1, 1])
    with pytest.raises(ValueError, match="column 'town'"):
        lasso().fit(pd.DataFrame({"size": x1, "town": list("abcd")}), y)
    for unit in (1e-200, 1e200):
        with pytest.raises(ValueError, match="column 1 of X"):
            lasso().fit(X * [1, unit], y)
        with pytest.raises(ValueError, match="spread of y"):
            lasso().fit(X, y * unit)
