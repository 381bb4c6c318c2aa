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

    def measure(self, units: Indices) -> Subset:
        support = self.prior.columns(units)
        projection, length = self.problem.project(support), self.prior.code_length(support)
        value = score(self.criterion, projection.rss, projection.rank, length, len(units))
        return Subset(support, projection, length, value)

    def arrange(self, units: Indices) -> Indices:
        """The columns of some units, unit by unit in the order given."""
        place = np.full(len(self.widths), -1)
        place[units] = np.arange(len(units))
        places = place[self.prior.unit_of]
        columns = np.flatnonzero(places >= 0)
        return columns[places[columns].argsort(kind="stable")]
