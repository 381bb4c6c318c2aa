import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import rootlasso as rl
from rootlasso.penalties import L1, ElasticNet, Group, Lq

NAMES = list("abcdef")


@pytest.fixture
def fitted(draw):
    X, y = draw()
    X = pd.DataFrame(X, columns=NAMES)
    return rl.SqrtLasso(delta=0.15, shift=0.05).fit(X, y), X, y


def test_the_bound_is_the_sum_of_its_parts(fitted):
    model, X, y = fitted
    certificate = rl.certify(model, X, y)
    np.testing.assert_allclose(certificate.column_costs, 0.05 * X.std(ddof=0) * np.abs(model.coef_))
    assert certificate.outcome_cost == pytest.approx(0.05 * y.std())
    assert certificate.bound == pytest.approx(rl.certify(model, X, y, shift=0).bound + certificate.shift_cost)
    assert certificate.estimate < certificate.unshifted_bound < 1.3 * certificate.estimate
    assert certificate.column_names == NAMES
    assert "95% confidence, the RMSE" in certificate.statement
    assert "0.05 standard deviations" in repr(certificate)


@pytest.mark.parametrize(
    "shift", [np.float32(0.25), rl.Shift({"b": 1}, 0.2), rl.Ball(0.2, Lq(2), sigma=1.5)], ids=repr
)
def test_other_shifts_and_the_reverse_question(fitted, shift):
    certificate, worst = rl.certify(*fitted), rl.worst_case(*fitted, shift)
    bound = certificate.bound_at(shift)
    assert bound == pytest.approx(certificate.unshifted_bound + worst.error - worst.unshifted_error)
    assert bound == pytest.approx(rl.certify(*fitted, shift).bound)
    assert certificate.tolerable_shift(bound, shift) == pytest.approx(1)
    assert certificate.bound_at(certificate.tolerable_shift(bound)) == pytest.approx(bound)


def test_limits_that_no_shift_or_any_shift_keeps(fitted):
    certificate = rl.certify(*fitted)
    assert certificate.tolerable_shift(certificate.estimate) == 0
    ignored = int(np.flatnonzero(fitted[0].coef_ == 0)[0])
    assert certificate.tolerable_shift(certificate.bound, rl.Shift({ignored: 1})) == np.inf


def test_a_ball_that_is_no_norm_says_that_its_cost_is_an_upper_bound(fitted):
    model, X, y = fitted
    certificate = rl.certify(model, X, y, rl.Ball(0.1, ElasticNet(0.0)))
    standard = X.std(ddof=0) * model.coef_
    assert certificate.shift_cost == pytest.approx(0.1 * (y.std() + standard @ standard / (2 * y.std())))
    assert "only an upper bound" in str(certificate)


@pytest.mark.parametrize(
    "model",
    [rl.SqrtLasso(delta="pivotal"), rl.LADLasso(delta=0.05), rl.SqrtSlope(delta=0.1), rl.SubsetRegressor()],
    ids=repr,
)
def test_crossfit_equals_leaving_out_each_row_by_hand(draw, model):
    X, y = draw(15)
    model = clone(model).fit(X, y)
    others = [np.arange(15) != i for i in range(15)]
    residuals = [y[~rows] - clone(model).fit(X[rows], y[rows]).predict(X[~rows]) for rows in others]
    expected = np.mean(np.abs(residuals) ** model.r) ** (1 / model.r)
    assert rl.certify(model, X, y, folds=15).estimate == pytest.approx(expected, rel=1e-3)


def test_sharing_work_between_folds_changes_nothing(draw):
    X, y = draw()
    weights = np.arange(len(y)) % 4
    model = rl.SqrtLasso(delta=0.1).fit(X, y, sample_weight=weights)
    shared, apart = (rl.certify(m, X, y, sample_weight=weights) for m in (model, make_pipeline(model)))
    assert shared.bound == pytest.approx(apart.bound, rel=1e-6)
    assert rl.certify(model, X, y, sample_weight=weights, n_jobs=2).bound == pytest.approx(shared.bound)


def test_an_interpolating_model_is_not_flattered_even_by_copied_rows():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((60, 150)).repeat(2, axis=0), rng.standard_normal(60).repeat(2)
    model = Ridge(1e-6).fit(X, y)
    assert rl.certify(model, X, y).estimate > 0.9 * y.std()


@pytest.mark.parametrize("method", ["crossfit", "holdout"])
@pytest.mark.parametrize(
    "wrap", [sparse.csr_array, sparse.coo_matrix, pl.DataFrame, np.asfortranarray, np.ndarray.tolist]
)
def test_units_offsets_and_storage_do_not_matter(draw, wrap, method):
    train, test = draw(), draw()

    def bound(change):
        model = rl.SqrtLasso(delta=0.1).fit(*change(*train))
        return rl.certify(
            model, *change(*(train if method == "crossfit" else test)), 0.1, method=method
        ).bound

    changed = bound(lambda X, y: (wrap(X[:, ::-1] * 1e-6 + 1e-4), 1e8 * y + 1e10))
    assert changed == pytest.approx(1e8 * bound(lambda X, y: (X, y)), rel=1e-5)


def test_weights_are_relative_and_zero_drops_a_row(draw):
    model, (X, y) = rl.SqrtLasso(delta=0.1).fit(*draw()), draw()
    weights = np.arange(len(y)) % 3
    kept = weights > 0
    whole = rl.certify(model, X, np.where(kept, y, 1e6), method="holdout", sample_weight=1e150 * weights)
    part = rl.certify(model, X[kept], y[kept], method="holdout", sample_weight=weights[kept])
    assert whole.bound == pytest.approx(part.bound)
    assert whole.estimate**2 == pytest.approx(np.average((y - model.predict(X)) ** 2, weights=weights))


def test_a_constant_outcome_has_no_error(draw):
    X, y = draw()[0], np.full(120, 5.0)
    assert rl.certify(rl.SqrtLasso().fit(X, y), X, y, rl.Ball(0.1, L1())).bound == pytest.approx(0, abs=1e-12)


def test_clusters_stay_out_of_their_own_fold():
    rng = np.random.default_rng(0)
    sites = np.arange(400) // 10
    X, y = np.eye(40)[sites], rng.standard_normal(40)[sites] + 0.1 * rng.standard_normal(400)
    model = rl.SqrtLasso(delta=0.01).fit(X, y)
    assert rl.certify(model, X, y).bound < 0.3
    assert rl.certify(model, X, y, clusters=[f"site {site}" for site in sites]).estimate > 0.9 * y.std()
    assert rl.certify(model, X, y, time_ordered=True).estimate > 0.9 * y.std()


@pytest.mark.parametrize("r", [1, 2])
@pytest.mark.parametrize(("penalty", "c"), [(L1(), 1), (Group([0, 0, 1, 1, 2, 2], [0.5, 1, 1]), 2)], ids=repr)
def test_a_radius_gives_corollary_2(draw, penalty, c, r):
    X, y = draw()
    model = rl.RootRegressor(r=r, penalty=penalty, delta=0.1).fit(X, y)
    certificate = rl.certify(model, X, y, rl.Ball(0.2, penalty), method=rl.RadiusRule("bounded", diameter=30))
    radius = c * 30 * ((180 * np.sqrt(8) + np.sqrt(2 * np.log(20))) / np.sqrt(120)) ** (1 / r)
    error = np.mean(np.abs(y - model.predict(X)) ** r) ** (1 / r)
    size = y.std() + penalty.value(X.std(axis=0) * model.coef_)
    assert certificate.bound == pytest.approx(error + (radius + 0.2) * size)
    assert certificate.standing == "theorem"


@pytest.mark.parametrize("method", ["bounded", "moments", "normalized", "asymptotic", "uniform"])
def test_every_radius_is_a_method_and_is_wider_than_the_default(draw, method):
    X, y = draw(400)
    plain = Ridge().fit(X, y)
    certificate = rl.certify(plain, X, y, method=method)
    assert certificate.bound > rl.certify(plain, X, y).bound
    assert certificate.standing == ("heuristic" if method == "asymptotic" else "approximation")


@pytest.mark.parametrize(
    "shift", [0, 0.1, rl.Shift({"a": 1, 2: 0.5}), rl.Shift(np.ones(6), 1), rl.Shift(0.1)], ids=repr
)
def test_a_certificate_survives_json_and_pickle(fitted, shift):
    certificate = rl.certify(*fitted, shift)
    loaded = rl.Certificate.from_dict(json.loads(json.dumps(certificate.to_dict())))
    for restored in (loaded, pickle.loads(pickle.dumps(certificate))):
        assert (str(restored), restored.shift) == (str(certificate), shift)
        assert restored.bound_at(rl.Ball(1, Lq(2))) == certificate.bound_at(rl.Ball(1, Lq(2)))


def test_a_damaged_certificate_is_refused(fitted):
    content = rl.certify(*fitted).to_dict()
    for key in content.keys() - {"statement", "bound", "shift_cost"}:
        for damaged in ({k: v for k, v in content.items() if k != key}, content | {key: [[-1]]}):
            with pytest.raises(ValueError, match="not a certificate"):
                rl.Certificate.from_dict(damaged)


@pytest.mark.parametrize("factor", [1e-9, 1, 12345, 1e15])
def test_the_statement_never_rounds_a_bound_down(draw, factor):
    X, y = draw()
    certificate = rl.certify(Ridge().fit(X, factor * y), X, factor * y)
    stated = float(certificate.statement.split()[-1].rstrip(".").replace(",", ""))
    assert certificate.bound <= stated < 1.001 * certificate.bound


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"confidence": 95}, "confidence"),
        ({"method": "bootstrap"}, "method must be"),
        ({"shift": -1}, "shift"),
        ({"r": 0.5}, "r must"),
        ({"folds": 1}, "folds"),
        ({"folds": 3, "method": "bounded"}, "folds"),
        ({"max_residual": 9}, "holdout"),
        ({"clusters": [0, 1]}, "clusters"),
        ({"clusters": np.arange(120) % 2}, "at least 3 usable clusters"),
        ({"clusters": np.arange(120), "time_ordered": True}, "not both"),
        ({"time_ordered": True, "method": "uniform"}, "independent rows"),
    ],
)
def test_bad_options_are_refused_by_name(fitted, options, message):
    with pytest.raises(ValueError, match=message):
        rl.certify(*fitted, **options)


def test_bad_data_is_refused_by_name(fitted):
    model, X, y = fitted
    with pytest.raises(ValueError, match="column 'c'"):
        rl.certify(model, X.assign(c=np.nan), y)
    with pytest.raises(ValueError, match="same order"):
        rl.certify(model, X[NAMES[::-1]], y, method="holdout")
    with pytest.raises(ValueError, match="5 columns"):
        rl.certify(model, X.to_numpy()[:, 1:], y)
