"""The pivotal rule with a loading on each column, for noise that is heteroskedastic or clustered."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from rootlasso._arrays import Floats, Indices
from rootlasso.designs import RowDesign
from rootlasso.penalties import Lq
from rootlasso.solvers.driver import Solver
from rootlasso.solvers.objective import Objective
from rootlasso.solvers.refit import refit
from rootlasso.tuning.pivotal import penalty_alone, pivotal_delta, simulated
from rootlasso.tuning.recipe import Recipe

_FIRST_COLUMNS, _MOST_ROUNDS = 5, 15
# A column that the refit has used up, such as a dummy for one row, must not become free.
_LEAST_LOADING = 0.1


class _Loadings:
    def __init__(self, design: RowDesign, recipe: Recipe, clusters: Indices | None) -> None:
        self._design, self._recipe = design, recipe
        self._clusters = np.arange(design.n_rows) if clusters is None else clusters
        self.plain = replace(recipe, standardize=True).objective(design)

    def _dual(self, columns: Indices) -> Floats:
        """The loss's dual point at the unpenalised fit on these columns."""
        design, r = self._design, self._recipe.r
        residuals = design.outcome(r)
        if len(columns):
            fit = refit(
                design,
                replace(self.plain, shift_slopes=0 * design.spreads, positive=False),
                columns,
                self._recipe.tol,
            )
            residuals -= design.products(columns, fit.coefs[:, columns], r)[0]
            residuals -= (
                fit.intercepts[0] - design.y_mean + fit.coefs[0] @ design.means
            ) * design.row_scales(r)
        return Lq(r).subgradient(
            np.where(np.abs(residuals) > 1e-10 * design.y_spread * design.row_scales(r), residuals, 0.0)
        )

    def after(self, columns: Indices) -> tuple[Objective, float]:
        design, recipe, dual = self._design, self._recipe, self._dual(columns)
        scores = dual * design.row_scales(recipe.r)
        if not scores.any():
            return self.plain, pivotal_delta(design, self.plain, recipe.confidence, recipe.seed)
        summing = sparse.csr_array((scores, (self._clusters, np.arange(design.n_rows))))
        loadings = (
            design.score_norms(summing)
            / np.linalg.norm(scores)
            / np.where(design.spreads > 0, design.spreads, np.inf)
        )
        objective = replace(
            self.plain, column_scales=self.plain.column_scales * np.maximum(loadings, _LEAST_LOADING)
        )
        if recipe.r == 2 and recipe.penalty.l1_weights(design.n_columns) is not None:
            return objective, pivotal_delta(design, self.plain, recipe.confidence, recipe.seed)

        # Loadings even out the columns' variances, but other norms feel their correlations too.
        def flipped(rng: np.random.Generator, count: int) -> Floats:
            return dual * rng.standard_normal((count, summing.shape[0]))[:, self._clusters]

        return objective, simulated(penalty_alone(design, objective), flipped, recipe.confidence, recipe.seed)


def robust_objective(design: RowDesign, recipe: Recipe, clusters: Indices | None) -> tuple[Objective, float]:
    """Start from the columns most correlated with y, and iterate on the residuals of each refit."""
    loadings = _Loadings(design, recipe, clusters)
    correlations = np.abs(design.cross) / np.where(design.spreads > 0, design.spreads, np.inf)
    first = np.argsort(-correlations, kind="stable")[: min(_FIRST_COLUMNS, int(design.effective_rows / 2))]
    columns = np.union1d(first, np.flatnonzero(~penalty_alone(design, loadings.plain).cost.penalised))
    seen: set[bytes] = set()
    while len(seen) < _MOST_ROUNDS and columns.tobytes() not in seen:
        seen.add(columns.tobytes())
        objective, delta = loadings.after(columns)
        columns = np.flatnonzero(Solver(design, objective, recipe.tol).solve(np.array([delta])).coefs[0])
    return objective, delta
