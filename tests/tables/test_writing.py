import csv

import polars as pl
import pytest

from rootlasso.tables.reading import read_table
from rootlasso.tables.writing import check_outputs, whole_file, write_table


def interrupted_write(path):
    with whole_file(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt


def test_an_interrupt_leaves_the_old_file_and_no_other(tmp_path):
    (tmp_path / "old").write_text("whole")
    for name in ("old", "new"):
        with pytest.raises(KeyboardInterrupt):
            interrupted_write(tmp_path / name)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old": "whole"}


def test_a_private_file_stays_private(tmp_path):
    path = tmp_path / "model.json"
    path.touch(0o600)
    with whole_file(path) as file:
        file.write(b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_an_input_is_known_under_any_name(tmp_path):
    data = tmp_path / "data.csv"
    data.touch()
    (tmp_path / "soft").symlink_to(data)
    (tmp_path / "hard").hardlink_to(data)
    for alias in ("soft", "hard", f"../{tmp_path.name}/data.csv"):
        with pytest.raises(ValueError, match="overwrite an input"):
            check_outputs([str(tmp_path / alias)], [str(data)])


def test_formulas_are_written_as_text_and_read_back_as_they_were(tmp_path):
    words = ["=1+1", "@SUM(A1)", "-2+3", "+x", "-5", "plain"]
    write_table(pl.DataFrame({"=cmd": words, "x": -1.5}), str(tmp_path / "out.csv"))
    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row[0] for row in rows] == ["'=cmd", "'=1+1", "'@SUM(A1)", "'-2+3", "'+x", "-5", "plain"]
    assert rows[1][1] == "-1.5"
    assert read_table(tmp_path / "out.csv").text("=cmd").to_list() == words
