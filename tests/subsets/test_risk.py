import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse

import rootlasso as rl
from rootlasso.reproduce import subset_risk
from rootlasso.subsets.priors import SETTINGS
from tests.subsets.reference import all_fits, all_subsets, code_lengths, correlated, place_of, small_problem


@pytest.mark.parametrize(("K", "constant"), [(1.1, 992.25), (2, 40.5), (3, 28)])
def test_constants(K, constant):
    assert rl.risk_bound(np.eye(3), [1, 0, 0], 1.0, K=K).constant == pytest.approx(constant)


@pytest.mark.parametrize("sparsity", [*SETTINGS, "auto"])
def test_terms_equal_enumeration(sparsity):
    for seed in range(25):
        X, _, groups = small_problem(seed)
        rng, masks, centre = np.random.default_rng(seed), all_subsets(X.shape[1]), seed % 2 == 1
        coef, subset = rng.standard_normal(X.shape[1]) * (groups % 2), rng.random(X.shape[1]) < 0.5
        Z = X - centre * X.mean(axis=0)
        bias, ranks = all_fits(Z, Z @ coef)
        risks, lengths = bias + 0.25 * (ranks + centre), code_lengths(sparsity, masks, groups)
        found = rl.risk_bound(X, coef, 0.5, sparsity, groups, K=2, subset=subset, fit_intercept=centre)
        assert found.proved
        assert found.subset_risk == pytest.approx(risks[place_of(subset)])
        assert found.oracle == pytest.approx((risks + 0.25 * (lengths + 1)).min())
        assert found.bound == pytest.approx(40.5 * found.oracle)
        least = (bias + 0.25 * (2 * (np.sqrt(ranks) + np.sqrt(2 * lengths)) ** 2 - ranks)).min()
        a = np.linspace(1.001, 1.999, 5000)
        sharp = (a / (a - 1) * (least + 0.25 * (a + 4 * a / (2 - a)))).min() + 0.25 * centre
        assert found.sharp_bound == pytest.approx(sharp, rel=1e-4)
        assert found.sharp_bound <= found.bound


@pytest.mark.parametrize(
    ("setting", "columns"),
    [("coordinate", [0, 20, 40, 60]), ("group", range(40)), ("sparse-group", [0, 1, 2, 20, 21, 22])],
)
def test_the_suitable_setting_is_named(setting, columns):
    X, coef = correlated(np.random.default_rng(0), 100, 400), np.isin(np.arange(400), columns) * 2.0
    found = rl.risk_bound(sparse.csr_array(X), coef, 1.0, setting, np.arange(400) // 20, max_nodes=0)
    assert found.best_setting == setting
    assert found.subset_risk == pytest.approx(len(columns))
    assert list(np.flatnonzero(found.oracles[setting].support)) == list(columns)
    assert not found.proved
    assert "Any subset gives a valid bound" in " ".join(str(found).split())


def test_bad_input():
    frame = pd.DataFrame({"a": [1.0, 2, 3], "b": [0, np.inf, 1]})
    with pytest.raises(ValueError, match="column 'b'"):
        rl.risk_bound(frame, [1, 0], 1.0)
    with pytest.raises(ValueError, match="coef must have one number for each of 3 columns"):
        rl.risk_bound(np.eye(3), [1, 0], 1.0)
    with pytest.raises(ValueError, match="noise must be"):
        rl.risk_bound(np.eye(3), [1, 0, 0], None)
    with pytest.raises(ValueError, match="subset must hold"):
        rl.risk_bound(np.eye(3), [1, 0, 0], 1.0, subset=[3])


@pytest.fixture(scope="module")
def simulation():
    return subset_risk.simulate(draws=3)


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize("setting", SETTINGS)
def test_risk_stays_a_small_multiple_of_the_oracle_term(simulation, setting, known):
    # The penalty charges 2 K for each unit of L and the oracle term 1, so a signal that is just missed
    # costs up to about 2 K times the oracle term, however many columns there are.
    cells = [simulation.by_strength(setting, width, known) for width in subset_risk.WIDTHS]
    assert max(cell.ratio for row in cells for cell in row) < 3.5
    assert cells[-1][-1].ratio < 1
    assert all(cell.risk < cell.bound for row in cells for cell in row if known)


def test_the_ratio_does_not_grow_with_the_columns(simulation, monkeypatch):
    # Few columns give noisy losses and cheap fits, so they get more draws.
    monkeypatch.setattr(subset_risk, "WIDTHS", (20,))
    narrow = subset_risk.simulate(draws=30)

    def mean_ratio(record, width, known):
        return np.mean([cell.ratio for name in SETTINGS for cell in record.by_strength(name, width, known)])

    # log p grows 2.5 times over this range. The margin is for the noise of three draws.
    for known in (True, False):
        assert mean_ratio(simulation, 2000, known) < 1.25 * mean_ratio(narrow, 20, known)


@pytest.mark.parametrize("truth", SETTINGS[1:])
def test_each_group_setting_wins_on_its_kind_of_truth(simulation, truth):
    risks = simulation.contest(truth)
    assert min(risks, key=risks.get) == truth


def test_the_simulation_is_written_and_drawn(simulation):
    assert len(json.loads(json.dumps(simulation.to_dict(), allow_nan=False))["cells"]) == len(
        simulation.cells
    )
    assert f"{simulation.contest('group')['group']:.1f}" in str(simulation)
    subset_risk.draw(simulation, figure := Figure())
    heights = [bar.get_height() for bar in figure.axes[2].containers[1]]
    assert heights == [simulation.contest(truth)["group"] for truth in SETTINGS]
