"""Opens a table of any supported kind. A file's first bytes tell its kind, whatever its name."""

import bz2
import csv
import gzip
import io
import lzma
import os
import shutil
import struct
import sys
import tempfile
import zipfile
import zlib
from contextlib import ExitStack
from typing import Any, BinaryIO

import polars as pl

from rootlasso.tables import layout
from rootlasso.tables.delimited import read_delimited
from rootlasso.tables.table import NoRows, ReadOptions, Table, as_table
from rootlasso.tables.wording import listing

_COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ\0": lzma.open}
_DAMAGE = (EOFError, csv.Error, gzip.BadGzipFile, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
_OPTIONS_OF_KIND = {
    "text": ("separator", "encoding", "header_row"),
    "workbook": ("header_row", "sheet"),
}


def read_table(path: str | os.PathLike[str], options: ReadOptions | None = None) -> Table:
    """Read CSV, TSV, Parquet, Excel or Stata, compressed or not. The path "-" is standard input."""
    options = options or ReadOptions()
    source = "standard input" if path == "-" else os.fspath(path)
    with ExitStack() as stack:
        file: Any = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
        try:
            table = _read(_unpacked(file, source, stack), source, options)
        except _DAMAGE as error:
            raise ValueError(f"{source} is damaged or cut short: {error}") from None
    if table.frame.is_empty():
        raise NoRows(f"{source} has column names but no rows.")
    return table


def _first_bytes(file: BinaryIO) -> bytes:
    position = file.tell()
    start = file.read(16)
    file.seek(position)
    return start


def _unpacked(file: Any, source: str, stack: ExitStack) -> Any:
    if not file.seekable():
        pipe, file = file, stack.enter_context(tempfile.SpooledTemporaryFile(max_size=1 << 26))  # noqa: SIM115
        shutil.copyfileobj(pipe, file)
        file.seek(0)
    start = _first_bytes(file)
    for magic, opener in _COMPRESSIONS.items():
        if start.startswith(magic):
            return stack.enter_context(opener(file))
    if start.startswith(b"\x28\xb5\x2f\xfd"):
        raise ValueError(f"{source} is compressed with zstd. Pipe it in: zstd -dc FILE | rootlasso ... -")
    if start.startswith(b"PK\x03\x04"):
        archive = stack.enter_context(zipfile.ZipFile(file))
        members = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(members) == 1:
            return stack.enter_context(archive.open(members[0]))
        if not {"[Content_Types].xml", "mimetype"}.intersection(members):
            raise ValueError(f"{source} holds several files: {listing(members)}. Unpack the one to read.")
        file.seek(0)
    return file


def _kind(start: bytes) -> str:
    if start.startswith(b"PAR1\x15"):
        return "Parquet"
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "workbook"
    # Before version 13, a Stata file began with its format number, its byte order and a 1.
    if start.startswith(b"<stata_dta>") or start[1:3] in (b"\x01\x01", b"\x02\x01"):
        return "Stata"
    return "text"


def _read(file: BinaryIO, source: str, options: ReadOptions) -> Table:
    kind = _kind(_first_bytes(file))
    for option in ("separator", "encoding", "header_row", "sheet"):
        if getattr(options, option) is not None and option not in _OPTIONS_OF_KIND.get(kind, ()):
            raise ValueError(f"--{option.replace('_', '-')} does not apply to {source}, a {kind} file.")
    if kind == "text":
        return layout.trimmed(_read_text(file, source, options))
    if kind == "workbook":
        from rootlasso.tables.workbooks import read_workbook

        return layout.trimmed(read_workbook(file, source, options))
    try:
        frame = pl.read_parquet(file) if kind == "Parquet" else _read_stata(file)
    except (pl.exceptions.PolarsError, ValueError, struct.error) as error:
        raise ValueError(f"{source} is not a {kind} file that can be read: {error}") from None
    return Table(as_table(frame, source).frame, source, decimal=options.decimal or ".")


def _read_text(file: BinaryIO, source: str, options: ReadOptions) -> Table:
    encoding = options.encoding or "utf-8-sig"
    try:
        stream = io.TextIOWrapper(file, encoding=encoding)
    except LookupError:
        raise ValueError(f"--encoding {encoding} is unknown. Common ones are cp1252 and utf-16.") from None
    try:
        return read_delimited(stream, source, options, _size(file))
    except UnicodeError:
        raise ValueError(
            f"{source} is not {options.encoding or 'UTF-8'} text. "
            "Give its encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from None
    finally:
        stream.detach()


def _size(file: BinaryIO) -> int:
    """Compressed files would have to be read through to tell."""
    return os.fstat(file.fileno()).st_size if isinstance(file, io.BufferedReader) else 0


def _read_stata(file: BinaryIO) -> Any:
    """Value labels become text, so a number with one labelled code counts as one with a stray word."""
    import pandas as pd

    frame = pd.read_stata(file)
    return frame.astype(dict.fromkeys(frame.select_dtypes("category"), object))
