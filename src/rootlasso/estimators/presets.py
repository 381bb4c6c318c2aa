"""`RootRegressor` with its exponent and penalty fixed. scikit-learn needs every keyword spelt out."""

from typing import Any

from rootlasso.estimators.regressor import RootRegressor
from rootlasso.penalties import Group, Penalty, Slope, SparseGroup
from rootlasso.shifts import Ball, Shift
from rootlasso.tuning.fitting import Rule


class _L1Preset(RootRegressor):
    penalty = None

    def __init__(
        self,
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


class SqrtLasso(_L1Preset):
    """The square-root lasso: root mean squared error with an L1 penalty. Keywords are `RootRegressor`'s."""

    r = 2.0


class LADLasso(_L1Preset):
    """Mean absolute error with an L1 penalty. Keywords are `RootRegressor`'s."""

    r = 1.0


class SqrtGroupLasso(RootRegressor):
    """The square-root group lasso, or with `l1_ratio` above zero the sparse-group lasso.

    `groups` has one label for each column; None makes each column its own group. Other keywords are
    `RootRegressor`'s.
    """

    r = 2.0
    groups: Any
    l1_ratio: float

    def __init__(
        self,
        groups: Any = None,
        l1_ratio: float = 0.0,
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

    def _penalty(self, n_columns: int) -> Penalty:
        groups = range(n_columns) if self.groups is None else self.groups
        return Group(groups) if self.l1_ratio == 0 else SparseGroup(groups, self.l1_ratio)


class SqrtSlope(RootRegressor):
    """Square-root SLOPE. `weights` are those of `penalties.Slope`; other keywords are `RootRegressor`'s."""

    r = 2.0
    weights: Any

    def __init__(
        self,
        weights: Any = None,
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

    def _penalty(self, n_columns: int) -> Penalty:
        return Slope(self.weights)
