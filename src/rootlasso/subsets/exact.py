"""Sets up the branch and bound, runs it in slices that can be interrupted, and reads off what it proved."""

import math

import numpy as np

from rootlasso._arrays import Floats, Indices
from rootlasso.subsets.objective import Objective, Subset
from rootlasso.subsets.problem import triangle_of
from rootlasso.subsets.tree import ABANDONED, BEST, BEST_SIZE, LEVEL, NODES, explore, make_tree

_STACK_NUMBERS = 1 << 26
_WORK_IN_A_SLICE = 2e7


def _orthogonal_units(factor: Floats, widths: Indices, tolerance: float) -> tuple[Floats, Indices]:
    """The same spans from orthogonal columns within each unit, which makes bounds tighter; and new widths."""
    blocks = []
    for block in np.split(factor[:, :-1], widths.cumsum()[:-1], axis=1):
        left, values, _ = np.linalg.svd(block, full_matrices=False)
        rank = max((values > tolerance).sum(), 1)
        blocks.append(left[:, :rank] * values[:rank])
    factor = triangle_of(np.column_stack([*blocks, factor[:, -1]]))
    return factor, np.array([block.shape[1] for block in blocks])


def _least_ranks(objective: Objective) -> Indices:
    """For each number of units, the rank below which fewer of them have the same span and no greater L."""
    within, sizes = objective.prior.costs.within, np.arange(len(objective.widths) + 1)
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
        factor, widths = problem.factor(objective.arrange(units)), objective.widths[units]
        if widths.max() > 1:
            factor, widths = _orthogonal_units(factor, widths, problem.tolerance)
        depth = min(len(units), objective.criterion.most_units, max(_STACK_NUMBERS // factor.size, 2)) + 1
        self._objective = objective
        self._tree = make_tree(
            factor, units.repeat(widths), prior, _least_ranks(objective), problem.tolerance, depth, cutoff
        )

    @property
    def nodes(self) -> int:
        return int(self._tree.progress[NODES])

    @property
    def lower_bound(self) -> float:
        """On the score of every subset that is not ruled out yet. Infinite once the proof is complete."""
        waiting = self._tree.stack.bounds[: self._tree.progress[LEVEL] + 1]
        return float(min(waiting.min(initial=math.inf), self._tree.values[ABANDONED]))

    def improve(self, best: Subset, max_nodes: int) -> Subset:
        """Go on until `max_nodes` have been visited in all. Returns `best`, or a better subset."""
        tree = self._tree
        tree.values[BEST], tree.progress[BEST_SIZE] = min(tree.values[BEST], best.score), -1
        while tree.progress[LEVEL] >= 0 and self.nodes < max_nodes:
            explore(tree, self._objective.criterion, max_nodes, _WORK_IN_A_SLICE)
        if tree.progress[BEST_SIZE] < 0:
            return best
        found = self._objective.measure(tree.best_units[: tree.progress[BEST_SIZE]])
        if found.projection.rss > 1e-14 and found.score > tree.values[BEST] * (1 + 1e-6):
            # Columns on the verge of collinearity can rank differently in two factorisations. The search
            # then pruned against a score that was not attained, and that score is all that it has proved.
            tree.values[ABANDONED] = min(tree.values[ABANDONED], tree.values[BEST])
        return found if found.score < best.score else best
