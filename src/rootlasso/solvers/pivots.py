"""Kernels of the exact solver for an L1 penalty on a Gram matrix G, with `c` the products with y.

They minimise `sqrt(1 - 2 c'b + b'Gb)` if `rooted`, and else `b'Gb / 2 - c'b`, plus a slope of `limits[1]`
on positive coefficients and `limits[0]` on negative ones.
"""

import numpy as np

from rootlasso._arrays import Floats, Indices
from rootlasso._jit import kernel, subroutine

DEPENDENT = 1e-12  # a column with no more than this share of its square outside the support's span
UNFINISHED, SOLVED, INTERPOLATES = range(3)
# The rows of the work array. With U the support's Cholesky factor, U' FIT = c and U' PULL = its slopes.
COEFS, SIGNS, FIT, PULL, DIRECTION, PROBE, GRADIENT, EXCESS, BARRED, ROWS = range(10)


@subroutine
def _dot(first: Floats, second: Floats, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += first[i] * second[i]
    return total


@subroutine
def _subtract(target: Floats, factor: float, source: Floats) -> None:
    for i in range(len(source)):
        target[i] -= factor * source[i]


@subroutine
def _forward(factor: Floats, m: int, x: Floats) -> None:
    for i in range(m):
        x[i] /= factor[i, i]
        _subtract(x[i + 1 :], x[i], factor[i, i + 1 : m])


@subroutine
def _backward(factor: Floats, m: int, x: Floats) -> None:
    for i in range(m - 1, -1, -1):
        x[i] = (x[i] - _dot(factor[i, i + 1 :], x[i + 1 :], m - i - 1)) / factor[i, i]


@subroutine
def _step(factor: Floats, m: int, support: Indices, work: Floats, most: float) -> tuple[int, float]:
    """Go along DIRECTION, and drop from the factor the first coefficient that reaches zero.

    Returns that column (or -1) and the length of the step.
    """
    b, direction, place = work[COEFS], work[DIRECTION], -1
    for i in range(m):
        j = support[i]
        if work[SIGNS, j] * direction[i] < 0 and -b[j] / direction[i] < most:
            place, most = i, max(-b[j] / direction[i], 0.0)
    for i in range(m if most < np.inf else 0):
        b[support[i]] += most * direction[i]
    if place < 0:
        return -1, most
    dropped = support[place]
    # A column that leaves as soon as it came would only come again.
    b[dropped] = work[PROBE, dropped] = 0.0
    work[BARRED, dropped] = 1.0 if most == 0 and place == m - 1 else 0.0
    for i in range(m):
        start = max(place, i - 1)
        for j in range(np.uint64(start), np.uint64(m - 1)):
            factor[i, j] = factor[i, j + np.uint64(1)]
    for i in range(place, m - 1):
        support[i] = support[i + 1]
        top, bottom = factor[i, i : m - 1], factor[i + 1, i : m - 1]
        length = np.sqrt(top[0] * top[0] + bottom[0] * bottom[0])
        cosine, sine = top[0] / length, bottom[0] / length
        for j in range(len(top)):
            top[j], bottom[j] = cosine * top[j] + sine * bottom[j], cosine * bottom[j] - sine * top[j]
        for row in range(FIT, PULL + 1):
            above, below = work[row, i], work[row, i + 1]
            work[row, i], work[row, i + 1] = cosine * above + sine * below, cosine * below - sine * above
    return dropped, most


@kernel
def pivot(
    gram: Floats,
    cross: Floats,
    rooted: bool,
    limits: Floats,
    factor: Floats,
    support: Indices,
    m: int,
    work: Floats,
    budget: int,
) -> tuple[int, int, int]:
    """Returns the status, the size of the support and the number of pivots."""
    b, signs, fit, pull, direction = work[COEFS], work[SIGNS], work[FIT], work[PULL], work[DIRECTION]
    probe, gradient, excess, barred = work[PROBE], work[GRADIENT], work[EXCESS], work[BARRED]
    k, entering, steepest, largest = len(cross), -1, 1e-300, 0.0
    for j in range(k):
        barred[j], excess[j], steepest = 0.0, 0.0, max(steepest, limits[1, j])
        largest = max(largest, gram[j, j])
    for i in range(m):
        j = support[i]
        fit[i], pull[i], barred[j] = cross[j], limits[0 if signs[j] < 0 else 1, j], 1.0
    for row in range(FIT, PULL + 1):
        _forward(factor, m, work[row])
    for pivots in range(budget):
        if entering >= 0:
            j, entering = entering, -1
            barred[j] = 1.0
            for i in range(m):
                direction[i] = gram[j, support[i]]
            _forward(factor, m, direction)
            square, new_fit, new_pull = gram[j, j], cross[j], limits[0 if signs[j] < 0 else 1, j]
            for i in range(m):
                square -= direction[i] * direction[i]
                new_fit -= direction[i] * fit[i]
                new_pull -= direction[i] * pull[i]
            if square > DEPENDENT * gram[j, j] and m < len(factor):
                for i in range(m):
                    factor[i, m] = direction[i]
                factor[m, m], support[m] = np.sqrt(square), j
                fit[m], pull[m] = new_fit / factor[m, m], new_pull / factor[m, m]
                m += 1
            else:
                # The column is a combination of the support: trade it for the first that this empties.
                _backward(factor, m, direction)
                sign = 1.0 if gradient[j] > 0 else -1.0
                for i in range(m):
                    direction[i] *= -sign if abs(direction[i]) > 1e-7 else 0.0
                dropped, length = _step(factor, m, support, work, np.inf if b[j] == 0 else 0.0)
                b[j] = sign * length if dropped >= 0 else 0.0
                if dropped >= 0:
                    m, entering = m - 1, j
                    continue

        # The best point for these signs is `b_ols - scale * G^-1 slopes`, where `scale` is its own loss.
        size, left, room, scale = 1.0, 1.0, 1.0, 1.0
        for i in range(m):
            size += abs(b[support[i]])
            left -= fit[i] * fit[i]
            room -= pull[i] * pull[i]
        interpolates, bounded = rooted and left < 1e-13 + 2e-16 * size * size, room > 0 or not rooted
        if rooted and bounded:
            # At zero residual a tiny scale breaks ties.
            scale = 1e-9 / max(steepest, 1e-3) if interpolates else np.sqrt(left / room)
        for i in range(m):
            direction[i] = bounded * fit[i] - scale * pull[i]
        _backward(factor, m, direction)
        for i in range(m):
            direction[i] -= bounded * b[support[i]]
        if _step(factor, m, support, work, 1.0 if bounded else np.inf)[0] >= 0:
            m -= 1
            continue

        # The gradient is `c - G probe`. At zero residual it is that of the limit, `-G probe`.
        for i in range(m):
            direction[i] = -pull[i] if interpolates else b[support[i]]
        if interpolates:
            _backward(factor, m, direction)
            scale = 1.0
        for i in range(m):
            probe[support[i]] = direction[i]
        noise = 1e-12 * steepest if interpolates else 1e-15 * size * largest
        # Try the columns that violated most last time, before paying for the whole gradient.
        for attempt in range(3):
            if attempt == 2:
                for j in range(k):
                    gradient[j] = 0.0 if interpolates else cross[j]
                for i in range(m):
                    _subtract(gradient, direction[i], gram[support[i]])
                for j in range(k):
                    beyond = max(gradient[j] - scale * limits[1, j], scale * limits[0, j] - gradient[j])
                    excess[j] = (beyond - 1e-11 * scale * limits[1, j]) * (1 - barred[j])
            j, worst = -1, noise
            for candidate in range(k):
                if excess[candidate] > worst:
                    j, worst = candidate, excess[candidate]
            if j >= 0:
                excess[j], gradient[j] = 0.0, (0.0 if interpolates else cross[j]) - _dot(gram[j], probe, k)
                beyond = max(gradient[j] - scale * limits[1, j], scale * limits[0, j] - gradient[j])
                if attempt == 2 or beyond > 0.5 * worst + noise:
                    entering = j
                    break
        if entering < 0:
            return INTERPOLATES if interpolates else SOLVED, m, pivots + 1
        is_free = limits[0, entering] == limits[1, entering]
        signs[entering] = 0.0 if is_free else 1.0 if gradient[entering] > 0 else -1.0
    if entering >= 0:
        b[entering] = 0.0
    return UNFINISHED, m, budget


@kernel
def sweep(
    gram: Floats, cross: Floats, rooted: bool, limits: Floats, b: Floats, gradient: Floats, budget: int
) -> None:
    """Coordinate descent until the support settles. It finds most of a large support for less than pivots."""
    for j in range(len(b)):
        gradient[j] = cross[j] - _dot(gram[j], b, len(b))
    settled = 0
    for count in range(budget):
        squared = 1 - _dot(b, cross, len(b)) - _dot(b, gradient, len(b)) if rooted else 1.0
        if squared < 1e-4:
            break
        scale, changes, size = np.sqrt(squared), 0, 0
        for j in range(len(b)):
            pull = gradient[j] + gram[j, j] * b[j]
            pull -= min(max(pull, scale * limits[0, j]), scale * limits[1, j])
            if pull != 0 or b[j] != 0:
                new = pull / gram[j, j]
                changes += new * b[j] <= 0
                size += 1
                _subtract(gradient, new - b[j], gram[j])
                b[j] = new
        settled = settled + 1 if changes <= size // 100 else 0
        if settled == 2 or count > size // 3:
            break
