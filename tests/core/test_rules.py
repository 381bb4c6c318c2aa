"""Rules for delta."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

import rootlasso as rl
from benchmarks.workloads import simulate

PRESETS = [rl.SqrtLasso(), rl.LADLasso(), rl.SqrtGroupLasso(np.arange(20) // 4), rl.SqrtSlope()]


@pytest.mark.parametrize(
    "cv", [KFold(5, shuffle=True, random_state=0), TimeSeriesSplit(3)], ids=["KFold", "TimeSeriesSplit"]
)
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("keywords", [{}, {"shift": 0.03}, {"r": 1}, {"refit": True}], ids=str)
def test_cv_errors_are_those_of_separate_fits(keywords, store, cv):
    X, y = simulate(90, 12)
    model = rl.RootRegressor(cv=cv, **keywords).fit(store(X), y)
    for place in (2, model.cv_.best, -1):
        losses, costs = [], []
        for train, test in cv.split(X):
            fit = (
                clone(model)
                .set_params(delta=model.cv_.deltas[place] * (len(y) / len(train)) ** 0.5)
                .fit(X[train], y[train])
            )
            losses += list(np.abs(y[test] - fit.predict(X[test])) ** model.r)
            costs.append(model.shift * (y[train].std() + X[train].std(axis=0) @ np.abs(fit.coef_)))
        assert model.cv_.errors[place] == pytest.approx(np.mean(losses) ** (1 / model.r) + np.mean(costs))
    assert model.cv_.errors[model.cv_.best] == pytest.approx(model.cv_.errors.min())
    assert_allclose(model.coef_, clone(model).set_params(delta=model.delta_).fit(X, y).coef_, atol=1e-9)


@pytest.mark.parametrize("model", PRESETS, ids=lambda model: type(model).__name__)
def test_cv_recovers_data_without_noise(model):
    X = simulate(100, 20)[0]
    assert clone(model).fit(X, X[:, :4].sum(axis=1)).coef_ == pytest.approx([1] * 4 + [0] * 16, abs=1e-5)


def test_cv_goes_deep_when_collinear_columns_carry_the_signal():
    rng = np.random.default_rng(0)
    common, own = rng.standard_normal((2, 500))
    X, y = np.column_stack([common, common + 1e-4 * own]), common + own + 0.1 * rng.standard_normal(500)
    assert rl.SqrtLasso().fit(X, y).score(X, y) > 0.99


def test_cv_keeps_clusters_whole():
    rng = np.random.default_rng(0)
    clusters = np.arange(200) // 5
    X, y = rng.standard_normal((40, 100))[clusters], rng.standard_normal(40)[clusters]
    assert rl.SqrtLasso().fit(X, y).cv_.errors.min() < 0.3 * y.std()
    for cv in (5, GroupKFold(4)):
        assert rl.SqrtLasso(cv=cv).fit(X, y, clusters=clusters.astype(str)).cv_.errors.min() > 0.8 * y.std()


@pytest.mark.parametrize("delta", [0.1, "cv", "pivotal", "robust"])
@pytest.mark.parametrize("shape", [(80, 6), (40, 60)])
def test_cross_fit_never_sees_the_test_rows(shape, delta):
    X, y = simulate(*shape)
    model, folds = rl.SqrtLasso(delta), list(KFold(4).split(X))
    coefs, intercepts = model.cross_fit(X, y, folds)
    train, test = folds[1]
    if delta != "cv":
        alone = clone(model).fit(X[train], y[train])
        assert_allclose([*coefs[1], intercepts[1]], [*alone.coef_, alone.intercept_], atol=1e-9)
    X[test], y[test] = 9 * X[test], -y[test]
    assert_allclose(model.cross_fit(X, y, folds)[0][1], coefs[1], atol=1e-9)


def test_pivotal_formula_counts_effective_rows():
    X, y = simulate(60, 10)
    weights = np.arange(60) % 3
    expected = 1.1 * stats.norm.ppf(1 - 0.05 / 20) / np.sqrt(weights.sum() ** 2 / (weights @ weights))
    assert rl.SqrtLasso("pivotal").fit(X, y, weights).delta_ == pytest.approx(expected)


@pytest.mark.parametrize("r", [1, 2, 3])
def test_pivotal_on_a_summary_matches_that_on_rows(r):
    X, y = simulate(3000, 10)
    model = rl.RootRegressor(r, rl.penalties.Slope(), "pivotal")
    assert model.fit(X, y).delta_ == pytest.approx(clone(model).fit(sparse.csr_array(X), y).delta_, rel=0.08)


@pytest.mark.parametrize("model", PRESETS, ids=lambda model: type(model).__name__)
def test_pivotal_leaves_pure_noise_out(model):
    rng, X = np.random.default_rng(0), simulate(100, 20)[0]
    model = clone(model).set_params(delta="pivotal")
    model.set_params(delta=model.fit(X, rng.standard_normal(100)).delta_)
    assert np.mean([not model.fit(X, rng.standard_normal(100)).coef_.any() for _ in range(200)]) >= 0.94


@pytest.mark.parametrize("noise", ["heteroskedastic", "clustered"])
def test_robust_leaves_out_noise_that_fools_pivotal(noise):
    rng, empty = np.random.default_rng(0), {"pivotal": [], "robust": []}
    for _ in range(200):
        X, y, clusters = rng.standard_normal((300, 20)), rng.standard_normal(300), None
        if noise == "clustered":
            clusters = np.arange(300) // 5
            X, y = X + 2 * X[clusters], y + 2 * y[clusters]
        else:
            y *= X[:, 0] ** 2 + X[:, 1] ** 2
        empty["pivotal"].append(not rl.SqrtLasso("pivotal").fit(X, y).coef_.any())
        empty["robust"].append(not rl.SqrtLasso("robust").fit(X, y, clusters=clusters).coef_.any())
    assert np.mean(empty["robust"]) >= 0.94 > np.mean(empty["pivotal"])


@pytest.mark.parametrize("shape", [(200, 10), (30, 80)])
def test_default_path_runs_from_empty_to_nearly_unpenalised(shape):
    X, y = simulate(*shape)
    path = rl.SqrtLasso().path(X, y)
    sizes = np.count_nonzero(path.coefs, axis=1)
    assert len(path.deltas) == 50
    assert (np.diff(path.deltas) < 0).all()
    assert sizes[0] == 0 < sizes[1]
    assert sizes[-1] >= 0.85 * min(shape)
    assert len(np.unique(path.coefs.round(9), axis=0)) >= 45


@pytest.mark.parametrize("r", [1, 2, 3])
@pytest.mark.parametrize("y", [[0, 1], [0, 0, 0, 0, 0, 0, 0, 5]], ids=len)
def test_folds_in_which_the_outcome_is_constant(r, y):
    X = np.random.default_rng(0).standard_normal((len(y), 9))
    model = rl.RootRegressor(r).fit(X, y)
    assert np.isfinite(model.cv_.errors).all()


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_cross_validation_at_a_large_exponent_ignores_the_outcomes_units(unit):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 4))
    y = X[:, 0] + rng.uniform(-1, 1, 60)
    plain, scaled = (rl.RootRegressor(20).fit(X, y * each) for each in (1, unit))
    assert plain.coef_[0] > 0.5
    assert scaled.coef_ / unit == pytest.approx(plain.coef_, abs=1e-4)
