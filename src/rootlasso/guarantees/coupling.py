"""A coupling of whole rows that moves them little, found in near-linear time.

Both samples are cut into equally heavy bundles of neighbouring rows: single rows, when sizes and weights
allow. Each pass splits the matched bundles into small blocks of neighbours and rematches every block exactly.
Between passes, the cost of moving grows along the directions that set the bound.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from rootlasso._arrays import Floats, Indices
from rootlasso.guarantees.coupling_bounds import Gauge, column_norms
from rootlasso.guarantees.slices import Plan, Sample, Slices, monotone_plan

_BLOCK = 128
_SPLIT_COLUMNS = 8


class Coupling(NamedTuple):
    bound: float
    column_moves: Floats
    kind: str


def tightest_coupling(
    slices: Slices, gauge: Gauge, lower: float, direction: Floats, passes: int, rng: np.random.Generator
) -> Coupling:
    """The best of three: rows as given, rows matched, and rows sorted along the widest slice."""

    def measured(plan: Plan, kind: str) -> Coupling:
        moves = slices.moves(plan)
        # Where an upper bound meets its lower one, rounding may leave them in either order.
        norms = np.maximum(column_norms(moves, plan.mass, slices.r), slices.column_distances)
        return Coupling(max(gauge.bound(moves, plan.mass, slices.r), lower), norms, kind)

    found = [measured(pairing, "paired")] if (pairing := slices.pairing()) else []
    if found and found[0].bound <= lower * (1 + 1e-9):
        return found[0]
    ordered = measured(slices.plan_along(direction), "sorted")
    if slices.width == 1:
        return ordered
    matched = measured(_matching(slices, gauge, lower, passes, rng), "matched")
    found.append(matched)
    # Sorting may lower the largest move by scrambling every other column, which would spoil the Shift.
    wasted, wasted_by_sorting = ((c.column_moves - slices.column_distances).sum() for c in (matched, ordered))
    if not gauge.by_column or wasted_by_sorting <= 1.1 * wasted:
        found.append(ordered)
    return min(found, key=lambda coupling: coupling.bound)


def _matching(slices: Slices, gauge: Gauge, lower: float, passes: int, rng: np.random.Generator) -> Plan:
    first, second = slices.leading.first, slices.leading.second
    count = max(len(first), len(second))
    (pieces, a), (other_pieces, b) = _bundles(first, count, rng), _bundles(second, count, rng)
    partners = _match(a, b, slices, gauge, lower, passes, rng)

    order = np.argsort(np.argsort(partners)[other_pieces.second], kind="stable")
    plan = monotone_plan(pieces.mass, other_pieces.mass[order])
    return Plan(pieces.first[plan.first], other_pieces.first[order[plan.second]], plan.mass)


def _bundles(sample: Sample, count: int, rng: np.random.Generator) -> tuple[Plan, Floats]:
    """A plan from the rows to `count` equally heavy bundles, and the mean row of each bundle."""
    if sample.is_even and len(sample) == count:
        return Plan(np.arange(count), np.arange(count), sample.shares), sample.rows
    (order,), _ = _neighbourhoods(sample.rows[None], 2, rng)
    plan = monotone_plan(sample.shares[order], np.ones(count))
    plan = plan._replace(first=order[plan.first])
    mixing = sparse.csr_array((plan.mass * count, (plan.second, plan.first)), shape=(count, len(sample)))
    return plan, mixing @ sample.rows


def _match(
    a: Floats, b: Floats, slices: Slices, gauge: Gauge, lower: float, passes: int, rng: np.random.Generator
) -> Indices:
    """For each row of `a`, its partner in `b`."""
    centred_a, centred_b = a - a.mean(axis=0), b - b.mean(axis=0)
    partners = best = np.arange(len(a))
    # No coupling gets below the lower bound, so pressing a column past it would only loosen the others.
    least, enough = np.inf, (1.005 * lower) ** 2 if gauge.by_column else 0.0
    log_costs, metric = np.zeros((a.shape[1],) * 2), np.eye(a.shape[1])
    for step in range(passes):
        x, y = centred_a @ metric, centred_b @ metric
        if step == 0:
            (rows, others), edges = _neighbourhoods(np.stack([x, y]), _BLOCK, rng)
        else:
            (rows,), edges = _neighbourhoods((x + y[partners])[None], _BLOCK, rng)
            others = partners[rows]
        partners = np.empty_like(partners)
        for start, stop in pairwise(edges):
            block, other_block = rows[start:stop], others[start:stop]
            partners[block] = other_block[_assignment(x[block], y[other_block])]

        strains, axes = np.linalg.eigh(gauge.strain(b[partners] - a, slices.leading_columns, slices.r))
        worst = max(strains[-1], enough)
        if worst <= least * (1 + 1e-3):
            least, best = worst, partners
        if worst == enough or step == passes - 1:
            continue
        excess = np.maximum(strains - enough, 0) / max(worst - enough, 0.1 * worst)
        log_costs += (axes * excess**2) @ axes.T
        levels, axes = np.linalg.eigh(log_costs)
        metric = axes * np.exp((levels - levels[-1]) / 2)
    return best


def _assignment(x: Floats, y: Floats) -> Indices:
    # Constants in a row or column change no assignment, but taking them out shortens the solver's paths.
    costs = (x.mean(axis=0) - x) @ (y - y.mean(axis=0)).T
    costs -= costs.min(axis=0)
    return linear_sum_assignment(costs)[1]


def _neighbourhoods(points: Floats, size: int, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """An order for each of some equally large sets of points, and the edges of blocks of at most `size`.

    Blocks are split again and again near their middle, all sets alike, across a random direction that leans
    towards the block's longest.
    """
    count = points.shape[1]
    if points.shape[2] > _SPLIT_COLUMNS:
        few = points[0, rng.integers(count, size=256)]
        few -= few.mean(axis=0)
        points = points @ np.linalg.qr(few.T @ (few @ rng.standard_normal((few.shape[1], _SPLIT_COLUMNS))))[0]
    orders, edges = np.tile(np.arange(count), (len(points), 1)), np.array([0, count])
    sets = np.arange(len(points))[:, None]
    while (sizes := np.diff(edges)).max() > size:
        starts = edges[:-1]
        points = points - (np.add.reduceat(points, starts, axis=1) / sizes[:, None]).repeat(sizes, axis=1)
        leaning = np.einsum("sij,si->ij", points, points @ rng.standard_normal(points.shape[2]))
        heights = np.einsum("sij,ij->si", points, np.add.reduceat(leaning, starts).repeat(sizes, axis=0))
        # One sort serves all blocks: each block's heights are squeezed into a unit interval of its own.
        spans = 2.01 * np.maximum.reduceat(np.abs(heights).max(axis=0), starts) + 1e-300
        ranks = np.argsort(heights / spans.repeat(sizes) + np.arange(len(sizes)).repeat(sizes), axis=1)
        points, orders = points[sets, ranks], orders[sets, ranks]
        cuts = starts + np.rint(sizes * rng.uniform(0.4, 0.6, len(sizes))).astype(np.intp)
        edges = np.union1d(edges, cuts[sizes > size])
    return orders, edges
