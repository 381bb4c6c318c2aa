import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rootlasso as rl
from rootlasso.cli import main, options
from rootlasso.tuning.radii import RADIUS_NAMES

P = rl.penalties
NUMBERS = ["area", "age, years", "noise"]


def test_demo_prints_columns_and_certificate(shell):
    text = shell.ok("demo").stdout
    assert "bmi" in text
    assert "With 95% confidence, the RMSE on new data is at most" in text


@pytest.mark.parametrize(
    ("flags", "settings"),
    [
        ("", {}),
        ("--shift 0.1 --cv 3 --seed 4", {"shift": 0.1, "cv": 3, "random_state": 4}),
        ("--shift area=0.2,price=0.1 --delta 0", {"shift": rl.Shift({"area": 0.2}, 0.1), "delta": 0}),
        ("--shift 0.1 --shift noise=1 --delta 0", {"shift": rl.Shift([0.1, 0.1, 1], 0.1), "delta": 0}),
        ("--ball 0.1 --sigma 0 --delta 0.1", {"shift": rl.Ball(0.1, P.L1(), 0), "delta": 0.1}),
        ("--r 1 --delta pivotal", {"r": 1, "delta": "pivotal"}),
        ("--penalty slope --delta robust --refit", {"penalty": P.Slope(), "delta": "robust", "refit": True}),
        ("--penalty lq --q inf --delta 0.2", {"penalty": P.Lq(np.inf), "delta": 0.2}),
        ("--penalty elastic-net --l1-ratio 0.2 --delta 0.2", {"penalty": P.ElasticNet(0.2), "delta": 0.2}),
        ("--penalty group --group area,noise --delta 0.2", {"penalty": P.Group([0, 1, 0]), "delta": 0.2}),
        ("--always noise --penalty-weight area=2 --delta 0.2", {"penalty_weights": [2, 1, 0], "delta": 0.2}),
        (
            "--positive --no-intercept --no-standardize --delta 0.2",
            {"positive": True, "fit_intercept": False, "standardize": False, "delta": 0.2},
        ),
    ],
)
def test_fit_gives_what_the_library_gives(shell, flags, settings):
    result, X, y = shell.fit(f"--drop town {flags}"), shell.old[NUMBERS], shell.old["price"]
    model = rl.RootRegressor(**settings).fit(X, y)
    assert result["coef"] == pytest.approx(dict(zip(NUMBERS, model.coef_, strict=True)))
    assert result["intercept"] == pytest.approx(model.intercept_)
    assert result["bound"] == pytest.approx(rl.certify(model, X, y, random_state=model.random_state).bound)


def test_the_papers_radii_are_within_reach_and_explain_an_empty_model(shell):
    assert options.RADII == RADIUS_NAMES
    result = shell.ok("fit old.csv -t price --delta bounded --method bounded --diameter 30 --json")
    assert result.stderr.count("Every coefficient is zero") == 1
    assert json.loads(result.stdout)["standing"] == "theorem"


def test_select_proves_its_subset_and_saves_a_usable_model(shell):
    result = shell.json("select old.csv -t price --size 2 --always noise --shift 0.1 --out m.json")
    assert (result["columns"], result["optimal"]) == (["area", "town", "noise"], True)
    assert result["shift_cost"] > 0
    assert shell.json("certify m.json old.csv")["bound"] == result["bound"]
    assert shell.json("select old.csv -t price --drop id --sparsity group")["columns"] == [
        *NUMBERS[:2],
        "town",
    ]


def test_standard_input_and_names_with_commas(shell):
    piped = shell.json(
        "fit - -t price --delta 0.1 --drop id --drop", NUMBERS[1], input=Path("old.csv").read_bytes()
    )
    assert piped == shell.fit("--delta 0.1 --keep area,town,noise")
    assert shell.fit("--delta 0 --shift", "age, years=0.5")["column_costs"]["age, years"] > 0


def test_predict_keeps_every_row_in_order_and_copies_text_as_text(shell):
    shell.fit("--delta 0.05 --out m.json")
    new = shell.new.drop(columns="price").iloc[:, ::-1]
    new.iloc[3], new.loc[4, "town"] = None, "Atlantis"
    new.to_csv("later.csv", index=False, sep=";", decimal=",")
    result = shell.ok("predict m.json later.csv --keep id,town")
    out = pd.read_csv(io.StringIO(result.stdout), dtype={"id": str})
    np.testing.assert_allclose(out["prediction"], rl.load("m.json").predict(new))
    assert out["id"][7] == "00007"
    assert "'=west" in set(out["town"])
    assert "Unseen levels" in result.stderr
    shell.ok("predict m.json later.csv --out p.parquet")
    assert shell.json("predict m.json later.csv")["predictions"] == pytest.approx(out["prediction"].tolist())


def test_certify_tells_training_rows_from_fresh_ones(shell):
    fitted = shell.fit("--delta 0.05 --shift 0.02 --out m.json")
    assert shell.json("certify m.json old.csv")["bound"] == fitted["bound"]
    fresh = shell.json("certify m.json new.csv --limit 40 --out fresh.json")
    errors = shell.new["price"] - rl.load("m.json").predict(shell.new)
    assert (fresh["method"], fresh["shift_cost"]) == ("holdout", fitted["shift_cost"])
    assert fresh["estimate"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert rl.load("fresh.json").certificate_.bound_at(fresh["tolerable_shift"]) == pytest.approx(40)
    assert shell.json("certify m.json new.csv --max-residual 100")["standing"] == "theorem"
    assert "crossfit" in shell.error("certify m.json old.csv --method holdout")
    assert "holdout" in shell.error("certify m.json new.csv --method crossfit")
    shell.fit("--delta 0.05 --out bare.json --no-row-record")
    assert "--method" in shell.error("certify bare.json new.csv")


def test_stress_writes_data_on_which_predict_attains_the_error(shell):
    shell.fit("--delta 0.05 --out m.json")
    worst = shell.json("stress m.json new.csv --shift area=0.3 --shift price=0.1 --out worst.csv")
    errors = pd.read_csv("worst.csv")["price"] - shell.json("predict m.json worst.csv")["predictions"]
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(worst["error"])
    assert worst["error"] > 2 * worst["unshifted_error"]
    assert "encoded columns" in shell.ok("stress m.json new.csv --shift 0.1").stderr
    assert "--shift" in shell.error("stress m.json new.csv")


def test_a_measured_shift_feeds_a_fit(shell):
    shell.old.assign(area=shell.old["area"] + shell.old["area"].std(ddof=0)).to_csv("moved.csv", index=False)
    assert shell.json("distance old.csv moved.csv -t price --drop id --out s.json")["upper"] == pytest.approx(
        1
    )
    result = shell.fit("--shift-file s.json --delta 0")
    assert result["shift_cost"] == pytest.approx(result["coef"]["area"] * shell.old["area"].std(ddof=0))


def test_compare_finds_the_worse_model(shell):
    shell.fit("--delta 0.02 --out good.json")
    shell.fit("--delta 0.02 --drop town --out poor.json")
    assert shell.json("compare poor.json good.json new.csv --shift 0.01")["pvalue"] < 0.01
    assert "not shown to be worse" in shell.ok("compare good.json poor.json new.csv").stdout
    assert shell.json("compare poor.json good.json old.csv --method bounded")["critical_value"] > 100
    assert "neither model saw" in shell.error("compare poor.json good.json old.csv")


def test_reproduce_passes_its_options_on(shell, monkeypatch):
    class Result:
        def __init__(self, folder, *, progress, **settings):
            self.to_dict = lambda: {"folder": folder, **settings}

    monkeypatch.setattr("rootlasso.reproduce.run", Result)
    assert shell.json("reproduce --out here --draws 7 --jobs 2") == {
        "folder": "here",
        "draws": 7,
        "n_jobs": 2,
    }


@pytest.mark.parametrize("command", main.commands)
def test_each_command_has_json_and_an_example(shell, command):
    text = shell.ok(f"{command} --help").stdout
    assert "--json" in text
    assert f"Example:\n    rootlasso {command} " in text


def test_ames_goes_from_file_to_predictions_on_later_sales(shell, data_folder):
    ames = pd.read_csv(data_folder / "ames.csv.gz", dtype=str, keep_default_na=False)
    later = ames[ames["Yr Sold"] > "2008"]
    ames.drop(later.index).to_csv("early.csv", index=False)
    later.to_csv("later.csv", index=False)
    fitted = shell.json("fit early.csv -t SalePrice --drop Order,PID --delta 0.03 --out m.json")
    errors = later["SalePrice"].astype(float) - shell.json("predict m.json later.csv")["predictions"]
    assert "Mas Vnr Type=None" in fitted["coef"]
    assert np.sqrt(np.mean(errors**2)) < min(fitted["bound"], 30_000)
