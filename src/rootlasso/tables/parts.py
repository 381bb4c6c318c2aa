"""A table that lies in several files, or in pieces of a large one."""

import glob
import io
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import polars as pl

from rootlasso.tables import cells, layout
from rootlasso.tables.delimited import read_delimited
from rootlasso.tables.reading import read_table
from rootlasso.tables.table import NoRows, ReadOptions, Table, as_table
from rootlasso.tables.wording import listing

PART_BYTES = 1 << 25
_PARTS_GLIMPSED = 4
_PARQUET, _TEXT = (".parquet", ".parq", ".pq"), (".csv", ".tsv")
_TABLES = (*_PARQUET, *(kind + packing for kind in _TEXT for packing in ("", ".gz", ".bz2", ".xz", ".zip")))


def files_of(path: str) -> list[str]:
    """The files of a folder or a pattern, in the order of their names. Any other path stands for itself."""
    if os.path.isdir(path):
        # Spark and its kin keep their own records under names like these.
        entries = sorted(entry for entry in Path(path).iterdir() if entry.name[0] not in "._")
        if any(entry.is_dir() for entry in entries):
            raise ValueError(f"{path} holds folders. Say which files to read, such as '{path}/**/*.parquet'.")
        files = [str(entry) for entry in entries if _is(entry.name, _TABLES)]
    elif os.path.exists(path) or not any(mark in path for mark in "*?["):
        return [path]
    else:
        files = sorted(filter(os.path.isfile, glob.glob(path, recursive=True)))
    if not files:
        raise ValueError(f"There is no Parquet or CSV file at {path}.")
    return files


def size_in_memory(files: Sequence[str]) -> int:
    """Roughly, in bytes. What cannot be read twice, such as a pipe, counts for nothing."""
    regular = filter(os.path.isfile, files)
    return sum(8 * math.prod(_shape(f)) if _is(f, _PARQUET) else os.path.getsize(f) for f in regular)


@dataclass(frozen=True)
class Part:
    """A whole file, or rows `start` to `stop` of Parquet, or the lines of text that begin in those bytes."""

    path: str
    start: int = 0
    stop: int | None = None
    header: bytes = b""

    def read(self, options: ReadOptions) -> Table:
        if self.stop is None:
            return read_table(self.path, options)
        if _is(self.path, _PARQUET):
            source = f"{self.path} after row {self.start:,}"
            frame = pl.scan_parquet(self.path, glob=False)[self.start : self.stop].collect()
            return replace(as_table(frame, source), decimal=options.decimal or ".")
        with open(self.path, "rb") as file:
            file.seek(max(self.start - 1, 0))
            if self.start:
                file.readline()
            lines = file.read(max(self.stop - file.tell(), 0))
            lines += file.readline() if lines and not lines.endswith(b"\n") else b""
        source = f"{self.path} after byte {self.start:,}" if self.start else self.path
        if lines.count(b'"') % 2:
            raise ValueError(
                f"{source} has a stray quote, or line breaks in quotes, and cannot be cut. Use Parquet."
            )
        stream = io.StringIO((self.header + lines).decode(options.encoding or "utf-8-sig"), newline=None)
        return layout.trimmed(read_delimited(stream, source, options, len(lines)))


def tables_of(parts: Iterable[Part], options: ReadOptions) -> Iterator[Table]:
    """One at a time, but for those without rows."""
    for part in parts:
        with suppress(NoRows):
            yield part.read(options)


def glimpse(parts: Sequence[Part], path: str, options: ReadOptions) -> Table:
    """A few parts from the first to the last, which are enough to tell what each column holds."""
    places = {i * (len(parts) - 1) // (_PARTS_GLIMPSED - 1) for i in range(_PARTS_GLIMPSED)}
    tables = list(tables_of((parts[i] for i in sorted(places)), options))
    return _joined(tables or list(islice(tables_of(parts, options), 1)), path)


def parts_of(files: Sequence[str], options: ReadOptions) -> list[Part]:
    """Paths are made absolute, for workers that start elsewhere. Files of other kinds stay whole."""
    if parts := [part for file in files for part in _cut(os.path.abspath(file), options)]:
        return parts
    raise ValueError(f"{files[0]} has column names but no rows.")


def _cut(path: str, options: ReadOptions) -> Iterator[Part]:
    size = os.path.getsize(path)
    if _is(path, _PARQUET):
        if (options.separator, options.encoding, options.header_row, options.sheet) != (None,) * 4:
            raise ValueError(f"--separator, --encoding, --header-row and --sheet do not apply to {path}.")
        n_rows, n_columns = _shape(path)
        step = max(PART_BYTES // (8 * n_columns), 1)
        yield from (Part(path, start, min(start + step, n_rows)) for start in range(0, n_rows, step))
    elif _is(path, _TEXT) and size > PART_BYTES and "\n".encode(options.encoding or "utf-8") == b"\n":
        lines = Part(path, 0, PART_BYTES).read(options).lines
        assert lines is not None
        with open(path, "rb") as file:
            header = b"".join(islice(file, int(lines[0]) - 1))
        for start in range(0, size, PART_BYTES):
            yield Part(path, start, start + PART_BYTES, header if start else b"")
    else:
        yield Part(path)


def _is(path: str, suffixes: tuple[str, ...]) -> bool:
    return path.lower().endswith(suffixes)


def _shape(path: str) -> tuple[int, int]:
    try:
        frame = pl.scan_parquet(path, glob=False)
        return frame.select(pl.len()).collect().item(), len(frame.collect_schema())
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"{path} is not a Parquet file that can be read: {error}") from None


def read_files(path: str, options: ReadOptions) -> Table:
    """A file, a folder or a pattern as one table in memory. Columns are matched by name."""
    if (files := files_of(path)) == [path]:
        return read_table(path, options)
    return _joined(list(tables_of(map(Part, files), options)), path)


def _joined(tables: Sequence[Table], path: str) -> Table:
    if not tables:
        raise ValueError(f"{path} has column names but no rows.")
    first = tables[0]
    for table in tables:
        if odd := set(table.columns) ^ set(first.columns):
            raise ValueError(
                f"{table.source} and {first.source} differ in their columns: {listing(sorted(odd))}."
            )
    marks = {table.decimal for table in tables} - {None}
    if len(marks) > 1:
        raise ValueError(f"The files of {path} seem to differ in their decimal mark. Give it with --decimal.")
    decimal = marks.pop() if marks else None
    notes = tuple(f"{Path(table.source).name}: {note}" for table in tables for note in table.notes)
    return Table(
        stacked([table.frame[first.frame.columns] for table in tables], decimal), path, None, decimal, notes
    )


def stacked(frames: Sequence[pl.DataFrame], decimal: str | None) -> pl.DataFrame:
    """One below the other. A column that holds numbers in some and text in others becomes text."""
    schemas = [frame.schema for frame in frames]
    kinds = {name: {schema[name] for schema in schemas} - {pl.Null} for name in schemas[0]}
    mixed = [
        name for name, types in kinds.items() if len(types) > 1 and not all(t.is_numeric() for t in types)
    ]
    alike = [frame.with_columns(cells.to_text(frame[name], decimal) for name in mixed) for frame in frames]
    return pl.concat(alike, how="vertical_relaxed")
