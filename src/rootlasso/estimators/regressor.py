"""The estimator."""

import warnings
from copy import copy
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from rootlasso._arrays import Floats, Indices
from rootlasso.chunks.design import ChunkedDesign
from rootlasso.chunks.fitting import check_served, check_streamed, fit_chunked_path, fit_chunks
from rootlasso.chunks.inputs import resolved
from rootlasso.chunks.sampled import cross_fit_on_sample, fit_on_sample, tunes_on_sample
from rootlasso.chunks.source import Chunks, unserved
from rootlasso.chunks.stream import fit_stream
from rootlasso.chunks.survey import Plan, Survey, sample_share
from rootlasso.designs import Design, RowDesign
from rootlasso.designs.inputs import check_labels
from rootlasso.estimators.base import LinearModel
from rootlasso.estimators.results import FitSummary, Path
from rootlasso.estimators.settings import check_cv, check_rule, make_recipe
from rootlasso.penalties import L1, Penalty
from rootlasso.penalties._checks import checked_weights
from rootlasso.shifts import Ball, Shift
from rootlasso.solvers.driver import Solutions
from rootlasso.tuning.fitting import Fit, Rule, cross_fit_rows, fit_path, fit_rows
from rootlasso.tuning.folds import Folding
from rootlasso.tuning.recipe import Fitter, Recipe


def _warn_unless_converged(solutions: Solutions, tol: float, stacklevel: int) -> None:
    if not solutions.converged.all():
        worst = np.max(solutions.gaps / np.maximum(solutions.objectives, 1e-300))
        warnings.warn(
            f"The fit is proved to within {worst:.1e} of the best objective, not tol={tol:g}. "
            "Raise tol or delta, drop columns that nearly repeat others, or use standardize=True if "
            "their scales differ widely.",
            ConvergenceWarning,
            stacklevel=stacklevel + 1,
        )


class RootRegressor(LinearModel):
    """Minimises `mean(|y - b0 - X b| ** r) ** (1 / r) + delta * penalty(b)`, plus the cost of a shift.

    Args:
        r: The loss's exponent, at least 1. 2 gives the square-root lasso, and 1 least absolute deviations.
        penalty: A `Penalty`. None means `L1()`.
        delta: The penalty's weight, or a rule for it: "cv" (for prediction), "pivotal" (for finding the true
            columns), "robust" (the same under heteroskedastic or clustered noise), or one of the radii
            "bounded", "moments", "normalized", "asymptotic" and "uniform", or a `RadiusRule`.
        shift: How many standard deviations each column and the outcome may drift, or a `Shift` or a `Ball`.
            The fit minimises the worst error under that drift.
        standardize: Whether the penalty acts on the coefficients of standardised columns. Results are
            always in the data's own units.
        fit_intercept: Whether to fit an intercept. It is never penalised.
        tol: The largest duality gap, relative to the objective.
        penalty_weights: A factor on each column's coefficient inside the penalty, as a list or by name.
            Zero leaves the column unpenalised.
        positive: Whether coefficients must be at least zero.
        refit: Whether to fit the chosen columns again with delta = 0.
        cv: For "cv": a number of shuffled folds, a scikit-learn splitter, or (train, test) pairs.
        confidence: For "pivotal", "robust" and the radii.
        n_jobs: How many folds joblib runs at once.
        random_state: The seed of the folds and of the simulations in rules.

    Attributes:
        coef_: The coefficients. Zeros are exact.
        intercept_: The intercept.
        delta_: The weight on the penalty. It never includes the shift.
        objective_: The objective reached, with the shift's cost. With `refit`, that of the first fit.
        dual_gap_: A proved bound on how far `objective_` is above the optimum, in the same units.
        n_iter_: The pivots and iterations of the last solve.
        cv_: For "cv", the deltas tried and their errors. Otherwise None.
        penalty_: The penalty, which acted on `column_scales_ * coef_ / outcome_scale_`.
    """

    def __init__(
        self,
        r: float = 2.0,
        penalty: Penalty | None = None,
        delta: Rule = "cv",
        shift: float | Shift | Ball = 0.0,
        standardize: bool = True,
        fit_intercept: bool = True,
        tol: float = 1e-6,
        *,
        penalty_weights: Any = None,
        positive: bool = False,
        refit: bool = False,
        cv: Any = 5,
        confidence: float = 0.95,
        n_jobs: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self._store(locals())

    def _store(self, keywords: dict[str, Any]) -> None:
        # scikit-learn reads the keywords from each signature, and wants each kept untouched under its name.
        self.__dict__.update((name, value) for name, value in keywords.items() if name != "self")

    penalty: Penalty | None
    delta: Rule
    tol: float
    cv: Any
    n_jobs: int | None
    random_state: Any

    def _penalty(self, n_columns: int) -> Penalty:
        return L1() if self.penalty is None else self.penalty

    def _recipe(self, names: list[str] | None, n_columns: int) -> Recipe:
        return make_recipe(self, self._penalty(n_columns), names, n_columns)

    def _design_and_recipe(self, X: Any, y: Any, sample_weight: Any) -> tuple[Design, Recipe]:
        """For solving at given deltas, whatever the estimator's own rule is."""
        if not isinstance(X, Chunks):
            design = self._design(X, y, sample_weight)
            return design, self._recipe(design.names, design.n_columns)
        plan = copy(self).set_params(delta=0.0)._plan(X)
        return ChunkedDesign(X, Survey.take(X, plan)), self._recipe(X.names, X.n_columns)

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any, clusters: Any
    ) -> tuple[RowDesign, Recipe, Rule, Any, Indices | None, int | None]:
        rule, cv = check_rule(self.delta), check_cv(self.cv)
        design = self._design(X, y, sample_weight)
        recipe = self._recipe(design.names, design.n_columns)
        codes = None if clusters is None else check_labels(clusters, design.n_rows, "clusters")
        return design, recipe, rule, cv, codes, self.n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, clusters: Any = None) -> Self:
        """Fit to an array, a sparse matrix or a data frame, in memory or on Dask.

        Weights are relative. `clusters` labels rows that depend on each other: "cv" keeps them in one
        fold, and "robust" sums their scores.
        """
        if clusters is not None and check_rule(self.delta) not in ("cv", "robust"):
            raise ValueError(f"clusters matter only to delta='cv' and 'robust', not to delta={self.delta!r}.")
        X, y, sample_weight = resolved(X, y, sample_weight)
        if isinstance(X, Chunks):
            if clusters is not None:
                raise unserved("clusters", "Fit without them, or to the clusters' means.")
            return self._fit_chunks(X)
        design, recipe, rule, cv, codes, n_jobs = self._prepare(X, y, sample_weight, clusters)
        if tunes_on_sample(design, recipe, rule, cv, codes):
            return self._accept(fit_on_sample(design, recipe, int(cv), n_jobs), design)
        return self._accept(fit_rows(design, recipe, rule, cv, codes, n_jobs), design)

    def _folding(self, chunks: Chunks | None, in_fold: bool = False) -> Folding | None:
        if self.delta != "cv":
            return None
        if not isinstance(self.random_state, Integral | None):
            raise ValueError(
                f"In chunks or batches, random_state must be a whole number, not {self.random_state!r}."
            )
        count, seed = int(self.cv), int(self.random_state or 0)
        folding = Folding(count, seed) if chunks is None else Folding.of(count, seed, chunks.n_rows)
        return folding.nested() if in_fold else folding

    def _plan(self, chunks: Chunks | None, in_fold: bool = False) -> Plan:
        plan, rule, cv = super()._plan(chunks), check_rule(self.delta), check_cv(self.cv)
        if chunks is None:
            check_streamed(rule, cv)
            return plan.including(self._folding(None))
        check_served(self._recipe(chunks.names, chunks.n_columns), rule, cv)
        if self.r != 2:
            return Plan((), plan.centre, sample_share(chunks.n_rows))
        return plan.including(self._folding(chunks, in_fold))

    def _chunked_fit(self, design: ChunkedDesign, in_fold: bool) -> Fit:
        recipe = self._recipe(design.chunks.names, design.n_columns)
        folding = self._folding(design.chunks, in_fold)
        return fit_chunks(design, recipe, check_rule(self.delta), folding, self.n_jobs)

    def _fit_chunked(self, design: ChunkedDesign) -> Self:
        return self._accept(self._chunked_fit(design, in_fold=False), design, design.chunks.names)

    def _fit_fold(self, design: ChunkedDesign) -> tuple[Floats, float]:
        solution = self._chunked_fit(design, in_fold=True).solution
        _warn_unless_converged(solution, self.tol, stacklevel=2)
        return solution.coefs[0], float(solution.intercepts[0])

    def _fit_stream(self, survey: Survey, names: list[str] | None) -> Self:
        design = survey.summary().design()
        recipe = self._recipe(names, design.n_columns)
        fit = fit_stream(survey, design, recipe, check_rule(self.delta), self._folding(None), self.n_jobs)
        return self._accept(fit, design, names)

    def _accept(self, fit: Fit, design: Design, names: list[str] | None = None) -> Self:
        solution, objective = fit.solution, fit.objective
        self._remember(design, names)
        self.coef_, self.intercept_ = solution.coefs[0], float(solution.intercepts[0])
        self.delta_, self.cv_, self.n_iter_ = fit.delta, fit.cv, max(solution.iterations, 1)
        self.objective_, self.dual_gap_ = float(solution.objectives[0]), float(solution.gaps[0])
        self.penalty_ = objective.penalty
        self.column_scales_, self.outcome_scale_ = objective.column_scales, objective.outcome_scale
        _warn_unless_converged(solution, self.tol, stacklevel=3)
        if fit.why_zero:
            warnings.warn(fit.why_zero, stacklevel=3)
        return self

    def cross_fit(
        self, X: Any, y: Any, folds: Any, sample_weight: Any = None, clusters: Any = None
    ) -> tuple[Floats, Floats]:
        """Coefficients (a row a fold) and intercepts from the training rows of each (train, test) pair.

        All tuning is redone in each fold. The estimator itself is left as it is.
        """
        X, y, sample_weight = resolved(X, y, sample_weight)
        if isinstance(X, Chunks):
            raise unserved("cross_fit, whose folds list rows,", "certify makes its own folds.")
        design, recipe, rule, cv, codes, n_jobs = self._prepare(X, y, sample_weight, clusters)
        if tunes_on_sample(design, recipe, rule, cv, codes):
            fits = cross_fit_on_sample(design, recipe, int(cv), n_jobs, folds)
        else:
            fits = cross_fit_rows(design, recipe, rule, cv, codes, n_jobs, folds)
        for fit in fits:
            _warn_unless_converged(fit.solution, self.tol, stacklevel=2)
        return np.vstack([fit.solution.coefs for fit in fits]), np.hstack(
            [fit.solution.intercepts for fit in fits]
        )

    def path(self, X: Any, y: Any, deltas: Any = None, sample_weight: Any = None) -> Path:
        """Fit at each of `deltas`, with this estimator's other settings. It is itself left as it is.

        The default is 50 deltas, from the empty model down to near least squares or interpolation.
        """
        X, y, sample_weight = resolved(X, y, sample_weight)
        if isinstance(X, Chunks) and self.r != 2 and deltas is None:
            raise unserved(
                f"The default path at r = {self.r:g}", "Give a few deltas: each takes its own passes."
            )
        design, recipe = self._design_and_recipe(X, y, sample_weight)
        solve: Any = fit_chunked_path if isinstance(X, Chunks) else fit_path
        if deltas is None:
            deltas, solutions = solve(design, recipe, None)
            order: slice | Indices = slice(None)
        elif len(deltas := checked_weights(np.atleast_1d(deltas), "deltas")):
            falling = np.argsort(-deltas, kind="stable")
            solutions = solve(design, recipe, deltas[falling])[1]
            order = slice(None) if (np.diff(falling) > 0).all() else np.argsort(falling)
        else:
            raise ValueError("deltas is empty.")
        _warn_unless_converged(solutions, self.tol, stacklevel=2)
        figures = solutions.coefs, solutions.intercepts, solutions.objectives, solutions.gaps
        return Path(deltas, *(figure[order] for figure in figures))

    def delta_max(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The least delta at which every penalised coefficient is zero.

        At r = 1 with ties in y it may be a little more than the least. It is infinite for ridge.
        """
        X, y, sample_weight = resolved(X, y, sample_weight)
        if isinstance(X, Chunks) and self.r != 2:
            raise unserved(f"delta_max at r = {self.r:g}", "Take it from a sample of the rows.")
        return Fitter(*self._design_and_recipe(X, y, sample_weight)).delta_max()

    def summary(self) -> FitSummary:
        """The chosen columns and their coefficients, with how the fit was made."""
        check_is_fitted(self)
        rule = getattr(self.delta, "name", self.delta)
        heading = (
            f"{type(self).__name__}: r = {self.r:g}, {type(self.penalty_).__name__} penalty, "
            f"delta = {self.delta_:.4g}{f' (by {rule})' if isinstance(rule, str) else ''}.\n"
            f"Objective {self.objective_:.6g}, within {self.dual_gap_:.1e} of the optimum."
        )
        return FitSummary.of(heading, self._column_names(), self.coef_, self.column_spreads_, self.intercept_)
