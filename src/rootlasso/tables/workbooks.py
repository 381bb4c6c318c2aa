"""Excel and OpenDocument workbooks."""

from typing import Any, BinaryIO

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported

from rootlasso.tables import cells, layout
from rootlasso.tables.table import ReadOptions, Table, cell_text, find_name, header_names
from rootlasso.tables.wording import listing


def read_workbook(file: BinaryIO, source: str, options: ReadOptions) -> Table:
    try:
        workbook = CalamineWorkbook.from_filelike(file)
        names = workbook.sheet_names
        if options.sheet is not None:
            names = [find_name(options.sheet, names, f"a sheet of {source}")]
        sheets = {name: _open_sheet(workbook, name) for name in names}
    except CalamineError as error:
        raise ValueError(f"{source} is not a workbook that can be read: {error}") from None
    # Asking an empty sheet for its rows fails.
    heads = {name: _head(sheet, options) for name, (sheet, _) in sheets.items() if sheet.height}
    heads = {name: head for name, head in heads.items() if any(map(layout.filled, head))}
    if not heads:
        raise ValueError(f"{source} is empty.")
    name = _choose_sheet(heads, source, options)
    rows = _unmerged(*sheets[name])
    head = _as_text(rows[: len(heads[name])])
    at = layout.header_position(head, options) if options.header_row is None else options.header_row - 1
    # Names that are merged over two rows of a header fill both, and the lower row is the whole one.
    if options.header_row is None and at + 1 < len(head) and _repeats_names(head[at], head[at + 1], options):
        at += 1
    if at >= len(head) or not layout.filled(head[at]):
        raise ValueError(f"Row {at + 1} of {source} holds no column names.")

    rows = rows[at + 1 :]
    words = pl.Series([cell for row in rows for cell in row if isinstance(cell, str)], dtype=pl.String)
    decimal = options.decimal or cells.decimal_mark(cells.tidy(words.unique()), presume_point=True)
    columns = header_names(head[at], source)
    frame = layout.text_frame(_as_text(rows, decimal), columns)
    frame = cells.with_numbers(frame, layout.number_candidates(columns, options), decimal)
    notes = layout.title_notes(head[:at])
    if len(heads) > 1:
        notes = (f"Read the sheet {name!r}.", *notes)
    return Table(frame, source, np.arange(len(rows)) + at + 2, decimal, notes)


def _open_sheet(workbook: CalamineWorkbook, name: str) -> tuple[Any, list[Any]]:
    """A sheet and its merged ranges, which are not to be had from OpenDocument."""
    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return workbook.get_sheet_by_name(name, load_merged_cells=False), []
    return sheet, sheet.merged_cell_ranges


def _repeats_names(header: list[str], below: list[str], options: ReadOptions) -> bool:
    return 0 < layout.expected_hits(header, options) <= layout.expected_hits(below, options)


def _head(sheet: Any, options: ReadOptions) -> list[list[str]]:
    return _as_text(
        sheet.to_python(skip_empty_area=False, nrows=(options.header_row or 0) + layout.HEAD_ROWS)
    )


def _as_text(rows: list[list[Any]], decimal: str | None = ".") -> list[list[str]]:
    return [[cell_text(cell, decimal) for cell in row] for row in rows]


def _unmerged(sheet: Any, merged: list[Any]) -> list[list[Any]]:
    """A cell that is merged down a column belongs to each of those rows."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in merged:
        if left == right and top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return rows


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
