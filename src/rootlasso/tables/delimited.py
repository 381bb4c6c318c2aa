"""CSV and its kin: finds the separator, the header and the decimal mark from the first lines."""

import csv
from collections import Counter
from itertools import islice
from typing import TextIO

import numpy as np
import polars as pl

from rootlasso.tables import cells, layout
from rootlasso.tables.blocks import Dialect, padded_frame, read_blocks
from rootlasso.tables.storage import FrameBuilder
from rootlasso.tables.table import NoRows, ReadOptions, Table, header_names, name_key
from rootlasso.tables.wording import counted


def read_delimited(stream: TextIO, source: str, options: ReadOptions, size: int) -> Table:
    """`size` is a guess at the length of the text, from which room for the rows is set aside."""
    head = list(islice(stream, (options.header_row or 0) + layout.HEAD_ROWS))
    if any("\0" in line for line in head[:1]):
        raise ValueError(f"{source} is not a text table. If it is UTF-16, give --encoding utf-16.")
    if not any(line.strip() for line in head):
        raise NoRows(f"{source} is empty.")
    separator = options.separator or max(",;\t|", key=lambda mark: _merit(head, mark, options))
    rows, ends = _head_rows(head, separator)
    at = _header_position(rows, ends, options)
    if not layout.filled(rows[at]) or ends[at] < (options.header_row or 0):
        raise ValueError(f"Line {options.header_row or at + 1} of {source} holds no column names.")
    dialect = _dialect(rows[at], rows[at + 1 :], source, separator, options)

    # The target goes last, so that the features lie side by side.
    targets = set(map(name_key, options.expected[:1]))
    numeric = sorted(dialect.numeric, key=lambda name: name_key(name) in targets)
    builder, lines = FrameBuilder(dialect.names, numeric, dialect.decimal), [np.empty(0, np.intp)]
    remarks: list[int] = []
    for block, block_lines, length in read_blocks(
        "".join(head[ends[at] :]), stream, ends[at] + 1, dialect, remarks
    ):
        builder.add(block, rows_expected=round(1.05 * size * block.height / length))
        lines.append(block_lines)
    notes = layout.title_notes(rows[:at])
    if remarks:
        notes += (f"Skipped {counted(len(remarks), 'line')} of plain text, first line {remarks[0]}.",)
    frame, storage = builder.finish()
    return Table(frame, source, np.concatenate(lines), dialect.decimal, notes, storage)


def _head_rows(head: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The first records, and the line on which each ends."""
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    records = [(row, reader.line_num) for row in reader]
    return [row for row, _ in records], [end for _, end in records]


def _header_position(rows: list[list[str]], ends: list[int], options: ReadOptions) -> int:
    if options.header_row is None:
        return layout.header_position(rows, options)
    return min(int(np.searchsorted(ends, options.header_row)), len(rows) - 1)


def _merit(head: list[str], separator: str, options: ReadOptions) -> tuple[int, bool, float, int]:
    """The right separator gives the expected names, and rows as long as the header."""
    try:
        rows, ends = _head_rows(head[: (options.header_row or 0) + 30], separator)
    except csv.Error:  # Under a wrong separator, a wide row is one field that passes the length limit.
        return -1, False, 0.0, 0
    at = _header_position(rows, ends, options)
    lengths = Counter(len(row) for row in rows[at:] if row)
    width, count = max(lengths.most_common(1), default=(0, 0))
    fits = len(rows[at]) > 1 and abs(width - len(rows[at])) <= 1
    return layout.expected_hits(rows[at], options), fits, count / max(lengths.total(), 1), width


def _dialect(
    header: list[str], body: list[list[str]], source: str, separator: str, options: ReadOptions
) -> Dialect:
    body = [row for row in body if layout.filled(row)][: max(layout.SAMPLE_CELLS // len(header), 5)]
    if _has_row_names(header, body):
        header = ["", *header]
    names = header_names(header, source)
    named = max(j for j, name in enumerate(header) if name.strip()) + 1
    sample = padded_frame([row for row in body if len(row) >= named], names)
    decimal = options.decimal or cells.decimal_mark(cells.tidy(cells.stacked(sample)), separator != ";")
    typed = cells.with_numbers(sample, layout.number_candidates(names, options), decimal)
    numeric = [c.name for c in typed if c.dtype == pl.Float64 and c.null_count() < len(c)]
    return Dialect(source, separator, names, named, decimal, numeric)


def _has_row_names(header: list[str], body: list[list[str]]) -> bool:
    """R writes its row names under a header that is one field short."""
    if len(body) < 2 or any(len(row) != len(header) + 1 for row in body):
        return False
    labels = [row[0] for row in body]
    counting = labels == [str(i + 1) for i in range(len(body))]
    worded = len(set(labels)) == len(labels) and not cells.is_number(pl.Series(labels)).any()
    # Unquoted decimal commas also make rows too long, but then no number has a point.
    pointed = any("." in cell for row in body for cell in row[1:])
    return any(row[-1].strip() for row in body) and (counting or (worded and pointed))
