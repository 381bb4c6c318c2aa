import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import Lasso, LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import rootlasso as rl
from rootlasso.penalties import L1


def model_with(coef):
    """A model from another library, with these coefficients and no intercept."""
    return LinearRegression().fit(np.eye(len(coef) + 1, len(coef)), [*coef, 0])


def rejections(first, second, n, draws, **options):
    rng = np.random.default_rng(0)
    samples = ((rng.standard_normal((n, 2)), rng.standard_normal(n)) for _ in range(draws))
    return sum(rl.compare(first, second, *sample, **options).rejected for sample in samples)


def test_size_at_the_boundary_of_the_null():
    # The second model's larger error is just made up for by its smaller cost.
    shift = rl.Shift([(np.sqrt(1.49) - np.sqrt(1.25)) / 0.5, 0])
    count = rejections(model_with([0.5, 0]), model_with([0, 0.7]), 100, 400, shift=shift)
    assert 0.01 <= count / 400 <= 0.06


def test_size_when_the_second_models_failures_are_rare():
    rng, models = np.random.default_rng(0), (model_with([0.5, 0]), model_with([0, 0.5]))
    samples = (
        np.column_stack([rng.standard_normal((200, 2)), rng.laplace(0, 0.5**0.5, 200)]) for _ in range(400)
    )
    assert np.mean([rl.compare(*models, rows[:, 1:], rows[:, 0]).rejected for rows in samples]) <= 0.06


def test_power_for_a_gap_of_a_tenth():
    assert rejections(model_with([np.sqrt(0.21), 0]), model_with([0, 0]), 1000, 25) >= 20


def test_the_statistic_is_the_paired_t_statistic_for_absolute_errors(draw):
    train, (X, y) = draw(), draw()
    first, second = Lasso(0.2).fit(*train), Ridge().fit(*train)
    expected = stats.ttest_rel(np.abs(y - first.predict(X)), np.abs(y - second.predict(X))).statistic
    assert rl.compare(first, second, X, y, r=1).statistic == pytest.approx(expected * np.sqrt(120 / 119))


def test_a_shift_can_reverse_the_ranking(draw):
    train, test = draw(), draw(3000)
    plain, robust = rl.SqrtLasso(delta=0).fit(*train), rl.SqrtLasso(delta=0, shift=0.5).fit(*train)
    assert rl.compare(robust, plain, *test).rejected
    assert rl.compare(plain, robust, *test).pvalue > 0.99
    shifted = rl.compare(plain, robust, *test, shift=0.5)
    assert shifted.rejected
    assert "The first model is worse" in str(shifted)
    worst = [rl.worst_case(model, *test, 0.5).error for model in (plain, robust)]
    assert shifted.difference == pytest.approx(worst[0] - worst[1])


def test_a_model_is_no_worse_than_itself_in_other_units(draw):
    train, test = draw(), draw()
    plain, scaled = LinearRegression().fit(*train), make_pipeline(StandardScaler(), LinearRegression())
    comparison = rl.compare(plain, scaled.fit(*train), *test, shift=0.2)
    assert comparison.difference == pytest.approx(0, abs=1e-9)
    assert not comparison.rejected
    assert rl.compare(plain, plain, *test).pvalue == 1


def test_copies_within_clusters_add_no_evidence(draw):
    train, (X, y) = draw(), draw(40)
    models = Lasso(0.1).fit(*train), Ridge().fit(*train)
    once = rl.compare(*models, X, y)
    repeated = rl.compare(*models, X.repeat(9, axis=0), y.repeat(9), clusters=np.arange(360) // 9)
    assert (repeated.statistic, repeated.pvalue) == pytest.approx((once.statistic, once.pvalue))


def test_weights_weight_the_errors(draw):
    train, (X, y), weights = draw(), draw(), np.arange(120) % 3
    models = Lasso(0.1).fit(*train), Ridge().fit(*train)
    expected = rl.compare(*models, X.repeat(weights, axis=0), y.repeat(weights), 0.1).difference
    assert rl.compare(*models, X, y, 0.1, sample_weight=weights).difference == pytest.approx(expected)


def test_unfitted_estimators_are_fitted_on_other_rows():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 90))
    y = X[:, 0] + rng.standard_normal(200)
    overfit, sparse = LinearRegression(), rl.SqrtLasso(delta="pivotal")
    comparison = rl.compare(overfit, sparse, X, y)
    assert comparison.rejected
    assert comparison.n_rows == len(comparison.second.row_keys_) == 100
    assert not hasattr(overfit, "coef_")
    assert rl.compare(overfit, sparse, X, y).statistic == comparison.statistic


@pytest.mark.parametrize(("r", "critical_value"), [(2, 846.2434797), (1, 21172.76897)])
def test_the_papers_statistic_at_the_papers_design(r, critical_value):
    rng = np.random.default_rng(0)
    X = 10 * rng.random((2500, 10))
    y = X[:, 0] + rng.uniform(-1, 1, 2500)
    settings = {"standardize": False, "fit_intercept": False}
    models = [rl.SqrtLasso(delta=delta, **settings).fit(X, y) for delta in (5, 0.3)]
    rule = rl.RadiusRule("bounded", diameter=33.82306905)
    comparison = rl.compare(*models, X, y, rl.Ball(0.2, L1()), rule, r=r)

    errors = [np.mean(np.abs(y - model.predict(X)) ** r) ** (1 / r) for model in models]
    sizes = [np.abs(model.coef_).sum() for model in models]
    gap = (errors[0] - errors[1] + 0.2 * (sizes[0] - sizes[1])) / (2 + sum(sizes))
    assert comparison.statistic == pytest.approx(2500 ** (0.5 / r) * gap)
    assert comparison.critical_value == pytest.approx(critical_value)
    assert (comparison.pvalue, comparison.standing) == (1, "theorem")


def test_the_moments_test_uses_the_moments_radius(draw):
    rule = rl.RadiusRule("moments", moment=32, s=5)
    comparison = rl.compare(Lasso(9), Ridge(), *draw(), method=rule)
    assert comparison.critical_value == pytest.approx(120**0.25 * rl.radius.moments(120, 6, 32, 5))


def test_what_cannot_be_compared_is_refused(draw):
    train, test = draw(), draw()
    ours, ridge = rl.SqrtLasso(delta=0.1).fit(*train), Ridge().fit(*train)
    curved = make_pipeline(PolynomialFeatures(), StandardScaler(), Ridge()).fit(*train)
    refused = [
        ((ridge, ours, *train), "neither model saw"),
        ((ours, Ridge(), *test), "both be fitted"),
        ((ours, rl.LADLasso(delta=0.1).fit(*train), *test), "Give r"),
        ((ours, curved, *test, 0.1), "different columns"),
        ((ours, ridge, *test, 0, "uniform"), "method must be"),
    ]
    for arguments, message in refused:
        with pytest.raises(ValueError, match=message):
            rl.compare(*arguments)
    assert 0 <= rl.compare(ours, curved, *test).pvalue <= 1
