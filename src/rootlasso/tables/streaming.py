"""Fits and certifies a `TableModel` on files that are read a part at a time, through Dask."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rootlasso._arrays import Floats
from rootlasso.chunks.graph import for_each_chunk, merged
from rootlasso.chunks.sketch import RowSketch
from rootlasso.chunks.source import Chunks
from rootlasso.chunks.survey import Plan
from rootlasso.guarantees.certificate import Certificate, certify
from rootlasso.guarantees.row_record import training_sketch
from rootlasso.guarantees.sensitivity import AnyShift
from rootlasso.guarantees.training_rows import has_training_rows
from rootlasso.tables.encoding import CategoryColumn, Encoding, NumberColumn, category_of_counts
from rootlasso.tables.labels import MISSING, Labels
from rootlasso.tables.model import TableModel
from rootlasso.tables.oddities import LEAST_ROWS, Oddities
from rootlasso.tables.parts import Part, tables_of
from rootlasso.tables.roles import Roles, Sample, later_sample, training_sample
from rootlasso.tables.table import ReadOptions, Table
from rootlasso.tables.wording import counted, listing
from rootlasso.tuning.folds import Folding

_MOST_LEVELS = 200_000
_NUMBERS_AT_ONCE = 1 << 23


class _Tally(NamedTuple):
    """All that an encoding is learnt from.

    `numbers` has a row for each such column: how many cells are filled, their weight and their weighted sum.
    """

    sizes: list[int]
    skipped: int
    heaviest: float
    numbers: Floats
    levels: dict[str, Counter[str]]

    @classmethod
    def merge(cls, tallies: Sequence["_Tally"]) -> "_Tally":
        sizes, skipped, heaviest, numbers, levels = zip(*tallies, strict=True)
        counts = {name: sum((some[name] for some in levels), Counter[str]()) for name in levels[0]}
        if many := [name for name in counts if len(counts[name]) > _MOST_LEVELS]:
            raise ValueError(
                f"{listing(many)} has over {_MOST_LEVELS:,} levels, too many to stream. Drop it (--drop)."
            )
        return cls(
            [size for some in sizes for size in some], sum(skipped), max(heaviest), np.sum(numbers, 0), counts
        )


@dataclass(frozen=True)
class _Reader:
    """Travels to the workers, where it turns a part into rows."""

    options: ReadOptions
    roles: Roles
    missing: tuple[str, ...]
    is_number: dict[str, bool]

    def sample(self, part: Part) -> tuple[Sample | None, int]:
        """The usable rows, if there are any, and how many rows the part has in all."""
        categories = tuple(name for name, is_number in self.is_number.items() if not is_number)
        if (table := next(tables_of([part], replace(self.options, as_text=categories)), None)) is None:
            return None, 0
        table = table.without(self.missing)
        usable = ~np.isnan(table.numbers(table.find(self.roles.target)))
        if self.roles.weight is not None:
            usable &= table.numbers(table.find(self.roles.weight), usable) != 0
        return later_sample(table, self.roles, self.is_number) if usable.any() else None, len(usable)

    def tally(self, block: Sequence[Part]) -> _Tally:
        sample, n_rows = self.sample(block[0])
        levels = {name: Counter[str]() for name, is_number in self.is_number.items() if not is_number}
        numbers = np.zeros((len(self.is_number) - len(levels), 3))
        if sample is None:
            return _Tally([0], n_rows, 0.0, numbers, levels)
        weights = np.ones(len(sample.y)) if sample.weights is None else sample.weights
        for name, counts in levels.items():
            labels = sample.features[name]
            counts.update(dict(zip(labels.distinct, labels.counts().tolist(), strict=True)))
        for row, name in zip(numbers, filter(self.is_number.get, self.is_number), strict=True):
            filled = ~np.isnan(values := sample.features[name])
            row[:] = filled.sum(), weights @ filled, weights @ np.where(filled, values, 0.0)
        return _Tally([len(weights)], n_rows - len(weights), weights.max(), numbers, levels)

    def rows(
        self, encoding: Encoding, block: Sequence[Part]
    ) -> Iterator[tuple[Floats, Floats, Floats | None]]:
        """A few at a time, as categories can make a matrix far larger than its file."""
        if (sample := self.sample(block[0])[0]) is None:
            return
        size = max(_NUMBERS_AT_ONCE // len(encoding.names), 1)
        for start in range(0, len(sample.y), size):
            some = slice(start, start + size)
            X = encoding.matrix(
                {name: values[some] for name, values in sample.features.items()}, len(sample.y[some])
            )
            weights = None if sample.weights is None else sample.weights[some]
            yield (
                X if isinstance(X, np.ndarray) else X.toarray(),
                np.ascontiguousarray(sample.y[some]),
                weights,
            )


class Stream:
    """Some parts of files, after one pass that counts their rows and their levels."""

    def __init__(self, parts: Sequence[Part], reader: _Reader) -> None:
        import dask.array as da

        self._parts, self._reader = da.from_array(np.array(parts, dtype=object), chunks=1), reader
        self.tally = merged(for_each_chunk(reader.tally, self._parts), _Tally.merge)
        self.n_rows = sum(self.tally.sizes)
        if not self.n_rows:
            raise ValueError(f"No row has both a value of {reader.roles.target!r} and some weight.")
        self.notes = [
            f"Read {counted(self.n_rows, 'row')} in {counted(len(parts), 'part')}, a few at a time."
        ]
        if self.tally.skipped:
            self.notes.append(
                f"Left out {counted(self.tally.skipped, 'row')} without an outcome or a weight."
            )
        numbers = zip(filter(reader.is_number.get, reader.is_number), self.tally.numbers, strict=True)
        self._numbers = dict(numbers)

    def note_oddities(self, encoding: Encoding) -> None:
        found = Oddities(Counter(), Counter())
        for column in encoding.columns:
            if isinstance(column, CategoryColumn):
                counts = self.tally.levels[column.name]
                each_once = Labels(list(counts), np.append(np.arange(len(counts)), MISSING))
                sizes = [*counts.values(), self.n_rows - counts.total()]
                found.strange[column.name] = int(column.is_strange(each_once) @ sizes)
            else:
                found.gaps[column.name] = self.n_rows - int(self._numbers[column.name][0])
        self.notes += found.notes

    def encoding(self, baselines: bool) -> Encoding:
        columns: list[Any] = []
        for name, is_number in self._reader.is_number.items():
            if not is_number:
                levels = sorted(self.tally.levels[name])
                counts = np.array([self.tally.levels[name][level] for level in levels], dtype=np.intp)
                columns.append(category_of_counts(name, levels, counts, self.n_rows, baselines))
            elif (filled := self._numbers[name][0]) >= min(LEAST_ROWS, self.n_rows):
                _, weight, total = self._numbers[name]
                columns.append(NumberColumn(name, float(total / weight), flagged=bool(filled < self.n_rows)))
        return Encoding(tuple(filter(None, columns)))

    def chunks(self, encoding: Encoding) -> Chunks:
        heaviest = None if self._reader.roles.weight is None else self.tally.heaviest
        read = partial(replace(self._reader, is_number=encoding.is_number).rows, encoding)
        return Chunks((self._parts,), read, np.array(self.tally.sizes), heaviest, len(encoding.names), None)


def fit_streamed(
    model: TableModel, first: Table, parts: Sequence[Part], options: ReadOptions, **certifying: Any
) -> None:
    """`first` is a glimpse, which decides what each column holds. Levels and means come from all parts."""
    table = first.without(model.missing)
    model.roles = roles = model.roles.as_spelled_in(table)
    features = training_sample(table, roles).features
    is_number = {
        name: not isinstance(values, Labels)
        for name, values in features.items()
        if not _is_free_text(name, values)
    }
    _check_width(model.estimator, len(is_number), certifying)
    stream = Stream(parts, _Reader(replace(options, decimal=first.decimal), roles, model.missing, is_number))
    model.encoding_ = encoding = stream.encoding(model.estimator.fit_intercept)
    if not encoding.columns:
        raise ValueError(f"{table.source} has no column to predict {roles.target!r} from.")
    _check_width(model.estimator, len(encoding.names), certifying)
    spoken_for = {roles.target, roles.weight, *roles.drop, *encoding.is_number}
    if unused := [name for name in roles.keep or table.columns if name not in spoken_for]:
        stream.notes.append(f"Left out as dates, row numbers, free text or nearly empty: {listing(unused)}.")
    stream.note_oddities(encoding)
    model.estimator_ = model.by_name.estimator(model.estimator).fit(stream.chunks(encoding), None)
    model.notes_, model.n_rows_ = tuple(stream.notes), stream.n_rows
    model.certificate_ = certify_streamed(model, stream, **certifying)


def stream_for(model: TableModel, parts: Sequence[Part], options: ReadOptions) -> Stream:
    """Rows for a model that is already fitted."""
    stream = Stream(parts, _Reader(options, model.roles, model.missing, model.encoding_.is_number))
    stream.note_oddities(model.encoding_)
    return stream


def certify_streamed(
    model: TableModel, stream: Stream, shift: AnyShift | None = None, **options: Any
) -> Certificate:
    chunks = stream.chunks(model.encoding_)
    certificate = certify(model.named_estimator, chunks, None, model.matrix_shift(shift), **options)
    if model.encoding_.is_plain or certificate.method != "crossfit":
        return certificate
    note = "The levels and the fill values were learnt once from all rows, without their outcomes."
    return replace(certificate, assumptions=(*certificate.assumptions, note))


def streams_training_rows(model: TableModel, stream: Stream) -> bool | None:
    """As `TableModel.was_fitted_on`. It takes a pass only if the number of rows is right."""
    if (known := training_sketch(model.estimator_)) is None:
        return None
    if known.count != stream.n_rows:
        return False
    chunks = stream.chunks(model.encoding_)
    sketch = chunks.reduce(lambda piece: RowSketch.of(piece.design(True).row_keys), RowSketch.merge)
    return has_training_rows(model.estimator_, sketch)


def _is_free_text(name: str, values: Floats | Labels) -> bool:
    """Its levels are not worth counting in the other parts."""
    is_varied = isinstance(values, Labels) and 2 * len(values.distinct) > len(values.codes) > 1000
    return is_varied and not Encoding.learn({name: values}, None).columns


def _check_width(estimator: Any, n_columns: int, certifying: dict[str, Any]) -> None:
    """Before the passes, for the finest parts that the fit or its certificate will need."""
    counts = [estimator.cv] if getattr(estimator, "delta", None) == "cv" and estimator.r == 2 else []
    if certifying.get("method", "crossfit") == "crossfit":
        counts.append(certifying.get("folds") or 5)
    Plan(tuple(Folding(count, 0) for count in counts), True).check_width(n_columns)
