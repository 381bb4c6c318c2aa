"""The distance that a Ball is stated in, and the Shift that comes with it."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import rootlasso as rl
from rootlasso.penalties import L1, ElasticNet, Group, Lq, Penalty, Slope
from rootlasso.shifts import drifts

ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(4, 4)))[0]


class RotatedL1(Penalty):
    """A norm that heeds signs."""

    def value(self, b):
        return L1().value(ROTATION @ b)

    def prox(self, v, step):
        return ROTATION.T @ L1().prox(ROTATION @ v, step)


NORMS = [L1(), L1([0.5, 1, 2, 3]), Lq(2), Lq(3), Group([0, 0, 1, 1]), Slope(), RotatedL1()]


def regression(n, d, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d)) * rng.lognormal(0, 2, d) + 5
    coef = rng.normal(size=d) / X.std(axis=0)
    return X, X @ coef + rng.normal(size=n), coef


def norm(values, r):
    return np.mean(np.abs(values) ** r, axis=0) ** (1 / r)


def along(X, y, X_new, y_new, directions, r):
    old, new = (np.sort(np.column_stack(pair) @ directions.T, axis=0) for pair in [(X, y), (X_new, y_new)])
    return norm(old - new, r)


def worst_rows(X, y, coef, penalty, r, radius):
    """Corollary 1, written out."""
    residuals = y - X @ coef
    e, spreads = radius * residuals / norm(residuals, r), X.std(axis=0)
    return X - np.outer(e, spreads * penalty.subgradient(spreads * coef)), y + y.std() * e


@pytest.mark.parametrize("r", [1, 2, 3])
@pytest.mark.parametrize("penalty", NORMS, ids=repr)
def test_a_worst_case_lies_exactly_at_its_radius(penalty, r):
    X, y, coef = regression(120, 4, r)
    found = rl.shift_distance(X, y, *worst_rows(X, y, coef, penalty, r, 0.3), r, penalty)
    assert (found.lower, found.upper) == pytest.approx((0.3, 0.3), rel=1e-6)


@pytest.mark.parametrize("model", [rl.SqrtLasso(delta=0.05), rl.LADLasso(delta=0.05)], ids=repr)
@pytest.mark.parametrize("shape", [(300, 30), (40, 270)])
def test_the_worst_case_of_a_weighted_fit_lies_at_its_shift(model, shape):
    X, y, _ = regression(*shape, 0)
    weights = np.random.default_rng(1).random(len(y))
    hostile = rl.worst_case(model.fit(X, y, weights), X, y, 0.2, sample_weight=weights)
    found = rl.shift_distance(
        X, y, hostile.X, hostile.y, model.r, sample_weight=weights, sample_weight_new=weights, passes=1
    )
    assert (found.lower, found.upper) == pytest.approx((0.2, 0.2), rel=1e-3)


@pytest.mark.parametrize("radius", [0.02, 0.3])
def test_a_shuffled_worst_case_is_still_pinned_down(radius):
    X, y, coef = regression(400, 6, 0)
    X_new, y_new = worst_rows(X, y, coef, L1(), 2, radius)
    order = np.random.default_rng(1).permutation(400)
    found = rl.shift_distance(X, y, X_new[order], y_new[order])
    assert 0.97 * radius <= found.lower <= radius * (1 + 1e-9) <= found.upper * (1 + 2e-9) <= 1.1 * radius


@pytest.mark.parametrize("r", [1, 2, 3])
@pytest.mark.parametrize("penalty", NORMS, ids=repr)
def test_the_direction_attains_the_lower_bound_and_no_other_passes_it(penalty, r):
    rng = np.random.default_rng(r)
    X, y, coef = regression(160, 4, 0)
    X, y, X_new, y_new = X[:80], y[:80], X[80:], y[80:] - 1.5 * (X[80:, 0] - 5) * coef[0]
    found = rl.shift_distance(X, y, X_new, y_new, r, penalty, sigma=0.7 * y.std(), passes=3)
    scales = np.append(X.std(axis=0), 0.7 * y.std())
    trials = np.vstack([found.direction * scales, rng.normal(size=(1500, 5)) ** 3])
    sizes = np.array([penalty.value(g[:-1]) + abs(g[-1]) for g in trials])
    distances = along(X, y, X_new, y_new, trials / scales, r) / sizes
    assert (sizes[0], distances[0]) == pytest.approx((1, found.lower))
    assert distances.max() <= found.lower * 1.001
    assert found.lower <= found.upper


@pytest.mark.parametrize("seed", range(8))
def test_one_column_and_an_outcome_agree_with_a_grid(seed):
    X, y, _ = regression(100, 1, seed)
    samples, r = (X[:50], y[:50], X[50:], y[50:]), 1 + seed % 2
    shares = np.linspace(-1, 1, 4001)
    directions = np.column_stack([shares / X[:50].std(), (1 - np.abs(shares)) / y[:50].std()])
    assert rl.shift_distance(*samples, r).lower == pytest.approx(
        along(*samples, directions, r).max(), rel=1e-3
    )


def test_a_flipped_outcome_is_seen_though_no_column_moves_alone():
    X, y, _ = regression(300, 3, 0)
    X, y = np.vstack([X, 10 - X]), np.append(y - y.mean(), y.mean() - y)
    found = rl.shift_distance(X, y, X, -y)
    assert max(*found.column_distances, found.outcome_distance) < 1e-12
    assert found.lower > max(0.3, 2 * found.floor)


@pytest.mark.parametrize("sigma", [None, 0.1])
@pytest.mark.parametrize("r", [1, 2])
def test_the_shift_bounds_how_much_any_model_gets_worse(r, sigma):
    rng = np.random.default_rng(2)
    X, y, coef = regression(500, 3, 0)
    X, y, X_new, y_new = X[:300], y[:300], X[300:] * 1.1, y[300:] + 1
    weights, weights_new = rng.random(300), rng.random(200)
    found = rl.shift_distance(
        X, y, X_new, y_new, r, sigma=sigma, sample_weight=weights, sample_weight_new=weights_new
    )
    columns, outcome = drifts(found.shift, None, 3)
    spreads = np.sqrt(np.diag(np.cov(np.column_stack([X, y]).T, aweights=weights, ddof=0)))
    assert max(*columns, outcome * spreads[3] / (sigma or spreads[3])) == pytest.approx(found.upper)
    assert np.all(np.append(found.column_distances, found.outcome_distance) <= np.append(columns, outcome))
    for b in coef * rng.normal(size=(200, 3)):
        old = np.average(np.abs(y - X @ b) ** r, weights=weights) ** (1 / r)
        new = np.average(np.abs(y_new - X_new @ b) ** r, weights=weights_new) ** (1 / r)
        assert abs(new - old) <= outcome * spreads[3] + columns * spreads[:3] @ np.abs(b)


def test_one_far_column_does_not_spoil_the_shift_of_the_others():
    X, y, _ = regression(2000, 2, 0)
    X_new = X[1000:] + np.array([3 * X[:, 0].std(), 0])
    found = rl.shift_distance(X[:1000], y[:1000], X_new, y[1000:])
    assert found.upper < 1.01 * found.lower
    assert max(found.column_moves[1], found.outcome_move) < 0.3


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_a_paired_drift_is_recovered_beside_a_constant_column(layout):
    X, y, _ = regression(50, 3, 0)
    X[:, 2] = 0.1
    found = rl.shift_distance(layout(X), y, layout(X + X.std(axis=0) * [0, 0.4, 0]), y)
    assert found.shift.columns == pytest.approx((0, 0.4, 0))
    assert found.standard_direction == pytest.approx([0, 1, 0, 0])
    assert (found.lower, found.upper, found.shift.outcome) == pytest.approx((0.4, 0.4, 0))


def test_frames_give_a_shift_by_name():
    X, y, _ = regression(50, 2, 0)
    X = pd.DataFrame(X, columns=["age", "pay"])
    found = rl.shift_distance(X, y, X.assign(pay=X.pay + X.pay.std(ddof=0))[["pay", "age"]], y)
    assert found.shift.columns == pytest.approx({"age": 0, "pay": 1})
    assert str(found).index("pay") < str(found).index("(outcome)")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"penalty": ElasticNet(0.5)}, "must be a norm"),
        ({"penalty": L1([1, 0])}, "infinite"),
        ({"sigma": 0}, "sigma"),
        ({"y_new": [1, np.nan, 3]}, "y_new"),
        ({"sample_weight_new": [1, 1]}, "sample_weight_new"),
        ({"X": pd.DataFrame({"a": [1, 2, 3], "year": 2011})}, "column 'year'"),
        ({"y": [2, 2, 2]}, "second: y"),
    ],
)
def test_bad_input_is_named(changes, message):
    arguments = {"X": np.eye(3, 2), "y": [1, 2, 3], "X_new": np.eye(3, 2), "y_new": [1, 2, 3]} | changes
    with pytest.raises(ValueError, match=message):
        rl.shift_distance(**arguments)
