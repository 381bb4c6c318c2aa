"""The wine walk-through needs data that is not shipped, so it is run here and not with the other pages."""

import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "wine.md"


def blocks(language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL))


def figures(text):
    return [float(figure) for figure in re.findall(r"\d+\.\d+", text)]


def test_the_page_shows_what_its_code_prints_and_its_conclusions_hold(data_folder, monkeypatch, capsys):
    monkeypatch.chdir(data_folder)
    names = {}
    exec(blocks("py"), names)
    # The matching breaks ties by rounding, which differs between machines.
    assert figures(capsys.readouterr().out) == pytest.approx(figures(blocks("text")), rel=0.06)

    plain, robust, narrow, narrow_robust = fits = list(names["results"].values())
    assert all(fit["red RMSE"] < fit["bound"] for fit in fits)
    assert plain is min(fits, key=lambda fit: fit["white RMSE"]) is max(fits, key=lambda fit: fit["red RMSE"])
    assert robust["columns"] == 0
    assert narrow_robust is min(fits, key=lambda fit: fit["bound"])
    assert narrow["red RMSE"] < narrow_robust["red RMSE"]
