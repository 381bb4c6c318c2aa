"""Certificates and worst cases of rows in chunks equal those in memory, and guard against the same misuse."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rootlasso as rl
from rootlasso.chunks import inputs
from tests.chunks.rows import UNEVEN, Counted, N, cut, make_rows


def assert_same_certificate(lazy, reference, rtol=1e-9):
    figures = [[c.estimate, c.unshifted_bound, c.bound, c.n_rows] for c in (lazy, reference)]
    assert_allclose(*figures, rtol=rtol)


@pytest.fixture(scope="module")
def fresh():
    return make_rows(110_000, seed=1)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (rl.SqrtLasso(shift=0.1), {}),
        (rl.SqrtLasso(cv=3, random_state=1), {"folds": 4, "random_state": 5, "n_jobs": 2, "r": 1}),
        (rl.SubsetRegressor(), {"shift": 0.1}),
        (rl.LADLasso(0.01), {"folds": 2}),
        (rl.SqrtLasso(0.01), {"method": "asymptotic"}),
        (rl.SqrtLasso(0.01), {"method": "moments"}),
    ],
    ids=str,
)
def test_certificates_equal_those_in_memory(rows, model, options):
    lazy = cut(*rows, UNEVEN)
    certificate = rl.certify(clone(model).fit(*lazy), *lazy, **options)
    reference = rl.certify(clone(model).fit(*rows), *rows, **options)
    assert_same_certificate(certificate, reference, 1e-9 if model.r == 2 else 1e-6)
    assert certificate.assumptions == reference.assumptions


def test_weights_sorted_rows_and_offsets(rows):
    order, weights = np.argsort(rows[1]), np.arange(N) % 7 * 1e100
    X, y = rows[0][order] + 1e9, rows[1][order] + 1e9
    lazy = rl.certify(rl.SqrtLasso().fit(*cut(X, y), weights), *cut(X, y, UNEVEN), sample_weight=weights)
    reference = rl.certify(rl.SqrtLasso().fit(X, y, weights), X, y, sample_weight=weights)
    assert_same_certificate(lazy, reference, 1e-6)


def test_few_rows_of_many_columns():
    X, y = make_rows(30_000, 80)
    model = rl.SqrtLasso(0.01).fit(X, y)
    assert_same_certificate(rl.certify(model, *cut(X, y, 7000)), rl.certify(model, X, y))


def test_a_default_fit_and_its_certificate_take_two_passes(rows):
    counted = Counted(rows[0])
    rl.certify(rl.SqrtLasso().fit(counted.X, rows[1]), counted.X, rows[1])
    assert counted.passes == 2


def test_the_fits_own_summaries_are_not_used_for_rows_in_another_order(rows):
    model, (X, y) = rl.SqrtLasso().fit(*cut(*rows)), (part[::-1] for part in rows)
    assert_same_certificate(rl.certify(model, *cut(X, y)), rl.certify(model, X, y))


@pytest.mark.parametrize(("fitted_lazily", "given_lazily"), [(True, True), (True, False), (False, True)])
def test_the_guard_against_the_wrong_rows(rows, fresh, fitted_lazily, given_lazily):
    model = rl.SqrtLasso(0.01).fit(*(cut(*rows) if fitted_lazily else rows))

    def certify(X, y, **options):
        return rl.certify(model, *(cut(X, y) if given_lazily else (X, y)), **options)

    assert "(checked)" in certify(*rows).assumptions[1]
    assert "checked against a record" in certify(*fresh, method="holdout").assumptions[1]
    changed = rows[0].copy()
    changed[777, 4] += 1
    with pytest.raises(ValueError, match="these differ"):
        certify(changed, rows[1])
    a_fifth = [np.concatenate([new, old[:27_500]]) for new, old in zip(fresh, rows, strict=True)]
    for leaked in rows, a_fifth:
        with pytest.raises(ValueError, match="would flatter it"):
            certify(*leaked, method="holdout")


def test_other_weights_are_refused(rows):
    model = rl.SqrtLasso(0.01).fit(*cut(*rows), np.arange(N) + 1.0)
    with pytest.raises(ValueError, match="other weights"):
        rl.certify(model, *cut(*rows))


def test_the_certificate_says_when_too_few_rows_could_be_compared(rows, fresh):
    model = rl.SqrtLasso(0.01).fit(*cut(*rows))
    assert "unchecked" in rl.certify(model, fresh[0][:30], fresh[1][:30], method="holdout").assumptions[1]


def test_another_librarys_model_on_fresh_rows(rows, fresh):
    model, options = Ridge().fit(*rows), {"shift": 0.1, "method": "holdout"}
    assert_same_certificate(rl.certify(model, *cut(*fresh), **options), rl.certify(model, *fresh, **options))
    with pytest.raises(ValueError, match="Refitting a Ridge"):
        rl.certify(model, *cut(*rows))
    with pytest.raises(ValueError, match="A pipeline"):
        rl.certify(make_pipeline(StandardScaler(), Ridge()).fit(*rows), *cut(*fresh), **options)


@pytest.mark.parametrize(
    "options",
    [{"clusters": np.arange(N)}, {"time_ordered": True}, {"max_residual": 9, "method": "holdout"}],
    ids=lambda o: next(iter(o)),
)
def test_options_that_need_all_rows_are_refused_by_name(rows, options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} needs all rows"):
        rl.certify(rl.SqrtLasso(0.01).fit(*rows), *cut(*rows), **options)


def test_the_worst_case_is_lazy(rows):
    model, counted = rl.SqrtLasso(0.01, shift=0.1).fit(*rows), Counted(rows[0], UNEVEN)
    worst, reference = rl.worst_case(model, counted.X, rows[1]), rl.worst_case(model, *rows)
    assert counted.passes == 1
    assert_allclose(worst.error, reference.error)
    for lazy, expected in (worst.X, reference.X), (worst.y, reference.y):
        assert isinstance(lazy, da.Array)
        assert_allclose(lazy.compute(), expected, atol=1e-9)


def test_the_worst_case_of_a_frame_keeps_its_labels(rows):
    frame = pd.DataFrame(rows[0][:900], columns=list("abcdef"), index=np.arange(900) * 2).assign(
        y=rows[1][:900]
    )
    lazy, X = dd.from_pandas(frame, npartitions=3), frame.drop(columns="y")
    model = rl.SqrtLasso(0.01, shift=0.1).fit(X, frame["y"])
    worst, reference = (
        rl.worst_case(model, lazy.drop(columns="y"), lazy["y"]),
        rl.worst_case(model, X, frame["y"]),
    )
    pd.testing.assert_frame_equal(worst.X.compute(), reference.X)
    pd.testing.assert_series_equal(worst.y.compute(), reference.y)


def test_copies_of_a_row_stay_in_one_fold(monkeypatch):
    monkeypatch.setattr(inputs, "_MOST_GATHERED", 0)
    X, y = (np.concatenate([part] * 5) for part in make_rows(100, 40))
    model = rl.SqrtLasso(0.001).fit(X, y)
    assert_same_certificate(rl.certify(model, *cut(X, y, 70)), rl.certify(model, X, y))


def test_frames_can_be_scored_and_compared(rows):
    frame = pd.DataFrame(rows[0][:900], columns=list("abcdef")).assign(y=rows[1][:900])
    lazy = dd.from_pandas(frame, npartitions=3)
    given, whole = ((each.drop(columns="y"), each["y"]) for each in (lazy, frame))
    models = rl.SqrtLasso(0.5), rl.SqrtLasso(0.01)
    assert rl.compare(*models, *given).statistic == rl.compare(*models, *whole).statistic
    assert models[0].fit(*whole).score(*given) == pytest.approx(models[0].score(*whole))
