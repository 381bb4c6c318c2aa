"""What must not matter: units, offsets, order, storage, threads and processes. And what must not grow."""

import os
import pickle
import signal
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit
from threadpoolctl import threadpool_info, threadpool_limits

import rootlasso as rl
from benchmarks.workloads import simulate

N, D = 120, 12
GROUPS = np.arange(D) % 5
MODELS = {
    "lasso": lambda order: rl.SqrtLasso(),
    "robust": lambda order: rl.SqrtLasso("robust"),
    "LAD": lambda order: rl.LADLasso(shift=0.02),
    "r = 3": lambda order: rl.RootRegressor(3, rl.penalties.ElasticNet(0.5), 0.05),
    "group": lambda order: rl.SqrtGroupLasso(GROUPS[order], 0.3),
    "SLOPE": lambda order: rl.SqrtSlope(delta=0.1, refit=True),
}


@pytest.mark.parametrize("store", [np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)
def test_units_offsets_order_and_storage_change_nothing(make, store):
    rng, (X, y) = np.random.default_rng(0), simulate(N, D)
    rows, columns, folds = rng.permutation(N), rng.permutation(D), np.arange(N) % 4
    units = 10.0 ** rng.integers(-8, 9, D)
    X_other, y_other = store(((X + 1e5 * rng.random(D)) * units)[rows][:, columns]), (y[rows] + 1e6) * 1e-4
    first = make(slice(None)).set_params(cv=PredefinedSplit(folds)).fit(X, y)
    second = make(columns).set_params(cv=PredefinedSplit(folds[rows])).fit(X_other, y_other)
    assert second.delta_ == pytest.approx(first.delta_)
    assert_array_equal(second.coef_ == 0, first.coef_[columns] == 0)
    assert_allclose(second.predict(X_other) * 1e4 - 1e6, first.predict(X)[rows], atol=1e-5)
    errors = rl.worst_case(first, X, y, 0.1).error, rl.worst_case(second, X_other, y_other, 0.1).error
    assert errors[1] * 1e4 == pytest.approx(errors[0], rel=1e-6)


@pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)
def test_threads_and_pickling_give_the_same_numbers(make):
    X, y = simulate(N, D)
    model = make(slice(None))
    expected = clone(model).fit(X, y).predict(X)
    with ThreadPoolExecutor(3) as pool:
        fits = list(pool.map(lambda jobs: clone(model).set_params(n_jobs=jobs).fit(X, y), [None, None, 2]))
    for fit in fits:
        assert_array_equal(pickle.loads(pickle.dumps(fit)).predict(X), expected)


def test_folds_in_worker_processes_give_the_same_numbers():
    X, y = simulate(40, 60)
    with joblib.parallel_config("loky", n_jobs=2):
        spread = rl.SqrtLasso().fit(X, y)
    assert_allclose(spread.coef_, rl.SqrtLasso().fit(X, y).coef_, atol=1e-10)


def peak_bytes(call):
    call()
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("delta", [0.1, "cv", "pivotal"])
@pytest.mark.parametrize("order", "CF")
def test_dense_data_is_not_copied(order, delta):
    rng = np.random.default_rng(0)
    X = np.asarray(rng.random((100_000, 101)), order=order)[:, 1:]
    y = X[:, :5].sum(axis=1) + rng.random(len(X))
    assert peak_bytes(lambda: rl.SqrtLasso(delta).fit(X, y)) < 0.3 * X.nbytes


@pytest.mark.parametrize(
    "model",
    [
        rl.SqrtLasso(),
        rl.SqrtLasso("robust"),
        rl.LADLasso(0.05),
        rl.RootRegressor(3, delta=0.1),
        rl.SqrtSlope(delta=0.1),
    ],
    ids=str,
)
def test_sparse_data_stays_sparse(model):
    X, y = simulate(5000, 20_000, "sparse")
    assert peak_bytes(lambda: model.fit(X, y)) < 0.1 * 8 * 5000 * 20_000


def test_fits_where_no_cache_can_be_written(tmp_path):
    # With only the locator for notebooks, Numba finds no folder, as under a read-only install and home.
    environment = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    program = "import rootlasso as rl; print(rl.penalties.Slope([1, 1]).prox([3.0, 0.5], 1))"
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert done.stdout.strip() == "[2. 0.]", done.stderr


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
@pytest.mark.parametrize("model", [rl.SqrtLasso(0.001), rl.LADLasso(0.001)], ids=str)
def test_an_interrupted_fit_leaves_the_model_as_it_was(model):
    X, y = simulate(600, 2000)
    before = model.fit(X[:20, :5], y[:20]).coef_
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
        with pytest.raises(KeyboardInterrupt):
            model.fit(X, y)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    assert model.coef_ is before
    assert model.n_features_in_ == 5


def test_a_fit_leaves_the_thread_limits_as_they_were():
    X, y = simulate(N, D)
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(3) as pool:
        before = threadpool_info()
        list(pool.map(lambda delta: rl.SqrtLasso(delta).fit(X, y), [0.1, "cv", "cv"]))
        assert threadpool_info() == before
