"""Bad input ends in one line, and never in a changed or partial file."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
import pytest

import rootlasso as rl
from rootlasso.cli.shifts import stated_shift

FIT = "fit old.csv -t price --drop id"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit old.csv", "--target"),
        ("fit gone.csv -t price", "gone.csv: No such file"),
        ("fit old.csv -t prize", "Did you mean 'price'"),
        ("fit old.csv -t town", "'town' of old.csv has"),
        ("fitt old.csv", "'fitt'"),
        (f"{FIT} --shift aera=0.1", "Did you mean 'area'"),
        (f"{FIT} --shift -1", "--shift takes a number"),
        (f"{FIT} --shift 0.1 --ball 0.1", "only one of"),
        (f"{FIT} --shift-file old.csv", "not a shift"),
        (f"{FIT} --delta nan", "delta must be"),
        (f"{FIT} --delta best", "--delta must be"),
        (f"{FIT} --confidence 95", "--confidence"),
        (f"{FIT} --l1-ratio 0.5", "--l1-ratio needs"),
        (f"{FIT} --penalty lq", "needs --q"),
        (f"{FIT} --diameter 3", "--diameter"),
        (f"{FIT} --delta 0.1 --cv 3", "--cv needs"),
        (f"{FIT} --separator ;;", "--separator"),
        (f"{FIT} --out old.csv", "overwrite an input"),
        (f"{FIT} --out a --report a", "Two outputs"),
        (f"{FIT} --out m.json --report gone/page.html", "does not exist"),
        ("predict old.csv new.csv", "not a rootlasso model"),
        ("predict m.json new.csv --out p.xlsx", ".parquet"),
    ],
)
def test_the_cause_is_one_line_and_no_file_changes(shell, line, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in shell.error(line)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_an_interrupt_while_drawing_leaves_neither_output(shell, monkeypatch):
    monkeypatch.setattr("rootlasso.report.page.render", lambda *_: signal.raise_signal(signal.SIGINT))
    result = shell(f"{FIT} --delta 0.1 --out m.json --report page.html")
    assert (result.exit_code, result.stderr.strip()) == (130, "Error: Interrupted.")
    assert sorted(os.listdir()) == ["new.csv", "old.csv"]


def test_names_cannot_steer_the_terminal(shell):
    shell.old.rename(columns={"area": "\x1b[2Jarea"}).to_csv("old.csv", index=False)
    assert "?[2Jarea" in shell.ok(f"{FIT} --delta 0.1").stdout


def test_any_shift_text_is_a_valid_shift_or_a_usage_error():
    rng, outcomes = np.random.default_rng(0), set()
    pieces = ["a", "y", "*", "=", "=", ",", "0.1", "2", "-", "e", "1e999", "nan", " ", ".", "%", "\u0663"]
    for _ in range(3000):
        values = tuple("".join(rng.choice(pieces, rng.integers(5))) for _ in range(rng.integers(1, 3)))
        try:
            shift = stated_shift({"shift": values, "shift_file": None, "ball": None, "sigma": None}, "y")
        except click.UsageError as error:
            shift = error
        else:
            amounts = [shift] if isinstance(shift, float) else [*shift.columns.values(), shift.outcome]
            assert all(0 <= amount < np.inf for amount in amounts)
        outcomes.add(type(shift))
    assert outcomes == {float, rl.Shift, click.UsageError}


@pytest.mark.parametrize(
    "content",
    [
        "",
        "[]",
        '{"columns": {}}',
        '{"columns": {"a": -1}, "outcome": 0}',
        '{"columns": {"a": "1"}, "outcome": 0}',
        '{"columns": {"a": 1}, "outcome": NaN}',
        '{"columns": {"a": 1' + "0" * 400 + '}, "outcome": 0}',
        "[" * 100_000,
    ],
    ids=range(8),
)
def test_a_bad_shift_file_is_named(shell, content):
    Path("s.json").write_text(content)
    assert "s.json is not a shift" in shell.error(f"{FIT} --shift-file s.json")


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "rootlasso", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "predict" in result.stdout
    assert not {"numpy", "polars", "rich"} & set(result.stderr.split())
