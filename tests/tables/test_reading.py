"""Files as people save them give the clean file's matrix, or a message that names the cause."""

import bz2
import gzip
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from rootlasso.tables import blocks
from rootlasso.tables.encoding import Encoding
from rootlasso.tables.reading import read_table
from rootlasso.tables.roles import Roles, training_sample
from rootlasso.tables.table import ReadOptions

HEADER = ["area", "town", "price"]
ROWS = [
    [1200.5, "None", 310],
    [None, "Zürich", 420],
    [-3.25, "None", 150],
    [980.0, "Zürich", 275],
    [2100.75, "None", 505],
    [640.5, "Zürich", 180],
]
CLEAN = "area,town,price\n" + "".join(f"{area or ''},{town},{price}\n" for area, town, price in ROWS)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
NAMES = ["area", "area (missing)", "town=Zürich"]
MATRIX = [[area or 983.7, area is None, town == "Zürich"] for area, town, _ in ROWS]


def encoded(path, **options):
    table = read_table(path, ReadOptions(expected=("price",), **options))
    sample = training_sample(table, Roles("price").as_spelled_in(table))
    encoding = Encoding.learn(sample.features, None)
    return encoding.names, encoding.matrix(sample.features, len(sample.y)), sample.y


def assert_clean(path, **options):
    names, X, y = encoded(path, **options)
    assert names == NAMES
    np.testing.assert_allclose(X, MATRIX)
    assert y.tolist() == [row[2] for row in ROWS]


def written(folder, content, name="data.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def each_line(change, text=CLEAN):
    return "".join(f"{change(i, line)}\n" for i, line in enumerate(text.splitlines()))


VARIANTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1200", "1.200").replace("2100", "2.100"),
    "thousands spaces": GERMAN.replace("1200", "1\u00a0200"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"'),
    "quoted decimal commas": each_line(lambda i, line: '"' + line.replace(";", '","') + '"', GERMAN),
    "accounts": CLEAN.replace("-3.25", "($3.25)").replace("980.0", "$980.00"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("420\n", "420\n\n,,\n  \n") + "\n,,\n",
    "title": "Sales, 2024\n\n" + CLEAN,
    "padded title": "Sales;;\nExported;today;\n;;\n" + GERMAN,
    "separator line": "sep=;\n" + GERMAN,
    "NA": CLEAN.replace("\n,Z", "\nNA,Z"),
    "question mark": GERMAN.replace("\n;Z", "\n?;Z"),
    "spaces": CLEAN.replace(",", " , "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "decomposed accent": CLEAN.replace("ü", "u\u0308", 1),
    "totals": CLEAN + "Total,,1840\n",
    "footnote": CLEAN + "\nSource: the land registry\n",
    "padded footnote": CLEAN + ",,\nSource: the land registry,,\n",
    "pandas index": each_line(lambda i, line: f"{i - 1 if i else ''},{line}"),
    "R row names": each_line(lambda i, line: f'"{i}",{line}' if i else line),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_text_variants_give_the_clean_matrix(tmp_path, variant):
    assert_clean(written(tmp_path, VARIANTS[variant]))


def test_other_formats_give_the_clean_matrix(tmp_path):
    frame = pd.DataFrame(ROWS, columns=HEADER)
    frame.to_stata(tmp_path / "new.dta", version=118, write_index=False)
    frame.astype({"town": "category"}).to_stata(tmp_path / "old.dta", version=114, write_index=False)
    pl.DataFrame(ROWS, HEADER, orient="row").write_parquet(tmp_path / "data.parquet")
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("data.csv", CLEAN)
    for name in ("new.dta", "old.dta", "data.parquet", "data.zip"):
        assert_clean(tmp_path / name)


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(folder / "book.xlsx")
    return folder / "book.xlsx"


def test_workbook_with_notes_title_offset_and_numbers_as_text(tmp_path):
    rows = [[None, *row] for row in [HEADER, ["1.200,5", "None", 310], *ROWS[1:], ["Total", None, 1840]]]
    assert_clean(workbook(tmp_path, Notes=[["Read me", "first"]], Sales=[["Sales"], [], *rows]))


def test_merged_cells_belong_to_each_of_their_rows(tmp_path):
    rows = [["town", "Size", "price"], [None, "area", None], ["Bern", 1, 2], [None, 3, 4], ["Chur", 5, 6]]
    book = openpyxl.load_workbook(path := workbook(tmp_path, Sales=rows))
    for cells in ("A1:A2", "C1:C2", "A3:A4"):
        book["Sales"].merge_cells(cells)
    book.save(path)
    frame = read_table(path, ReadOptions(expected=("price",))).frame
    assert frame.to_dict(as_series=False) == {
        "town": ["Bern", "Bern", "Chur"],
        "area": [1, 3, 5],
        "price": [2, 4, 6],
    }


def test_two_sheets_with_the_target_need_a_choice(tmp_path):
    path = workbook(tmp_path, Old=[HEADER, *ROWS[:3]], New=[HEADER, *ROWS])
    with pytest.raises(ValueError, match=r"'Old', 'New'.*--sheet"):
        encoded(path)
    assert_clean(path, sheet="new")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("area,price\n", "no rows"),
        ("area,area,price\n1,2,3\n", "Two columns .* 'area'"),
        (CLEAN.replace("980.0", "about 980"), r"'area' .* 'about 980' in row 4 \(line 5\).*--category"),
        (CLEAN.replace("980.0", "None"), r"'None' in row 4 .*--missing"),
        (CLEAN.replace("980.0", "inf"), "row 4 .* not finite"),
        (CLEAN.replace("980.0,Zürich", "980.0"), "Line 5 .* 2 fields"),
        (CLEAN.replace("980.0", "980,5"), "Line 5 .* 4 fields"),
        (CLEAN.replace("980.0", '"980.0'), "Line 5 .* quote"),
        (CLEAN.replace("980.0", "€980").replace("640.5", "$640"), "another currency"),
        ("area;price\n1.200;3\n2.100;4\n", "two ways.*--decimal"),
        ('area,price\n"1,200",3\n"2,100",4\n', "two ways.*--decimal"),
        ("area,price\n" + "".join(f"{i} m,{i}\n" for i in range(20)), "'0 m' .* unit"),
        (CLEAN.encode("cp1252"), "not UTF-8.*--encoding"),
        (CLEAN.encode("utf-16"), "--encoding utf-16"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        (b"PAR1\x15 and no more", "not a Parquet file"),
        (b"<stata_dta><header>", "not a Stata file"),
        (b"\xd0\xcf\x11\xe0 and no more", "not a workbook"),
    ],
)
def test_faults_are_named(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        encoded(written(tmp_path, content))


def test_options_settle_what_a_file_leaves_open(tmp_path):
    path = written(tmp_path, "area;price\n1.200;3\n2.100;4\n")
    assert encoded(path, decimal=",")[1].ravel().tolist() == [1200, 2100]
    assert encoded(path, decimal=".")[1].ravel().tolist() == [1.2, 2.1]
    assert_clean(written(tmp_path, CLEAN.encode("cp1252")), encoding="cp1252")
    assert_clean(written(tmp_path, CLEAN.encode("utf-16")), encoding="utf-16")
    assert_clean(written(tmp_path, "price,list,of\n" + CLEAN), header_row=2)
    with pytest.raises(ValueError, match="--sheet does not apply"):
        encoded(path, sheet="Sales")


@pytest.mark.parametrize("seed", range(12))
def test_blocks_never_change_what_is_read(tmp_path, monkeypatch, seed):
    """Late in a long file come quoted line breaks, blank lines, gaps and thousands marks."""
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(blocks, "READ_CHARACTERS", int(rng.integers(1, 9)))
    separator, point, thousands = (";", ",", ".") if seed % 2 else (",", ".", " ")
    lines, areas, remarks, starts = [separator.join(["area", "remark", "price"])], [], [], []
    for row in range(260):
        odd = rng.integers(12) if row > 110 else -1
        area, spelled = row + 0.5, f"{row}{point}5"
        if odd in (0, 1):
            area, spelled = (1000 + row, f"1{thousands}{row}") if odd else (np.nan, "NA")
        remark = {2: "two\nlines", 3: f'a{separator} "b"', 4: '5" pipe'}.get(odd, "plain")
        cell = '"' + remark.replace('"', '""') + '"' if odd in (2, 3) else remark
        lines += [""] * int(odd == 5)
        starts.append(sum(line.count("\n") + 1 for line in lines) + 1)
        lines.append(separator.join([spelled, cell, "" if odd == 6 else "7"]))
        areas.append(area)
        remarks.append(remark)
    table = read_table(written(tmp_path, "\n".join(lines)))
    np.testing.assert_array_equal(table.numbers("area"), areas)
    assert table.frame["remark"].to_list() == remarks
    assert table.lines.tolist() == starts
