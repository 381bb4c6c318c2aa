"""Rows in chunks, which can be visited any number of times."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from rootlasso._arrays import Floats, Indices, Mask
from rootlasso.chunks.graph import for_each_chunk, merged
from rootlasso.designs import RowDesign, make_design
from rootlasso.designs.rows import CHUNK

Result = TypeVar("Result")
# From one block of each of some Dask arrays to its rows, as any number of checked (X, y, weights).
Reader: TypeAlias = Callable[..., Iterable[tuple[Floats, Floats, Floats | None]]]


class Piece(NamedTuple):
    """Some rows of positive weight. `positions` are their places among all such rows."""

    X: Floats
    y: Floats
    weights: Floats | None
    positions: Indices

    @classmethod
    def of(cls, X: Floats, y: Floats, weights: Floats | None, start: int = 0) -> "Piece":
        if weights is not None and not (counted := weights > 0).all():
            X, y, weights = X[counted], y[counted], weights[counted]
        return cls(X, y, weights, np.arange(start, start + len(y)))

    @classmethod
    def join(cls, pieces: Sequence["Piece"]) -> "Piece":
        fields: list[Any] = [
            None if arrays[0] is None else np.concatenate(arrays) for arrays in zip(*pieces, strict=True)
        ]
        return cls(*fields)

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def take(self, rows: slice | Mask) -> "Piece":
        weights = None if self.weights is None else self.weights[rows]
        return Piece(self.X[rows], self.y[rows], weights, self.positions[rows])

    def slabs(self) -> Iterator["Piece"]:
        """Views that are small enough for a copy of one to stay in the cache."""
        size = max(2 * CHUNK // self.X.shape[1], 1024)
        return (self.take(slice(start, start + size)) for start in range(0, len(self.y), size))

    def centred(self, means: Floats, y_mean: float) -> "Piece":
        return self._replace(X=self.X - means, y=self.y - y_mean)

    def design(self, centre: bool, names: list[str] | None = None) -> RowDesign:
        return make_design(self.X, self.y, self.weights, centre, names)


@dataclass(frozen=True, eq=False)
class Chunks:
    """Dask arrays with equally many blocks of rows, and how to read a block of each.

    Attributes:
        sizes: How many rows of positive weight each chunk has.
        heaviest: The largest weight, or None without weights.
    """

    arrays: tuple[Any, ...]
    read: Reader
    sizes: Indices
    heaviest: float | None
    n_columns: int
    names: list[str] | None

    @property
    def n_rows(self) -> int:
        return int(self.sizes.sum())

    def reduce(
        self, step: Callable[[Piece], Result | None], merge: Callable[[list[Result]], Result]
    ) -> Result:
        """One pass. Each piece has rows, and only what `step` makes of it leaves its worker."""
        import dask.array as da

        starts = da.from_array(self.sizes.cumsum() - self.sizes, chunks=1)
        return merged(for_each_chunk(partial(_visit, self.read, step, merge), starts, *self.arrays), merge)


def _visit(
    read: Reader,
    step: Callable[[Piece], Any],
    merge: Callable[[list[Any]], Any],
    starts: Indices,
    *blocks: Any,
) -> Any:
    start, total = int(starts[0]), None
    for rows in read(*blocks):
        piece = Piece.of(*rows, start)
        try:
            result = step(piece) if len(piece.y) else None
        except ValueError as error:
            raise ValueError(f"In the chunk that starts at row {start:,}: {error}") from None
        if result is not None:
            total = result if total is None else merge([total, result])
        start += len(piece.y)
    return total


def unserved(option: str, instead: str) -> ValueError:
    return ValueError(f"{option} needs all rows in memory, and these come in chunks. {instead}")
