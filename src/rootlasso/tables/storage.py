"""Keeps a file's numbers side by side in one array, which can then serve as the model's matrix uncopied."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from rootlasso._arrays import Floats
from rootlasso.tables import cells


class FrameBuilder:
    """Gathers blocks of rows. A column of `numeric` turns into text if any block holds it as text."""

    def __init__(self, names: list[str], numeric: list[str], decimal: str | None) -> None:
        self._names, self._decimal, self._height = names, decimal, 0
        self._places = {name: j for j, name in enumerate(numeric)}
        self._text = {name: [pl.Series([], dtype=pl.String)] for name in names if name not in self._places}
        self._numbers = np.empty((0, len(numeric)), order="F")

    def add(self, block: pl.DataFrame, rows_expected: int) -> None:
        start, self._height = self._height, self._height + block.height
        if self._height > len(self._numbers):  # Room that is never written to takes no memory.
            larger = np.empty((max(rows_expected, self._height + start), len(self._places)), order="F")
            larger[:start] = self._numbers[:start]
            self._numbers = larger
        for column in block if block.height else ():
            name = column.name
            if name not in self._text and column.dtype == pl.Float64:
                self._numbers[start : self._height, self._places[name]] = column.to_numpy()
                continue
            if name not in self._text:
                earlier = pl.Series(self._numbers[:start, self._places[name]])
                self._text[name] = [cells.to_text(earlier, self._decimal)]
            self._text[name].append(cells.to_text(column, self._decimal))

    def finish(self) -> tuple[pl.DataFrame, Floats]:
        """The frame, and the array in which its numbers lie."""
        height, width = self._height, len(self._places)
        storage = self._numbers.ravel(order="F")[: height * width].reshape((height, width), order="F")
        for j in range(1, width):  # Close the gaps that the spare room left between columns.
            storage[:, j] = self._numbers[:height, j]
        columns = {
            name: pl.concat(self._text[name], rechunk=False)
            if name in self._text
            else _series(storage[:, self._places[name]])
            for name in self._names
        }
        return pl.DataFrame(columns), storage


def _series(values: Floats) -> pl.Series:
    return pl.Series(values, nan_to_null=bool(np.isnan(values).any()))


def shared_matrix(storage: Floats | None, columns: Sequence[Floats]) -> Floats | None:
    """The part of `storage` that these columns are, if they are whole neighbouring columns of it."""
    if storage is None or len(columns[0]) != len(storage):
        return None
    places = {storage[:, j].ctypes.data: j for j in range(storage.shape[1])}
    found = [places.get(column.ctypes.data, -1) for column in columns]
    if found[0] < 0 or found != list(range(found[0], found[0] + len(columns))):
        return None
    matrix = storage[:, found[0] : found[0] + len(columns)]
    return None if np.isnan(matrix.sum()) else matrix
