"""Excel and OpenDocument workbooks."""

from typing import Any, BinaryIO

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineWorkbook

from rootlasso.tables import cells, layout
from rootlasso.tables.table import ReadOptions, Table, cell_text, find_name, header_names, listing


def read_workbook(file: BinaryIO, source: str, options: ReadOptions) -> Table:
    try:
        workbook = CalamineWorkbook.from_filelike(file)
        names = workbook.sheet_names
        if options.sheet is not None:
            names = [find_name(options.sheet, names, f"a sheet of {source}")]
        sheets = {name: workbook.get_sheet_by_name(name) for name in names}
    except CalamineError as error:
        raise ValueError(f"{source} is not a workbook that can be read: {error}") from None
    # Asking an empty sheet for its rows fails.
    heads = {name: _head(sheet, options) for name, sheet in sheets.items() if sheet.height}
    heads = {name: head for name, head in heads.items() if any(map(layout.filled, head))}
    if not heads:
        raise ValueError(f"{source} is empty.")
    name = _choose_sheet(heads, source, options)
    head = heads[name]
    at = layout.header_position(head, options) if options.header_row is None else options.header_row - 1
    if at >= len(head) or not layout.filled(head[at]):
        raise ValueError(f"Row {at + 1} of {source} holds no column names.")

    rows = sheets[name].to_python(skip_empty_area=False)[at + 1 :]
    words = pl.Series([cell for row in rows for cell in row if isinstance(cell, str)], dtype=pl.String)
    decimal = options.decimal or cells.decimal_mark(cells.tidy(words.unique()), presume_point=True)
    columns = header_names(head[at], source)
    frame = layout.text_frame([[cell_text(cell, decimal) for cell in row] for row in rows], columns)
    frame = cells.with_numbers(frame, layout.number_candidates(columns, options), decimal)
    notes = layout.title_notes(head[:at])
    if len(heads) > 1:
        notes = (f"Read the sheet {name!r}.", *notes)
    return Table(frame, source, np.arange(len(rows)) + at + 2, decimal, notes)


def _head(sheet: Any, options: ReadOptions) -> list[list[str]]:
    rows = sheet.to_python(skip_empty_area=False, nrows=(options.header_row or 0) + layout.HEAD_ROWS)
    return [[cell_text(cell) for cell in row] for row in rows]


def _choose_sheet(heads: dict[str, list[list[str]]], source: str, options: ReadOptions) -> str:
    """The one sheet whose header holds most of the expected names."""

    def merit(head: list[list[str]]) -> tuple[int, bool]:
        header = head[layout.header_position(head, options)]
        return layout.expected_hits(header, options), layout.filled(header) > 1

    merits = {name: merit(head) for name, head in heads.items()}
    best = [name for name in heads if merits[name] == max(merits.values())]
    if len(best) > 1:
        raise ValueError(f"{source} has tables on the sheets {listing(best)}. Choose one with --sheet.")
    return best[0]
