"""Fits against a conic solver."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import rootlasso as rl
from benchmarks.workloads import simulate
from rootlasso import penalties
from tests.core.oracle import Oracle
from tests.core.own_penalties import Huber, Pinball, Spread, SumOfTwo
from tests.core.problems import EXPONENTS, PENALTIES, awkward_data, awkward_problem


def assert_optimal(model, X, y, weights=None):
    oracle, rounding = Oracle(model, X, y, weights), 1e-12 * model.outcome_spread_
    assert oracle.value(model.coef_, model.intercept_) == pytest.approx(
        model.objective_, rel=1e-9, abs=rounding
    )
    assert model.objective_ - oracle.optimum() <= model.dual_gap_ + rounding
    assert model.dual_gap_ <= model.tol * model.objective_ + rounding
    assert not model.positive or model.coef_.min() >= 0


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("r", EXPONENTS)
def test_awkward_problems(r, penalty):
    for seed in range(4):
        model, X, y, weights = awkward_problem(seed, r, penalty)
        assert_optimal(model.fit(sparse.csr_array(X) if seed == 3 else X, y, weights), X, y, weights)


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("r", [1, 2, 3])
def test_columns_of_very_different_scales_that_are_not_standardised(r, penalty):
    rng = np.random.default_rng(r)
    for n, d in (40, 10), (15, 30):
        X, y = simulate(n, d)
        X *= 10 ** rng.uniform(-8, 8, d)
        model = rl.RootRegressor(r, PENALTIES[penalty](rng, d), 0.03, standardize=False)
        assert_optimal(model.fit(X, y), X, y)


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("r", [1, 1.5, 2])
def test_a_loose_gap_still_bounds_the_true_one(r, penalty):
    X, y = simulate(120, 60, "equal")
    model = rl.RootRegressor(r, PENALTIES[penalty](np.random.default_rng(0), 60), 0.02, tol=0.05)
    assert_optimal(model.fit(X, y), X, y)


@pytest.mark.parametrize("penalty", [Pinball(), Huber(), Spread(), SumOfTwo()], ids=repr)
@pytest.mark.parametrize("r", [1, 2, 3])
def test_own_penalties(r, penalty):
    for seed in range(3):
        X, y = awkward_data(np.random.default_rng(seed))
        extras = {"positive": True, "shift": 0.01} if seed and penalty.ignores_signs(4) else {}
        assert_optimal(rl.RootRegressor(r, penalty, 0.05, **extras).fit(X, y), X, y)


@pytest.mark.parametrize("option", [{"positive": True}, {"shift": 0.1}, {"penalty_weights": [0, 1]}], ids=str)
def test_options_that_need_signs_ignored_are_refused(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))}.* needs a penalty that ignores signs"):
        rl.RootRegressor(penalty=Pinball(), delta=0.1, **option).fit(np.eye(2), [0, 1])


@pytest.mark.parametrize("store", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("r", [1, 1.5, 2])
def test_no_penalty(r, positive, store):
    for seed in range(4):
        X, y = awkward_data(np.random.default_rng(seed))
        assert_optimal(rl.RootRegressor(r, delta=0, positive=positive).fit(store(X), y), X, y)


@pytest.mark.parametrize("noise", [0, 1e-10, 1e-8, 1e-6, 1e-4])
@pytest.mark.parametrize("shape", [(200, 10), (40, 60)])
def test_nearly_exact_fits_and_their_paths(shape, noise):
    rng = np.random.default_rng(0)
    X = rng.standard_normal(shape)
    y = X[:, :3] @ [1, -2, 3] + noise * rng.standard_normal(len(X))
    path = rl.SqrtLasso().path(X, y, [0.3, 0.1, 1e-3])
    for delta, objective in zip(path.deltas, path.objectives, strict=True):
        model = rl.SqrtLasso(delta).fit(X, y)
        assert_optimal(model, X, y)
        assert objective == pytest.approx(model.objective_, rel=2e-6)


@pytest.mark.parametrize(
    "model", [rl.SqrtLasso(), rl.LADLasso(), rl.SqrtSlope(), rl.SqrtGroupLasso(np.arange(30) % 7)], ids=str
)
def test_every_point_of_a_path_into_interpolation_is_solved(model):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((10, 30)), rng.standard_normal(10)
    deltas = rng.permutation([*np.geomspace(1, 0.001, 8), 0])
    path = model.path(X, y, deltas)
    assert np.array_equal(path.deltas, deltas)
    for delta, coef, intercept, gap in zip(deltas, path.coefs, path.intercepts, path.dual_gaps, strict=True):
        oracle = Oracle(model.set_params(delta=delta).fit(X, y), X, y)
        assert_optimal(model, X, y)
        assert oracle.value(coef, intercept) - oracle.optimum() <= gap + 1e-12
        assert gap <= 1e-6 * model.objective_ + 1e-12


LARGER = {
    "band of rows": (rl.LADLasso(0.05), (4000, 4)),
    "sampled curvature": (rl.RootRegressor(1.5, delta=0.05), (2000, 3)),
    "group sweeps": (
        rl.SqrtGroupLasso(np.arange(150) % 40, 0.3, 0.12, shift=0.01, penalty_weights=np.arange(150) > 1),
        (80, 150),
    ),
    "growing set": (rl.SqrtLasso(0.08), (100, 250)),
    "dense solution": (rl.RootRegressor(penalty=penalties.Lq(2), delta=1.5), (30, 200)),
}


@pytest.mark.parametrize("store", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize(("model", "shape"), LARGER.values(), ids=LARGER)
def test_steps_that_only_larger_problems_reach(model, shape, store):
    X, y = simulate(*shape)
    weights = np.random.default_rng(0).integers(0, 5, len(y)).astype(float)
    assert_optimal(model.fit(store(X), y, weights), X, y, weights)


def test_a_tolerance_beyond_reach_warns_and_says_what_to_do():
    X, y = simulate(30, 8)
    X = np.column_stack([X, X[:, 0] + 1e-11 * y])
    with pytest.warns(ConvergenceWarning, match="Raise tol"):
        model = rl.RootRegressor(1.5, delta=0, tol=1e-12).fit(X, y + np.sin(np.arange(30)))
    assert model.dual_gap_ > model.tol * model.objective_


@pytest.mark.parametrize("d", [2, 6, 30, 100])
def test_the_square_root_lasso_ends_exactly_whichever_column_enters_last(d):
    rng = np.random.default_rng(d)
    X = rng.standard_normal((3000, d))
    for coef in np.geomspace(1, 0.1, d), np.geomspace(0.1, 1, d):
        model = rl.SqrtLasso(delta=1e-3).fit(X, X @ coef + rng.standard_normal(3000))
        assert model.dual_gap_ < 1e-11 * model.objective_


@pytest.mark.parametrize("options", [{}, {"positive": True, "penalty_weights": np.arange(90) % 30}], ids=len)
@pytest.mark.parametrize("order", "CF")
def test_wide_paths_whose_columns_are_scouted(order, options):
    X, y = simulate(40, 90, "factors")
    X = np.asarray(X + 1e3, order=order)
    model = rl.SqrtLasso(**options)
    path = model.path(X, y, np.geomspace(0.8, 0.02, 30))
    for delta, objective in list(zip(path.deltas, path.objectives, strict=True))[4::5]:
        assert_optimal(model.set_params(delta=delta).fit(X, y), X, y)
        assert objective == pytest.approx(model.objective_, rel=2e-6)
