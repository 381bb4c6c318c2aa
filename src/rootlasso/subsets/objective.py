"""A problem, a prior and a criterion together: what both searches minimise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rootlasso._arrays import Indices, Mask
from rootlasso.subsets.criterion import Criterion, score
from rootlasso.subsets.priors import Prior
from rootlasso.subsets.problem import Problem, Projection


@dataclass(frozen=True)
class Subset:
    """A subset of the candidates, measured on the data."""

    support: Mask
    projection: Projection
    length: float
    score: float


@dataclass(frozen=True)
class Objective:
    problem: Problem
    prior: Prior
    criterion: Criterion

    @cached_property
    def widths(self) -> Indices:
        """The number of columns in each unit."""
        return np.bincount(self.prior.unit_of)

    @cached_property
    def has_wide_units(self) -> bool:
        return len(self.widths) < len(self.prior.unit_of)

    @cached_property
    def _by_unit(self) -> tuple[Indices, Indices]:
        """The columns, unit by unit, and where each unit ends among them."""
        return self.prior.unit_of.argsort(kind="stable"), self.widths.cumsum()

    def measure(self, units: Indices) -> Subset:
        support = self.prior.columns(units)
        projection, length = self.problem.project(support), self.prior.length_of(units)
        value = score(self.criterion, projection.rss, projection.rank, length, len(units))
        return Subset(support, projection, length, value)

    def arrange(self, units: Indices) -> Indices:
        """The columns of some units, unit by unit in the order given."""
        (columns, ends), widths = self._by_unit, self.widths[units]
        shifts = (ends[units] - widths.cumsum()).repeat(widths)
        return columns[shifts + np.arange(len(shifts))]
