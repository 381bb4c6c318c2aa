import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import make_pipeline

import rootlasso as rl
from rootlasso.tables import encoding
from rootlasso.tables.guarantees import compare_models, hostile_table, table_distance
from rootlasso.tables.roles import Roles
from rootlasso.tables.table import as_table


def fitted(table, estimator=None, **options):
    return rl.TableModel("price", estimator or rl.SqrtLasso(delta=0.02), **options).fit(table)


def rmse(model, table):
    return np.sqrt(np.mean((table["price"].to_numpy() - model.predict(table)) ** 2))


class ByHand(TransformerMixin, BaseEstimator):
    """The documented encoding, written with pandas."""

    def fit(self, table, y=None):
        self.fill_, self.flags_ = table["area"].mean(), [c for c in ("area", "town") if table[c].isna().any()]
        counts = table["town"].value_counts()
        self.towns_ = sorted(counts.index[counts >= 3])
        self.garden_ = table["garden"].value_counts().sort_index(ascending=False).idxmin()
        return self

    def transform(self, table):
        columns = [table["area"].fillna(self.fill_), table["noise"], table["garden"] == self.garden_]
        columns += [table["town"] == town for town in self.towns_] + [table[c].isna() for c in self.flags_]
        return np.column_stack(columns).astype(float)


@pytest.mark.parametrize("folds_differ", [True, False])
def test_fit_and_certificate_equal_those_of_a_pipeline_refitted_in_each_fold(houses, folds_differ):
    table, later = houses(), houses(seed=1)
    if folds_differ:
        table.loc[[7, 8, 9], "town"] = "east"  # A level of the whole table that folds lack.
    else:
        table = table.drop([5, 6]).dropna()
        table.loc[:40, "garden"] = "no"
    estimator = rl.SqrtLasso(delta=0.02, tol=1e-10)
    model, pipeline = fitted(table, estimator), make_pipeline(ByHand(), estimator).fit(table, table["price"])
    np.testing.assert_allclose(model.predict(later), pipeline.predict(later), rtol=1e-7)
    reference = rl.certify(pipeline, table, table["price"])
    assert model.certificate_.estimate == pytest.approx(reference.estimate, rel=1e-6)
    assert model.certificate_.bound == pytest.approx(reference.bound, rel=1e-6)


def test_a_numeric_table_gives_the_bare_estimators_result(houses):
    table = houses().dropna()[["area", "noise", "price"]].assign(w=lambda t: 1 + t.index % 3)
    X, y = table[["area", "noise"]], table["price"]
    bare = rl.SqrtLasso(shift=0.1).fit(X, y, sample_weight=table["w"])
    model = fitted(pl.DataFrame(table.to_dict("list")), rl.SqrtLasso(shift=0.1), weight="w")
    np.testing.assert_allclose(model.estimator_.coef_, bare.coef_)
    assert model.certificate_.bound == pytest.approx(rl.certify(bare, X, y, sample_weight=table["w"]).bound)


def test_what_is_left_out_is_named_and_the_table_is_unchanged(houses):
    table = houses().assign(sold=pd.date_range("2024-01-01", periods=120), empty=np.nan, same="x")
    table.insert(0, "Unnamed: 0", np.random.default_rng(0).permutation(120))
    table.loc[[1, 2], "price"] = np.nan
    before = table.copy()
    model = fitted(table)
    pd.testing.assert_frame_equal(table, before)
    assert list(model.encoding_.is_number) == ["area", "town", "garden", "noise"]
    assert "town=None" in model.coefficients
    assert model.n_rows_ == 118
    for word in [
        "2 rows without",
        "'Unnamed: 0'",
        "'owner'",
        "'sold'",
        "'empty'",
        "'same'",
        "missing numbers",
    ]:
        assert word in str(model)


def test_an_unlabelled_totals_row_is_left_out_of_a_file(tmp_path, houses):
    from rootlasso.tables.reading import read_table

    table = houses()[["area", "noise", "price"]]
    pd.concat([table, table.sum().to_frame().T]).to_csv(tmp_path / "data.csv", index=False)
    model = fitted(read_table(tmp_path / "data.csv"))
    assert model.n_rows_ == 120
    assert "line 122" in model.notes_[0]


def test_predict_matches_names_keeps_rows_and_takes_unseen_levels(houses):
    model = fitted(houses(), rl.SqrtLasso(delta=0.2))
    later = pd.DataFrame({"GARDEN": "no", "town": ["north", "Atlantis", None], "Area ": [100, 100, np.nan]})
    coef, base = model.coefficients, model.estimator_.intercept_ + model.coefficients.get("garden=no", 0)
    fill = houses()["area"].mean()
    expected = [
        100 * coef["area"] + coef["town=north"],
        100 * coef["area"],
        fill * coef["area"] + coef["area (missing)"] + coef["town (missing)"],
    ]
    np.testing.assert_allclose(model.predict(later), base + np.array(expected))
    with pytest.raises(ValueError, match=r"'area' is not a column.*'aera'"):
        model.predict(later.rename(columns={"Area ": "aera"}))


def test_codes_match_however_a_program_spelt_them():
    codes = np.resize(["020", "060", "120"], 60)
    table = {"class": codes, "price": codes.astype(float) + np.sin(np.arange(60))}
    model = fitted(table, categories=["class"])
    np.testing.assert_array_equal(
        model.predict({"class": [20.0, 120]}), model.predict({"class": ["020", "120"]})
    )
    assert model.predict({"class": [120]})[0] == pytest.approx(120, abs=1)


def test_missing_markers_hold_for_later_tables_too(houses):
    table = houses()
    model = fitted(table.fillna({"area": -999, "town": "unknown"}), missing=["-999", "unknown"])
    assert model.coefficients == fitted(table).coefficients
    np.testing.assert_array_equal(model.predict(table.fillna({"area": -999})), model.predict(table))


def test_many_levels_go_sparse_and_give_the_same_model(houses, monkeypatch):
    table = houses(300).assign(street=np.resize([f"s{i}" for i in range(40)], 300))
    dense = fitted(table)
    monkeypatch.setattr(encoding, "_SPARSE_FROM_CELLS", 0)
    model = fitted(table)
    assert sparse.issparse(model.encode(table).X)
    np.testing.assert_allclose(model.predict(table), dense.predict(table), rtol=1e-5)
    assert model.certificate_.bound == pytest.approx(dense.certificate_.bound, rel=1e-4)


def test_options_by_name_reach_every_level(houses):
    table = houses()
    model = fitted(table, rl.SqrtGroupLasso(delta=0.02), groups={"noise": "extras", "garden": "extras"})
    assert model.estimator_.groups.tolist() == [0, 0, 1, 1, 1, 1, 2, 2]
    model = fitted(table, rl.SqrtLasso(delta=5.0, penalty_weights={"garden": 0}))
    assert model.chosen_columns == ["garden"]
    model = fitted(table, rl.SubsetRegressor(size=0, keep=["town"]))
    assert model.chosen_columns == ["town"]
    model = fitted(table, rl.SqrtLasso(delta=0.0, shift=rl.Shift({"town": 0.05})))
    costs = dict(zip(model.encoding_.names, model.certificate_.column_costs, strict=True))
    assert costs["town=north"] == pytest.approx(
        0.05 * abs(model.coefficients["town=north"]) * np.std(table["town"] == "north")
    )
    assert costs["area"] == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"drop": ["nose"]}, "Did you mean 'noise'"),
        ({"drop": ["price"]}, "both the target and dropped"),
        ({"keep": ["owner"]}, "no column to predict"),
        ({"numbers": ["town"]}, "'town' .* row 1, which is not a number"),
        ({"weight": "noise"}, "'noise' .* a weight must be"),
        ({"cluster": "town"}, "'town' .* row 7, but each row needs a cluster"),
        ({"groups": {"area": "a"}}, "groups has no effect"),
    ],
)
def test_bad_roles_are_named(houses, options, message):
    with pytest.raises(ValueError, match=message):
        fitted(houses(), **options)


def test_clusters_reach_the_certificate_at_a_fixed_delta(houses):
    model = fitted(houses().assign(block=np.arange(120) // 6), cluster="block")
    assert "block" not in model.coefficients
    assert "20 clusters" in model.certificate_.assumptions[0]


def test_a_worst_case_keeps_categories_valid_or_says_so(houses):
    model, table = fitted(houses()), houses(seed=1).dropna()
    hostile = hostile_table(model, table, rl.Shift({"area": 0.2}, outcome=0.1))
    assert not hostile.encoded
    assert hostile.frame["town"].to_list() == table["town"].to_list()
    expected = rmse(model, table) + model.certificate_.sensitivity.cost(rl.Shift({"area": 0.2}, 0.1))
    assert rmse(model, hostile.frame) == pytest.approx(expected)

    hostile = hostile_table(model, table, 0.2)
    assert hostile.encoded
    assert "encoded columns" in hostile.notes[-1]
    predicted = model.estimator_.predict(hostile.frame[model.encoding_.names].to_numpy())
    assert np.sqrt(np.mean((hostile.frame["price"].to_numpy() - predicted) ** 2)) == pytest.approx(
        hostile.worst.error
    )


def test_models_with_different_columns_and_fills_compare_by_their_own_errors(houses):
    first, second, fresh = fitted(houses(), drop=["town"]), fitted(houses(seed=2)), houses(400, seed=1)
    result, _ = compare_models(first, second, fresh, 0.1)
    assert result.errors == pytest.approx((rmse(first, fresh), rmse(second, fresh)))
    assert result.shift_costs[0] == pytest.approx(first.certificate_.sensitivity.cost(0.1))
    assert result.rejected
    assert not any("unchecked" in assumption for assumption in result.assumptions)
    with pytest.raises(ValueError, match="neither model saw"):
        compare_models(first, second, houses(seed=2))


def test_a_column_as_a_number_compares_with_the_same_as_a_category(houses):
    old, fresh = (t.assign(noise=t["noise"].round()) for t in (houses(), houses(seed=1)))
    first, second = fitted(old), fitted(old, categories=["noise"])
    result, _ = compare_models(first, second, fresh, 0.1)
    assert result.errors == pytest.approx((rmse(first, fresh), rmse(second, fresh)))
    assert result.shift_costs[1] == pytest.approx(second.certificate_.sensitivity.cost(0.1))


def test_distance_names_the_column_that_moved(houses):
    old = houses().assign(flat=1.0)
    new = old.assign(noise=old["noise"] + 2 * old["noise"].std(ddof=0))
    distance, notes = table_distance(as_table(old), as_table(new), Roles("price"))
    assert distance.lower == pytest.approx(2)
    assert distance.shift.columns["noise"] == pytest.approx(2)
    assert "'flat'" in notes[-1]


def test_the_functions_for_matrices_point_to_the_tables_own(houses):
    table = houses()
    with pytest.raises(TypeError, match=r"model\.certify\(table\)"):
        rl.worst_case(rl.TableModel("price", rl.SqrtLasso(0.1)).fit(table), table, table["price"])
