import numpy as np
import pytest
from scipy import signal, stats
from sklearn.linear_model import LinearRegression

import rootlasso as rl
from rootlasso.guarantees.betting import betting_bound
from rootlasso.guarantees.error_bound import error_bound
from rootlasso.guarantees.losses import LossSummary

LAWS = {"normal": stats.norm(), "laplace": stats.laplace(), "t3": stats.t(3), "lognormal": stats.lognorm(1)}


def holdout(residuals, **options):
    """The certificate of a model that predicts zero."""
    model = LinearRegression().fit([[0], [1]], [0, 0])
    return rl.certify(model, np.zeros((len(residuals), 1)), residuals, method="holdout", **options)


@pytest.mark.parametrize("n", [200, 1000])
@pytest.mark.parametrize("name", LAWS)
def test_the_default_bound_covers_heavy_tails_and_stays_tight_on_light_ones(name, n):
    samples = LAWS[name].rvs((1500, n), random_state=0) - LAWS[name].mean()
    ratios = np.array([error_bound(LossSummary.of(each, 2), 0, 0.95) for each in samples]) / LAWS[name].std()
    assert np.mean(ratios >= 1) >= 0.93
    assert np.median(ratios) <= (1.10 if (name, n) == ("normal", 1000) else 1.45)


def test_with_many_rows_it_is_the_normal_bound():
    residuals = np.random.default_rng(0).standard_normal(400_000)
    losses = residuals**2
    margin = error_bound(LossSummary.of(residuals, 2), 0, 0.95) ** 2 - losses.mean()
    assert margin == pytest.approx(1.645 * stats.sem(losses), rel=0.03)


def test_it_rises_with_confidence():
    losses = LossSummary.of(np.random.default_rng(0).standard_t(3, 50), 2)
    bounds = [error_bound(losses, 5, confidence) for confidence in (0.5, 0.8, 0.95, 0.99, 1 - 1e-9)]
    assert (np.diff(bounds) > 0).all()


@pytest.mark.parametrize(
    "residuals", [np.zeros(9), np.full(500, 3.0), np.eye(1, 300)[0], [1e-140, 3e-140], [1e140, -2e140, 0]]
)
def test_degenerate_losses_give_a_finite_bound(residuals):
    losses = LossSummary.of(np.array(residuals), 6)
    assert losses.error <= error_bound(losses, 1e150, 0.95) <= 10 * losses.error


@pytest.mark.parametrize("n", [3, 10, 30])
def test_a_handful_of_normal_rows_is_covered(n):
    samples = np.random.default_rng(0).standard_normal((1000, n))
    assert np.mean([error_bound(LossSummary.of(each, 2), 0, 0.95) >= 1 for each in samples]) >= 0.93


@pytest.mark.parametrize("unevenness", [1, 2, 3])
def test_uneven_weights_are_covered(unevenness):
    rng = np.random.default_rng(0)
    samples = zip(rng.standard_normal((1000, 200)), rng.lognormal(0, unevenness, (1000, 200)), strict=True)
    assert np.mean([error_bound(LossSummary.of(e, 2, w), 0, 0.95) >= 1 for e, w in samples]) >= 0.93


@pytest.mark.parametrize("weighted", [False, True])
def test_summaries_merge_whatever_the_chunks(weighted):
    rng = np.random.default_rng(0)
    residuals = np.sort(rng.lognormal(size=5000))
    weights = rng.integers(4, size=5000) / 3 if weighted else None
    chunks = np.split(np.arange(5000), [0, 3, 3, 700, 4990])
    parts = [LossSummary.of(residuals[rows], 3, weights[rows] if weighted else None) for rows in chunks]
    merged = LossSummary.merge([LossSummary.merge(parts[:2]), *parts[2:]])
    whole = LossSummary.of(residuals, 3, weights)
    assert error_bound(merged, 99, 0.95) == pytest.approx(error_bound(whole, 99, 0.95), rel=1e-12)


@pytest.mark.parametrize("option", [{"clusters": np.arange(600) // 30}, {"time_ordered": True}])
def test_dependent_rows_are_covered_only_when_declared(option):
    rng = np.random.default_rng(0)
    if "clusters" in option:
        samples = rng.standard_normal((200, 20)).repeat(30, axis=1) * 0.8 + 0.6 * rng.standard_normal(
            (200, 600)
        )
    else:
        samples = signal.lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], rng.standard_normal((200, 700)))[:, 100:]
    assert np.mean([holdout(each).bound >= 1 for each in samples]) < 0.88
    assert np.mean([holdout(each, **option).bound >= 1 for each in samples]) >= 0.93


@pytest.mark.parametrize("mean", [0.01, 0.2, 0.5, 0.9])
def test_the_exact_bound_covers_when_every_sequence_is_counted(mean):
    sequences = (np.arange(2**8)[:, None] >> np.arange(8) & 1).astype(float)
    chances = np.where(sequences, mean, 1 - mean).prod(axis=1)
    assert chances @ [betting_bound(each, 0.8) < mean for each in sequences] <= 0.2


def test_the_exact_bound_allows_for_what_was_never_seen_and_little_more():
    certificate = holdout(np.zeros(300), max_residual=10)
    least_valid = 10 * np.sqrt(1 - 0.05 ** (1 / 300))
    assert least_valid <= certificate.bound <= 1.3 * least_valid
    assert certificate.standing == "theorem"


def test_the_exact_bound_beats_hoeffding_and_is_not_misled_by_sorted_rows():
    residuals = np.sort(np.abs(np.random.default_rng(0).standard_normal(5000)))
    hoeffding = np.sqrt(np.mean(residuals**2) + 36 * np.sqrt(np.log(20) / 10_000))
    assert np.sqrt(np.mean(residuals**2)) < holdout(residuals, max_residual=6).bound < 0.85 * hoeffding


def test_the_exact_bound_refuses_what_it_cannot_prove():
    with pytest.raises(ValueError, match="residual of 3"):
        holdout(np.array([1.0, 3.0]), max_residual=2)
    with pytest.raises(ValueError, match="equal weight"):
        holdout(np.array([1.0, 3.0]), max_residual=5, sample_weight=[1, 2])
