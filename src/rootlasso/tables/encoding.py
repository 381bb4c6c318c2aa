"""Turns columns of numbers and categories into a matrix, as learnt from the training rows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from rootlasso._arrays import Floats, Indices, Matrix
from rootlasso.tables.table import counted, listing

# What fewer rows than this have in common is neither learnt nor saved: it would describe those very rows.
LEAST_ROWS = 3
_SPARSE_FROM_CELLS = 4_000_000
_MISSING, _UNKNOWN = -1, -2

Features = dict[str, pl.Series]


@dataclass(frozen=True)
class NumberColumn:
    """Missing values become `fill`. If the training rows had any, a second column flags them."""

    name: str
    fill: float
    flagged: bool

    @property
    def outputs(self) -> list[str]:
        return [self.name, *_flag_name(self)]


@dataclass(frozen=True)
class CategoryColumn:
    """A 0/1 column for each level, and one for missing values if `flagged`.

    The baseline, a rare level and an unseen one are 0 in all of them.
    """

    name: str
    levels: tuple[str, ...]
    baseline: str | None
    flagged: bool

    @property
    def outputs(self) -> list[str]:
        return [*(f"{self.name}={level}" for level in self.levels), *_flag_name(self)]

    def codes(self, text: pl.Series) -> Indices:
        """The position of each cell among the levels and then the baseline, or a negative code."""
        known = pl.Series([*self.levels, self.baseline], dtype=pl.String).drop_nulls()
        positions = np.arange(len(known))
        codes = text.replace_strict(known, positions, default=_UNKNOWN).to_numpy().astype(np.intp)
        codes[text.is_null().to_numpy()] = _MISSING
        if len(strange := np.flatnonzero(codes == _UNKNOWN)):
            # One program writes 020 or TRUE where another writes 20.0 or true.
            spellings = _plain_spelling(known)
            single = spellings.is_unique()
            codes[strange] = _plain_spelling(text[strange]).replace_strict(
                spellings.filter(single), positions[single.to_numpy()], default=_UNKNOWN
            )
        return codes


def _flag_name(column: NumberColumn | CategoryColumn) -> list[str]:
    return [f"{column.name} (missing)"] if column.flagged else []


def _plain_spelling(text: pl.Series) -> pl.Series:
    plain = text.str.replace(r"^0*([0-9]+?)([.,]0+)?$", "$1")
    return plain.str.replace("(?i)^true$", "true").str.replace("(?i)^false$", "false")


@dataclass(frozen=True)
class Encoding:
    """The columns of a table that a model uses, and how each becomes columns of its matrix."""

    columns: tuple[NumberColumn | CategoryColumn, ...]

    def __post_init__(self) -> None:
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise ValueError(f"Two columns would be named {listing(repeated)}. Rename or drop one.")

    @classmethod
    def learn(
        cls, features: Features, weights: Floats | None, rows: Indices | None = None, baselines: bool = True
    ) -> "Encoding":
        """From all rows or the given ones. A column with nothing to learn from is left out.

        Without an intercept to stand for it, no level can be a baseline.
        """
        weights = weights if weights is None or rows is None else weights[rows]
        learnt = [
            _learn_number(name, values, weights)
            if values.dtype == pl.Float64
            else _learn_category(name, values, baselines)
            for name, values in _taken(features, rows)
        ]
        return cls(tuple(column for column in learnt if column is not None))

    @cached_property
    def names(self) -> list[str]:
        return [name for column in self.columns for name in column.outputs]

    @cached_property
    def sources(self) -> list[str]:
        """For each column of the matrix, the column of the table that it comes from."""
        return [column.name for column in self.columns for _ in column.outputs]

    @cached_property
    def is_number(self) -> dict[str, bool]:
        return {column.name: isinstance(column, NumberColumn) for column in self.columns}

    @property
    def is_plain(self) -> bool:
        """Whether the training rows' matrix is just their numbers, and so the same in every fold."""
        return all(isinstance(column, NumberColumn) and not column.flagged for column in self.columns)

    def matrix(self, features: Features, n_rows: int, rows: Indices | None = None) -> Matrix:
        """Dense, unless it is large and mostly made of 0/1 columns."""
        shape = (n_rows if rows is None else len(rows), len(self.names))
        pieces = self._pieces(features, rows)
        if shape[1] > 5 * len(self.columns) and shape[0] * shape[1] > _SPARSE_FROM_CELLS:
            from scipy import sparse

            values, at_rows, at_columns = [], [], []
            for piece_rows, piece_columns, piece in pieces:
                at_rows.append(np.arange(shape[0])[piece_rows])
                at_columns.append(np.broadcast_to(piece_columns, len(at_rows[-1])))
                values.append(np.broadcast_to(piece, len(at_rows[-1])))
            places = np.concatenate(at_rows), np.concatenate(at_columns)
            return sparse.csc_array((np.concatenate(values), places), shape=shape)
        matrix = np.zeros(shape, order="F")
        for piece_rows, piece_columns, piece in pieces:
            matrix[piece_rows, piece_columns] = piece
        return matrix

    def _pieces(
        self, features: Features, rows: Indices | None
    ) -> Iterator[tuple[slice | Indices, int | Indices, Floats | float]]:
        """The rows, columns and values of all that is not zero."""
        start = 0
        used = {column.name: features[column.name] for column in self.columns}
        for column, (_, values) in zip(self.columns, _taken(used, rows), strict=True):
            if isinstance(column, NumberColumn):
                numbers = values.to_numpy()
                missing = np.isnan(numbers)
                yield (
                    slice(None),
                    start,
                    np.where(missing, column.fill, numbers) if missing.any() else numbers,
                )
                start += 1
            else:
                codes = column.codes(values)
                missing = codes == _MISSING
                marked = np.flatnonzero((codes >= 0) & (codes < len(column.levels)))
                yield marked, start + codes[marked], 1.0
                start += len(column.levels)
            if column.flagged:
                yield np.flatnonzero(missing), start, 1.0
                start += 1

    def restated(self, other: "Encoding", coef: Floats, intercept: float) -> tuple[Floats, float]:
        """Coefficients for this encoding that predict as the given ones do for another.

        This one must know all columns and levels of the other, and flag wherever the rows have gaps.
        """
        effects = dict(zip(other.names, coef.tolist(), strict=True))
        theirs = {column.name: column for column in other.columns}
        restated = []
        for column in self.columns:
            own = [effects.get(name, 0.0) for name in column.outputs]
            twin = theirs.get(column.name, column)
            if isinstance(column, NumberColumn) and isinstance(twin, NumberColumn):
                own[-1] += column.flagged * own[0] * (twin.fill - column.fill)
            elif isinstance(column, CategoryColumn) and column.baseline is not None:
                base = effects.get(f"{column.name}={column.baseline}", 0.0)
                own, intercept = [effect - base for effect in own], intercept + base
            restated += own
        return np.array(restated), intercept

    def merged(self, other: "Encoding") -> "Encoding":
        """An encoding in which models of either one can be restated."""
        columns = {column.name: column for column in self.columns}
        for column in other.columns:
            twin = columns.setdefault(column.name, column)
            if twin == column:
                continue
            if isinstance(twin, NumberColumn) and isinstance(column, NumberColumn):
                columns[column.name] = NumberColumn(column.name, twin.fill, flagged=True)
            elif isinstance(twin, CategoryColumn) and isinstance(column, CategoryColumn):
                levels = tuple(sorted({*twin.levels, *column.levels}))
                columns[column.name] = CategoryColumn(
                    column.name, levels, None, twin.flagged or column.flagged
                )
            else:
                raise ValueError(f"One model takes {column.name!r} as a number, the other as a category.")
        return Encoding(tuple(columns.values()))

    def notes(self, features: Features) -> tuple[str, ...]:
        """What the encoding does to these rows that their owner may not expect."""
        unused: dict[str, list[str]] = {}
        for name in filter(lambda name: name not in self.is_number, features):
            unused.setdefault(_why_unused(features[name]), []).append(name)
        notes = [f"Left out as {reason}: {listing(names)}." for reason, names in unused.items()]
        gaps, strange = Counter[str](), Counter[str]()
        for column in self.columns:
            values = features[column.name]
            if isinstance(column, NumberColumn):
                gaps[column.name] = len(values) - _present(values)
            else:
                codes = column.codes(values)
                strange[column.name] = np.isin(
                    codes, [_UNKNOWN] if column.flagged else [_UNKNOWN, _MISSING]
                ).sum()
        if gaps.total():
            filled = counted(gaps.total(), "missing number")
            notes.append(f"Filled {filled} with the training rows' mean, in {listing(+gaps)}.")
        if strange.total():
            notes.append(
                f"Unseen levels, and those of under {LEAST_ROWS} training rows, add nothing to a prediction: "
                f"{counted(strange.total(), 'cell')} in {listing(+strange)}."
            )
        return tuple(notes)


def _why_unused(values: pl.Series) -> str:
    if _present(values) < LEAST_ROWS:
        return "empty or nearly so"
    return "the same text in every row" if values.n_unique() == 1 else "text unique to each row, or nearly so"


def _taken(features: Features, rows: Indices | None) -> Iterator[tuple[str, pl.Series]]:
    """A column at a time, so that a fold never holds a second copy of the table."""
    positions = None if rows is None else pl.Series(rows, dtype=pl.get_index_type())
    for name, values in features.items():
        yield name, values if positions is None else values.gather(positions)


def _present(values: pl.Series) -> int:
    return values.count() - (int(values.is_nan().sum()) if values.dtype == pl.Float64 else 0)


def _learn_number(name: str, values: pl.Series, weights: Floats | None) -> NumberColumn | None:
    mean = values.mean()
    if weights is None and not values.has_nulls() and mean == mean:
        return NumberColumn(name, float(mean), flagged=False)  # type: ignore[arg-type]
    numbers = values.to_numpy()
    present = ~np.isnan(numbers)
    if present.sum() < min(LEAST_ROWS, len(numbers)):
        return None
    fill = np.average(numbers[present], weights=None if weights is None else weights[present])
    return NumberColumn(name, float(fill), flagged=not present.all())


def _learn_category(name: str, text: pl.Series, baselines: bool) -> CategoryColumn | None:
    counts = text.drop_nulls().alias("level").value_counts().sort("level")
    common = counts.filter(pl.col("count") >= LEAST_ROWS)
    # Names and free text repeat now and then, but that makes them no categories.
    if common.is_empty() or (2 * counts.height > text.count() and 5 * common["count"].sum() < text.count()):
        return None
    levels, baseline = common["level"].to_list(), None
    if baselines and common.height == counts.height <= 2:  # A second column would only mirror the first.
        baseline = levels.pop(common["count"].to_numpy().argmax())
    column = CategoryColumn(name, tuple(levels), baseline, flagged=text.has_nulls())
    return column if column.outputs else None
