"""Sets up the branch and bound, runs it in slices that can be interrupted, and reads off what it proved."""

import math
from functools import partial

import numpy as np

from rootlasso._arrays import Indices
from rootlasso.subsets.criterion import score
from rootlasso.subsets.objective import Objective, Subset
from rootlasso.subsets.tree import (
    ABANDONED,
    BEST,
    BEST_SIZE,
    DOUBT,
    LEVEL,
    NODES,
    SPANNED,
    TAKEN,
    explore,
    make_tree,
)

_STACK_NUMBERS = 1 << 26
_WORK_IN_A_SLICE = 2e7


def _least_ranks(objective: Objective) -> Indices:
    """For each number of units, the rank below which fewer of them have the same span and no greater L."""
    within, sizes = objective.prior.costs.within, np.arange(len(objective.widths) + 1)
    if not objective.problem.kept_are_firm:
        return np.zeros_like(sizes)
    if objective.criterion.variance == 0:
        return sizes
    if len(objective.prior.costs.first) > 1:
        return np.zeros_like(sizes)
    return np.minimum(np.maximum.accumulate(within).searchsorted(within, side="right"), sizes)


class ExactSearch:
    """Looks among some units for a subset that scores below `cutoff`."""

    def __init__(self, objective: Objective, units: Indices, cutoff: float) -> None:
        problem, prior = objective.problem, objective.prior
        units = units[prior.family_of[units].argsort(kind="stable")]
        factor, widths, conditioning = problem.factor(objective.arrange(units), objective.widths[units])
        depth = min(len(units), objective.criterion.most_units, max(_STACK_NUMBERS // factor.size, 2)) + 1
        self._objective = objective
        self._plant = partial(make_tree, factor, units.repeat(widths), prior, conditioning, depth)
        self._tree = self._plant(_least_ranks(objective), cutoff)
        # `_least_ranks` skips a subset in favour of a part with the same span. If the tolerance cuts a
        # direction from the part, the whole may keep it. This bounds the score of such a subset.
        self._skipped = math.inf

    @property
    def nodes(self) -> int:
        return int(self._tree.progress[NODES])

    @property
    def lower_bound(self) -> float:
        """On the score of every subset that is not ruled out yet. Infinite once the proof is complete."""
        waiting = self._tree.stack.bounds[: self._tree.progress[LEVEL] + 1]
        skipped = self._skipped if self._skipped < self._tree.values[BEST] * (1 - 1e-12) else math.inf
        return float(min(waiting.min(initial=math.inf), self._tree.values[ABANDONED], skipped))

    def improve(self, best: Subset, max_nodes: int) -> Subset:
        """Go on until `max_nodes` have been visited in all. Returns `best`, or a better subset."""
        best, tree = self._explore(best, max_nodes), self._tree
        if self.nodes < max_nodes and self._skipped < tree.values[BEST] * (1 - 1e-12):
            self._tree, self._skipped = self._plant(0 * tree.least_rank, tree.values[BEST]), math.inf
            self._tree.progress[NODES], self._tree.values[ABANDONED] = (
                tree.progress[NODES],
                tree.values[ABANDONED],
            )
            return self._explore(best, max_nodes)
        return best

    def _measure_doubt(self) -> Subset:
        """The subset whose rank the tree could only bracket."""
        stack, level = self._tree.stack, int(self._tree.progress[DOUBT])
        found = self._objective.measure(stack.counts[1 : level + 1, TAKEN])
        if (rank := found.projection.rank) < stack.counts[level, SPANNED] and self._tree.least_rank.any():
            uncut = score(self._objective.criterion, stack.floors[level, level], rank, found.length, level)
            self._skipped = min(self._skipped, uncut)
        return found

    def _explore(self, best: Subset, max_nodes: int) -> Subset:
        tree, objective = self._tree, self._objective
        tree.values[BEST], tree.progress[BEST_SIZE] = min(tree.values[BEST], best.score), -1
        while tree.progress[LEVEL] >= 0 and self.nodes < max_nodes:
            explore(tree, objective.criterion, max_nodes, _WORK_IN_A_SLICE)
            if tree.progress[DOUBT] >= 0:
                found = self._measure_doubt()
                if found.score < tree.values[BEST] * (1 - 1e-12):
                    best, tree.values[BEST], tree.progress[BEST_SIZE] = found, found.score, -1
        if tree.progress[BEST_SIZE] < 0:
            return best
        found = objective.measure(tree.best_units[: tree.progress[BEST_SIZE]])
        if found.projection.rss > 1e-14 and found.score > tree.values[BEST] * (1 + 1e-6):
            # Two factorisations of nearly collinear columns can differ in the RSS. The search then pruned
            # against a score that was not attained, and that score is all that it has proved.
            tree.values[ABANDONED] = min(tree.values[ABANDONED], tree.values[BEST])
        return found if found.score < best.score else best
