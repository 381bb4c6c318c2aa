"""Local search for any number of columns: moves in a small pool, redrawn around the best subset."""

from collections.abc import Sequence

import numpy as np

from rootlasso._arrays import Floats, Indices, Mask
from rootlasso.subsets.exact import ExactSearch
from rootlasso.subsets.moves import BEST, LEAST_RSS, best_swaps, make_walker, wander
from rootlasso.subsets.objective import Objective, Subset
from rootlasso.subsets.problem import Projection

# Columns in a pool, beside those of the subsets that it starts from.
_NEWCOMERS = 64
_RESTARTS = 8
_LARGEST_BASIS = 1 << 24
# The criterion can dip at several sizes, so a first walk goes far. Short ones then exchange a few units.
_LONG_WALKS = np.array([-48, 24]), np.array([32, -48])
_FAR = 24
_SHORT_WALKS = np.array([0, 2, -4, 2, 0]), np.array([6, -12, 6, 0])


class _Gains:
    """What each candidate would do for a subset. Subsets overlap, so their columns' products are kept."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._products: dict[int, Floats] = {}

    def _cosines(self, vectors: Floats) -> Floats:
        problem = self._objective.problem
        products = problem.design.gradients(vectors)
        return np.multiply(products, problem.inverse_spreads, out=products)

    def _against_fit(self, projection: Projection) -> tuple[Floats, Floats]:
        """Each column's product with the residual, and with the basis if that is not too large."""
        problem, columns = self._objective.problem, projection.columns
        design, scales = problem.design, problem.inverse_spreads
        room = _LARGEST_BASIS // (design.n_rows + design.n_columns)
        if len(columns) > room:
            fitted = design.products(columns, projection.coef[None] * scales[columns])
            return self._cosines(design.outcome() / problem.y_scale - fitted)[0], np.zeros((0, len(scales)))
        if len(self._products) + len(columns) > room:
            self._products.clear()
        if len(new := np.array([j for j in columns.tolist() if j not in self._products])):
            vectors = (design.columns(new) * scales[new]).T
            self._products.update(zip(new.tolist(), self._cosines(vectors), strict=True))
        known = np.array([self._products[j] for j in columns.tolist()]).reshape(-1, len(scales))
        return design.cross * scales / problem.y_scale - projection.coef @ known, projection.basis @ known

    def __call__(self, subset: Subset) -> tuple[Floats, Floats]:
        """What the RSS would fall by if each were added, and if it replaced the best column."""
        problem, projection = self._objective.problem, subset.projection
        pulls, inner = self._against_fit(projection)
        leftovers = np.maximum(1 - np.einsum("ij,ij->j", inner, inner), 1e-10)
        adding = (pulls**2 / leftovers)[problem.candidates]
        if not len(inner) or not subset.support.any() or self._objective.has_wide_units:
            return adding, adding
        # Dropping a column takes one direction from the span: a row of `lost`, in the basis.
        lost = projection.basis.T[len(problem.kept) :]
        lengths = np.maximum(np.linalg.norm(lost, axis=1), 1e-100)
        alongs = projection.coef[len(problem.kept) :] / lengths
        swapping = np.full(len(pulls), -np.inf)
        best_swaps(pulls, leftovers, lost / lengths[:, None] @ inner, alongs, swapping)
        return adding, swapping[problem.candidates]


def _newcomers(objective: Objective, gains: _Gains, subset: Subset, n_columns: int) -> Indices:
    """Units outside a subset that are likely to improve it, with about `n_columns` columns in all."""
    prior, widths = objective.prior, objective.widths
    adding, swapping = gains(subset)
    if objective.has_wide_units:
        # A group pays for its rank and for its place in the prior.
        rankings = [np.bincount(prior.unit_of, adding) / (np.sqrt(widths) + 2) ** 2]
    else:
        rankings = [np.bincount(prior.unit_of, each) for each in (adding, swapping)]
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
        # Wide groups get more room, so that there is still a choice.
        enough, plenty = widths[order].cumsum().searchsorted([n_columns // len(rankings), 4 * n_columns]) + 1
        chosen.append(order[: max(enough, min(plenty, 6))])
    return np.concatenate(chosen)


def _mask(units: Indices, some: Indices) -> Mask:
    """Where `some` are among sorted units."""
    mask = np.zeros(len(units), bool)
    mask[units.searchsorted(some)] = True
    return mask


class _Pool:
    """Walks among a few units. Subsets are masks over them."""

    def __init__(self, objective: Objective, units: Indices) -> None:
        gram, prior = objective.problem.gram(objective.arrange(units)), objective.prior
        first_columns = np.concatenate(((0,), objective.widths[units].cumsum()))
        self._walker = make_walker(gram, first_columns, prior.family_of[units], prior.costs)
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
            self._descents[key] = self._walk(start, _SHORT_WALKS)
            self._descents[key] = self.descend(self._descents[key][1])
        return self._descents[key]

    def roam(self, start: Mask) -> tuple[float, Mask]:
        """Long walks, until they end near where they began, and then short ones."""
        end = self._walk(start, _LONG_WALKS)[1]
        return self.roam(end) if abs(end.sum() - start.sum()) > _FAR else self.descend(end)

    def restart(self, subset: Mask, banned: Indices) -> tuple[float, Mask]:
        """Rebuild a subset without some of its units, and descend from there."""
        self._walker.banned[banned] = True
        rebuilt = self._walk(subset & ~self._walker.banned, [np.array([len(banned) + 2, 0, -4])])[1]
        self._walker.banned[banned] = False
        return self.descend(rebuilt)


class _Search:
    def __init__(self, objective: Objective) -> None:
        self._objective, self._units = objective, objective.prior.units
        self._gains, self._rng = _Gains(objective), np.random.default_rng(0)
        self._seen: dict[bytes, Indices] = {}

    def _pool(self, subset: Subset, others: Sequence[Indices] = ()) -> tuple[_Pool, Indices, Mask]:
        """A pool around a subset, its units, and the subset among them."""
        key, inside = subset.support.tobytes(), self._units(subset.support)
        if key not in self._seen:
            self._seen[key] = _newcomers(
                self._objective, self._gains, subset, max(_NEWCOMERS, len(inside) // 2)
            )
        units = np.bincount(np.concatenate([inside, self._seen[key], *others])).nonzero()[0]
        return _Pool(self._objective, units), units, _mask(units, inside)

    def climb(self, best: Subset) -> Subset:
        """Redraw the pool and move, until that no longer helps or leads to a subset seen before."""
        far = True
        while far or best.support.tobytes() not in self._seen:
            pool, units, start = self._pool(best)
            end = (pool.roam if far else pool.descend)(start)[1]
            if (end == start).all() or not _beats(found := self._objective.measure(units[end]), best):
                break
            far, best = end.sum() > start.sum() + _FAR, found
        return best

    def shake(self, best: Subset, others: Sequence[Indices]) -> Subset:
        """Leave a local optimum by banning some of its units at random."""
        pool, units, start = self._pool(best, others)
        (value, end), tried = pool.descend(start), set()
        for _ in range(_RESTARTS if end.any() else 0):
            banned = np.sort(self._rng.permutation(np.flatnonzero(end))[: self._rng.integers(1, 5)])
            if (key := (value, *banned)) not in tried:
                tried.add(key)
                value, end = min((value, end), pool.restart(end, banned), key=lambda pair: pair[0])
        return best if (end == start).all() else self._objective.measure(units[end])

    def polish(self, best: Subset) -> Subset:
        """The moves cannot see a residual that is nearly zero, but a triangular factor can."""
        near = np.union1d(self._units(best.support), _newcomers(self._objective, self._gains, best, 16))
        return ExactSearch(self._objective, near, np.inf).improve(best, 20 * len(near))


def _beats(subset: Subset, other: Subset) -> bool:
    return subset.score < other.score * (1 - 1e-12)


def local_search(objective: Objective, best: Subset, starts: list[Indices]) -> Subset:
    """Improve on `best`, from it and from other sets of units."""
    search = _Search(objective)
    ends = [search.climb(subset) for subset in (best, *map(objective.measure, starts))]
    best = min(ends, key=lambda subset: subset.score)
    others = [*starts, *(objective.prior.units(end.support) for end in ends)]
    while True:
        found = search.polish(best) if best.projection.rss < 1000 * LEAST_RSS else search.shake(best, others)
        if not _beats(found, best):
            return best
        best = found
