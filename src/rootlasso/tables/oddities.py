"""Counts of the cells that an encoding had to make do with, which add up over the parts of a table."""

from collections import Counter
from dataclasses import dataclass

from rootlasso.tables.wording import counted, listing

# What fewer rows than this have in common is neither learnt nor saved: it would describe those very rows.
LEAST_ROWS = 3


@dataclass(frozen=True)
class Oddities:
    """For each column, its missing numbers and its cells of a level that the model lacks."""

    gaps: Counter[str]
    strange: Counter[str]

    def __add__(self, other: "Oddities") -> "Oddities":
        return Oddities(self.gaps + other.gaps, self.strange + other.strange)

    @property
    def notes(self) -> tuple[str, ...]:
        notes = []
        if self.gaps.total():
            filled = counted(self.gaps.total(), "missing number")
            notes.append(f"Filled {filled} with the training rows' mean, in {listing(+self.gaps)}.")
        if self.strange.total():
            notes.append(
                f"Unseen levels, and those of under {LEAST_ROWS} training rows, add nothing to a prediction: "
                f"{counted(self.strange.total(), 'cell')} in {listing(+self.strange)}."
            )
        return tuple(notes)
