"""The rows of a delimited file, a block at a time, so that its text is never all in memory."""

import csv
import io
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TextIO

import numpy as np
import polars as pl

from rootlasso._arrays import Indices
from rootlasso.tables import cells, layout
from rootlasso.tables.wording import counted

# Small reads stay in the cache, and large blocks spread the cost of each call to polars.
READ_CHARACTERS, _READS_A_BLOCK = 1 << 16, 64
_BLOCKS_AHEAD = 2


@dataclass(frozen=True)
class Dialect:
    """How the rows below the header are written. `numeric` names the columns that began with numbers."""

    source: str
    separator: str
    names: list[str]
    least_fields: int
    decimal: str | None
    numeric: list[str]


def padded_frame(rows: list[list[str]], names: list[str]) -> pl.DataFrame:
    padding = [""] * len(names)
    padded = [row if len(row) == len(names) else (row + padding)[: len(names)] for row in rows]
    return layout.text_frame(padded, names)


def read_blocks(
    start: str, stream: TextIO, line: int, dialect: Dialect, remarks: list[int]
) -> Iterator[tuple[pl.DataFrame, Indices, int]]:
    """Frames of the rows in `start` and then `stream`, each with its rows' lines and the length of its text.

    `line` is the number of the first line. Lines of plain text are skipped, and listed in `remarks`.
    """
    unfinished = ""
    for data, attempt in _attempts(start, stream, dialect):
        if not unfinished and (frame := attempt.result()) is not None:
            lines, line = np.arange(line, line + frame.height), line + frame.height
        else:
            text = io.StringIO(unfinished + data.decode()).readlines()
            frame, lines, used = _irregular_block(text, line, dialect, remarks)
            unfinished, line = "".join(text[used:]), line + used
        dtypes = frame.schema
        unparsed = [name for name in dialect.numeric if dtypes[name] == pl.String]
        yield cells.with_numbers(frame, unparsed, dialect.decimal), lines, len(data)
    if unfinished:
        raise _open_quote(line, dialect)


def _attempts(start: str, stream: TextIO, dialect: Dialect) -> Iterator[tuple[bytes, Future]]:
    """Blocks of whole lines. Each is tried the fast way in another thread, while this one reads on."""
    waiting: deque[tuple[bytes, Future]] = deque()
    with ThreadPoolExecutor(_BLOCKS_AHEAD) as pool:
        while True:
            pieces = [stream.read(READ_CHARACTERS).encode() for _ in range(_READS_A_BLOCK)]
            data, start = b"".join([start.encode(), *pieces, stream.readline().encode()]), ""
            if not data:
                break
            waiting.append((data, pool.submit(_regular_block, data, dialect)))
            if len(waiting) > _BLOCKS_AHEAD:
                yield waiting.popleft()
        yield from waiting


def _regular_block(data: bytes, dialect: Dialect) -> pl.DataFrame | None:
    """The fast way, for text in which every line is one full row. None for any other text."""
    separator, quoted = dialect.separator, b'"' in data
    if len(dialect.names) == 1 or (quoted and (data.count(b'"') % 2 or f'{separator} "'.encode() in data)):
        return None
    as_text: dict[str, Any] = dict.fromkeys(dialect.names, pl.String)
    typed = as_text | dict.fromkeys(dialect.numeric, pl.Float64)
    # Polars reads 1.234 as a fraction even when told that the decimal mark is a comma.
    for schema in (typed, as_text) if dialect.decimal == "." or b"." not in data else (as_text,):
        try:
            frame = pl.read_csv(
                data,
                has_header=False,
                separator=separator,
                schema=schema,
                null_values=[mark for mark in ("NA", "?") if mark[0].encode() in data] or None,
                decimal_comma=dialect.decimal == "," and separator != ",",
            )
        except pl.exceptions.PolarsError:
            continue
        if quoted and frame.height != data.count(b"\n") + (not data.endswith(b"\n")):
            return None
        # Polars pads a short row or a blank line in silence. Either leaves a null in the last column.
        if frame[:, -1].has_nulls() and _separators(frame, data, separator) != frame.height * (
            frame.width - 1
        ):
            return None
        return frame
    return None


def _separators(frame: pl.DataFrame, data: bytes, separator: str) -> int:
    """How many separators stand between fields, and not inside quotes."""
    words = frame.select(pl.col(pl.String))
    inside = cells.stacked(words).str.count_matches(separator, literal=True).sum() if words.width else 0
    return data.count(separator.encode()) - int(inside)


def _irregular_block(
    text: list[str], line: int, dialect: Dialect, remarks: list[int]
) -> tuple[pl.DataFrame, Indices, int]:
    """The slow way. Also gives how many lines it used, as the last row may go on in the next block."""
    # The extra line is swallowed only by a quote that is still open.
    reader = csv.reader([*text, "\0"], delimiter=dialect.separator, skipinitialspace=True)
    rows, lines, width = [], [], len(dialect.names)
    while (used := reader.line_num) < len(text):
        try:
            row = next(reader)
        except csv.Error:
            raise _open_quote(line + used, dialect) from None
        if reader.line_num > len(text):
            break
        if len(row) >= dialect.least_fields and not layout.filled(row[width:]):
            rows.append(row)
            lines.append(line + used)
        elif len(row) == 1 and row[0].strip() and not cells.is_number(pl.Series(row))[0]:
            remarks.append(line + used)
        elif layout.filled(row):
            raise ValueError(
                f"Line {line + used} of {dialect.source} has {counted(len(row), 'field')}, "
                f"but the header has {width}. Correct the line, or give --separator or --header-row."
            )
    return padded_frame(rows, dialect.names), np.array(lines, np.intp), used


def _open_quote(line: int, dialect: Dialect) -> ValueError:
    return ValueError(f"Line {line} of {dialect.source} opens a quote that is never closed.")
