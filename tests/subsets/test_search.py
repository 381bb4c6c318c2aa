import _thread
import threading
import time

import numpy as np
import pytest
from scipy import sparse

import rootlasso as rl
from benchmarks import datasets
from rootlasso.designs import make_design
from rootlasso.subsets.priors import SETTINGS
from rootlasso.subsets.selection import select
from tests.subsets.reference import (
    all_fits,
    all_subsets,
    all_truncated_fits,
    code_lengths,
    correlated,
    criteria,
    ill_conditioned_problem,
    noisy_problem,
    place_of,
    small_problem,
)


def rss_of(X, y, support):
    columns = np.column_stack([np.ones(len(y)), X[:, support]])
    return np.square(y - columns @ np.linalg.lstsq(columns, y)[0]).sum()


@pytest.mark.parametrize("first", range(0, 500, 50))
def test_choice_equals_enumeration(first):
    for seed in range(first, first + 50):
        X, y, groups = small_problem(seed)
        centre, noise, masks = seed % 3 > 0, [None, 1.0][seed % 2], all_subsets(X.shape[1])
        rss, ranks = all_fits(X - centre * X.mean(axis=0), y - centre * y.mean())
        design = make_design(X, y, None, centre)
        for sparsity in (*SETTINGS, "auto"):
            values = criteria(rss, ranks, code_lengths(sparsity, masks, groups), len(y) - centre, noise)
            found = select(design, sparsity, groups, noise)
            assert found.optimal
            assert found.criterion == found.lower_bound == pytest.approx(values.min(), rel=1e-7)
            assert values[place_of(found.support)] <= values.min() * (1 + 1e-9)
        size = seed % (X.shape[1] + 1)
        found = select(design, size=size)
        assert found.optimal
        assert found.support.sum() <= size
        assert found.rss == pytest.approx(rss[masks.sum(axis=1) <= size].min(), rel=1e-8, abs=1e-18)


@pytest.mark.parametrize("sparsity", [*SETTINGS, "auto"])
def test_a_search_cut_short_brackets_the_optimum(sparsity):
    unproved = 0
    for seed in range(500, 530):
        X, y, groups = small_problem(seed)
        design, noise = make_design(X, y), [None, 1.0][seed % 2]
        least = select(design, sparsity, groups, noise).criterion
        for max_nodes in (0, 4):
            found = select(design, sparsity, groups, noise, max_nodes=max_nodes)
            assert found.nodes <= max_nodes
            assert found.lower_bound * (1 - 1e-9) <= least <= found.criterion * (1 + 1e-9)
            assert not found.optimal or found.criterion == pytest.approx(least, rel=1e-9)
            unproved += not found.optimal
    assert unproved > 10


def check_ill_conditioned(seed, max_nodes=None):
    """Whether each setting, and then `size`, was proved. Fails on a false bound."""
    X, y, groups = ill_conditioned_problem(seed)
    design, n_kept, noise = make_design(X, y), [0, 0, 2][seed % 3], [None, 1.0][seed % 2]
    rss, ranks = all_truncated_fits(X - X.mean(axis=0), y - y.mean(), n_kept)
    # Rounding of 1e-16 turns a singular vector at 1e-10 by some 1e-6.
    slack = 1e-5 * np.linalg.norm(y - y.mean())
    low, high = np.maximum(np.sqrt(rss) - slack, 0) ** 2, (np.sqrt(rss) + slack) ** 2
    masks, rows, proved = all_subsets(X.shape[1] - n_kept), len(y) - 1 - ranks[0], []
    options = {"keep": range(n_kept), "max_nodes": max_nodes}
    for sparsity in (*SETTINGS, "auto"):
        lengths = code_lengths(sparsity, masks, groups[n_kept:])
        least, most = (criteria(each, ranks - ranks[0], lengths, rows, noise) for each in (low, high))
        found = select(design, sparsity, groups, noise, **options)
        assert found.lower_bound <= most.min()
        assert least[place_of(found.support[n_kept:])] <= found.criterion * (1 + 1e-12)
        assert not found.optimal or found.criterion == found.lower_bound
        proved.append(found.optimal)
    size = seed % (masks.shape[1] + 1)
    found = select(design, size=size, **options)
    assert found.lower_bound <= high[masks.sum(axis=1) <= size].min()
    return [*proved, found.optimal]


def test_proofs_hold_on_ill_conditioned_columns():
    assert np.mean([check_ill_conditioned(seed) for seed in range(250)]) > 0.98


def test_bounds_hold_on_ill_conditioned_columns():
    assert not np.all([check_ill_conditioned(seed, max_nodes=3) for seed in range(80, 150)])


def test_new_columns_can_displace_a_faint_direction_of_the_kept_ones():
    assert all(check_ill_conditioned(3170))


def test_a_copy_of_a_column_can_lift_a_direction_over_the_tolerance():
    a, b, noise = np.linalg.qr(np.random.default_rng(0).standard_normal((20, 3)))[0].T
    # The least singular value is 0.92e-10 for either pair, and 1.06e-10 for the three.
    X = np.column_stack([a, a, a + 1.3e-10 * b])
    X = np.column_stack([X, np.random.default_rng(1).standard_normal((20, 5))])
    model = rl.SubsetRegressor(size=3, fit_intercept=False).fit(X, b + noise / 10)
    assert model.optimal_
    assert model.rss_ == pytest.approx(0.01, rel=1e-3)


def test_ctrl_c_stops_the_exact_search():
    X, y, _ = noisy_problem(0, 300, 200, 60, rho=0.9)
    assert not rl.SubsetRegressor(max_nodes=10).fit(X, y).optimal_
    timer, start = threading.Timer(0.4, _thread.interrupt_main), time.thread_time()
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            rl.SubsetRegressor(max_nodes=300_000).fit(X, y)
    finally:
        timer.cancel()
    assert time.thread_time() - start < 1.4


@pytest.mark.parametrize("seed", range(4))
def test_small_sizes_of_many_columns_equal_enumeration(seed):
    X, y, _ = noisy_problem(seed, [25, 200][seed % 2], 70, 12, rho=0.8)
    Z = np.column_stack([X, y])
    gram = np.cov(Z.T, bias=True) * len(y)
    triples = np.argwhere(np.fromfunction(lambda i, j, k: (i < j) & (j < k), (70, 70, 70)))
    cross = gram[triples, -1]
    explained = (
        cross * np.linalg.solve(gram[triples[:, :, None], triples[:, None]], cross[..., None])[..., 0]
    ).sum(1)
    model = rl.SubsetRegressor(size=3).fit(X, y)
    assert model.optimal_
    assert list(np.flatnonzero(model.support_)) == list(triples[explained.argmax()])


def test_best_groups_of_each_size():
    X, y, _ = noisy_problem(1, 40, 12, 7)
    groups, masks = np.array([0, 1, 1, 2, 2, 2, 3, 4, 4, 0, 5, 5]), all_subsets(6)
    for size in range(7):
        least = min(rss_of(X, y, mask[groups]) for mask in masks[masks.sum(axis=1) == size])
        model = rl.SubsetRegressor("group", groups, size=size).fit(X, y)
        assert len(set(groups[model.support_])) == size
        assert model.rss_ == pytest.approx(least)


@pytest.mark.parametrize(("k", "rho"), [(5, 0.0), (20, 0.5), (10, 0.9), (50, 0.5)])
def test_fifty_columns_are_proved_within_the_default_budget(k, rho):
    X, y, _ = noisy_problem(k, 300, 50, k, rho)
    model, order = rl.SubsetRegressor().fit(X, y), np.random.default_rng(0).permutation(50)
    assert model.optimal_
    assert (rl.SubsetRegressor().fit(X[:, order], y).support_ == model.support_[order]).all()
    assert model.criterion_ <= rl.SubsetRegressor(max_nodes=0).fit(X, y).criterion_ * (1 + 1e-9)


def test_a_few_dependent_columns_do_not_prevent_the_proof():
    X, y, _ = noisy_problem(0, 300, 40, 12)
    levels = np.eye(6)[np.arange(300) % 6]
    assert rl.SubsetRegressor().fit(np.column_stack([X, X[:, :3], levels]), y + 4 * levels[:, 0]).optimal_


@pytest.mark.parametrize("seed", range(3))
def test_wide_search_spends_no_nodes_and_beats_the_true_subset(seed):
    X, y, coef = noisy_problem(seed, 100, 1000, 10, signal_to_noise=20)
    model = rl.SubsetRegressor(size=10).fit(X, y)
    assert (model.optimal_, model.n_nodes_) == (False, 0)
    assert model.rss_ <= rss_of(X, y, coef != 0) * (1 + 1e-9)
    assert rl.SubsetRegressor().fit(X, y).criterion_ <= model.criterion_ * (1 + 1e-9)


def test_no_swap_with_any_column_improves_a_wide_search():
    X, y, _ = noisy_problem(0, 60, 400, 8, rho=0.9, signal_to_noise=2)
    model, Z = rl.SubsetRegressor(size=6).fit(X, y), np.column_stack([X, y])
    chosen = np.flatnonzero(model.support_)
    for dropped in chosen:
        basis = np.linalg.qr(np.column_stack([np.ones(60), X[:, chosen[chosen != dropped]]]))[0]
        left = Z - basis @ (basis.T @ Z)
        others, residual = left[:, :-1][:, ~model.support_], left[:, -1]
        gains = (residual @ others) ** 2 / np.square(others).sum(axis=0)
        assert residual @ residual - gains.max() >= model.rss_ * (1 - 1e-9)


def test_a_signal_spread_over_many_columns_is_found():
    X, y, coef = noisy_problem(0, 600, 900, 90, signal_to_noise=50)
    assert rl.SubsetRegressor().fit(X, y).support_[coef != 0].all()


@pytest.mark.parametrize(
    ("setting", "width", "columns"),
    [("coordinate", 20, [3, 150, 420]), ("group", 20, range(40, 60)), ("sparse-group", 100, [0, 9, 30, 71])],
)
def test_auto_chooses_the_setting_of_the_truth(setting, width, columns):
    rng = np.random.default_rng(0)
    X = correlated(rng, 150, 600)
    y = X[:, columns] @ rng.choice([-1.5, 1.5], len(columns)) + rng.standard_normal(150)
    model = rl.SubsetRegressor("auto", np.arange(600) // width).fit(X, y)
    assert model.sparsity_ == setting
    assert list(np.flatnonzero(model.support_)) == list(columns)


def test_a_large_sparse_matrix():
    rng = np.random.default_rng(0)
    X = sparse.random_array((2000, 100_000), density=0.002, format="csc", rng=rng)
    y = X[:, [5, 70_000]] @ [40.0, -40.0] + rng.standard_normal(2000)
    assert list(np.flatnonzero(rl.SubsetRegressor().fit(X, y).support_)) == [5, 70_000]


def test_riboflavin_is_no_worse_than_the_choice_of_abess(data_folder):
    # abess 0.4.11 reaches 35.77 at its best size from 0 to 15.
    assert rl.SubsetRegressor().fit(*datasets.load("riboflavin")).criterion_ < 35.77
