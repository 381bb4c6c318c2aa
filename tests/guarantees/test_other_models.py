import numpy as np
import pandas as pd
import pytest
from sklearn import config_context, linear_model
from sklearn.compose import make_column_transformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, RobustScaler, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import rootlasso as rl

LINEAR = [
    linear_model.LinearRegression(fit_intercept=False),
    linear_model.QuantileRegressor(alpha=0.01),
    PLSRegression(3),
    make_pipeline(RobustScaler(), "passthrough", linear_model.Lasso(0.1)),
    GridSearchCV(make_pipeline(StandardScaler(), linear_model.Ridge()), {"ridge__alpha": [1, 9]}, cv=2),
]


@pytest.mark.parametrize("model", LINEAR, ids=lambda model: type(model).__name__)
def test_scikit_learn_models_agree_with_its_own_cross_validation(draw, model):
    X, y = draw(12)
    model.fit(X, y)
    certificate = rl.certify(model, X, y, folds=12)
    r = 1 if isinstance(model, linear_model.QuantileRegressor) else 2
    residuals = y - cross_val_predict(model, X, y, cv=LeaveOneOut())
    assert certificate.estimate == pytest.approx(np.mean(np.abs(residuals) ** r) ** (1 / r))
    worst = rl.worst_case(model, X, y, 0.1)
    assert np.mean(np.abs(worst.y - model.predict(worst.X)) ** r) ** (1 / r) == pytest.approx(worst.error)


def test_selecting_columns_in_a_pipeline_is_redone_in_each_fold():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((80, 2000)), rng.standard_normal(80)
    model = make_pipeline(SelectKBest(f_regression, k=15), linear_model.Ridge()).fit(X, y)
    assert np.std(y - model.predict(X)) < 0.75 * y.std() < y.std() < rl.certify(model, X, y).estimate


def test_a_pipeline_takes_text_columns_and_weights(draw):
    X, y = draw()
    table = pd.DataFrame({"size": X[:, 0], "town": np.where(X[:, 1] > 100, "north", "south")})
    encode = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    weights = np.where(np.arange(len(y)) % 4 == 0, 1e-9, 1)
    spoiled = np.where(weights < 1, y + 1000, y)
    model = make_pipeline(encode, rl.SqrtLasso(delta=0.1))
    model.fit(table, spoiled, sqrtlasso__sample_weight=weights)
    certificate = rl.certify(model, table, spoiled, rl.Shift({"remainder__size": 0.1}), sample_weight=weights)
    assert certificate.estimate < y.std()
    assert "transformed columns" in str(certificate)
    assert np.flatnonzero(certificate.column_costs).tolist() == [2]


def test_a_model_with_an_open_seed_gives_the_same_bound_twice(draw):
    X, y = draw()
    model = make_pipeline(StandardScaler(), linear_model.SGDRegressor()).fit(X, y)
    assert rl.certify(model, X, y).bound == rl.certify(model, X, y).bound


def test_what_cannot_be_certified_is_refused(draw):
    X, y = draw()
    X = StandardScaler().fit_transform(X)
    refused = [
        (linear_model.PoissonRegressor().fit(X, np.abs(y)), TypeError, "link function"),
        (linear_model.LogisticRegression().fit(X, y > 4), TypeError, "linear regressor"),
        (DecisionTreeRegressor().fit(X, y), TypeError, "linear regressor"),
        (linear_model.Ridge().fit(X, np.column_stack([y, y])), ValueError, "one outcome"),
        (FrozenEstimator(linear_model.Ridge().fit(X, y)), ValueError, "frozen"),
        (rl.SqrtLasso(), NotFittedError, "not fitted"),
    ]
    for model, error, message in refused:
        with pytest.raises(error, match=message):
            rl.certify(model, X, y)


def test_good_refits_do_not_speak_for_a_model_from_other_rows(draw):
    X, y = draw()
    stale = linear_model.Ridge().fit(X, -y)
    assert rl.certify(stale, X, y).bound > np.sqrt(np.mean((y - stale.predict(X)) ** 2))


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_the_refits_of_a_nested_pipeline(draw, routing):
    X, y = draw()
    weights = np.linspace(0.01, 3, len(y))
    expected = rl.certify(linear_model.Ridge().fit(X, y, weights), X, y, sample_weight=weights)
    with config_context(enable_metadata_routing=routing):
        ridge = linear_model.Ridge().fit(X, y, weights)
        model = make_pipeline(make_pipeline(ridge.set_fit_request(sample_weight=True) if routing else ridge))
        assert rl.certify(model, X, y, sample_weight=weights).bound == pytest.approx(expected.bound)
