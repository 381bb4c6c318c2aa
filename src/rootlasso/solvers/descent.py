"""Accelerated proximal gradient descent on a quadratic, or on its square root, with any penalty."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import blas

from rootlasso._arrays import Floats, Matrix
from rootlasso._jit import kernel
from rootlasso.solvers.cost import Cost
from rootlasso.solvers.working_set import WorkingSet

_LARGEST_GRAM = 4000


@kernel
def _extrapolate(
    new: Floats, product: Floats, cross: Floats, vectors: Floats, state: Floats
) -> tuple[float, float]:
    """Accept the point or raise the curvature, and write the next argument of the prox to `vectors[4]`.

    Returns the squared loss where that step starts, and the largest entry of the gradient mapping.
    """
    old, old_product, ahead, ahead_product, target = (
        vectors[0],
        vectors[1],
        vectors[2],
        vectors[3],
        vectors[4],
    )
    curvature, age = state[0], state[1]
    length, bend, turn, largest = 0.0, 0.0, 0.0, 0.0
    for j in range(len(new)):
        move = new[j] - ahead[j]
        length += move * move
        bend += move * (product[j] - ahead_product[j])
        turn += move * (new[j] - old[j])
        largest = max(largest, abs(move))
    largest *= curvature
    if bend > 1.2 * curvature * length + 1e-28:
        curvature, largest = max(1.5 * curvature, bend / length), np.inf
    else:
        age = 0.0 if turn < 0 else age + 1
        momentum = age / (age + 3)
        for j in range(len(new)):
            ahead[j] = new[j] + momentum * (new[j] - old[j])
            ahead_product[j] = product[j] + momentum * (product[j] - old_product[j])
            old[j], old_product[j] = new[j], product[j]
        curvature = max(0.95 * curvature, bend / length if length else curvature)
    squared_loss = 1.0
    for j in range(len(new)):
        target[j] = ahead[j] + (cross[j] - ahead_product[j]) / curvature
        squared_loss += ahead[j] * (ahead_product[j] - 2 * cross[j])
    state[0], state[1] = curvature, age
    return squared_loss, largest


def descend(
    multiply: Callable[[Floats], Floats],
    cross: Floats,
    cost: Cost,
    delta: float,
    start: Floats,
    rooted: bool,
    precision: float,
    budget: int,
) -> tuple[Floats, int]:
    """Minimise `sqrt(1 - 2 c'b + b'Gb)` if rooted, else `b'Gb / 2 - c'b`, plus the cost.

    Stops when the optimality conditions hold to `precision`. Returns the point and the iterations used,
    which are the whole budget if it failed.
    """
    vectors, b = np.empty((5, len(cross))), start
    vectors[0] = vectors[2] = b
    vectors[1] = vectors[3] = product = multiply(b)
    state = np.array([float(cross @ multiply(cross)) / (float(cross @ cross) or 1.0) or 1.0, -1.0])
    target, loss = vectors[4], 1.0
    for iteration in range(budget):
        squared_loss, largest = _extrapolate(b, product, cross, vectors, state)
        if iteration and largest <= precision * loss:
            return b, iteration
        if rooted:
            if squared_loss < 1e-9:
                # The step shrinks with the loss, so descent cannot go on from here.
                break
            loss = squared_loss**0.5
        b = cost.prox(target, loss / state[0], delta)
        product = multiply(b)
    return vectors[0].copy(), budget


def _through_rows(block: Matrix, b: Floats) -> Floats:
    return block.T @ (block @ b)


def _multiplier(work: WorkingSet) -> Callable[[Floats], Floats]:
    """The cheapest way to multiply by the Gram matrix."""
    design = work.problem.design
    if work.size < 200:
        return work.gram.dot
    if not design.is_sparse and work.size <= min(_LARGEST_GRAM, 2 * design.n_rows):
        return partial(blas.dsymv, 1.0, work.gram.T)
    if design.is_sparse and (gram := work.block.sparse_gram()):
        return gram.__matmul__
    return partial(_through_rows, work.block)


def _gap(work: WorkingSet, b: Floats, product: Floats, delta: float) -> tuple[float, float]:
    """The objective and the gap as the Gram matrix gives them, with free columns taken to be settled."""
    loss = max(1 - float(b @ (2 * work.cross - product)), 1e-300) ** 0.5
    gradient = (work.cross - product) / loss
    gradient[work.cost.free] = 0
    gain = loss + b @ gradient
    objective = loss + work.cost_of(b, delta)
    (bound,) = work.cost.dual_bounds(np.array([gain]), gradient[None], np.array([delta]))
    return objective, objective - bound


def solve_by_descent(
    work: WorkingSet, delta: float, start: Floats, tol: float
) -> tuple[Floats, None, bool, int]:
    """For r = 2 with a residual that is not near zero."""
    design, multiply = work.problem.design, _multiplier(work)
    budget = 400 + 2 * min(work.size, design.n_rows)
    b, used, size = start, 0, work.cost.typical_slope(delta)
    precision = tol * size
    while used < budget and precision > 1e-16:
        b, iterations = descend(multiply, work.cross, work.cost, delta, b, True, precision, budget - used)
        used += iterations
        objective, gap = _gap(work, b, multiply(b), delta)
        if gap <= tol * objective:
            return b, None, True, used
        precision *= min(0.5 * tol * objective / gap, 0.3)
    return b, None, False, used
