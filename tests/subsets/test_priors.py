import math

import numpy as np
import pytest
from scipy import stats

from rootlasso.subsets.criterion import make_criterion, terms, unknown_noise_penalty
from rootlasso.subsets.options import priors_of
from rootlasso.subsets.priors import SETTINGS, make_prior
from tests.subsets import reference


def groups_of(*sizes):
    return np.repeat(np.arange(len(sizes)), sizes)


@pytest.mark.parametrize("sparsity", [*SETTINGS, "auto"])
@pytest.mark.parametrize("sizes", [(1,), (4,), (3, 3), (1, 2, 5), (1, 1, 1, 1, 2, 1)])
def test_weights_sum_to_one(sparsity, sizes):
    groups = np.random.default_rng(0).permutation(groups_of(*sizes))
    masks = reference.all_subsets(len(groups))
    priors = priors_of(sparsity, groups, np.zeros(len(groups), bool))
    lengths = np.array([[prior.code_length(mask) for mask in masks] for prior in priors])
    assert np.exp(-lengths).sum() == pytest.approx(1, abs=1e-12)
    np.testing.assert_allclose(lengths.min(axis=0), reference.code_lengths(sparsity, masks, groups))


@pytest.mark.parametrize(
    ("setting", "sizes", "columns", "length"),
    [
        ("coordinate", (10,), [], 0.4586584435),
        ("coordinate", (10,), [4], 3.761243537),
        ("coordinate", (10,), [0, 1, 7], 8.246150186),
        ("group", (2, 2, 1, 3), [], 0.4519143959),
        ("group", (2, 2, 1, 3), [0, 1], 2.838208757),
        ("group", (2, 2, 1, 3), [0, 1, 4], 4.243673865),
        ("sparse-group", (3, 3, 3, 3), [], 0.2271017735),
        ("sparse-group", (3, 3, 3, 3), [0], 4.712008423),
        ("sparse-group", (3, 3, 3, 3), [0, 1, 3], 9.216085820),
        ("sparse-group", (1, 2, 5), [], 0.1940019680),
        ("sparse-group", (1, 2, 5), [0], 3.292614257),
        ("sparse-group", (1, 2, 5), [1, 3, 4], 9.288346530),
    ],
)
def test_reference_lengths(setting, sizes, columns, length):
    support = np.isin(np.arange(sum(sizes)), columns)
    assert make_prior(setting, groups_of(*sizes)).code_length(support) == pytest.approx(length, rel=1e-9)


def test_normaliser_of_many_equal_groups_is_a_geometric_sum():
    prior, mass = make_prior("sparse-group", np.arange(100_000) // 4), -math.expm1(-4) / (math.e**2 - math.e)
    assert prior.code_length(np.zeros(100_000, bool)) == pytest.approx(-math.log1p(-mass), rel=1e-12)


def test_reference_penalties():
    assert unknown_noise_penalty(1.1, 100.0, 1, 5.298317367) == pytest.approx(12.43544174, rel=1e-9)
    assert unknown_noise_penalty(1.1, 100.0, 5, 18.14986051) == pytest.approx(63.62765946, rel=1e-9)


@pytest.mark.parametrize("rows", [4.5, 12.0, 300.0, 1e6])
@pytest.mark.parametrize("length", [0.2, 3.0, 25.0])
def test_penalty_solves_its_equation(rows, length):
    for rank in {0, 2, min(int(rows) - 3, 200)}:
        expected = reference.unknown_noise_penalty(2.0, rows, rank, length)
        assert unknown_noise_penalty(2.0, rows, rank, length) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(("rows", "rank", "length"), [(5000.0, 150, 1300.0), (400.0, 90, 900.0)])
def test_penalty_where_tail_probabilities_underflow(rows, rank, length):
    # The equation says that E (chi2_D - x chi2_N / N)_+ = D e^-L. This integrates the F density in logs.
    D, N = rank + 1, rows - rank - 1
    x = unknown_noise_penalty(1.0, rows, rank, length) * N / (N + 1)
    ratios, step = np.linspace(x / D, 1.6 * x / D, 20_001, retstep=True)
    f = ratios[1:]
    logs = stats.f.logpdf(f, D, N) + np.log((D * f - x) * (D + N) / (N + D * f) / D * step)
    assert np.logaddexp.reduce(logs) == pytest.approx(-length, abs=1e-4)


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("variance", [None, 1.0])
def test_penalties_are_finite_and_rise_with_a_hundred_thousand_columns(setting, variance):
    prior, criterion = make_prior(setting, np.arange(100_000) // 10), make_criterion(1.1, variance, 2e5)
    sizes = [0, 10, 100, 1000, 10_000, 50_000]
    costs = [sum(terms(criterion, k, prior.code_length(np.arange(100_000) < k))) for k in sizes]
    assert np.isfinite(costs).all()
    assert (np.diff(costs) > 0).all()
