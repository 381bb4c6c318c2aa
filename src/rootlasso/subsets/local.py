"""Local search for any number of columns: moves within a small pool, which is redrawn around the best subset."""

from collections.abc import Sequence

import numpy as np

from rootlasso._arrays import Floats, Indices, Mask
from rootlasso.subsets.exact import ExactSearch
from rootlasso.subsets.moves import BEST, LEAST_RSS, make_walker, wander
from rootlasso.subsets.objective import Objective, Subset

# Columns in a pool, beside those of the subsets that it starts from.
_NEWCOMERS = 64
_RESTARTS = 8
_LARGEST_BASIS = 1 << 24
# The criterion can dip at several sizes, so a first walk goes far. Short ones then exchange a few units.
_LONG_WALKS = np.array([-48, 24]), np.array([32, -48])
_SHORT_WALKS = np.array([0, 2, -4, 2, 0]), np.array([6, -12, 6, 0])


def _gains(objective: Objective, subset: Subset) -> tuple[Floats, Floats]:
    """For each candidate, what the RSS would fall by if it were added, and if it replaced the best column."""
    problem, projection = objective.problem, subset.projection
    design, columns, basis = problem.design, projection.columns, projection.basis
    if len(basis) * (design.n_rows + design.n_columns) > _LARGEST_BASIS:
        basis = basis[:0]
    vectors = np.zeros((1, design.n_rows))
    if len(columns):
        vectors = design.products(
            columns, np.vstack([projection.coef, basis]) * problem.inverse_spreads[columns]
        )
    vectors[0] = design.outcome() / problem.y_scale - vectors[0]
    products = (design.gradients(vectors) * problem.inverse_spreads)[:, problem.candidates]
    pulls, leftovers = products[0], np.maximum(1 - np.square(products[1:]).sum(axis=0), 1e-10)
    adding = pulls**2 / leftovers
    if not len(basis) or not subset.support.any():
        return adding, adding
    # Dropping a column takes one direction from the span: a row of `lost`, in the basis.
    lost = basis.T[len(problem.kept) :]
    lengths = np.maximum(np.linalg.norm(lost, axis=1, keepdims=True), 1e-100)
    regained, along = lost / lengths @ products[1:], projection.coef[len(problem.kept) :, None] / lengths
    return adding, ((pulls + along * regained) ** 2 / (leftovers + regained**2) - along**2).max(axis=0)


def _newcomers(objective: Objective, subset: Subset, n_columns: int) -> Indices:
    """Units outside a subset that are likely to improve it, with about `n_columns` columns in all."""
    prior, widths = objective.prior, objective.widths
    adding, swapping = _gains(objective, subset)
    if widths.max() > 1:
        # A group pays for its rank and for its place in the prior.
        rankings = [np.bincount(prior.unit_of, adding) / (np.sqrt(widths) + 2) ** 2]
    else:
        rankings = [np.bincount(prior.unit_of, gains) for gains in (adding, swapping)]
    inside = prior.units(subset.support)
    if len(prior.costs.first) > 1:
        # A column costs less beside others of its group.
        company = np.bincount(prior.family_of, adding)[prior.family_of]
        company[np.isin(prior.family_of, prior.family_of[inside])] += adding.max()
        rankings.append(adding * company)
    chosen = []
    for ranking in rankings:
        ranking[inside] = -np.inf
        order = np.argpartition(-ranking, min(n_columns, len(ranking) - 1))[:n_columns]
        order = order[np.argsort(-ranking[order], kind="stable")]
        chosen.append(order[: max(widths[order].cumsum().searchsorted(n_columns // len(rankings)) + 1, 8)])
    return np.concatenate(chosen)


class _Pool:
    """Walks among a few units. Subsets are masks over them."""

    def __init__(self, objective: Objective, units: Indices) -> None:
        factor, prior = objective.problem.factor(objective.arrange(units)), objective.prior
        first_columns = np.append(0, objective.widths[units].cumsum())
        self._walker = make_walker(factor.T @ factor, first_columns, prior.family_of[units], prior.costs)
        self._criterion = objective.criterion
        self._descents: dict[bytes, tuple[float, Mask]] = {}

    def _walk(self, start: Mask, walks: Sequence[Indices]) -> tuple[float, Mask]:
        self._walker.best[:], self._walker.values[BEST] = start, np.inf
        for legs in walks:
            wander(self._walker, self._criterion, legs)
        return self._walker.values[BEST], self._walker.best.copy()

    def descend(self, start: Mask) -> tuple[float, Mask]:
        """Short walks, until they find nothing better."""
        key = start.tobytes()
        if key not in self._descents:
            value, end = self._descents[key] = self._walk(start, _SHORT_WALKS)
            self._descents[key] = self.descend(end)
        return self._descents[key]

    def roam(self, start: Mask) -> tuple[float, Mask]:
        return self.descend(self._walk(start, _LONG_WALKS)[1])

    def restart(self, subset: Mask, banned: Indices) -> tuple[float, Mask]:
        """Rebuild a subset without some of its units, and descend from there."""
        self._walker.banned[banned] = True
        rebuilt = self._walk(subset & ~self._walker.banned, [np.array([len(banned) + 2, 0, -4])])[1]
        self._walker.banned[banned] = False
        return self.descend(rebuilt)


def _polish(objective: Objective, subset: Subset) -> Subset:
    """The moves cannot see a residual that is nearly zero, but a triangular factor can."""
    near = np.union1d(objective.prior.units(subset.support), _newcomers(objective, subset, 16))
    return ExactSearch(objective, near, np.inf).improve(subset, 20 * len(near))


def _climb(objective: Objective, best: Subset, start: Indices, seen: set[bytes]) -> Subset:
    """Redraw the pool and move, until that no longer helps or leads to a subset that has been `seen`."""
    far = True
    while far or best.support.tobytes() not in seen:
        seen.add(best.support.tobytes())
        units = np.union1d(start, _newcomers(objective, best, _NEWCOMERS))
        pool = _Pool(objective, units)
        end = (pool.roam if far else pool.descend)(np.isin(units, start))[1]
        found = objective.measure(units[end])
        if not found.score < best.score * (1 - 1e-10) and best.score < np.inf:
            break
        far, best, start = end.sum() > len(start) + 24, found, units[end]
    return best


def _shake(objective: Objective, best: Subset, others: list[Indices], rng: np.random.Generator) -> Subset:
    """Leave a local optimum by banning some of its units at random."""
    inside = objective.prior.units(best.support)
    units = np.unique(np.concatenate([inside, *others, _newcomers(objective, best, _NEWCOMERS)]))
    pool = _Pool(objective, units)
    value, subset = pool.descend(np.isin(units, inside))
    for _ in range(_RESTARTS if len(inside) else 0):
        banned = rng.permutation(np.flatnonzero(subset))[: rng.integers(1, 5)]
        value, subset = min((value, subset), pool.restart(subset, banned), key=lambda pair: pair[0])
    return objective.measure(units[subset])


def local_search(objective: Objective, best: Subset, starts: list[Indices]) -> Subset:
    """Improve on `best`, from it and from other sets of units."""
    prior, rng, seen = objective.prior, np.random.default_rng(0), set[bytes]()
    ends = [_climb(objective, best, prior.units(best.support), seen)]
    ends += [_climb(objective, objective.measure(start), start, seen) for start in starts]
    best = min(ends, key=lambda subset: subset.score)
    others = [*starts, *(prior.units(end.support) for end in ends)]
    while True:
        if best.projection.rss < 100 * LEAST_RSS:
            found = _polish(objective, best)
        else:
            found = _shake(objective, best, others, rng)
        if not found.score < best.score * (1 - 1e-10):
            return best
        best = found
