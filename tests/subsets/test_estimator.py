import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

import rootlasso as rl
from benchmarks import datasets
from rootlasso.designs import make_design
from rootlasso.designs.summary import Summary
from rootlasso.subsets.selection import select
from tests.subsets.reference import all_fits, all_subsets, code_lengths, correlated, criteria, noisy_problem

x1, x2 = np.array([1.0, 1, -1, -1]), np.array([1.0, -1, 1, -1])
SHAPES = [(100, 12), (30, 60), (50, 300), (600, 100)]


def chosen(model):
    return list(np.flatnonzero(model.support_))


def three_columns(n, p):
    rng = np.random.default_rng(p)
    X = correlated(rng, n, p)
    return X, X[:, [1, 5, 9]] @ [2.0, -2.0, 3.0], rng.standard_normal(n)


@parametrize_with_checks([rl.SubsetRegressor()])
def test_scikit_learn(estimator, check):
    check(estimator)


def test_the_best_pair_need_not_hold_the_best_column():
    X, y = np.array([[1, 0, 1], [0, 1, 1], [0, 0, 0.5]]), [1, 1, 0]
    assert chosen(rl.SubsetRegressor(size=1, fit_intercept=False).fit(X, y)) == [2]
    assert chosen(rl.SubsetRegressor(size=2, fit_intercept=False).fit(X, y)) == [0, 1]


@pytest.mark.parametrize("options", [{}, {"noise": 0.1}, {"size": 1}, {"size": 2}, {"size": 3}])
def test_subsets_past_the_rank(options):
    X = np.column_stack([x1, x1, x2])
    model = rl.SubsetRegressor(**options).fit(X, 3 * x1)
    assert chosen(model) == [0]
    np.testing.assert_allclose(model.coef_, [3, 0, 0])


def test_prostate(data_folder):
    table = pd.read_csv(data_folder / "prostate.csv")
    X, y, train = table.drop(columns=["lpsa", "train"]), table["lpsa"], table["train"] == 1
    model = rl.SubsetRegressor(size=2).fit(X[train], y[train])
    assert list(X.columns[model.support_]) == ["lcavol", "lweight"]
    assert np.mean((model.predict(X[~train]) - y[~train]) ** 2) == pytest.approx(0.492, abs=5e-4)


def test_longley(data_folder):
    model = rl.SubsetRegressor(size=6).fit(*datasets.load("longley"))
    certified = pd.read_csv(data_folder / "longley_certified.csv").iloc[:7, 1]
    np.testing.assert_allclose([model.intercept_, *model.coef_], certified, rtol=1e-9)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("options", [{}, {"size": 5}, {"noise": 1e-3}])
def test_an_exact_fit_is_proved_with_the_fewest_columns(shape, options):
    X, mean, _ = three_columns(*shape)
    model = rl.SubsetRegressor(**options).fit(X, mean)
    assert (chosen(model), model.optimal_, model.rss_) == ([1, 5, 9], True, 0)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_tiny_effect_above_tinier_noise(shape):
    X, mean, noise = three_columns(*shape)
    assert chosen(rl.SubsetRegressor().fit(X, mean + 1e-7 * X[:, 7] + 1e-9 * noise)) == [1, 5, 7, 9]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("container", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_offsets_and_units_change_nothing(shape, container):
    X, mean, noise = three_columns(*shape)
    y, units = mean + noise, np.logspace(-8, 8, shape[1])
    plain = rl.SubsetRegressor().fit(X, y)
    moved = rl.SubsetRegressor().fit(container(X + 1e9), y + 1e9)
    scaled = rl.SubsetRegressor().fit(container(X * units), y * 1e-8)
    assert chosen(plain) == chosen(moved) == chosen(scaled) != []
    np.testing.assert_allclose(moved.coef_, plain.coef_, atol=1e-6)
    np.testing.assert_allclose(scaled.coef_ * units * 1e8, plain.coef_, atol=1e-9)
    assert scaled.criterion_ * 1e16 == pytest.approx(plain.criterion_)


@pytest.mark.parametrize("shape", SHAPES[:3])
def test_the_first_of_each_repeated_column_is_chosen(shape):
    X, mean, noise = three_columns(*shape)
    model = rl.SubsetRegressor().fit(np.column_stack([X, X]), mean + noise / 2)
    assert chosen(model) == [1, 5, 9]


def test_constant_outcome():
    model = rl.SubsetRegressor().fit(three_columns(30, 60)[0], np.full(30, 5.0))
    assert (chosen(model), model.intercept_, model.optimal_) == ([], 5, True)


@pytest.mark.parametrize("noise", [None, 1.5])
@pytest.mark.parametrize("sparsity", ["coordinate", "group", "sparse-group"])
def test_weights_and_kept_columns_equal_enumeration(sparsity, noise):
    X, y, _ = noisy_problem(3, 60, 11, 4)
    X[:, 2] = X[:, 0] - X[:, 1]
    weights, groups = np.random.default_rng(0).random(60) * (np.arange(60) > 4), np.arange(11) // 2
    rows = weights.sum() ** 2 / (weights @ weights)
    Z = np.column_stack([np.ones(60), X, y]) * np.sqrt(weights * rows / weights.sum())[:, None]
    Z = Z[:, 4:] - Z[:, :3] @ np.linalg.lstsq(Z[:, :3], Z[:, 4:])[0]
    masks = all_subsets(8)
    values = criteria(
        *all_fits(Z[:, :-1], Z[:, -1]), code_lengths(sparsity, masks, groups[3:]), rows - 3, noise
    )
    model = rl.SubsetRegressor(sparsity, groups, noise, keep=[0, 1, 2]).fit(X, y, 1e6 * weights)
    assert list(model.support_) == [True, True, True, *masks[values.argmin()]]
    assert model.criterion_ == pytest.approx(values.min())
    assert np.average((y - model.predict(X)) ** 2, weights=weights) * rows == pytest.approx(model.rss_)


@pytest.mark.parametrize("sparsity", ["coordinate", "auto"])
@pytest.mark.parametrize("keep", ["c3", ["c3"], [3], np.arange(200) == 3])
def test_kept_columns_in_wide_data(keep, sparsity):
    X, mean, noise = three_columns(50, 200)
    frame = pd.DataFrame(X).add_prefix("c")
    model = rl.SubsetRegressor(sparsity, np.arange(200) % 40, keep=keep).fit(frame, mean + noise / 2)
    assert chosen(model) == [1, 3, 5, 9]


@pytest.mark.parametrize("sparsity", ["coordinate", "auto"])
def test_keeping_every_column_is_least_squares(sparsity):
    X, y, _ = noisy_problem(0, 30, 4, 2)
    model = rl.SubsetRegressor(sparsity, [0, 0, 1, 1], keep=range(4), fit_intercept=False).fit(X, y)
    np.testing.assert_allclose(model.coef_, np.linalg.lstsq(X, y)[0])
    assert model.optimal_


@pytest.mark.parametrize("container", [np.asarray, sparse.csc_array])
def test_repeated_rows_of_wide_data_are_not_interpolated(container):
    X, mean, noise = three_columns(40, 100)
    y, counts = mean + noise / 2, 2 + np.arange(40) % 3
    repeated = rl.SubsetRegressor().fit(container(X.repeat(counts, axis=0)), y.repeat(counts))
    assert chosen(repeated) == [1, 5, 9]
    assert repeated.criterion_ == pytest.approx(rl.SubsetRegressor().fit(X, y, counts).criterion_)


@pytest.mark.parametrize("precise", [False, True])
@pytest.mark.parametrize(("p", "max_nodes"), [(15, None), (120, 0)])
def test_merged_summaries_give_the_same_choice(p, max_nodes, precise):
    X, y, _ = noisy_problem(0, 900, p, 6)
    X[:, 3] = X[:, 0] + X[:, 1]
    parts = [Summary.of(make_design(X[i::3].copy(), y[i::3].copy()), precise) for i in range(3)]
    found = select(Summary.merge(parts).design(), max_nodes=max_nodes)
    model = rl.SubsetRegressor(max_nodes=max_nodes).fit(X, y)
    np.testing.assert_allclose([found.intercept, *found.coef], [model.intercept_, *model.coef_], atol=1e-9)
    assert found.criterion == pytest.approx(model.criterion_)


def test_guarantees_redo_the_selection_in_each_fold():
    # Twenty of 400 columns fit pure noise closely, and only a fresh selection shows the true error.
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((80, 400)), rng.standard_normal(80)
    model = rl.SubsetRegressor(size=20).fit(X, y)
    assert np.sqrt(model.rss_ / 80) < 0.4
    assert rl.certify(model, X, y).estimate > 1


def test_worst_case_and_compare():
    X, y, _ = noisy_problem(0, 400, 10, 3)
    model, poor = (rl.SubsetRegressor(size=size).fit(X[:200], y[:200]) for size in (None, 1))
    cost = 0.1 * (y[:200].std() + X[:200].std(axis=0) @ np.abs(model.coef_))
    hostile = rl.worst_case(model, X[:200], y[:200], shift=0.1)
    assert hostile.error == pytest.approx(np.sqrt(model.rss_ / 200) + cost)
    assert (
        rl.compare(poor, model, X[200:], y[200:]).pvalue
        < 0.01
        < rl.compare(model, poor, X[200:], y[200:]).pvalue
    )


def test_summary_says_what_was_proved():
    X, mean, noise = three_columns(50, 300)
    frame = pd.DataFrame(X).add_prefix("gene ")
    narrow, wide = (rl.SubsetRegressor().fit(frame.iloc[:, :p], mean + noise) for p in (12, 300))
    assert "Proved optimal" in str(narrow.summary())
    text = str(pickle.loads(pickle.dumps(wide)).summary())
    assert all(part in text for part in ("3 of 300 columns", "gene 9", "not proved"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sparsity": "groups"}, "sparsity must be"),
        ({"sparsity": "group"}, "needs groups"),
        ({"sparsity": "group", "groups": [0, 1]}, "each of 4 columns"),
        ({"sparsity": "group", "groups": [[0, 1], [2], [3]]}, "each of 4 columns"),
        ({"sparsity": "group", "groups": [0, 0, 1, np.nan]}, "groups must be"),
        ({"sparsity": "group", "groups": list("aabb"), "size": 3}, "only 2 groups"),
        ({"noise": 0}, "noise must be"),
        ({"noise": np.nan}, "noise must be"),
        ({"K": 1}, "K must be"),
        ({"size": 5}, "only 4 columns"),
        ({"size": 1.5}, "size must be"),
        ({"max_nodes": -1}, "max_nodes must be"),
        ({"keep": ["age"]}, "keep must hold .* 'age'"),
        ({"keep": [4]}, "keep must hold"),
        ({"keep": [True, False]}, "keep must hold"),
        ({"keep": range(4)}, "too few rows"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        rl.SubsetRegressor(**options).fit(*noisy_problem(0, 6, 4, 2)[:2])


def test_limits_are_refused():
    X, y = sparse.eye_array(2100), np.arange(2100)
    with pytest.raises(ValueError, match="at most 2000"):
        rl.SubsetRegressor(size=2050).fit(X, y)
    with pytest.raises(ValueError, match="at most 1000"):
        rl.SubsetRegressor("group", np.arange(2100) % 2).fit(X, y)
