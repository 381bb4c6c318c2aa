"""A rough square-root lasso on all columns, to tell which of them the exact solver will need.

On wide data that fits in the cache, a few sweeps cost less than the rounds of growth that they save.
"""

import numpy as np

from rootlasso._arrays import Floats, Indices
from rootlasso._jit import kernel
from rootlasso.designs.dense import DenseDesign
from rootlasso.solvers.cost import L1Cost
from rootlasso.solvers.problem import Problem

_IN_CACHE = 1 << 19  # numbers
_PERIOD, _MOST_STOPS = 4, 2
_NEARLY, _NEARLY_ON_A_PATH = 0.87, 0.75
_LEAST_LOSS = 0.05  # nearer to interpolation, sweeps tell little


@kernel
def _sweeps(lines: Floats, table: Floats, residual: Floats) -> float:
    """Coordinate descent. Each `_PERIOD`-th sweep is over all columns, and the others skip the zeros.

    Stops once such a sweep lets few columns in, and returns the loss.
    """
    means, factors, lower, upper, b, pulls = table[0], table[1], table[2], table[3], table[4], table[5]
    loss = 1.0
    for sweep in range(6 * _PERIOD + 1):
        everything, square, entered, moved = sweep % _PERIOD == 0, 0.0, 0, 0
        for j in range(len(b)):
            if everything or b[j] != 0:
                line, total = lines[j], 0.0
                for i in range(len(residual)):
                    total += line[i] * residual[i]
                pulls[j] = total * factors[j] + b[j]
                move = pulls[j] - min(max(pulls[j], loss * lower[j]), loss * upper[j]) - b[j]
                if move != 0:
                    entered, moved = entered + (b[j] == 0), moved + 1
                    b[j] += move
                    move, mean = move * factors[j], means[j]
                    for i in range(len(residual)):
                        residual[i] -= move * (line[i] - mean)
        for i in range(len(residual)):
            square += residual[i] * residual[i]
        loss = np.sqrt(square)
        if everything and 30 * entered <= moved:
            break
    return loss


def can_scout(problem: Problem) -> bool:
    design = problem.design
    return (
        isinstance(design, DenseDesign)
        and max(design.n_rows, 64) < design.n_columns <= _IN_CACHE // design.n_rows
        and design.weights is None
        and problem.r == 2
        and isinstance(problem.cost, L1Cost)
    )


def scouted_columns(problem: Problem, deltas: Floats) -> tuple[Indices, float]:
    """Those that are in the model, or nearly so, along falling deltas, and the last delta looked at."""
    design, cost = problem.design, problem.cost
    assert isinstance(design, DenseDesign)
    assert isinstance(cost, L1Cost)
    lines, table = np.ascontiguousarray(design.X.T), np.zeros((6, design.n_columns))
    lines.flags.writeable = False
    table[0], table[1] = design.means, design.row_scales() / problem.divisors
    residual, nearness, reach = problem.y.copy(), np.zeros(design.n_columns), np.inf
    for delta in deltas.tolist()[:: -(len(deltas) // _MOST_STOPS + 1)][::-1]:
        table[2], table[3] = cost.slopes(delta)
        loss = _sweeps(lines, table, residual)
        if loss < _LEAST_LOSS and reach < np.inf:
            break
        np.maximum(nearness, cost.priorities(table[5] / (loss + 1e-100)) / delta, out=nearness)
        reach = delta
    nearness[cost.unpenalised] = np.inf
    nearly = _NEARLY if len(deltas) == 1 else _NEARLY_ON_A_PATH
    most = min(len(cost.unpenalised) + int(1.5 * design.n_rows), design.n_columns)
    count = min(max(int(np.count_nonzero(nearness > nearly)), 1), most)
    return nearness.argpartition(-count)[-count:], reach
