"""Writes files whole or not at all, never over an input, and with users' text left as text."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import polars as pl

from rootlasso.tables import cells
from rootlasso.tables.parts import files_of

_UNWRITTEN = (".xlsx", ".xls", ".ods", ".dta", ".json", ".gz", ".bz2", ".xz", ".zip", ".zst")


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> None:
    """Refuse, before any work, an output that could not be written or would replace an input."""
    read: list[os.stat_result] = []
    for name in filter(None, inputs):
        with suppress(OSError, ValueError):  # The reader reports an input that is not there.
            read += [os.fstat(sys.stdin.fileno())] if name == "-" else map(os.stat, files_of(name))
    written: set[Path] = set()
    for name in filter(None, outputs):
        path = Path(name).resolve()
        if name == "-" or path.is_dir():
            raise ValueError(f"The output {name} must name a file.")
        if not path.parent.is_dir():
            raise ValueError(f"Cannot write {name}: the folder {path.parent} does not exist.")
        if path.is_file() and any(os.path.samestat(path.stat(), status) for status in read):
            raise ValueError(f"The output {name} would overwrite an input. Choose another name.")
        if path in written:
            raise ValueError(f"Two outputs are named {name}.")
        written.add(path)


@contextmanager
def whole_file(name: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes its name only once the block has ended without an error or an interrupt."""
    if os.path.exists(name) and not os.path.isfile(name):  # A pipe or a device must not be replaced.
        with open(name, "wb") as file:
            yield file
        return
    path = Path(name).resolve()
    draft = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with open(draft, "xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
        os.replace(draft, path)
    except OSError as error:
        if error.filename == os.fspath(draft):
            error.filename = os.fspath(name)
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def check_table_name(name: str | None) -> None:
    if name and name.lower().endswith(_UNWRITTEN):
        raise ValueError(f"Cannot write {name}: tables are written as .csv, .tsv or .parquet.")


def write_table(frame: pl.DataFrame, name: str) -> None:
    """Parquet or TSV if the name says so, and CSV otherwise."""
    check_table_name(name)
    with whole_file(name) as file:
        if name.lower().endswith(".parquet"):
            frame.write_parquet(file)
        else:
            inert(frame).write_csv(file, separator="\t" if name.lower().endswith(".tsv") else ",")


def inert(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with an apostrophe before each name or word that a spreadsheet would run as a formula."""
    if nested := [c.name for c in frame if c.dtype.is_nested() or c.dtype in (pl.Binary, pl.Duration)]:
        raise ValueError(f"CSV cannot hold the column {nested[0]!r}. Write a .parquet file with --out.")
    names = _inert_text(pl.Series(frame.columns))
    worded = (pl.String, pl.Categorical, pl.Enum)
    columns = [_inert_text(c.cast(pl.String)) if c.dtype in worded else c for c in frame]
    return pl.DataFrame(list(map(pl.Series.alias, columns, names)))


def _inert_text(text: pl.Series) -> pl.Series:
    risky = text.str.contains(f"^ *{cells.FORMULA_START}") & text.cast(pl.Float64, strict=False).is_null()
    return pl.select(pl.when(risky).then("'" + text).otherwise(text)).to_series()
