"""A column of text as codes, so that folds and matrices are made with NumPy alone."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from rootlasso._arrays import Indices, Mask
from rootlasso.tables import cells

MISSING = -1


@dataclass(frozen=True, eq=False)
class Labels:
    """Each row's code is a position in `distinct`, which is sorted, or `MISSING`."""

    distinct: list[str]
    codes: Indices

    @classmethod
    def of(cls, text: pl.Series) -> "Labels":
        """From untidy text. Only its distinct cells are tidied."""
        spellings = text.drop_nulls().unique()
        # A column of codes is written as 1.0 or 1, as the file happens to have gaps or not.
        tidy = cells.tidy(spellings).str.replace(r"^(-?[0-9]+)[.,]00?$", "$1").to_list()
        distinct = sorted(set(tidy) - {None})
        positions = {label: code for code, label in enumerate(distinct)}
        codes = np.array([*(positions.get(label, MISSING) for label in tidy), MISSING], dtype=np.intp)
        spelling = text.cast(pl.Enum(spellings)).to_physical().cast(pl.Int64).fill_null(MISSING)
        return cls(distinct, codes[spelling.to_numpy()])

    def __getitem__(self, rows: Indices | Mask | slice) -> "Labels":
        return Labels(self.distinct, self.codes[rows])

    def counts(self) -> Indices:
        """How many rows have each of `distinct`."""
        return np.bincount(self.codes + 1, minlength=len(self.distinct) + 1)[1:]
