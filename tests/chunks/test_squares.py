"""At r = 2, rows in chunks give the fits that they give in memory."""

import subprocess
import sys

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chisquare
from sklearn.base import clone
from sklearn.model_selection import KFold

import rootlasso as rl
from rootlasso.penalties import ElasticNet
from rootlasso.tuning.folds import Folding
from tests.chunks.rows import UNEVEN, Counted, N, assert_same_fit, cut, make_rows

MODELS = [
    rl.SqrtLasso(),
    rl.SqrtLasso(shift=0.05, cv=3, random_state=4),
    rl.SqrtLasso("pivotal", refit=True),
    rl.SqrtLasso(0.01, fit_intercept=False, positive=True),
    rl.SqrtLasso(0.01, standardize=False, penalty_weights=[0, 1, 1, 2, 1, 1]),
    rl.SqrtGroupLasso([0, 0, 1, 1, 2, 2], delta=0.02, tol=1e-12),
    rl.SqrtSlope(delta=0.02, tol=1e-12),
    rl.RootRegressor(penalty=ElasticNet(0.5), delta=0.1, tol=1e-12),
    rl.SubsetRegressor(),
]


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_every_kind_of_fit_equals_that_in_memory(rows, model):
    assert_same_fit(clone(model).fit(*cut(*rows, UNEVEN)), clone(model).fit(*rows), rows[0], atol=1e-6)


@pytest.mark.parametrize("chunks", [UNEVEN, 7001, N])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_sorted_rows_and_large_offsets(rows, chunks, offset):
    order = np.argsort(rows[1])
    X, y = np.column_stack([rows[0][order], np.arange(N) > N - 40]) + offset, rows[1][order] + offset
    assert_same_fit(rl.SqrtLasso().fit(*cut(X, y, chunks)), rl.SqrtLasso().fit(X, y), X)


def test_weights_with_zeros_and_arguments_that_are_cut_differently(rows):
    X, y = rows
    weights = np.random.default_rng(0).integers(0, 20, N).astype(float)
    weights[:5000] = 0
    lazy = da.from_array(X, (5000, 4)), y, da.from_array(weights, 33_000)
    assert_same_fit(rl.SqrtLasso().fit(*lazy), rl.SqrtLasso().fit(X, y, weights), X)


def test_few_rows_of_many_columns_keep_scikit_learns_folds():
    X, y = make_rows(30_000, 80)
    assert_same_fit(rl.SqrtLasso().fit(*cut(X, y, 7000)), rl.SqrtLasso().fit(X, y), X)


def test_frames_of_unknown_length_keep_their_names(rows):
    frame = pd.DataFrame(rows[0], columns=list("abcdef")).assign(flag=rows[0][:, 4] > 0, y=rows[1])
    lazy = dd.from_pandas(frame, npartitions=12)
    lazy, frame = lazy.map_partitions(lambda part: part[part.index >= 15_000]), frame[15_000:]
    X = frame.drop(columns="y")
    model = rl.SqrtLasso(shift=rl.Shift({"a": 0.1})).fit(lazy.drop(columns="y"), lazy["y"])
    assert list(model.feature_names_in_) == list(X)
    assert not hasattr(model, "row_keys_")
    assert_same_fit(model, clone(model).fit(X, frame["y"]), X)
    assert_allclose(model.predict(lazy.drop(columns="y")).compute(), model.predict(X))
    with pytest.raises(ValueError, match="feature names"):
        model.predict(lazy[[*"bacdef", "flag"]])


def test_a_residual_below_the_rounding_of_a_gram_matrix(rows):
    X = rows[0]
    y = X[:, 0] - X[:, 1] + 1e-9 * rows[1][::-1]
    for model in rl.SqrtLasso(0.0), rl.SubsetRegressor():
        assert_same_fit(clone(model).fit(*cut(X, y)), clone(model).fit(X, y), X, atol=1e-12)


@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}], ids=str)
@pytest.mark.filterwarnings("ignore:Every coefficient is zero")
def test_radii(rows, options):
    for rule in "asymptotic", "moments", "normalized":
        model = rl.SqrtLasso(rule, **options)
        assert_same_fit(clone(model).fit(*cut(*rows, UNEVEN)), model.fit(*rows), rows[0])


def test_a_radius_says_why_the_model_is_empty(rows):
    with pytest.warns(UserWarning, match="bounded radius at 120,000 rows"):
        rl.SqrtLasso("bounded").fit(*cut(*rows))


def test_path_and_delta_max(rows):
    model, lazy = rl.SqrtLasso(), cut(*rows)
    assert_allclose(model.delta_max(*lazy), model.delta_max(*rows))
    for deltas in None, [0.01, 0.3]:
        assert_allclose(model.path(*lazy, deltas).coefs, model.path(*rows, deltas).coefs, atol=1e-9)


def test_a_default_fit_reads_the_rows_once_and_predict_not_at_all(rows):
    counted = Counted(rows[0])
    predictions = rl.SqrtLasso().fit(counted.X, rows[1]).predict(counted.X)
    assert counted.passes == 1
    assert isinstance(predictions, da.Array)
    assert_allclose(predictions.compute(), rl.SqrtLasso().fit(*rows).predict(rows[0]), atol=1e-9)


def test_small_collections_are_served_in_full():
    X, y = make_rows(300)
    model, clusters = rl.SqrtLasso("robust"), np.arange(300) // 3
    lazy = clone(model).fit(*cut(X, y, (0, 100, 200)), clusters=da.from_array(clusters))
    assert_array_equal(lazy.coef_, model.fit(X, y, clusters=clusters).coef_)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (rl.SqrtLasso("robust"), {}, "delta='robust' needs all rows"),
        (rl.SqrtLasso("uniform"), {}, "delta='uniform' needs all rows"),
        (rl.SqrtLasso(cv=KFold(3)), {}, "splitter"),
        (rl.SqrtLasso(), {"clusters": np.arange(N)}, "clusters needs all rows"),
        (rl.SqrtLasso(random_state=np.random.RandomState(0)), {}, "whole number"),
        (rl.LADLasso(refit=True), {}, "refit at r = 1"),
        (rl.SqrtLasso(), {"sample_weight": -np.ones(N)}, "not negative"),
        (rl.SqrtLasso(), {"sample_weight": np.ones(N - 1)}, "one number for each"),
    ],
)
def test_what_cannot_be_served_is_refused_before_any_pass(rows, model, options, message):
    counted = Counted(rows[0])
    with pytest.raises(ValueError, match=message):
        model.fit(counted.X, rows[1], **options)
    assert counted.passes == 0


def test_too_wide_a_table_is_refused_with_the_limit():
    X, y = da.empty((10**6, 10**5), chunks=(10**5, -1)), da.empty(10**6, chunks=10**5)
    with pytest.raises(ValueError, match=r"100,000 columns .* the limit is 3,661"):
        rl.SqrtLasso().fit(X, y)
    with pytest.raises(ValueError, match="the limit is 500"):
        rl.LADLasso().fit(X, y)


def test_a_bad_value_is_located(rows):
    X = rows[0].copy()
    X[50_003, 2] = np.nan
    with pytest.raises(ValueError, match=r"starts at row 50,000.*column 2, first in row 3"):
        rl.SqrtLasso().fit(*cut(X, rows[1]))


def test_folds_are_even_and_independent_of_their_neighbours_and_of_nested_ones():
    folding = Folding.of(5, 0, 10**9)
    positions = np.arange(10**9 - 200_000, 10**9)
    labels = folding.labels(positions).astype(int)
    for other in np.roll(labels, 1), folding.nested().labels(positions), positions % 5:
        assert chisquare(np.bincount(5 * labels + other)).pvalue > 1e-3


def test_dask_is_not_imported_for_rows_in_memory():
    code = "import sys, rootlasso as rl; rl.SqrtLasso, rl.certify; sys.exit('dask' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
