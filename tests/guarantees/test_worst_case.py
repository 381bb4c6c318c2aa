import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, PolynomialFeatures, StandardScaler

import rootlasso as rl
from rootlasso.penalties import L1, ElasticNet, Group, Lq, Slope, SparseGroup

GROUPS = [0, 0, 1, 1, 2, 2]
NORMS = [
    L1(),
    L1([0, 1, 2, 1, 1, 1]),
    Lq(2),
    Lq(3),
    Lq(np.inf),
    Group(GROUPS),
    SparseGroup(GROUPS, 0.4),
    Slope(),
]
NAMES = list("abcdef")


def norm(values, r, weights=None):
    return np.average(np.abs(values) ** r, axis=0, weights=weights) ** (1 / r)


def spread(values, weights):
    return norm(values - np.average(values, axis=0, weights=weights), 2, weights)


def sliced_distance(direction, before, after, penalty, r):
    """The paper's distance along one direction, from sorted projections."""
    (X, y), (moved_X, moved_y) = before, after
    gap = norm(np.sort(y - X @ direction) - np.sort(moved_y - moved_X @ direction), r)
    return gap / (y.std() + penalty.value(X.std(axis=0) * direction))


@pytest.mark.parametrize("r", [1, 1.5, 2, 4])
@pytest.mark.parametrize("seed", range(3))
def test_a_shift_by_column_is_attained_and_never_exceeded(draw, r, seed):
    rng = np.random.default_rng(seed)
    X, y = draw(60)
    weights = rng.exponential(size=60) if seed else None
    model = rl.RootRegressor(r=r, delta=0.15, standardize=seed != 1).fit(X, y, sample_weight=weights)
    shift = rl.Shift(rng.uniform(0, 0.5, 6), rng.uniform(0, 0.5))
    allowed = np.append(shift.columns * spread(X, weights), shift.outcome * spread(y, weights))
    gains = np.append(np.abs(model.coef_), 1)

    worst = rl.worst_case(model, X, y, shift, sample_weight=weights)
    assert worst.error == pytest.approx(norm(y - model.predict(X), r, weights) + allowed @ gains)
    assert norm(worst.y - model.predict(worst.X), r, weights) == pytest.approx(worst.error)
    moves = np.column_stack([worst.X - X, worst.y - y])
    np.testing.assert_allclose(norm(moves, r, weights), allowed * (gains > 0))
    for noise in np.geomspace(1e-3, 10, 40):
        other = moves + noise * allowed * rng.standard_normal(moves.shape)
        other *= allowed / norm(other, r, weights)
        assert norm(y + other[:, 6] - model.predict(X + other[:, :6]), r, weights) <= worst.error * (
            1 + 1e-12
        )


@pytest.mark.parametrize("r", [1, 2, 3])
@pytest.mark.parametrize("penalty", NORMS, ids=repr)
def test_a_ball_is_attained_at_its_radius_and_never_exceeded(draw, penalty, r):
    rng = np.random.default_rng(1)
    X, y = draw(60)
    model, radius = rl.SqrtLasso(delta=0.15).fit(X, y), 0.3
    worst = rl.worst_case(model, X, y, rl.Ball(radius, penalty), r=r)
    size = y.std() + penalty.value(X.std(axis=0) * model.coef_)
    assert worst.error == pytest.approx(norm(y - model.predict(X), r) + radius * size)
    assert norm(worst.y - model.predict(worst.X), r) == pytest.approx(worst.error)

    samples = (X, y), (worst.X, worst.y)
    assert sliced_distance(model.coef_, *samples, penalty, r) == pytest.approx(radius)
    for direction in rng.standard_normal((30, 6)) / X.std(axis=0):
        assert sliced_distance(direction, *samples, penalty, r) <= radius * (1 + 1e-9)
    for _ in range(30):
        # No row moves further, in the dual norm, than its share of the radius: that keeps it in the ball.
        pushes = (y - model.predict(X)) + rng.uniform(0, 2) * rng.standard_normal(60)
        pushes *= radius / norm(pushes, r)
        towards = penalty.subgradient(X.std(axis=0) * model.coef_ + 0.3 * rng.standard_normal(6))
        moved = X - np.outer(pushes, towards * X.std(axis=0))
        assert norm(y + pushes * y.std() - model.predict(moved), r) <= worst.error * (1 + 1e-12)


def test_a_ball_of_another_norm_does_not_cover_a_drift_of_every_column():
    X = np.random.default_rng(0).standard_normal((80, 25))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    model = LinearRegression().fit(X, X.sum(axis=1))
    assert rl.worst_case(model, X, X.sum(axis=1), rl.Ball(0.1, Lq(2), sigma=0)).error == pytest.approx(0.5)
    assert rl.worst_case(model, X, X.sum(axis=1), rl.Shift(0.1)).error == pytest.approx(2.5)


def test_zero_residuals_still_have_a_worst_case():
    X = np.array([[1.0, 1], [1, -1], [-1, 1], [-1, -1]])
    model = LinearRegression().fit(X, 3 * X[:, 0])
    model.coef_, model.intercept_ = np.array([3.0, 0]), 0.0
    worst = rl.worst_case(model, X, 3 * X[:, 0], 0.1)
    assert worst.error == pytest.approx(0.6)
    assert norm(worst.y - model.predict(worst.X), 2) == pytest.approx(0.6)


@pytest.mark.parametrize("shift", [0.1, rl.Shift({1: 0.4}, 0.1), rl.Ball(0.1, L1())], ids=repr)
def test_a_fit_minimises_its_own_worst_case(draw, shift):
    X, y = draw()
    model = rl.SqrtLasso(delta=0, shift=shift).fit(X, y)
    assert rl.worst_case(model, X, y).error == pytest.approx(model.objective_)
    assert rl.worst_case(LinearRegression().fit(X, y), X, y, shift).error > model.objective_


def test_no_sample_is_handed_out_for_a_penalty_that_is_no_norm(draw):
    X, y = draw()
    with pytest.raises(ValueError, match="only an upper bound"):
        rl.worst_case(Ridge().fit(X, y), X, y, rl.Ball(0.1, ElasticNet(0.5)))


def test_pandas_comes_back_with_its_labels_and_is_left_unchanged(draw):
    X, y = draw()
    index = np.arange(len(y))[::-1] % 50
    frame = pd.DataFrame(X, columns=NAMES, index=index).astype({"a": int, "d": int})
    outcome, before = pd.Series(y, index, name="price"), frame.copy()
    model = Ridge().fit(frame, outcome)
    worst = rl.worst_case(model, frame, outcome, rl.Shift({"a": 0.2}, 0.1))
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(worst.X.drop(columns="a"), frame.drop(columns="a"))
    assert (worst.y.name, worst.y.index.tolist()) == ("price", index.tolist())
    assert norm(worst.y - model.predict(worst.X), 2) == pytest.approx(worst.error)


@pytest.mark.parametrize("wrap", [pl.DataFrame, sparse.csr_matrix, sparse.coo_array, np.asfortranarray])
def test_other_containers_keep_their_kind(draw, wrap):
    X, y = draw()
    expected = rl.worst_case(rl.SqrtLasso(delta=0.2).fit(X, y), X, y, 0.2)
    worst = rl.worst_case(rl.SqrtLasso(delta=0.2).fit(wrap(X), y), wrap(X), pl.Series("y", y), 0.2)
    assert (type(worst.X), type(worst.y)) == (type(wrap(X)), pl.Series)
    np.testing.assert_allclose(
        worst.X.toarray() if sparse.issparse(worst.X) else worst.X, expected.X, atol=1e-5
    )


@pytest.mark.parametrize("shift", [0.2, rl.Ball(0.2, Lq(2))], ids=repr)
def test_scalers_are_seen_through(draw, shift):
    X, y = draw()
    scaled = make_pipeline(MinMaxScaler(), make_pipeline(StandardScaler(), LinearRegression())).fit(X, y)
    worst, expected = (rl.worst_case(model, X, y, shift) for model in (scaled, LinearRegression().fit(X, y)))
    assert not worst.transformed
    np.testing.assert_allclose(worst.X, expected.X)


def test_other_steps_give_their_transformed_columns(draw):
    X, y = draw()
    frame = pd.DataFrame(X, columns=NAMES)
    model = make_pipeline(PolynomialFeatures(include_bias=False), Ridge()).fit(frame, y)
    worst = rl.worst_case(model, frame, y, rl.Shift({"a b": 0.3}))
    assert "transformed" in str(worst)
    assert "a b" in worst.X
    assert norm(worst.y - model[-1].predict(worst.X.to_numpy()), 2) == pytest.approx(worst.error)
