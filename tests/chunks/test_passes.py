"""For other r, a few passes reach the optimum that the solvers find in memory, and prove it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import rootlasso as rl
from rootlasso.penalties import ElasticNet, Group, Slope
from tests.chunks.rows import UNEVEN, Counted, N, assert_same_fit, cut


def assert_proved(model, X, y, weights=None, chunks=UNEVEN):
    """The objective is recomputed from the rows, and each lower bound must lie below the other's value."""
    lazy, reference = clone(model).fit(*cut(X, y, chunks), weights), clone(model).fit(X, y, weights)
    assert_same_fit(lazy, reference, X, atol=2e-3)
    slack = 1e-12 * reference.outcome_spread_
    assert lazy.objective_ - lazy.dual_gap_ <= reference.objective_ + slack
    assert reference.objective_ - reference.dual_gap_ <= lazy.objective_ + slack
    loss = np.average(np.abs(y - lazy.predict(X)) ** model.r, weights=weights) ** (1 / model.r)
    size = lazy.outcome_scale_ * lazy.penalty_.value(lazy.column_scales_ * lazy.coef_ / lazy.outcome_scale_)
    drift = model.shift * (lazy.outcome_spread_ + np.abs(lazy.coef_) @ lazy.column_spreads_)
    assert_allclose(lazy.objective_, loss + lazy.delta_ * size + drift, rtol=1e-6)
    assert lazy.n_iter_ <= 10


@pytest.mark.parametrize("r", [1, 1.5, 3])
@pytest.mark.parametrize(
    "options",
    [
        {"delta": 0.01},
        {"delta": 0.0},
        {"delta": 0.005, "shift": 0.02},
        {"delta": 0.01, "fit_intercept": False, "positive": True, "penalty_weights": [0, 1, 0, 1, 1, 1]},
    ],
    ids=str,
)
def test_the_lasso(rows, r, options):
    assert_proved(rl.RootRegressor(r, **options), *rows)


@pytest.mark.parametrize(
    ("r", "penalty"), [(1, Group([0, 0, 1, 1, 2, 2])), (1.3, Slope()), (4, ElasticNet(0.5))], ids=str
)
def test_other_penalties(rows, r, penalty):
    assert_proved(rl.RootRegressor(r, penalty, 0.02), *rows)


@pytest.mark.parametrize("r", [1, 1.5])
def test_weights_sorted_rows_a_rare_column_and_offsets(rows, r):
    order = np.argsort(rows[1])
    X, y = np.column_stack([rows[0][order], np.arange(N) % 10_000 == 7]) + 1e9, rows[1][order] + 1e9
    weights = np.random.default_rng(0).integers(0, 30, N).astype(float)
    assert_proved(rl.RootRegressor(r, delta=1e-4), X, y + 20 * (X[:, -1] - 1e9), weights)


@pytest.mark.parametrize("kind", ["discrete", "mostly zero", "mostly exact"])
def test_rows_that_tie(rows, kind):
    X, y = rows
    rng = np.random.default_rng(0)
    if kind == "discrete":
        X = rng.integers(0, 3, (N, 4)).astype(float)
        y = X[:, 0] + rng.poisson(1.5, N)
    else:
        y = np.where(rng.random(N) < 0.7, (kind == "mostly exact") * X[:, 1], y)
    assert_proved(rl.LADLasso(0.01), X, y)


@pytest.mark.parametrize("r", [1, 3])
def test_an_exact_fit(rows, r):
    assert_proved(rl.RootRegressor(r, delta=0.01), rows[0], 1 + rows[0][:, 1])


def test_cross_validation_equals_that_in_memory_and_takes_no_pass_of_its_own(rows):
    counted = Counted(rows[0][:, :3])
    model = rl.LADLasso(cv=2).fit(counted.X, rows[1])
    assert counted.passes == 1 + model.n_iter_ <= 6
    assert_same_fit(model, rl.LADLasso(cv=2).fit(rows[0][:, :3], rows[1]), rows[0][:, :3], atol=1e-3)


def test_a_path_needs_its_deltas(rows):
    model = rl.RootRegressor(3)
    assert_allclose(
        model.path(*cut(*rows), [0.01, 0.2]).objectives, model.path(*rows, [0.01, 0.2]).objectives, rtol=1e-6
    )
    with pytest.raises(ValueError, match="default path at r = 3"):
        model.path(*cut(*rows))
