"""Minimise an objective: prove the optimum where the budget allows, and search locally where it does not."""

import math
from dataclasses import dataclass

import numpy as np

from rootlasso._arrays import Mask
from rootlasso.subsets.criterion import score
from rootlasso.subsets.exact import ExactSearch
from rootlasso.subsets.local import local_search
from rootlasso.subsets.objective import Objective, Subset
from rootlasso.subsets.starts import path_starts

_LARGEST_FACTOR = 1 << 21
# With few columns the proof is often done before a local search would be.
_FEW_COLUMNS, _FIRST_NODES = 64, 1000
_SHORT_PATH, _LONG_PATH = 40, 800  # columns


@dataclass(frozen=True)
class Outcome:
    best: Subset
    lower_bound: float  # on the score of any subset that beats both `best` and the cutoff
    nodes: int


def _factor_size(objective: Objective) -> int:
    width = len(objective.problem.candidates)
    return width * min(width, objective.problem.design.n_rows)


def default_budget(objective: Objective) -> int:
    """Nodes for about two seconds: a node's cost grows with its factor."""
    size = _factor_size(objective)
    return int(6e8 / (1500 + size + size**1.5 / 300))


def _least_score(objective: Objective, n_units: int, rank: int) -> float:
    """A bound for subsets of at least `n_units` units and this rank, were they to fit exactly."""
    by_families, within, first = objective.prior.costs
    length = within[n_units:].min() if len(first) == 1 else n_units
    rank *= objective.problem.kept_are_firm
    return score(objective.criterion, 0.0, rank, float(by_families[1:].min() + length), n_units)


def _is_hopeless(objective: Objective, target: float, budget: int) -> bool:
    """Whether the budget would be spent on nodes with too many open columns for any bound to bite."""
    n_units, rows = len(objective.widths), objective.problem.rows
    excess = n_units - max(rows / 2, min(rows, 80)) / objective.widths.mean()
    # Such a node has taken some units and deleted fewer than `excess`. The last one taken needs no node.
    nodes = 1.0
    for taken in range(1, n_units):
        if excess <= 0 or _least_score(objective, taken + 1, taken + 1) >= target:
            break
        nodes *= (excess + taken) / taken
        if nodes > budget:
            return True
    return False


def _search_from_paths(objective: Objective, best: Subset) -> Subset:
    rows, width = objective.problem.rows, len(objective.problem.candidates)
    best = local_search(objective, best, path_starts(objective, int(min(_SHORT_PATH, rows / 4))))
    deep = int(min(_LONG_PATH, rows / 3, width))
    # A signal spread over many columns can show only once most of them are in. A poor fit or a large
    # subset is the sign of one.
    if deep > 2 * _SHORT_PATH and (best.projection.rss > 0.6 or best.support.sum() > 1.2 * _SHORT_PATH):
        return local_search(objective, best, path_starts(objective, deep))
    return best


def search(
    objective: Objective,
    budget: int,
    *,
    may_give_up: bool,
    cutoff: float = math.inf,
    hint: Mask | None = None,
) -> Outcome:
    """The best subset found, which is no worse than `hint`. Above `cutoff` it need not be optimal."""
    units, width = np.arange(len(objective.widths)), len(objective.problem.candidates)
    best = objective.measure(units[:0])
    if not len(units) or _least_score(objective, 1, 1) >= min(best.score, cutoff):
        return Outcome(best, math.inf, 0)
    if hint is not None:
        best = min(best, objective.measure(objective.prior.units(hint)), key=lambda subset: subset.score)
    exact = None
    if width <= _FEW_COLUMNS:
        exact = ExactSearch(objective, units, cutoff)
        best = exact.improve(best, min(_FIRST_NODES, budget))
        if exact.lower_bound == math.inf:
            return Outcome(best, math.inf, exact.nodes)
    fresh, best = not best.support.any(), _search_from_paths(objective, best)
    if may_give_up and _is_hopeless(objective, min(best.score, cutoff), budget):
        budget = int(width < objective.problem.rows)  # the root's bound is then worth having
    # A local search that sets out from the empty subset has tried the best single column.
    plain = objective.prior.setting == "coordinate" and width > 1 and not len(objective.problem.kept)
    unseen = 2 if fresh and plain else 1
    if _least_score(objective, unseen, unseen) >= min(best.score, cutoff):
        return Outcome(best, math.inf, exact.nodes if exact else 0)
    if exact is None and (not budget or _factor_size(objective) > _LARGEST_FACTOR):
        return Outcome(best, _least_score(objective, unseen, unseen), 0)
    exact = exact or ExactSearch(objective, units, cutoff)
    found = exact.improve(best, budget)
    if found is not best and exact.lower_bound < math.inf:
        found = local_search(objective, found, [])
    return Outcome(found, exact.lower_bound, exact.nodes)


def search_settings(objectives: list[Objective], max_nodes: int | None) -> tuple[Objective, Outcome]:
    """The best subset under any of several priors, which share the budget."""
    budget = default_budget(objectives[0]) if max_nodes is None else max_nodes
    results: list[tuple[Objective, Outcome]] = []
    cutoff, nodes = math.inf, 0
    for place, objective in enumerate(objectives):
        share = (budget - nodes) // (len(objectives) - place)
        outcome = search(objective, share, may_give_up=max_nodes is None, cutoff=cutoff)
        results.append((objective, outcome))
        cutoff, nodes = min(cutoff, outcome.best.score), nodes + outcome.nodes
    objective, outcome = min(results, key=lambda pair: (pair[1].best.score, pair[1].best.length))
    return objective, Outcome(outcome.best, min(pair[1].lower_bound for pair in results), nodes)
