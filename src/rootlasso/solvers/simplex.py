"""The exact solver for r = 1 with an L1 penalty: a simplex method that takes long steps.

The penalty on a coefficient is one more row, with slopes of its own. A vertex is a set of rows, as many as
there are variables, whose residuals are zero.
"""

import numpy as np

from rootlasso._arrays import Floats, Indices
from rootlasso._jit import kernel, subroutine
from rootlasso.solvers.cost import L1Cost
from rootlasso.solvers.working_set import WorkingSet

_PERTURBATION = 1e-10  # of the outcome, to break ties; the last solve is with the true one
_FLOPS_A_CALL = 5e8


@subroutine
def _crossing(times: Floats, rises: Floats, rows: Indices, count: int, needed: float) -> int:
    """Reorder kinks so that those before the returned place come earlier, and just fail to rise as needed."""
    low, high = 0, count
    while high - low > 1:
        middle, split, total = (low + high) // 2, low, 0.0
        last, pivot = high - 1, times[middle]
        for a in (middle, -1):
            if a < 0:
                for i in range(low, last):
                    if times[i] < pivot or (times[i] == pivot and i & 1):
                        total += rises[i]
                        times[i], times[split] = times[split], times[i]
                        rises[i], rises[split] = rises[split], rises[i]
                        rows[i], rows[split] = rows[split], rows[i]
                        split += 1
                a = split
            times[a], times[last] = times[last], times[a]
            rises[a], rises[last] = rises[last], rises[a]
            rows[a], rows[last] = rows[last], rows[a]
        if total >= needed:
            high = split
        elif total + rises[split] >= needed or split == last:
            return split
        else:
            low, needed = split + 1, needed - total - rises[split]
    return low


@subroutine
def _add_row(A: Floats, row: int, factor: float, total: Floats) -> None:
    if row >= len(A):
        total[row - len(A)] -= factor
    else:
        for j in range(len(total)):
            total[j] += factor * A[row, j]


@kernel
def _pivot(
    A: Floats, At: Floats, rows: Floats, basis: Indices, edges: Floats, pull: Floats, budget: int
) -> int:
    """Pivot until the vertex is optimal, and return the number of pivots.

    `edges[p]` frees the p-th basic row alone. `pull` is the sum of the other rows times their slopes.
    """
    n, k = A.shape
    lower, upper, residuals, sides = rows[0], rows[1], rows[2], rows[3]
    change, times, rises, kinks = np.empty(n + k), np.empty(n + k), np.empty(n + k), np.empty(n + k, np.intp)
    for pivots in range(budget):
        leaving, best, sign, needed = -1, 0.0, 0.0, 0.0
        for p in range(k):
            dual, length = 0.0, 0.0
            for j in range(k):
                dual -= edges[p, j] * pull[j]
                length += edges[p, j] * edges[p, j]
            excess = max(dual - upper[basis[p]], lower[basis[p]] - dual)
            if excess > 1e-10 * upper[basis[p]] + 2e-15 * np.sqrt(length) and excess * excess > best * length:
                leaving, best, needed = p, excess * excess / length, excess
                sign = 1.0 if dual > upper[basis[p]] else -1.0
        if leaving < 0:
            return pivots

        edge, largest = edges[leaving], 0.0
        change[:n] = 0.0
        for j in range(k):
            change[n + j], value, column = -sign * edge[j], sign * edge[j], At[j]
            largest = max(largest, abs(value))
            if value != 0:
                for i in range(n):
                    change[i] += value * column[i]
        count = 0
        for i in range(n + k):
            times[count], rises[count], kinks[count] = (
                max(-residuals[i] / change[i], 0.0),
                abs(change[i]) * (upper[i] - lower[i]),
                i,
            )
            count += sides[i] * change[i] < -1e-11 * largest * rows[4, i]
        if count == 0:
            return pivots
        place = _crossing(times, rises, kinks, count, needed)
        entering, length = kinks[place], times[place]
        for i in range(n + k):
            residuals[i] += length * change[i]
        for i in kinks[:place]:
            sides[i] = -sides[i]
            _add_row(A, i, sides[i] * (upper[i] - lower[i]), pull)
        freed = basis[leaving]
        _add_row(A, freed, upper[freed] if sign > 0 else lower[freed], pull)
        _add_row(A, entering, -(upper[entering] if sides[entering] > 0 else lower[entering]), pull)
        sides[freed], sides[entering], residuals[entering], basis[leaving] = sign, 0.0, 0.0, entering

        for j in range(k):
            edge[j] /= sign * change[entering]
        for p in range(k):
            if p != leaving:
                other, overlap = edges[p], 0.0
                if entering < n:
                    for j in range(k):
                        overlap += A[entering, j] * other[j]
                else:
                    overlap = -other[entering - n]
                if overlap != 0:
                    for j in range(k):
                        other[j] -= overlap * edge[j]
                    if entering >= n:
                        other[entering - n] = 0.0
    return budget


class Vertex:
    """The rows with zero residual, and as many variables that are not held at zero."""

    def __init__(self, rows: Indices, loose: Indices) -> None:
        self.rows, self.loose = rows, loose

    def solve(self, A: Floats, y: Floats, held_at: Floats) -> Floats:
        x = held_at.copy()
        x[self.loose] = 0
        x[self.loose] = np.linalg.solve(A[:, self.loose], y - A @ x)
        return x


def _optimise(
    A: Floats, y: Floats, offsets: Floats, slopes: tuple[Floats, Floats], vertex: Vertex
) -> tuple[Vertex, Floats, int]:
    """Minimise `|y - A x|_1` plus the slopes on `x - offsets`. Returns a vertex, its dual and the pivots."""
    (n, k), A, At = A.shape, np.ascontiguousarray(A), np.ascontiguousarray(A.T)
    rows = np.zeros((5, n + k))
    lower, upper, residuals, sides, sizes = rows
    lower[:n], upper[:n], sizes[:n], sizes[n:] = -1, 1, np.abs(A).max(axis=1), 1
    # A slope that no dual point can reach acts as a wall.
    lower[n:], upper[n:] = np.maximum(slopes[0], -2 * np.abs(A).sum(axis=0) - 1), slopes[1]
    budget, total = min(int(_FLOPS_A_CALL / (k * (n + 3 * k))) + 1, 200 + k), 0
    while True:
        held = np.delete(np.arange(k), vertex.loose)
        basis, m = np.concatenate([vertex.rows, n + held]), len(vertex.rows)
        inverse = np.linalg.inv(A[vertex.rows][:, vertex.loose])
        edges = np.zeros((k, k))
        edges[:m, vertex.loose], edges[m:, vertex.loose] = inverse.T, (inverse @ A[vertex.rows][:, held]).T
        edges[np.arange(m, k), held] = -1
        x = np.concatenate([y[vertex.rows], -offsets[held]]) @ edges
        residuals[:n], residuals[n:] = y - A @ x, x - offsets
        clear = (np.abs(residuals) > 1e-14 * sizes) | (sides == 0)
        sides[clear] = np.where(residuals[clear] > 0, 1, -1)
        sides[basis] = residuals[basis] = 0
        dual = np.where(sides > 0, upper, lower) * (sides != 0)
        pull = dual[:n] @ A - dual[n:]
        pivots = _pivot(A, At, rows, basis, edges, pull, budget) if total < 100 * k + 1000 else 0
        if not pivots:
            dual[basis] = -edges @ pull
            return vertex, dual[:n], total
        total += pivots
        vertex = Vertex(basis[basis < n], np.delete(np.arange(k), basis[basis >= n] - n))


def _sample_size(n: int, k: int) -> int:
    """Balances the cost of solving a sample against that of the band of rows that it leaves in doubt."""
    size = int((3 * n * k**0.5) ** (2 / 3))
    return size if n > 3 * size else n


def fits_simplex(work: WorkingSet) -> bool:
    return work.size <= 2000 and _sample_size(len(work.y), work.size) * work.size <= 1 << 25


class Simplex:
    """Keeps its vertex from one delta or working set to the next."""

    def __init__(self) -> None:
        self._rows = self._loose = self._sample = np.empty(0, dtype=np.intp)

    def __call__(
        self, work: WorkingSet, delta: float, start: Floats, tol: float
    ) -> tuple[Floats, Floats, bool, int]:
        assert isinstance(work.cost, L1Cost)
        A, k, n = work.block, work.size, len(work.y)
        scales = np.broadcast_to(work.problem.design.row_scales(1.0), n)
        rng = np.random.default_rng(0)
        y = work.y + _PERTURBATION * scales * rng.uniform(-1, 1, n)
        weighted = np.flatnonzero(scales)
        if (size := _sample_size(len(weighted), k)) == len(weighted):
            sample = weighted
        else:
            sample = np.union1d(weighted[rng.random(len(weighted)) < size / len(weighted)], self._rows)
        offsets = _PERTURBATION * np.random.default_rng(1).random(k)
        lower, upper = work.cost.slopes(delta)
        share = scales[sample].sum()
        # The intercept comes last, wherever that now is.
        vertex = Vertex(np.searchsorted(sample, self._rows), self._loose % k)
        try:
            vertex, part, pivots = _optimise(
                A[sample], y[sample], offsets, (share * lower, share * upper), vertex
            )
            self._rows = vertex.rows = sample[vertex.rows]
            self._loose = np.where(vertex.loose == len(work.columns), -1, vertex.loose)
            dual = np.zeros(n)
            dual[sample] = part
            if len(sample) < len(weighted):
                vertex, dual, more = _on_band(work, y, offsets, (lower, upper), vertex, len(sample))
                pivots += more
            x = vertex.solve(A[vertex.rows], work.y[vertex.rows], np.zeros(k))
        except np.linalg.LinAlgError:
            self._rows = self._loose = np.empty(0, dtype=np.intp)
            return start, np.zeros(n), False, 1
        x[(np.abs(x) < 1e-13) | ((x < 0) & np.isinf(lower))] = 0
        return x, dual, True, pivots


def _on_band(
    work: WorkingSet, y: Floats, offsets: Floats, slopes: tuple[Floats, Floats], vertex: Vertex, count: int
) -> tuple[Vertex, Floats, int]:
    """Solve on the rows near the fit, with those above it summed into one row and those below into another.

    The idea is Portnoy and Koenker's. The result is optimal once no summed row has changed sides.
    """
    A, total = work.block, 0
    scales = np.broadcast_to(work.problem.design.row_scales(1.0), len(y))
    first = y - A @ vertex.solve(A[vertex.rows], y[vertex.rows], offsets)
    distances = np.divide(np.abs(first), scales, out=np.full(len(y), np.inf), where=scales > 0)
    distances[vertex.rows] = -1
    near, start = np.zeros(len(y), dtype=bool), vertex
    while True:
        near[np.argpartition(distances, min(count, len(y) - 1))[:count]] = True
        near[start.rows] = True
        band = np.flatnonzero(near)
        sums = np.column_stack([~near & (first > 0), ~near & (first <= 0)]).astype(np.float64)
        reduced, outcomes = np.vstack([A[band], (A.T @ sums).T]), np.append(y[band], y @ sums)
        vertex, part, pivots = _optimise(
            reduced, outcomes, offsets, slopes, Vertex(np.searchsorted(band, start.rows), start.loose)
        )
        total += pivots
        if (vertex.rows >= len(band)).any():
            count *= 2
            continue
        vertex.rows = band[vertex.rows]
        wrong = ~near & ((y - A @ vertex.solve(A[vertex.rows], y[vertex.rows], offsets)) * first < 0)
        if not wrong.any():
            dual = sums @ part[-2:]
            dual[band] = part[:-2]
            return vertex, dual, total
        if wrong.sum() > count / 4:
            count *= 2
        else:
            near |= wrong
            start = vertex
