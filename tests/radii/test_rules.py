"""Radii measured on a sample: as rules for delta, and as certificates."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_diabetes

import rootlasso as rl
from rootlasso import radius
from rootlasso.designs import make_design
from rootlasso.penalties import L1, Lq
from rootlasso.reproduce import section6
from rootlasso.tuning.radii import RADIUS_NAMES, RadiusRule, sample_radius


def measure(rule, X, y, weights=None, *, plain=False, **changes):
    """In standard units, or (`plain`) in the paper's: no intercept and no scaling."""
    design = make_design(X, y, weights, centre=not plain)
    scales = (np.ones(X.shape[1]), 1.0) if plain else (design.spreads, design.y_spread)
    settings = {"r": 2, "penalty": L1(), "confidence": 0.95, "random_state": 0}
    settings |= dict(zip(["column_scales", "outcome_scale"], scales, strict=True))
    return sample_radius(rule, design, **settings | changes)


def regression(n=300, d=4, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d)) * (rng.random((n, d)) < 0.5) * rng.lognormal(0, 2, d)
    return X, 3 + X[:, 0] / X[:, 0].std() + rng.normal(size=n)


@pytest.mark.parametrize("r", [1, 2])
def test_rules_follow_their_definitions(r):
    X, y = regression()
    z = np.column_stack([X, y])
    lengths, s = np.linalg.norm((z - z.mean(axis=0)) / z.std(axis=0), axis=1), 2 * r + 1
    settings = {"r": r, "confidence": 0.9, "c": 4 ** (1 / 2 - 1 / 4)}
    expected = {
        "bounded": radius.bounded(300, 4, 2 * lengths.max(), **settings),
        "asymptotic": radius.asymptotic(300, 2 * lengths.max(), **settings),
        "moments": radius.moments(300, 4, np.mean(lengths**s), s, **settings),
        "normalized": radius.normalized(300, 4, s, **settings),
    }
    found = {name: measure(name, X, y, r=r, confidence=0.9, penalty=Lq(4)).value for name in expected}
    assert found == pytest.approx(expected)


def test_without_an_intercept_the_diameter_is_still_about_the_mean():
    X, y = regression()
    assert measure("bounded", X + 50, y - 9, plain=True).value == pytest.approx(
        measure("bounded", X, y, plain=True).value
    )


@pytest.mark.parametrize("factor", [1.0, 1e-3])
def test_normalized_scales_the_data_as_section_5_2_does(factor):
    X, y = regression()
    found = measure(RadiusRule("normalized", s=6), X, factor * y, plain=True)
    assert np.mean(np.linalg.norm(X / found.column_scales, axis=1) ** 6) == pytest.approx(1)
    assert found.outcome_scale == pytest.approx(max(factor * np.mean(y**6) ** (1 / 6), 1))


@pytest.mark.parametrize(
    ("rule", "standing", "estimated"),
    [
        (RadiusRule("bounded", diameter=30), "theorem", False),
        (RadiusRule("moments", moment=500, s=5), "theorem", False),
        (RadiusRule("asymptotic", diameter=30), "heuristic", False),
        ("bounded", "approximation", True),
        ("moments", "approximation", True),
        ("normalized", "approximation", True),
        ("asymptotic", "heuristic", True),
    ],
)
def test_only_a_stated_support_or_moment_gives_a_theorem(rule, standing, estimated):
    found = measure(rule, *regression())
    assert (found.standing, "estimate" in str(found)) == (standing, estimated)


@pytest.mark.parametrize("d", [4, 450])
@pytest.mark.parametrize("name", RADIUS_NAMES)
def test_layout_units_and_idle_rows_change_nothing(name, d):
    X, y = regression(120, d)
    X[:, 1] = 7
    weights = np.random.default_rng(1).random(120)
    expected = pytest.approx(measure(name, X, y, weights).value, rel=1e-5)
    moved = X * 1e3
    moved[:, 2] += 1e9
    assert measure(name, sparse.csc_array(moved), y + 1e9, weights * 1e6).value == expected
    padded = np.vstack([X, np.full(d, 1e6)]), np.append(y, -1e6), np.append(weights, 0)
    assert measure(name, *padded).value == expected


@pytest.mark.parametrize("name", RADIUS_NAMES[:4])
def test_a_zero_model_is_explained_with_the_rows_it_would_take(name):
    X, y = load_diabetes(return_X_y=True)
    with pytest.warns(UserWarning, match=rf"the {name} radius at 442 rows.*it would take about \d"):
        model = rl.SqrtLasso(delta=name).fit(X, y)
    found = pickle.loads(pickle.dumps(measure(name, X, y)))
    assert not model.coef_.any()
    assert model.delta_ == pytest.approx(found.value)
    assert found.at_rows(found.rows_for(0.59)) == pytest.approx(0.59)
    assert "No number of rows" in found.why_zero(0.0)


def test_the_papers_rule_keeps_a_column_at_its_own_design():
    rule = RadiusRule("asymptotic", diameter=33.82306905)
    X, y = section6.sample(4000, np.random.default_rng(0))
    model = rl.SqrtLasso(delta=rule, standardize=False, fit_intercept=False).fit(X, y)
    assert model.delta_ == pytest.approx(5.574342730 * (2500 / 4000) ** 0.25)
    assert model.coef_[0] > 0


@pytest.mark.filterwarnings("ignore:Every coefficient is zero")
@pytest.mark.parametrize("name", RADIUS_NAMES)
def test_the_certificate_of_a_fit_at_a_radius_is_its_objective_plus_delta_sigma(name):
    X, y = regression(2000)
    model = rl.SqrtLasso(delta=name).fit(X, y)
    bound = rl.certify(model, X, y, method=name).bound
    assert bound == pytest.approx(model.objective_ + model.delta_ * model.outcome_scale_)


def test_the_uniform_radius_at_the_papers_design():
    found = [
        measure("uniform", *section6.sample(2500, np.random.default_rng(k)), plain=True) for k in range(3)
    ]
    assert np.mean([each.value for each in found]) == pytest.approx(0.44, rel=0.07)


@pytest.mark.parametrize(("n", "d", "draws"), [(400, 3, 100), (40, 12, 40), (60, 410, 20)])
def test_the_uniform_radius_covers_the_worst_of_many_models(n, d, draws):
    """With independent standard normal columns and outcome, the true error has a closed form."""
    rng, covered, slack = np.random.default_rng(0), [], []
    for _ in range(draws):
        z = rng.normal(size=(n, d + 1))
        found = measure("uniform", z[:, :-1], z[:, -1])
        flattering = np.linalg.svd(z - z.mean(axis=0))[2][-1]
        trials = np.vstack([flattering, np.eye(d + 1), rng.normal(size=(200, d + 1)) ** 5])
        true = np.sqrt((trials**2).sum(axis=1) + (trials @ z.mean(axis=0)) ** 2)
        needed = np.max((true - (z @ trials.T).std(axis=0)) / (np.abs(trials) @ z.std(axis=0)))
        covered.append(needed <= found.value)
        slack.append(found.value / needed)
    assert np.mean(covered) >= 0.93
    assert np.median(slack) < 8


def test_a_dummy_seen_once_leaves_the_uniform_radius_finite():
    X, y = regression(500)
    X[:, 1] = np.arange(500) == 0
    assert measure("uniform", *regression(500)).value < measure("uniform", X, y).value < 3


@pytest.mark.parametrize("name", RADIUS_NAMES)
@pytest.mark.parametrize("n", [1, 20])
def test_data_that_never_varies_gives_a_finite_radius(name, n):
    assert 0 <= measure(name, np.ones((n, 2)), np.ones(n)).value < np.inf


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: RadiusRule("tight"), "name must be one of"),
        (lambda: RadiusRule("uniform", diameter=3), "no use for diameter"),
        (lambda: RadiusRule("bounded", diameter=-1), "diameter must"),
        (lambda: RadiusRule("moments", moment=3), "moment needs s"),
        (lambda: measure(RadiusRule("moments", s=4), *regression()), "s must"),
        (lambda: measure(RadiusRule("bounded", diameter=1), *regression()), "the sample holds rows"),
        (lambda: measure(RadiusRule("moments", moment=0.1, s=5), *regression()), "the sample's own"),
        (lambda: measure("uniform", *regression(), r=1), "needs r = 2"),
        (lambda: measure("bounded", *regression(), penalty=L1([0, 1, 1, 1])), "no penalty"),
        (
            lambda: rl.SqrtLasso(delta="bounded", penalty_weights=[0, 1, 1, 1]).fit(*regression()),
            "no penalty",
        ),
    ],
)
def test_what_cannot_hold_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
