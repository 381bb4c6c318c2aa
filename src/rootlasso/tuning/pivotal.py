"""The delta that keeps pure noise out of the model, which needs no estimate of the noise's size."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from rootlasso._arrays import Floats
from rootlasso.designs import Design, RowDesign
from rootlasso.designs.parts import worth_summarising
from rootlasso.designs.summary import Summary
from rootlasso.penalties import Lq
from rootlasso.solvers.objective import Objective
from rootlasso.solvers.problem import Problem

MARGIN = 1.1
_DRAWS = 500
_ROWS_FOR_NORMALITY = 2000

# From a generator and a count to that many dual points of pure noise, a row each.
Noise = Callable[[np.random.Generator, int], Floats]


def penalty_alone(design: Design, objective: Objective) -> Problem:
    return Problem(design, replace(objective, shift_slopes=np.zeros(design.n_columns), positive=False))


def union_bound(design: Design, n_columns: int, confidence: float) -> float:
    return float(MARGIN * -ndtri((1 - confidence) / (2 * n_columns)) / np.sqrt(design.effective_rows))


def simulated(problem: Problem, noise: Noise, confidence: float, seed: int) -> float:
    """The margin times a quantile of the least delta at which the noise selects nothing."""
    design, rng = problem.design, np.random.default_rng(seed)
    draws = _DRAWS * (4 if design.n_rows * design.n_columns <= 100_000 else 1)
    draws = max(draws, min(int(10 / (1 - confidence)), 20 * _DRAWS))

    def needs() -> Iterator[float]:
        size = max((1 << 21) // max(design.n_rows, design.n_columns), 1)
        for start in range(0, draws, size):
            yield from map(problem.cost.delta_max, problem.gradients(noise(rng, min(size, draws - start))))

    delta = MARGIN * float(np.quantile(list(needs()), confidence, method="higher"))
    if delta == np.inf:
        raise ValueError(
            "delta='pivotal' and 'robust' need a penalty that can empty the model. Use delta='cv'."
        )
    return delta


def pivotal_delta(design: Design, objective: Objective, confidence: float, seed: int) -> float:
    problem, r = penalty_alone(design, objective), objective.r
    candidates = problem.cost.penalised & (design.spreads > 0)
    if not candidates.any():
        return 0.0
    if r == 2 and (weights := getattr(problem.cost, "weights", None)) is not None:
        weights = weights[candidates]
        if weights.max() <= weights.min() * (1 + 1e-12):
            return union_bound(design, len(weights), confidence) / weights[0]

    loss, scales, n = Lq(r), design.row_scales(r), design.n_rows
    if isinstance(design, RowDesign) and not (
        design.effective_rows > _ROWS_FOR_NORMALITY and worth_summarising(design, 2)
    ):

        def of_rows(rng: np.random.Generator, count: int) -> Floats:
            return np.array([loss.subgradient(scales * rng.standard_normal(n)) for _ in range(count)])

        return simulated(problem, of_rows, confidence, seed)

    # With many rows X'u is Gaussian, and the rows of a summary give its covariance.
    summarised = Summary.of(design).design() if isinstance(design, RowDesign) else design
    quantiles = ndtri((np.arange(10_000) + 0.5) / 10_000)
    size = (
        np.linalg.norm(loss.subgradient(quantiles))
        * len(quantiles) ** (0.5 - 1 / r)
        / np.sqrt(design.effective_rows)
    )
    problem = penalty_alone(summarised, replace(objective, r=2.0))
    return simulated(
        problem, lambda rng, count: size * rng.standard_normal((count, summarised.n_rows)), confidence, seed
    )
