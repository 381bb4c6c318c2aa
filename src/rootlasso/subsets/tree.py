"""Branch and bound over units, depth first, on a stack of triangular factors.

Level l of the stack has l units taken and projected out. A branch takes the most promising open unit on the
next level and deletes it on this one. For each size a node keeps a *floor* under the RSS of the subsets below
it, and it ends when no size's floor is low enough to beat the best subset so far.

Pivots do not reveal the numerical rank, so the tree only brackets it. It projects out every residual above
rounding, which can only lower the floors, and counts towards the rank only *sure* columns, whose least
singular value is provably above the tolerance. Where the two counts differ, the caller measures the subset.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from rootlasso._arrays import Floats, Indices
from rootlasso._jit import subroutine
from rootlasso.subsets.compiling import linked_kernel
from rootlasso.subsets.criterion import EXACT_FIT, Criterion, ranking_terms, score
from rootlasso.subsets.priors import Costs, Prior
from rootlasso.subsets.problem import ROUNDING, Conditioning
from rootlasso.subsets.relaxation import Relaxation, extract_diagonal, make_relaxation, tighten
from rootlasso.subsets.rotations import delete, dot, project

# Fields of a level's `counts`. EXTRACTED is the width at which its diagonal was found, or 0. The rank of
# the COLUMNS that are taken is between SURE and SPANNED.
WIDTH, COLUMNS, SURE, SPANNED, TAKEN, EXTRACTED = range(6)
# Fields of `progress`, and of `values`. DOUBT is the level of a subset to measure before going on, or -1.
LEVEL, NODES, BEST_SIZE, DOUBT = range(4)
BEST, ABANDONED = range(2)
_ROUNDS = 2
_REEXTRACT_SHARE = 0.88
_LEAST_PIVOT = 1e-5
_FEW_DEPENDENT = 8
# Numba would compile a subroutine again for a plain literal.
_ZERO: Any = np.intp(0)


class Stack(NamedTuple):
    """The first axis is the level."""

    factors: Floats
    units: Indices  # of each open column; a unit's columns are adjacent, and so are a family's units
    diagonals: Floats
    coefs: Floats
    growths: Floats  # as in `Conditioning`, on the sure columns taken
    floors: Floats  # by the number of units in all; infinite for a size that is ruled out
    counts: Indices
    bounds: Floats  # on the score of any subset below


class Sizes(NamedTuple):
    """Work space. Indexed by how many more units are taken, but for `in_family`."""

    length: Floats  # the least code length
    slope: Floats
    offset: Floats
    room: Floats  # the RSS below which a subset would be the best so far
    ordered: Floats
    in_family: Indices


class Tree(NamedTuple):
    stack: Stack
    sizes: Sizes
    relaxation: Relaxation
    costs: Costs
    family_of: Indices
    least_rank: Indices  # by the number of units: a subset of lower rank loses to a part of itself
    nullity: int  # this and the next as in `Conditioning`
    sure_pivot: float
    rounding: float  # not a global, which the cache would keep after an edit
    progress: Indices
    values: Floats
    best_units: Indices


@subroutine
def _insert(ordered: Floats, count: int, value: float) -> None:
    while count > 0 and ordered[count - 1] > value:
        ordered[count] = ordered[count - 1]
        count -= 1
    ordered[count] = value


@subroutine
def _least_lengths(tree: Tree, level: int, n_units: int, most: int) -> None:
    """For up to `most` more units, a lower bound on L. It is exact for none, and with one family."""
    by_families, within, first = tree.costs
    length, in_family = tree.sizes.length, tree.sizes.in_family
    units, starts = tree.stack.units[level], tree.relaxation.starts
    used, length[0] = 0, 0.0
    for above in range(1, level + 1):
        family = tree.family_of[tree.stack.counts[above, TAKEN]]
        place = first[family] + in_family[family]
        length[0] += within[place + 1] - within[place]
        used += in_family[family] == 0
        in_family[family] += 1
    unit, in_used, unused, widest = 0, 0, 0, 1
    while unit < n_units:
        family, before = tree.family_of[units[starts[unit]]], unit
        while unit < n_units and tree.family_of[units[starts[unit]]] == family:
            unit += 1
        place = first[family] + in_family[family]
        for more in range(min(unit, most), 0, -1):
            least = math.inf
            for here in range(max(more - before, 0), min(more, unit - before) + 1):
                least = min(least, length[more - here] + within[place + here] - within[place])
            length[more] = least
        if in_family[family]:
            in_used += unit - before
        else:
            unused, widest = unused + 1, max(widest, unit - before)
    for more in range(most + 1):
        # The cost of the families in use is concave in their number, so least at one end.
        fewest = (max(more - in_used, 0) + widest - 1) // widest
        length[more] += min(by_families[used + fewest], by_families[used + min(more, unused)])
        if more and len(first) > 1:
            length[more] = math.floor(8 * length[more]) / 8  # few distinct values, for the memo
    for above in range(1, level + 1):
        in_family[tree.family_of[tree.stack.counts[above, TAKEN]]] = 0


@subroutine
def _count_unsure(tree: Tree, level: int) -> int:
    """How many open columns must be left out for the others to be sure."""
    factor, growths = tree.stack.factors[level], tree.sizes.ordered
    width, unsure = tree.stack.counts[level, WIDTH], 0
    if tree.nullity == 0:
        return 0
    for j in range(min(width, factor.shape[1])):
        growth, pivot = tree.stack.growths[level, j], abs(factor[j, j])
        for i in range(j):
            growth += abs(factor[j, i]) * growths[i]
        growths[j] = growth / pivot if pivot > growth * tree.sure_pivot else 0.0
        unsure += growths[j] == 0
    return unsure + max(width - factor.shape[1], 0)


@subroutine
def _least_rank(tree: Tree, level: int, columns: int, unsure: int) -> int:
    """Of the columns taken and some more, of which at most `unsure` are not sure."""
    counts = tree.stack.counts[level]
    return max(counts[SURE] + max(columns - unsure, 0), counts[COLUMNS] + columns - tree.nullity)


@subroutine
def _survey(tree: Tree, level: int) -> tuple[int, bool]:
    """Find the open units, and raise the floors by what all of them, or one, could explain.

    Returns their number, and whether the factor is far from singular. Leaves as each unit's promise about
    what it would explain alone.
    """
    factor, units, floors = tree.stack.factors[level], tree.stack.units[level], tree.stack.floors[level]
    starts, norms, promise = tree.relaxation.starts, tree.relaxation.norms, tree.relaxation.promise
    width, height = tree.stack.counts[level, WIDTH], factor.shape[1]
    n_units, nullity, dependent, spent, best_gain = 0, 0, -1, -1, 0.0
    for j in range(width):
        if j == 0 or units[j] != units[j - 1]:
            starts[n_units], promise[n_units] = j, 0.0
            n_units += 1
        norms[j] = dot(factor[j], factor[j], min(j + 1, height))
        if norms[j] > tree.rounding * tree.rounding:
            gain = dot(factor[j], factor[width], min(j + 1, height)) ** 2 / norms[j]
            promise[n_units - 1] += gain
            best_gain = max(best_gain, gain)
        elif starts[n_units - 1] == j:
            spent = n_units - 1
        pivot = abs(factor[j, j]) if j < height else 0.0
        nullity += pivot <= tree.sure_pivot
        if pivot <= _LEAST_PIVOT and dependent < 0:
            dependent = n_units - 1
    starts[n_units] = width
    floors[level] = dot(factor[width], factor[width], min(width + 1, height))
    for size in range(level + 1, level + n_units + 1):
        floors[size] = max(floors[size], factor[width, width] ** 2 if width < height else 0.0)
    if n_units == width > 0:
        floors[level + 1] = max(floors[level + 1], floors[level] * (1 - 1e-14) - best_gain)
    # Branching on a dependent unit soon brings the relaxation back, unless there are many.
    if spent >= 0 or (dependent >= 0 and nullity <= _FEW_DEPENDENT and width < height):
        promise[spent if spent >= 0 else dependent] = math.inf
    return n_units, dependent < 0 and width < height


@subroutine
def _find_room(tree: Tree, criterion: Criterion, level: int, n_units: int, most: int) -> None:
    sizes, starts, floors = tree.sizes, tree.relaxation.starts, tree.stack.floors[level]
    unsure = _count_unsure(tree, level)
    for unit in range(n_units):
        _insert(sizes.ordered, unit, float(starts[unit + 1] - starts[unit]))
    columns = 0
    for more in range(1, most + 1):
        columns += int(sizes.ordered[more - 1])
        sizes.room[more] = -1.0
        most_rank = tree.stack.counts[level, SPANNED] + more * sizes.ordered[n_units - 1]
        if floors[level + more] < math.inf and most_rank >= tree.least_rank[level + more]:
            rank = max(_least_rank(tree, level, columns, unsure), tree.least_rank[level + more])
            slope, offset = ranking_terms(criterion, rank, sizes.length[more], level + more)
            sizes.slope[more], sizes.offset[more] = slope, offset
            spare = tree.values[BEST] * (1 - 1e-12) - offset
            if spare > 0:
                sizes.room[more] = max(spare, EXACT_FIT) / slope


@subroutine
def _rule_out(tree: Tree, level: int, most: int) -> int:
    """Rule out the sizes whose floors are too high. Returns the most hopeful of the rest, or 0."""
    sizes, floors = tree.sizes, tree.stack.floors[level]
    hopeful, bound = 0, math.inf
    for more in range(1, most + 1):
        if floors[level + more] >= sizes.room[more]:
            floors[level + more] = math.inf
        elif sizes.slope[more] * floors[level + more] + sizes.offset[more] < bound:
            hopeful, bound = more, sizes.slope[more] * floors[level + more] + sizes.offset[more]
    tree.stack.bounds[level] = bound
    return hopeful


@subroutine
def _raise_floors(tree: Tree, level: int, n_units: int, most: int, base: float) -> float:
    """Apply the relaxation's bound. Returns the worth at or below which a unit is of no use at any size."""
    ordered, floors, room = tree.sizes.ordered, tree.stack.floors[level], tree.sizes.room
    for unit in range(n_units):
        _insert(ordered, unit, tree.relaxation.worth[unit])
    useless = math.inf
    for left_out in range(n_units):
        more = n_units - left_out
        if more <= most:
            floors[level + more] = max(floors[level + more], base)
            if floors[level + more] < room[more]:
                # To take a unit from outside the best `more` is to give up the least of them.
                useless = min(useless, ordered[left_out] * (1 - 1e-12) - (room[more] - base))
        base += ordered[left_out]
    return useless


@subroutine
def _close(tree: Tree, level: int, start: int, stop: int, taking: int) -> None:
    """Take some columns, or delete them."""
    stack = tree.stack
    factor, counts, growths = stack.factors[level], stack.counts[level], stack.growths[level]
    for _ in range(start, stop):
        height = min(start + 1, factor.shape[1])
        square = dot(factor[start], factor[start], height)
        counts[COLUMNS] += taking
        if taking and square > tree.rounding * tree.rounding:
            if tree.nullity and math.sqrt(square) > growths[start] * tree.sure_pivot:
                counts[SURE] += 1
                scale = growths[start] / square
                for j in range(counts[WIDTH]):
                    growths[j] += scale * abs(dot(factor[start], factor[j], min(j + 1, height)))
            project(factor, counts[WIDTH], start)
            counts[SPANNED] += 1
        else:
            delete(factor, counts[WIDTH], start)
        counts[WIDTH] -= 1
        for j in range(start, counts[WIDTH]):
            stack.units[level, j] = stack.units[level, j + 1]
            stack.diagonals[level, j] = stack.diagonals[level, j + 1]
            stack.coefs[level, j] = stack.coefs[level, j + 1]
            growths[j] = growths[j + 1]


@subroutine
def _copy_down(stack: Stack, level: int, start: int) -> None:
    """Begin the next level, which will take the unit whose first column is `start`."""
    width = stack.counts[level, WIDTH]
    for j in range(width + 1):
        target, source = stack.factors[level + 1, j], stack.factors[level, j]
        for i in range(min(width + 1, len(source))):
            target[i] = source[i]
        stack.units[level + 1, j] = stack.units[level, j]
        stack.diagonals[level + 1, j] = stack.diagonals[level, j]
        stack.coefs[level + 1, j] = stack.coefs[level, j]
        stack.growths[level + 1, j] = stack.growths[level, j]
    for size in range(stack.floors.shape[1]):
        stack.floors[level + 1, size] = stack.floors[level, size]
    for field in range(stack.counts.shape[1]):
        stack.counts[level + 1, field] = stack.counts[level, field]
    stack.counts[level + 1, TAKEN] = stack.units[level, start]
    stack.bounds[level + 1] = stack.bounds[level]


@subroutine
def _offer(tree: Tree, criterion: Criterion, level: int) -> None:
    """Keep the units taken so far, if they are the best subset yet."""
    counts = tree.stack.counts
    rank = _least_rank(tree, level, _ZERO, _ZERO)
    value = score(criterion, tree.stack.floors[level, level], rank, tree.sizes.length[0], level)
    if not value < tree.values[BEST] * (1 - 1e-12):
        return
    if rank < counts[level, SPANNED]:
        tree.progress[DOUBT] = level
    else:
        tree.values[BEST], tree.progress[BEST_SIZE] = value, level
        for above in range(level):
            tree.best_units[above] = counts[above + 1, TAKEN]


@linked_kernel
def explore(tree: Tree, criterion: Criterion, max_nodes: int, max_work: float) -> None:
    """Go on to the end, to a doubt, to `max_nodes` visited in all, or for about `max_work` steps."""
    stack, work, progress = tree.stack, tree.relaxation, tree.progress
    progress[DOUBT] = -1
    while progress[LEVEL] >= 0 and progress[DOUBT] < 0 and progress[NODES] < max_nodes and max_work > 0:
        level, starts = progress[LEVEL], work.starts
        counts, factor = stack.counts[level], stack.factors[level]
        width, useless = counts[WIDTH], -1.0
        progress[NODES] += 1
        max_work -= (20 + width) ** 2
        n_units, regular = _survey(tree, level)
        most = n_units
        while most and stack.floors[level, level + most] == math.inf:
            most -= 1
        _least_lengths(tree, level, n_units, most)
        _offer(tree, criterion, level)
        _find_room(tree, criterion, level, n_units, most)
        hopeful = _rule_out(tree, level, most)
        for _ in range(_ROUNDS if regular else 0):
            if hopeful:
                if not 0 < _REEXTRACT_SHARE * counts[EXTRACTED] < width:
                    extract_diagonal(factor, width, stack.diagonals[level], work)
                    counts[EXTRACTED] = width
                    max_work -= width**3 / 20
                base = tighten(factor, stack.diagonals[level], stack.coefs[level], work, n_units, hopeful)
                useless = _raise_floors(tree, level, n_units, most, base)
                hopeful = _rule_out(tree, level, most)
        if not hopeful or level + 1 == len(stack.bounds):
            tree.values[ABANDONED] = min(tree.values[ABANDONED], stack.bounds[level])
            progress[LEVEL] -= 1
            continue
        chosen, strongest = 0, -1.0
        for unit in range(n_units - 1, -1, -1):
            if work.worth[unit] <= useless:
                _close(tree, level, starts[unit], starts[unit + 1], _ZERO)
            elif work.promise[unit] >= strongest:
                chosen, strongest = unit, work.promise[unit]
        if counts[WIDTH] == width:
            _copy_down(stack, level, starts[chosen])
            for taking in range(2):
                _close(tree, level + taking, starts[chosen], starts[chosen + 1], taking)
            progress[LEVEL] += 1


def make_tree(
    factor: Floats,
    units: Indices,
    prior: Prior,
    conditioning: Conditioning,
    depth: int,
    least_rank: Indices,
    cutoff: float,
) -> Tree:
    """A search, among subsets of under `depth` units, for a score below `cutoff`. `factor` is R itself."""
    height, width = factor.shape[0], len(units)
    stack = Stack(
        factors=np.empty((depth, width + 1, height)),
        units=np.zeros((depth, width + 1), np.intp),
        diagonals=np.zeros((depth, width + 1)),
        coefs=np.zeros((depth, width + 1)),
        growths=np.zeros((depth, width + 1)),
        floors=np.zeros((depth, width + 1)),
        counts=np.zeros((depth, 6), np.intp),
        bounds=np.zeros(depth),
    )
    stack.factors[0], stack.units[0, :width], stack.counts[0, WIDTH] = factor.T, units, width
    stack.growths[0, :width], stack.counts[0, SPANNED] = conditioning.growths, conditioning.surplus
    length, slope, offset, room, ordered = np.zeros((5, width + 1))
    return Tree(
        stack=stack,
        sizes=Sizes(length, slope, offset, room, ordered, np.zeros(len(prior.costs.first), np.intp)),
        relaxation=make_relaxation(width, height),
        costs=prior.costs,
        family_of=prior.family_of,
        least_rank=least_rank,
        nullity=conditioning.nullity,
        sure_pivot=conditioning.sure_pivot,
        rounding=ROUNDING,
        progress=np.array([0, 0, -1, -1]),
        values=np.array([cutoff, math.inf]),
        best_units=np.zeros(depth, np.intp),
    )
