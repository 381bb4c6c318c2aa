"""The command line on folders and patterns, read whole or streamed."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from rootlasso.cli import main, streaming
from rootlasso.tables import parts


def sales(n, seed):
    """Sorted by town, so that no part has every level, and with gaps that begin late."""
    rng = np.random.default_rng(seed)
    area, town = rng.normal(100, 20, n), np.sort(rng.choice(["east", "north, far", "west"], n))
    price = 3 * area + 40 * (town == "west") + rng.normal(0, 5, n)
    frame = pd.DataFrame(
        {"area": area, "town": town, "noise": rng.normal(size=n), "w": rng.integers(0, 30, n), "price": price}
    )
    frame.loc[n - 50 : n - 40, "area"] = frame.loc[100:104, "price"] = np.nan
    return frame


def run(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def result(line):
    outcome = run(f"{line} --json")
    assert outcome.exit_code == 0, outcome.stderr
    return json.loads(outcome.stdout)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = sales(1200, 0)
    frame.to_csv("all.csv", index=False)
    sales(300, 1).to_csv("fresh.csv", index=False)
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder" / "_SUCCESS").touch()
    frame[:0].to_parquet("folder/0.parquet")
    frame[:0].to_csv("folder/00.csv", index=False)
    (tmp_path / "folder" / "4.csv").touch()
    frame[:500].to_parquet("folder/1.parquet")
    frame[500:900][frame.columns[::-1]].to_csv("folder/2.csv", index=False)
    frame[900:].to_csv("folder/3.csv.gz", index=False)


@pytest.fixture
def stream(monkeypatch):
    def switch():
        monkeypatch.setattr(streaming, "STREAMED_FROM", 0)
        monkeypatch.setattr(parts, "PART_BYTES", 15_000)

    return switch


@pytest.mark.parametrize("path", ["folder", "folder/[0-9].*"])
def test_a_folder_or_a_pattern_is_one_table(files, path):
    whole, joined = result("fit all.csv --target price"), result(f"fit {path} --target price")
    assert joined["coef"] == pytest.approx(whole["coef"])
    assert joined["bound"] == pytest.approx(whole["bound"])


@pytest.mark.parametrize(
    "command", ["fit all.csv", "fit folder --weight w --shift area=0.1 --delta 0.01", "select folder"]
)
def test_streaming_gives_the_same_model(files, stream, command):
    whole = result(f"{command} --target price")
    stream()
    streamed = result(f"{command} --target price")
    assert "a few at a time" in streamed["notes"][0]
    assert streamed["coef"] == pytest.approx(whole["coef"])
    assert (streamed["intercept"], streamed["n_rows"]) == pytest.approx((whole["intercept"], whole["n_rows"]))
    # In memory each fold learns its own fill value, and tunes on other folds.
    assert streamed["bound"] == pytest.approx(whole["bound"], rel=0.01)


def test_a_streamed_model_is_saved_and_still_knows_its_rows(files, stream):
    result("fit all.csv --target price --out whole.json")
    predictions = result("predict whole.json all.csv --keep town")
    stream()
    bound = result("fit folder --target price --out model.json")["bound"]
    again = result("certify model.json all.csv")
    assert (again["method"], again["bound"]) == ("crossfit", pytest.approx(bound))
    assert result("certify model.json fresh.csv")["method"] == "holdout"
    assert "would flatter it" in run("certify model.json folder --method holdout").stderr
    streamed = result("predict model.json folder --keep town")
    assert streamed["predictions"] == pytest.approx(predictions["predictions"])
    assert streamed["kept"] == predictions["kept"]


def test_streamed_notes_count_all_parts(files, stream):
    result("fit all.csv --target price --out model.json")
    sales(1200, 3).replace({"west": "south"}).to_csv("later.csv", index=False)
    lines = ["predict model.json later.csv", "certify model.json later.csv"]
    whole = [result(line)["notes"] for line in lines]
    stream()
    for line, notes in zip(lines, whole, strict=True):
        assert result(line)["notes"][-2:] == notes[-2:]
        assert "11 missing numbers" in notes[-2]


@pytest.mark.parametrize("streamed", [False, True])
def test_files_that_differ_in_what_they_show_of_a_column(tmp_path, monkeypatch, stream, streamed):
    monkeypatch.chdir(tmp_path)
    frame = sales(900, 0).assign(code=np.arange(900) % 3)
    frame[:300].assign(town=None, price=None).to_csv("1.csv", index=False)
    frame[300:600].to_csv("2.csv", index=False)
    frame[600:].astype({"code": float}).to_csv("3.csv", index=False)
    if streamed:
        stream()
    names = result("fit . --target price --category code")["coef"].keys()
    assert {name for name in names if name.startswith("code")} == {"code=0", "code=1", "code=2"}
    assert any(name.startswith("town=") for name in names)


@pytest.mark.parametrize("size", [7, 8, 9, 64])
def test_every_line_of_a_cut_file_is_read_once(tmp_path, size):
    from rootlasso.tables.table import ReadOptions

    path = tmp_path / "lines.csv"
    path.write_bytes(b"a,b\r\n" + b"\r\n".join(b"%d,%d" % (i, i * i) for i in range(20)))
    cuts = [
        parts.Part(str(path), start, start + size, b"a,b\r\n" * (start > 0))
        for start in range(0, path.stat().st_size, size)
    ]
    assert [a for part in cuts for a in part.read(ReadOptions()).numbers("a")] == list(range(20))


def test_too_wide_a_table_is_refused_with_the_limit(files, stream):
    pd.DataFrame(np.random.default_rng(0).random((3, 1700))).add_prefix("x").to_parquet("wide.parquet")
    stream()
    assert "the limit is 1,636" in run("fit wide.parquet --target x0").stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit folder --target price --out folder/2.csv", "would overwrite an input"),
        ("fit none*.csv --target price", "no Parquet or CSV file"),
        ("fit . --target price", "holds folders"),
        ("fit [ao]*.csv --target price", "differ in their columns: 'noise'"),
        (
            "fit all.csv --target price --cluster town --scheduler tcp://127.0.0.1:0",
            "--cluster needs the whole table",
        ),
    ],
)
def test_refusals(files, line, message):
    sales(200, 2).drop(columns="noise").to_csv("other.csv", index=False)
    outcome = run(line)
    assert outcome.exit_code != 0
    assert message in outcome.stderr
