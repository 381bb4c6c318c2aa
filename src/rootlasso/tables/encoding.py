"""Turns columns of numbers and categories into a matrix, as learnt from the training rows."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rootlasso._arrays import Floats, Indices, Mask, Matrix
from rootlasso.tables.labels import MISSING, Labels
from rootlasso.tables.oddities import LEAST_ROWS, Oddities
from rootlasso.tables.wording import listing

_SPARSE_FROM_CELLS = 4_000_000
_UNKNOWN = -2
_WHOLE_NUMBER = re.compile(r"([0-9]+)([.,]0+)?")

# Floats, with NaN where missing, for numbers, and Labels for categories.
Features = dict[str, Any]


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

    def is_strange(self, labels: Labels) -> Mask:
        """The cells that no column of the matrix marks, and that are not the baseline."""
        return np.isin(self.codes(labels), [_UNKNOWN] if self.flagged else [_UNKNOWN, MISSING])

    def codes(self, labels: Labels) -> Indices:
        """The position of each cell among the levels and then the baseline, or a negative code."""
        known = [*self.levels, *filter(None, [self.baseline])]
        exact = {level: code for code, level in enumerate(known)}
        loose: dict[str, int] = {}
        for code, spelling in enumerate(map(_plain_spelling, known)):
            loose[spelling] = _UNKNOWN if spelling in loose else code
        codes = [
            exact[label] if label in exact else loose.get(_plain_spelling(label), _UNKNOWN)
            for label in labels.distinct
        ]
        return np.array([*codes, MISSING])[labels.codes]


def _flag_name(column: NumberColumn | CategoryColumn) -> list[str]:
    return [f"{column.name} (missing)"] if column.flagged else []


def _plain_spelling(label: str) -> str:
    """One program writes 020 or TRUE where another writes 20.0 or true."""
    if whole := _WHOLE_NUMBER.fullmatch(label):
        return whole[1].lstrip("0") or "0"
    return label.lower() if label.lower() in ("true", "false") else label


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
        part = slice(None) if rows is None else rows
        weights = None if weights is None else weights[part]
        learnt = [
            _learn_category(name, values[part], baselines)
            if isinstance(values, Labels)
            else _learn_number(name, values[part], weights)
            for name, values in features.items()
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
        for column in self.columns:
            # Rows are taken a column at a time, so that a fold never holds a second copy of the table.
            values = features[column.name][slice(None) if rows is None else rows]
            if isinstance(column, NumberColumn):
                missing = np.isnan(values)
                yield slice(None), start, np.where(missing, column.fill, values) if missing.any() else values
                start += 1
            else:
                codes = column.codes(values)
                missing = codes == MISSING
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
        """An encoding in which models of either one can be restated. Shared columns must be of one kind."""
        columns = {column.name: column for column in self.columns}
        for column in other.columns:
            twin = columns.setdefault(column.name, column)
            if twin == column:
                continue
            if isinstance(twin, CategoryColumn) and isinstance(column, CategoryColumn):
                levels, flagged = sorted({*twin.levels, *column.levels}), twin.flagged or column.flagged
                columns[column.name] = CategoryColumn(column.name, tuple(levels), None, flagged)
            else:  # The flag takes up the difference between the two fills.
                columns[column.name] = replace(twin, flagged=True)
        return Encoding(tuple(columns.values()))

    def notes(self, features: Features) -> tuple[str, ...]:
        """What the encoding does to these rows that their owner may not expect."""
        unused: dict[str, list[str]] = {}
        for name in filter(lambda name: name not in self.is_number, features):
            unused.setdefault(_why_unused(features[name]), []).append(name)
        notes = [f"Left out as {reason}: {listing(names)}." for reason, names in unused.items()]
        return (*notes, *self.oddities(features).notes)

    def oddities(self, features: Features) -> Oddities:
        found = Oddities(Counter(), Counter())
        for column in self.columns:
            values = features[column.name]
            if isinstance(column, NumberColumn):
                found.gaps[column.name] = int(np.isnan(values).sum())
            else:
                found.strange[column.name] = int(column.is_strange(values).sum())
        return found


def _why_unused(values: Floats | Labels) -> str:
    if not isinstance(values, Labels) or values.counts().sum() < LEAST_ROWS:
        return "empty or nearly so"
    return (
        "the same text in every row" if np.ptp(values.codes) == 0 else "text unique to each row, or nearly so"
    )


def _learn_number(name: str, values: Floats, weights: Floats | None) -> NumberColumn | None:
    if flagged := bool((missing := np.isnan(values)).any()):
        values, weights = values[~missing], None if weights is None else weights[~missing]
        if len(values) < LEAST_ROWS:
            return None
    return NumberColumn(name, float(np.average(values, weights=weights)), flagged)


def _learn_category(name: str, labels: Labels, baselines: bool) -> CategoryColumn | None:
    return category_of_counts(name, labels.distinct, labels.counts(), len(labels.codes), baselines)


def category_of_counts(
    name: str, distinct: list[str], counts: Indices, n_rows: int, baselines: bool
) -> CategoryColumn | None:
    """From how many of `n_rows` rows have each of the sorted labels. The others are missing."""
    common, n_seen, n_filled = np.flatnonzero(counts >= LEAST_ROWS), np.count_nonzero(counts), counts.sum()
    # Names and free text repeat now and then, but that makes them no categories.
    if not len(common) or (2 * n_seen > n_filled and 5 * counts[common].sum() < n_filled):
        return None
    levels, baseline = [distinct[code] for code in common], None
    if baselines and len(common) == n_seen <= 2:  # A second column would only mirror the first.
        baseline = levels.pop(counts[common].argmax())
    column = CategoryColumn(name, tuple(levels), baseline, flagged=bool(n_filled < n_rows))
    return column if column.outputs else None
