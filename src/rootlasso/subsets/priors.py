"""The prior weight of a subset in each sparsity setting, as its code length L = log(1 / weight).

The three settings share one form. A subset is made of *units* (columns, or whole groups), units belong to
*families*, and L is a cost for the number of families in use plus j + log C(size, j) for each family that
gives j of its units. The coordinate and group settings have one family; in the sparse-group setting the
groups are the families.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln

from rootlasso._arrays import Floats, Indices, Mask

SETTINGS = ("coordinate", "group", "sparse-group")
# Term k of the sparse-group normaliser is below 0.22^k, so later ones are lost in rounding.
_NORMALISER_TERMS = 30


class Costs(NamedTuple):
    """The parts of L, in the form that kernels take."""

    by_families: Floats
    within: Floats  # within[first[f] + j] is the cost of j units from family f
    first: Indices


@dataclass(frozen=True)
class Prior:
    setting: str
    unit_of: Indices  # for each column
    family_of: Indices  # for each unit
    costs: Costs

    def units(self, support: Mask) -> Indices:
        return np.bincount(self.unit_of[support]).nonzero()[0]

    def columns(self, units: Indices) -> Mask:
        chosen = np.zeros(len(self.family_of), bool)
        chosen[units] = True
        return chosen[self.unit_of]

    def code_length(self, support: Mask) -> float:
        """L of a subset of the columns; infinite if it takes only part of a unit."""
        units = self.units(support)
        return self.length_of(units) if (self.columns(units) == support).all() else math.inf

    def length_of(self, units: Indices) -> float:
        """L of some distinct units."""
        counts = np.bincount(self.family_of[units])
        families = counts.nonzero()[0]
        by_families, within, first = self.costs
        return float(by_families[len(families)] + within[first[families] + counts[families]].sum())

    def pooled(self, n_settings: int) -> "Prior":
        """This prior's share of one that is spread evenly over several settings."""
        by_families = self.costs.by_families + math.log(n_settings)
        return replace(self, costs=self.costs._replace(by_families=by_families))


def _log_binomial(n: Any, k: Indices) -> Floats:
    log_factorials = gammaln(np.arange(1.0, np.max(n, initial=0) + 2))
    return np.asarray(log_factorials[n] - log_factorials[k] - log_factorials[n - k])


def _sparse_group_normaliser(sizes: Indices) -> float:
    """The sum over k of the mean product of k of the groups' masses."""
    masses = -np.expm1(-sizes) / (math.e * (math.e - 1))
    total, ending_here = 1.0, masses / max(len(sizes), 1)
    for k in range(1, min(len(sizes), _NORMALISER_TERMS) + 1):
        running = np.cumsum(ending_here)
        total += running[-1]
        ending_here = masses[k:] * running[:-1] * (k + 1) / max(len(sizes) - k, 1)
    return total


def make_prior(setting: str, groups: Indices) -> Prior:
    """The prior of one setting, given each column's group as a code from 0."""
    columns = np.arange(len(groups))
    group_sizes = np.bincount(groups)
    if setting == "sparse-group":
        unit_of, family_of, sizes = columns, groups, group_sizes
        used = np.arange(len(sizes) + 1)
        by_families = math.log(_sparse_group_normaliser(sizes)) + used + _log_binomial(len(sizes), used)
    else:
        unit_of, n_units = (groups, len(group_sizes)) if setting == "group" else (columns, len(groups))
        family_of, sizes = np.zeros(n_units, np.intp), np.array([n_units])
        by_families = np.full(2, math.log((math.e - math.exp(-n_units)) / (math.e - 1)))
    first = np.cumsum(sizes + 1) - (sizes + 1)
    taken = np.arange((sizes + 1).sum()) - np.repeat(first, sizes + 1)
    within = taken + _log_binomial(np.repeat(sizes, sizes + 1), taken)
    return Prior(setting, unit_of, family_of, Costs(by_families, within, first))
