"""The first pass, which reduces the rows to a summary for each fold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rootlasso._arrays import Indices, Mask
from rootlasso.chunks.sketch import RowSketch
from rootlasso.chunks.source import Chunks, Piece
from rootlasso.designs import RowDesign, make_design
from rootlasso.designs.rows import FAR_FROM_ZERO
from rootlasso.designs.summary import Summary
from rootlasso.tuning.folds import MOST_SHUFFLED, Folding, Splits, uniform_draws

# The summaries of all parts together may hold this many numbers, 512 MB. Each running task has its own.
_MOST_NUMBERS = 1 << 26
# Summaries this small cost next to nothing, to take or to keep with a model.
_FEW_NUMBERS = 1 << 21
_MOST_SPARE_PARTS = 25
CROSSFIT_FOLDING = Folding(5, 0)  # that of a default certificate
_SAMPLE_SEED = 2**32  # unlike that of any folds


@dataclass(frozen=True)
class Plan:
    """What to take from each chunk. A part is a set of rows that every folding puts in one fold."""

    foldings: tuple[Folding, ...]
    centre: bool
    sampled_share: float = 0.0

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(folding.count for folding in self.foldings)

    @property
    def n_parts(self) -> int:
        return math.prod(self.shape)

    def including(self, *foldings: Folding | None) -> "Plan":
        return replace(self, foldings=tuple(dict.fromkeys([*self.foldings, *filter(None, foldings)])))

    def serves(self, other: "Plan") -> bool:
        same = (self.centre, self.sampled_share) == (other.centre, other.sampled_share)
        return same and set(other.foldings) <= set(self.foldings)

    def is_light(self, n_columns: int) -> bool:
        return not self.sampled_share and self.n_parts * (n_columns + 2) ** 2 <= _FEW_NUMBERS

    def ready_for(self, other: "Plan", n_columns: int) -> "Plan":
        """With the other's foldings too, if that is nearly free. It saves the other its own pass."""
        both = self.including(*other.foldings)
        return both if both.n_parts <= _MOST_SPARE_PARTS and both.is_light(n_columns) else self

    def check_width(self, n_columns: int) -> None:
        widest = math.isqrt(_MOST_NUMBERS // self.n_parts) - 2
        if n_columns > widest:
            raise ValueError(
                f"{n_columns:,} columns are too many to summarise in chunks: the limit is {widest:,}, as "
                f"{self.n_parts} part(s) of the rows each take a square matrix, and all must fit in "
                f"{_MOST_NUMBERS >> 17} MB. Use fewer columns or folds, or bring the rows into memory."
            )

    def labels(self, positions: Indices) -> Indices:
        """The part of each row."""
        labels = np.zeros(len(positions), dtype=np.min_scalar_type(self.n_parts))
        for folding in self.foldings:
            labels *= folding.count
            labels += folding.labels(positions)
        return labels

    def splits(self, folding: Folding) -> Splits:
        folds = np.unravel_index(np.arange(self.n_parts), self.shape)[self.foldings.index(folding)]
        test = np.eye(folding.count, dtype=np.intp)[:, folds]
        return Splits(1 - test, test)


@dataclass(frozen=True, eq=False)
class Survey:
    """A summary of each part, or None if it has no rows, and a sample of the rows if the plan has one."""

    plan: Plan
    parts: list[Summary | None]
    sketch: RowSketch
    sample: Piece | None

    @classmethod
    def take(cls, chunks: Chunks, plan: Plan) -> "Survey":
        plan.check_width(chunks.n_columns)
        names = chunks.names
        return chunks.reduce(lambda piece: cls.of(piece, plan, names), cls.merge)

    @classmethod
    def of(cls, piece: Piece, plan: Plan, names: list[str] | None) -> "Survey":
        design = piece.design(plan.centre, names)
        labels = plan.labels(piece.positions) if plan.foldings else None
        parts = summarise(design, labels, plan.n_parts)
        sample = piece.take(is_sampled(piece.positions, plan.sampled_share)) if plan.sampled_share else None
        return cls(plan, parts, RowSketch.of(design.row_keys, piece), sample)

    @classmethod
    def merge(cls, surveys: Sequence["Survey"]) -> "Survey":
        present = (list(filter(None, alike)) for alike in zip(*(s.parts for s in surveys), strict=True))
        parts = [Summary.merge(alike) if alike else None for alike in present]
        samples = [survey.sample for survey in surveys if survey.sample is not None]
        sketch = RowSketch.merge([survey.sketch for survey in surveys])
        return cls(surveys[0].plan, parts, sketch, Piece.join(samples) if samples else None)

    def summary(self, counts: Indices | None = None) -> Summary:
        """Of the parts with a count of 1, or of all."""
        return Summary.merge([p for k, p in enumerate(self.parts) if p and (counts is None or counts[k])])


def summarise(
    design: RowDesign, labels: Indices | None, n_parts: int, precise: bool = False
) -> list[Summary | None]:
    """Summaries that merge with those of other rows to full precision, however far from zero they lie."""
    origin, spreads = np.append(design.means, design.y_mean), np.append(design.spreads, design.y_spread)
    if design.is_sparse or not ((np.abs(origin) > FAR_FROM_ZERO * spreads) & (spreads > 0)).any():
        return Summary.of_parts(design, labels, n_parts, precise)
    # Such a mean is rounded coarsely for its spread. From a rounded origin, what is left of it is kept too.
    near = make_design(design.X - design.means, design.y - design.y_mean, design.weights)
    parts = Summary.of_parts(near, labels, n_parts, precise)
    return [part and replace(part, origin=origin, offset=part.origin + part.offset) for part in parts]


def sample_share(n_rows: int) -> float:
    return min(MOST_SHUFFLED / n_rows, 1.0)


def is_sampled(positions: Indices, share: float) -> Mask:
    """Rows are chosen by their positions alone, and so alike however they are cut."""
    return uniform_draws(positions, _SAMPLE_SEED) < share
