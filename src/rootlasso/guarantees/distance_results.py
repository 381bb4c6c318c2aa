"""What a measured distance says."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from rootlasso._arrays import Floats
from rootlasso._records import Record, text_table
from rootlasso.shifts import Shift

_SHOWN_COLUMNS = 12


@dataclass(frozen=True, repr=False, eq=False)
class Distance(Record):
    """Bounds on a max-sliced Wasserstein distance between two samples (not their populations).

    Attributes:
        lower: The distance along `direction`. The search may have missed a wider one.
        upper: A proved bound, from one coupling of whole rows.
        direction: Of norm 1, with an entry for each column.
        column_distances: Each column's own distance. It is a lower bound on how far that column must move.
        column_moves: How far the coupling behind `upper` moves each column, in L^r.
        coupling: How that coupling joins rows: `"paired"` (as given), `"matched"` or `"sorted"`.
        names: The columns' names, if the samples were frames.
    """

    lower: float
    upper: float
    direction: Floats
    r: float
    column_distances: Floats
    column_moves: Floats
    coupling: str
    names: list[str] | None
    _measure_floor: Callable[[], float] = field(kw_only=True)

    @cached_property
    def floor(self) -> float:
        """The `lower` that sampling alone gives: its mean over five random deals of the pooled rows.

        It costs five searches, so it is computed when first read or printed.
        """
        return self._measure_floor()

    def to_dict(self) -> dict[str, Any]:
        """Every figure, the floor included, in plain JSON types."""
        shown = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        plain = {name: v.tolist() if isinstance(v, np.ndarray) else v for name, v in shown.items()}
        return plain | {"floor": self.floor}

    def _labels(self) -> list[str]:
        return self.names or [f"column {j}" for j in range(len(self.column_moves))]

    def _describe(self, title: str, lines: list[tuple[str, float, float, float]]) -> str:
        """`lines` hold a label, a part in the direction, an own distance and a move under the coupling."""
        lines = sorted(lines, key=lambda line: (-abs(line[1]), -line[2]))
        rows = [(label, f"{part:.2f}", f"{own:.3g}", f"{move:.3g}") for label, part, own, move in lines]
        table = text_table(["", "direction", "own distance", "coupled move"], rows[:_SHOWN_COLUMNS])
        hidden = f"\n... and {len(rows) - _SHOWN_COLUMNS} more" if len(rows) > _SHOWN_COLUMNS else ""
        return (
            f"{title} (r = {self.r:g}) is at least {self.lower:.4g} and at most {self.upper:.4g}.\n"
            f"Sampling alone would put the lower figure near {self.floor:.3g}.\n\n{table}{hidden}\n\n"
            "A column's own distance is only a lower bound on its move. The coupled moves hold all at once,\n"
            f"with the rows {self.coupling}."
        )

    def __str__(self) -> str:
        lines = zip(self._labels(), self.direction, self.column_distances, self.column_moves, strict=True)
        return self._describe("The max-sliced Wasserstein distance", list(lines))


@dataclass(frozen=True, repr=False, eq=False)
class ShiftDistance(Distance):
    """Bounds on the radius of the least `Ball` about the first sample that holds the second.

    Distances and moves are in the first sample's standard deviations. `direction` is in the data's own units
    and has the outcome last: `lower` is the distance between the two samples of `[X, y] @ direction`.

    Attributes:
        standard_direction: The same direction in standard units, which shows the columns that moved.
        outcome_distance: The outcome's own distance, a lower bound like those of the columns.
        outcome_move: How far the coupling moves the outcome.
    """

    standard_direction: Floats
    outcome_distance: float
    outcome_move: float

    @property
    def shift(self) -> Shift:
        """A `Shift` that provably holds the second sample: the coupling's moves, by name for frames."""
        moves = self.column_moves.tolist()
        return Shift(dict(zip(self.names, moves, strict=True)) if self.names else moves, self.outcome_move)

    def __str__(self) -> str:
        lines = zip(
            [*self._labels(), "(outcome)"],
            self.standard_direction,
            [*self.column_distances, self.outcome_distance],
            [*self.column_moves, self.outcome_move],
            strict=True,
        )
        return self._describe("The shift, in standard deviations", list(lines))
