"""A table of named columns that can say where each cell came from."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from rootlasso._arrays import Floats, Indices, Mask
from rootlasso.tables import cells
from rootlasso.tables.labels import Labels
from rootlasso.tables.wording import listing


class NoRows(ValueError):
    """A file is empty, which is no fault in one of several."""


@dataclass(frozen=True)
class ReadOptions:
    """What to tell the reader when a file does not speak for itself.

    Args:
        separator: The character between the fields of a text file.
        decimal: The decimal mark, "." or ",".
        encoding: The encoding of a text file.
        header_row: The line, counted from 1, that holds the column names.
        sheet: The sheet of a workbook.
        expected: Names that the header should hold, the target first. They tell it from a title.
        as_text: Columns whose cells keep their spelling, such as codes with leading zeros.
    """

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    expected: tuple[str, ...] = ()
    as_text: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of numbers or of text as it was typed.

    Attributes:
        frame: The cells.
        lines: Each row's line in the file or sheet, if it has one.
        decimal: The decimal mark of numbers held as text. None if the file leaves it open.
        notes: What the reader skipped.
        storage: An array in which the reader laid the numeric columns side by side.
    """

    frame: pl.DataFrame
    source: str = "the table"
    lines: Indices | None = None
    decimal: str | None = "."
    notes: tuple[str, ...] = ()
    storage: Floats | None = None

    @cached_property
    def columns(self) -> dict[str, pl.Series]:
        return self.frame.to_dict()

    def find(self, name: str) -> str:
        return find_name(name, self.columns, f"a column of {self.source}")

    def place(self, row: int) -> str:
        return f"row {row + 1}" + ("" if self.lines is None else f" (line {self.lines[row]})")

    def complaint(self, name: str, row: int, reason: str) -> ValueError:
        cell = self.columns[name][row]
        shown = "nothing" if cell is None else repr(cell)[:60]
        return ValueError(f"Column {name!r} of {self.source} has {shown} in {self.place(row)}, {reason}")

    def _as_text(self, name: str) -> pl.Series:
        column = self.columns[name]
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object, pl.Duration):
            raise ValueError(f"Column {name!r} holds {column.dtype}, not numbers or text. Drop it (--drop).")
        return cells.to_text(column, self.decimal)

    def text(self, name: str) -> pl.Series:
        return cells.tidy(self._as_text(name))

    def labels(self, name: str) -> Labels:
        return Labels.of(self._as_text(name))

    def numbers(self, name: str, wanted: Mask | None = None, advice: str = "") -> Floats:
        """A column as floats, with NaN where missing. Any other cell in a wanted row is an error."""
        column = self.columns[name]
        if not (column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)):
            column = self._parse(name, wanted, advice)
        values = (column if column.dtype == pl.Float64 else column.cast(pl.Float64)).to_numpy()
        huge = (values >= 1e150) | (values <= -1e150)
        self.refuse(
            name, huge, wanted, "which is not finite, or too large to square. Correct or empty the cell."
        )
        return values

    def _parse(self, name: str, wanted: Mask | None, advice: str) -> pl.Series:
        text = self.text(name)
        if is_boolean(text):
            return text.str.to_lowercase() == "true"
        values = cells.to_numbers(text, self.decimal or ".")
        if self.decimal is None:
            by_comma = cells.to_numbers(text, ",")
            doubt = "which reads in two ways. Give the decimal mark: --decimal . or --decimal ,"
            self.refuse(name, (values != by_comma).fill_null(False).to_numpy(), wanted, doubt)
            values = values.fill_null(by_comma)
        stray = (values.is_null() & text.is_not_null()).to_numpy()
        fix = f"which is not a number. Correct it, or say that it means missing (--missing){advice}."
        self.refuse(name, stray, wanted, fix)
        signs = text.str.extract(f"({cells.CURRENCY})")
        if signs.drop_nulls().n_unique() > 1:
            other = (signs != signs.drop_nulls()[0]).fill_null(False).to_numpy()
            self.refuse(name, other, wanted, "in another currency than the rows above.")
        return values

    def refuse(self, name: str, faulty: Mask, wanted: Mask | None, reason: str) -> None:
        faulty = faulty if wanted is None else faulty & wanted
        if faulty.any():
            raise self.complaint(name, int(faulty.argmax()), reason)

    def without(self, markers: tuple[str, ...]) -> "Table":
        """The table with these words and numbers turned into missing values."""
        if not markers:
            return self
        numbers = cells.to_numbers(pl.Series(markers), self.decimal or ".").drop_nulls().to_list()

        def blanked(column: pl.Series) -> pl.Series:
            if column.dtype.is_numeric():
                return column.clone().set(column.cast(pl.Float64).is_in(numbers).fill_null(False), None)
            if column.dtype in (pl.String, pl.Categorical, pl.Enum):
                return cells.blank_out(column.cast(pl.String), markers).cast(column.dtype)
            return column

        return replace(self, frame=pl.DataFrame([blanked(column) for column in self.frame]))


def is_boolean(text: pl.Series) -> bool:
    return text.str.contains("(?i)^(true|false)$").all()


def name_key(name: str) -> str:
    """Names that differ only in case or spacing are taken for the same, where no exact match exists."""
    return "".join(name.split()).casefold()


def find_name(name: str, names: Collection[str], what: str) -> str:
    if name in names:
        return name
    key = name_key(cells.tidy_names([name])[0])
    alike = [other for other in names if name_key(other) == key]
    if len(alike) == 1:
        return alike[0]
    by_key = {name_key(other): other for other in names}
    if near := get_close_matches(key, by_key, n=1):
        raise ValueError(f"{name!r} is not {what}. Did you mean {by_key[near[0]]!r}?")
    raise ValueError(f"{name!r} is not {what}. There are: {listing(names)}.")


def header_names(header: list[str], source: str) -> list[str]:
    """Tidy, distinct names. A column without one is named as pandas would name it."""
    names = [name or f"Unnamed: {j}" for j, name in enumerate(cells.tidy_names(header))]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"Two columns of {source} are named {listing(repeated)}. "
            "Rename one, or give the line that holds the names (--header-row)."
        )
    return names


def as_table(data: Any, source: str = "the table") -> Table:
    """A Table from a pandas or polars frame, or from a mapping of names to columns."""
    if isinstance(data, Table):
        return data
    if isinstance(data, pl.DataFrame):
        columns = data.get_columns()
    elif hasattr(data, "items"):
        columns = [_as_series(values).alias(str(name)) for name, values in data.items()]
    else:
        raise TypeError(f"Expected a pandas or polars frame with named columns, got {type(data).__name__}.")
    names = header_names([column.name for column in columns], source)
    if len({len(column) for column in columns}) > 1:
        raise ValueError(f"The columns of {source} differ in length.")
    return Table(pl.DataFrame(list(map(pl.Series.alias, columns, names))), source)


def _as_series(values: Any) -> pl.Series:
    """Polars' own conversion from pandas needs pyarrow, and refuses columns of mixed type."""
    import pandas as pd

    column = pd.Series(values)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufM":
        return pl.Series(column.to_numpy())
    if column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy(float, na_value=np.nan))
    codes, distinct = pd.factorize(column)
    labels = pl.Series([*(cell_text(value) for value in distinct), None], dtype=pl.String)
    return labels[codes].cast(pl.Categorical if column.dtype == "category" else pl.String)


def cell_text(value: Any, decimal: str | None = ".") -> str:
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0").replace(".", decimal or ".")
    return str(value)
