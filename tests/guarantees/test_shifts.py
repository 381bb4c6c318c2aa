import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression

import rootlasso as rl
from rootlasso.penalties import L1
from rootlasso.shifts import drifts

NAMES = ["age", "dose", "weight"]


@pytest.mark.parametrize(
    "columns",
    [
        [0, 0.5, 0],
        np.array([0, 0.5, 0]),
        {"dose": 0.5},
        {np.int64(1): 0.5},
        pd.Series({"dose": 0.5, "age": 0}),
    ],
)
def test_every_way_to_give_columns_means_the_same(columns):
    amounts, outcome = drifts(rl.Shift(columns, 0.2), NAMES, 3)
    assert (amounts.tolist(), outcome) == ([0, 0.5, 0], 0.2)


def test_a_number_moves_the_outcome_but_a_shift_of_one_number_does_not():
    assert drifts(0.3, None, 2)[1] == 0.3
    amounts, outcome = drifts(rl.Shift(0.3), None, 2)
    assert (amounts.tolist(), outcome) == ([0.3, 0.3], 0)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: -0.1, "shift must be finite"),
        (lambda: np.nan, "shift must be finite"),
        (lambda: "0.1", "shift must be a number"),
        (lambda: rl.Shift([1, 2]), "2 values, but X has 3"),
        (lambda: rl.Shift([[1, 2, 3]]), "column 0 must be a number"),
        (lambda: rl.Shift({"dose": np.inf}), "'dose' must be finite"),
        (lambda: rl.Shift({"dosage": 1}), "Did you mean 'dose'"),
        (lambda: rl.Shift({3: 1}), "position 3"),
        (lambda: rl.Shift({"dose": 1, 1: 2}), "twice"),
        (lambda: rl.Shift(1, outcome=-1), "outcome"),
        (lambda: rl.Ball(-1, L1()), "radius"),
        (lambda: rl.Ball(1, L1(), sigma=-1), "sigma"),
        (lambda: rl.Ball(1, L1), "must be a Penalty"),
    ],
)
def test_bad_shifts_are_refused_by_name(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        drifts(make(), NAMES, 3)


def test_names_need_a_frame():
    with pytest.raises(ValueError, match="no column names"):
        drifts(rl.Shift({"dose": 1}), None, 3)


def test_additive_error_costs_its_size_times_the_coefficient(draw):
    X, y = draw()
    model = LinearRegression().fit(X, y)
    worst = rl.worst_case(model, X, y, rl.Shift.additive(X, y, {1: 4.0}, outcome=0.3))
    assert worst.error - worst.unshifted_error == pytest.approx(4 * abs(model.coef_[1]) + 0.3)


@pytest.mark.parametrize("r", [1, 2, 3])
def test_multiplicative_error_is_the_size_of_the_move_that_it_makes(draw, r):
    X, y = draw()
    shift = rl.Shift.multiplicative(X, y, 0.05, 0.1, r=r)
    signs = np.resize([-1, 1], len(y))
    moves = X * (1 + 0.05 * signs[:, None]) - X
    np.testing.assert_allclose(shift.columns, np.mean(np.abs(moves) ** r, axis=0) ** (1 / r) / X.std(axis=0))
    assert shift.outcome == pytest.approx(0.1 * np.mean(np.abs(y) ** r) ** (1 / r) / y.std())


@pytest.mark.parametrize("wrap", [sparse.csr_array, pd.DataFrame, pl.DataFrame, np.ndarray.tolist])
def test_measurement_error_ignores_storage_and_counts_weights_as_repeats(draw, wrap):
    X, y = draw(30)
    X[::2, :3] = 0
    counts = np.arange(30) % 3
    expected = rl.Shift.multiplicative(X.repeat(counts, axis=0), y.repeat(counts), 0.1, 0.1)
    shift = rl.Shift.multiplicative(wrap(X), y, 0.1, 0.1, sample_weight=counts)
    amounts, outcome = drifts(shift, [f"column_{j}" for j in range(6)], 6)
    np.testing.assert_allclose([*amounts, outcome], [*expected.columns, expected.outcome])


def test_measurement_error_reads_only_its_own_columns():
    table = pd.DataFrame({"dose": [1.0, 3.0], "site": ["a", "b"], "one": [1, 1]})
    assert rl.Shift.additive(table, [0, 1], {"dose": 0.5}) == rl.Shift({"dose": 0.5})
    with pytest.raises(ValueError, match="'one' is constant"):
        rl.Shift.additive(table, [0, 1], {"one": 0.5})
