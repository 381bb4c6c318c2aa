"""CSV and its kin, read a block at a time so that the text is never all in memory."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, TextIO

import numpy as np
import polars as pl

from rootlasso._arrays import Indices
from rootlasso.tables import cells, layout
from rootlasso.tables.table import ReadOptions, Table, counted, header_names

BLOCK_CHARACTERS = 1 << 22
_SAMPLE_CELLS = 50_000


@dataclass(frozen=True)
class _Dialect:
    """How the rows below the header are written. `numeric` names the columns that began with numbers."""

    source: str
    separator: str
    names: list[str]
    least_fields: int
    decimal: str | None
    numeric: list[str]


def read_delimited(stream: TextIO, source: str, options: ReadOptions) -> Table:
    head = list(islice(stream, (options.header_row or 0) + layout.HEAD_ROWS))
    if any("\0" in line for line in head[:1]):
        raise ValueError(f"{source} is not a text table. If it is UTF-16, give --encoding utf-16.")
    if not any(line.strip() for line in head):
        raise ValueError(f"{source} is empty.")
    separator = options.separator or max(",;\t|", key=lambda mark: _merit(head, mark, options))
    rows, ends = _head_rows(head, separator)
    at = _header_position(rows, ends, options)
    if not layout.filled(rows[at]) or ends[at] < (options.header_row or 0):
        raise ValueError(f"Line {options.header_row or at + 1} of {source} holds no column names.")
    dialect = _dialect(rows[at], rows[at + 1 :], source, separator, options)

    remarks: list[int] = []
    blocks = list(_blocks("".join(head[ends[at] :]), stream, ends[at] + 1, dialect, remarks))
    notes = layout.title_notes(rows[:at])
    if remarks:
        notes += (f"Skipped {counted(len(remarks), 'line')} of plain text, first line {remarks[0]}.",)
    frame = _joined([frame for frame, _ in blocks], dialect)
    lines = np.concatenate([np.empty(0, np.intp), *(lines for _, lines in blocks)])
    return Table(frame, source, lines, dialect.decimal, notes)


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
) -> _Dialect:
    body = [row for row in body if layout.filled(row)][: max(_SAMPLE_CELLS // len(header), 5)]
    if _has_row_names(header, body):
        header = ["", *header]
    names = header_names(header, source)
    named = max(j for j, name in enumerate(header) if name.strip()) + 1
    sample = _text_frame([row for row in body if len(row) >= named], names)
    decimal = options.decimal or cells.decimal_mark(cells.tidy(cells.stacked(sample)), separator != ";")
    typed = cells.with_numbers(sample, layout.number_candidates(names, options), decimal)
    numeric = [c.name for c in typed if c.dtype == pl.Float64 and c.null_count() < len(c)]
    return _Dialect(source, separator, names, named, decimal, numeric)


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


def _text_frame(rows: list[list[str]], names: list[str]) -> pl.DataFrame:
    padding = [""] * len(names)
    padded = [row if len(row) == len(names) else (row + padding)[: len(names)] for row in rows]
    return layout.text_frame(padded, names)


def _blocks(
    start: str, stream: TextIO, line: int, dialect: _Dialect, remarks: list[int]
) -> Iterator[tuple[pl.DataFrame, Indices]]:
    """Frames of consecutive rows, each with its rows' line numbers."""
    while text := "".join([start, stream.read(BLOCK_CHARACTERS), stream.readline()]):
        start = ""
        frame = _regular_block(text, dialect)
        if frame is not None:
            lines, n_lines = np.arange(line, line + frame.height), frame.height
        else:
            frame, lines, n_lines = _irregular_block(text, stream, line, dialect, remarks)
        dtypes = frame.schema
        unparsed = [name for name in dialect.numeric if dtypes[name] == pl.String]
        yield cells.with_numbers(frame, unparsed, dialect.decimal), lines
        line += n_lines


def _regular_block(text: str, dialect: _Dialect) -> pl.DataFrame | None:
    """The fast way, for text in which every line is one full row. None for any other text."""
    data, separator = text.encode(), dialect.separator
    quoted = '"' in text
    if len(dialect.names) == 1 or (quoted and (text.count('"') % 2 or f'{separator} "' in text)):
        return None
    as_text: dict[str, Any] = dict.fromkeys(dialect.names, pl.String)
    schemas = [as_text | dict.fromkeys(dialect.numeric, pl.Float64), as_text]
    # Polars reads 1.234 as a fraction even when told that the decimal mark is a comma.
    if dialect.decimal != "." and "." in text:
        del schemas[0]
    for schema in schemas:
        try:
            frame = pl.read_csv(
                data,
                has_header=False,
                separator=separator,
                schema=schema,
                null_values=["NA", "?"] if schema is not as_text and not quoted else None,
                decimal_comma=dialect.decimal == "," and separator != ",",
            )
        except pl.exceptions.PolarsError:
            continue
        if quoted and frame.height != text.count("\n") + (not text.endswith("\n")):
            return None
        # Polars pads a short row or a blank line in silence. Either leaves a null in the last column.
        if frame[:, -1].has_nulls() and _separators(frame, text, dialect) != frame.height * (frame.width - 1):
            return None
        return frame
    return None


def _separators(frame: pl.DataFrame, text: str, dialect: _Dialect) -> int:
    """How many separators stand between fields, and not inside quotes."""
    words = frame.select(pl.col(pl.String))
    inside = (
        cells.stacked(words).str.count_matches(dialect.separator, literal=True).sum() if words.width else 0
    )
    return text.count(dialect.separator) - int(inside)


def _irregular_block(
    text: str, stream: TextIO, line: int, dialect: _Dialect, remarks: list[int]
) -> tuple[pl.DataFrame, Indices, int]:
    """The slow way, which knows the line of each row. It reads on to the end of a quoted field."""
    block = io.StringIO(text).readlines()
    # The extra line is swallowed only by a quote that is never closed.
    reader = csv.reader(chain(block, stream, ["\0"]), delimiter=dialect.separator, skipinitialspace=True)
    rows, lines, width = [], [], len(dialect.names)
    while reader.line_num < len(block):
        at = line + reader.line_num
        try:
            row = next(reader)
        except csv.Error:
            row = ["\n\0"]
        if row and row[-1].endswith("\n\0"):
            raise ValueError(f"Line {at} of {dialect.source} opens a quote that is never closed.")
        if len(row) >= dialect.least_fields and not layout.filled(row[width:]):
            rows.append(row)
            lines.append(at)
        elif len(row) == 1 and row[0].strip() and not cells.is_number(pl.Series(row))[0]:
            remarks.append(at)
        elif layout.filled(row):
            raise ValueError(
                f"Line {at} of {dialect.source} has {counted(len(row), 'field')}, "
                f"but the header has {width}. Correct the line, or give --separator or --header-row."
            )
    return _text_frame(rows, dialect.names), np.array(lines, np.intp), reader.line_num


def _joined(frames: list[pl.DataFrame], dialect: _Dialect) -> pl.DataFrame:
    """One frame, in which a column is text throughout if any block could not read it as numbers."""
    frames = [frame for frame in frames if frame.height] or [pl.DataFrame(schema=dialect.names)]
    worded = {name for frame in frames for name, dtype in frame.schema.items() if dtype == pl.String}
    mixed = worded.intersection(dialect.numeric)
    if mixed:
        frames = [f.with_columns(cells.to_text(f[name], dialect.decimal) for name in mixed) for f in frames]
    return pl.concat(frames, rechunk=False)
