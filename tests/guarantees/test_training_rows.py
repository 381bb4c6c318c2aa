import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

import rootlasso as rl

MODELS = {
    "lasso": lambda: rl.SqrtLasso(delta=0.1),
    "subset": rl.SubsetRegressor,
    "pipeline": lambda: make_pipeline(StandardScaler(), rl.SqrtLasso(delta=0.1)),
}


@pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)
def test_crossfit_takes_the_training_rows_in_any_order_and_no_others(draw, make):
    X, y = draw()
    model, order = make().fit(X, y), np.random.default_rng(0).permutation(len(y))
    assert "(checked)" in str(rl.certify(model, X[order], y[order]))
    edited = y.copy()
    edited[7] += 0.01
    for rows in [draw(), (X[1:], y[1:]), (X, y[order]), (X, edited), (X.repeat(2, axis=0), y.repeat(2))]:
        with pytest.raises(ValueError, match="method='holdout'"):
            rl.certify(model, *rows)


@pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)
@pytest.mark.parametrize(("seen", "fresh"), [(120, 0), (3, 0), (50, 50), (120, 30)])
def test_holdout_refuses_rows_that_are_largely_training_rows(draw, make, seen, fresh):
    (X, y), (new_X, new_y) = draw(), draw()
    rows = np.vstack([new_X[:fresh], X[:seen][::-1]]), np.append(new_y[:fresh], y[:seen][::-1])
    with pytest.raises(ValueError, match="method='crossfit'"):
        rl.certify(make().fit(X, y), *rows, method="holdout")


@pytest.mark.parametrize("wrap", [sparse.csr_array, np.float32, pd.DataFrame])
def test_another_container_does_not_hide_training_rows(draw, wrap):
    X, y = draw()
    with pytest.raises(ValueError, match="method='crossfit'"):
        rl.certify(rl.SqrtLasso(delta=0.1).fit(X, y), wrap(X), y, method="holdout")


def test_a_minority_of_training_rows_is_left_out(draw):
    (X, y), (new_X, new_y) = draw(), draw()
    model = rl.SqrtLasso(delta=0.1).fit(X, y)
    mixed = rl.certify(model, np.vstack([X[:40], new_X]), np.append(y[:40], new_y), method="holdout")
    assert mixed.bound == pytest.approx(rl.certify(model, new_X, new_y, method="holdout").bound)
    assert "40 that repeat training rows are left out" in str(mixed)


@pytest.mark.parametrize("n_kinds", [2, 4, 16, 100, 1000])
@pytest.mark.parametrize(("n", "m"), [(40, 40), (400, 30), (400, 400), (100, 2000)])
def test_ordinary_repeats_trip_nothing(n_kinds, n, m):
    rng = np.random.default_rng(n_kinds)
    kinds, chances = rng.standard_normal((n_kinds, 4)), rng.dirichlet(np.full(n_kinds, 3))
    for _ in range(8):
        train, test = (kinds[rng.choice(n_kinds, size, p=chances)] for size in (n, m))
        model = rl.SqrtLasso(delta=0.1).fit(train[:, 1:], train[:, 0])
        assert rl.certify(model, test[:, 1:], test[:, 0], method="holdout").n_rows == m
    assert rl.certify(model, train[:, 1:], train[:, 0]).n_rows == n


@pytest.mark.parametrize("levels", [2, 4, 10])
def test_training_rows_are_recognised_in_discrete_data_too(levels):
    table = np.random.default_rng(0).integers(levels, size=(600, 4))
    model = rl.SqrtLasso(delta=0.01).fit(table[:, 1:], table[:, 0])
    with pytest.raises(ValueError, match="method='crossfit'"):
        rl.certify(model, table[::-1, 1:], table[::-1, 0], method="holdout")


def test_crossfit_repeats_the_weights_of_the_fit(draw):
    X, y = draw()
    weights = np.linspace(0.1, 2, len(y))
    with pytest.raises(ValueError, match="same sample_weight"):
        rl.certify(rl.SqrtLasso(delta=0.1).fit(X, y, sample_weight=weights), X, y)
    # An unweighted fit is refitted unweighted, so the weights only average the same losses.
    plain = rl.SqrtLasso(delta=0.1).fit(X, y)
    squares = [rl.certify(plain, X, y, sample_weight=w).estimate ** 2 for w in (weights, weights[::-1], None)]
    assert (squares[0] + squares[1]) / 2 == pytest.approx(squares[2])


def test_rows_of_weight_zero_are_fresh(draw):
    X, y = draw()
    used = np.arange(len(y)) < 70
    model = rl.SqrtLasso(delta=0.1).fit(X, y, sample_weight=used)
    assert rl.certify(model, X, y, sample_weight=used).n_rows == 70
    assert rl.certify(model, X, y, sample_weight=~used, method="holdout").n_rows == 50


@pytest.mark.parametrize("method", ["crossfit", "holdout"])
def test_another_librarys_rows_are_said_to_be_unchecked(draw, method):
    X, y = draw()
    assert "unchecked" in str(rl.certify(Ridge().fit(X, y), X, y, method=method))


def test_target_encoding_neither_trips_nor_blinds_the_guard():
    rng = np.random.default_rng(0)
    X = rng.integers(8, size=(200, 2))
    y = X[:, 0] + rng.standard_normal(200)
    model = make_pipeline(TargetEncoder(), rl.SqrtLasso(delta=0.1)).fit(X, y)
    assert rl.certify(model, X, y).bound < 1.5
    with pytest.raises(ValueError, match="method='crossfit'"):
        rl.certify(model, X, y, method="holdout")


def test_large_offsets_do_not_blind_the_guard(draw):
    train, test = ((X + 1e10, y + 1e10) for X, y in (draw(), draw()))
    model = rl.SqrtLasso(delta=0.1).fit(*train)
    assert rl.certify(model, *train).n_rows == rl.certify(model, *test, method="holdout").n_rows == 120
    with pytest.raises(ValueError, match="method='crossfit'"):
        rl.certify(model, *train, method="holdout")
    with pytest.raises(ValueError, match="method='holdout'"):
        rl.certify(model, *test)


def test_some_training_rows_are_refused_while_offsets_leave_their_keys_a_few_bits():
    # At this offset, float32 moves in steps of an eighth of a standard deviation.
    rows = np.random.default_rng(0).standard_normal((120, 7)) + 2e6
    X, y = rows[:, 1:], rows[:, 0]
    with pytest.raises(ValueError, match="method='crossfit'"):
        rl.certify(rl.SqrtLasso(delta=0.1).fit(X, y), X[:80], y[:80], method="holdout")
