import copy
import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import Lasso
from sklearn.model_selection import KFold

import rootlasso as rl

SAVED = Path(__file__).parent / "model_version_1.json"
P = rl.penalties


def plain_table():
    """The rows behind the saved file, made without a random generator, whose streams may change."""
    i = np.arange(40)
    area, town = 50.0 + (i * 37) % 61, np.array(["east", "north", "None"])[i % 3]
    price = 3 * area + 40 * (town == "north") + (i * 7) % 11
    return {"area": np.where(i % 13 == 5, np.nan, area), "town": town, "price": price}


def reloaded(model, folder, **options):
    rl.save(model, folder / "model.json", **options)
    return rl.load(folder / "model.json")


def test_a_file_of_version_1_still_opens_predicts_and_guards():
    """Never write this file anew: it stands for the files that users hold."""
    model, content = rl.load(SAVED), json.loads(SAVED.read_text())
    area, _, *towns = content["fitted"]["coef"]
    expected = content["fitted"]["intercept"] + 100 * area + towns[2]
    assert model.predict({"area": [100], "town": ["north"]})[0] == pytest.approx(expected)
    assert expected == pytest.approx(345, abs=5)
    assert model.certificate_.bound == content["certificate"]["bound"]
    assert model.was_fitted_on(plain_table())
    assert model.certify(plain_table()).method == "crossfit"
    with pytest.raises(ValueError, match="largely rows that the model was fitted on"):
        model.certify(plain_table(), method="holdout")


@pytest.mark.parametrize(
    "estimator",
    [
        rl.SqrtLasso(shift=rl.Shift({0: 0.1}, 0.05), cv=KFold(3)),
        rl.LADLasso(delta=0.1, penalty_weights=[0, 1, 1, 2]),
        rl.SqrtGroupLasso(["a", "a", "b", "b"], l1_ratio=0.3, delta="pivotal"),
        rl.SqrtSlope(delta=0.1, shift=rl.Ball(0.05, P.Slope())),
        rl.RootRegressor(1.5, P.Lq(np.inf), delta=0.1),
        rl.RootRegressor(penalty=P.ElasticNet(0.4), delta=0.1, fit_intercept=False),
        rl.SubsetRegressor("group", groups=[0, 0, 1, 1], noise=1.0),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_bare_estimators_come_back_the_same(tmp_path, estimator):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 4))
    y = X @ [2, -1, 0, 0] + rng.normal(size=60)
    loaded = reloaded(estimator.fit(X, y), tmp_path)
    assert type(loaded) is type(estimator)
    assert vars(loaded).keys() ^ vars(estimator).keys() == {"row_keys_", "row_record_"}
    np.testing.assert_array_equal(loaded.predict(X), estimator.predict(X))
    assert str(loaded.summary()) == str(estimator.summary())
    assert rl.certify(loaded, X, y).bound == rl.certify(estimator, X, y).bound
    with pytest.raises(ValueError, match="largely"):
        rl.certify(loaded, X[:30], y[:30], method="holdout")


def test_a_table_model_comes_back_the_same_and_holds_no_rows(tmp_path, houses):
    table = houses()
    estimator = rl.RootRegressor(penalty=P.Group([]), delta=0.02, shift=rl.Shift({"town": 0.1}))
    model = rl.TableModel("price", estimator, missing=["-1"]).fit(table)
    loaded = reloaded(model, tmp_path)
    np.testing.assert_array_equal(loaded.predict(houses(seed=1)), model.predict(houses(seed=1)))
    assert str(loaded) == str(model)
    assert loaded.certify(table).bound == model.certificate_.bound
    text = (tmp_path / "model.json").read_text()
    assert "Owner" not in text
    assert "Secret" not in text
    assert not any(repr(value) in text for value in table["price"].tolist())
    assert reloaded(model, tmp_path, row_record=False).was_fitted_on(table) is None


def test_what_cannot_be_saved_leaves_no_file(tmp_path):
    class Own(P.L1):
        pass

    X, y = np.eye(4), np.arange(4.0)
    for model, message in [
        (rl.SqrtLasso(), "not fitted"),
        (Lasso().fit(X, y), "not Lasso"),
        (rl.RootRegressor(penalty=Own(), delta=0.5).fit(X, y), "holds no code"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            rl.save(model, tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "Upgrade"),
        ('"rootlasso model"', '"other"', "not a rootlasso model"),
        ('"SqrtLasso"', '"system"', "unknown class"),
        ('"flagged": true', '"flagged": false', "damaged"),
        ('"count": 40', '"count": 0', "out of range"),
        ('"n_iter"', '"iterations"', "lacks 'n_iter'"),
        ('"east"', '"north"', "Two columns"),
    ],
)
def test_damage_is_named(tmp_path, old, new, message):
    (tmp_path / "model.json").write_text(SAVED.read_text().replace(old, new))
    with pytest.raises(ValueError, match=message):
        rl.load(tmp_path / "model.json")


def places(content, path=()):
    children = content.items() if isinstance(content, dict) else enumerate(content)
    for key, child in children:
        yield (*path, key)
        if isinstance(child, dict | list):
            yield from places(child, (*path, key))


def test_any_changed_entry_is_refused_or_still_gives_a_working_model(tmp_path):
    original, rng = json.loads(SAVED.read_text()), np.random.default_rng(0)
    junk = [None, True, -1, 0, 2.5, 10**400, float("nan"), "", "x", [], [[]], {}, {"pairs": [[[], 1]]}, ...]
    path, refused, tried = tmp_path / "model.json", 0, 0
    for *route, last in places(original):
        for choice in rng.choice(len(junk), 6, replace=False):
            parent = content = copy.deepcopy(original)
            for key in route:
                parent = parent[key]
            parent[last] = junk[choice]
            if junk[choice] is ...:
                del parent[last]
            path.write_text(json.dumps(content))
            tried += 1
            try:
                model = rl.load(path)
            except ValueError:
                refused += 1
                continue
            assert "With" in str(model)
            assert np.isfinite(model.estimator_.predict(np.ones((1, 5)))).all()
    assert refused > 0.7 * tried


@pytest.mark.parametrize(
    "content", [b"", b"\xff{", b"{" * 100_000, b'{"a":' * 100_000, SAVED.read_bytes()[:-40]], ids=len
)
def test_other_bytes_are_no_model(tmp_path, content):
    (tmp_path / "model.json").write_bytes(content)
    with pytest.raises(ValueError, match="not a rootlasso model"):
        rl.load(tmp_path / "model.json")
