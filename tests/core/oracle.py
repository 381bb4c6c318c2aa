"""The objective written out independently, in NumPy and in CVXPY."""

import warnings

import cvxpy as cp
import numpy as np

from rootlasso import penalties


def penalty_expression(penalty, b):
    d = b.shape[0]
    if isinstance(penalty, penalties.L1):
        return cp.norm1(b if penalty.weights is None else cp.multiply(penalty.weights, b))
    if isinstance(penalty, penalties.Lq):
        return cp.pnorm(b, "inf" if penalty.q == np.inf else penalty.q)
    if isinstance(penalty, penalties.ElasticNet):
        return penalty.l1_ratio * cp.norm1(b) + (1 - penalty.l1_ratio) * cp.sum_squares(b) / 2
    if isinstance(penalty, penalties.Slope):
        default = np.sqrt(np.log(2 * d / np.arange(1, d + 1)) / np.log(2 * d))
        return cp.dotsort(cp.abs(b), default if penalty.weights is None else penalty.weights)
    if isinstance(penalty, penalties.SparseGroup):
        members = [np.flatnonzero(penalty.groups == label) for label in np.unique(penalty.groups)]
        weights = [len(m) ** 0.5 for m in members] if penalty.weights is None else penalty.weights
        groups = sum(weight * cp.norm2(b[m]) for weight, m in zip(weights, members, strict=True))
        return penalty.l1_ratio * cp.norm1(b) + (1 - penalty.l1_ratio) * groups
    return penalty.expression(b)


class Oracle:
    """Works on standardised data, where the conic solver is reliable, and reports in the user's units."""

    def __init__(self, model, X, y, weights=None):
        n, d = X.shape
        shares = np.full(n, 1 / n) if weights is None else weights / weights.sum()
        table = np.column_stack([X, y])
        self.means = table[0] + shares @ (table - table[0]) if model.fit_intercept else np.zeros(d + 1)
        spreads = np.sqrt(shares @ (table - self.means) ** 2)
        self.spreads = np.where(spreads > 0, spreads, 1)
        table = (table - self.means) / self.spreads
        scales = (self.spreads if model.standardize else np.ones(d + 1)) / self.spreads
        factors = scales[:d] * (1 if model.penalty_weights is None else np.asarray(model.penalty_weights))

        self.b, self.intercept = cp.Variable(d), cp.Variable()
        residuals = table[:, d] - table[:, :d] @ self.b - self.intercept * int(model.fit_intercept)
        loss = cp.pnorm(cp.multiply(shares ** (1 / model.r), residuals), model.r)
        penalty = scales[d] * penalty_expression(model.penalty_, cp.multiply(factors / scales[d], self.b))
        shift = model.shift * (1 + cp.norm1(self.b))
        self.objective = loss + model.delta_ * penalty + shift
        self.positive = model.positive

    def value(self, coef, intercept):
        self.b.value = coef * self.spreads[:-1] / self.spreads[-1]
        self.intercept.value = (intercept + coef @ self.means[:-1] - self.means[-1]) / self.spreads[-1]
        return self.objective.value * self.spreads[-1]

    def optimum(self):
        """The objective at the conic solver's point, so never below the true optimum."""
        problem = cp.Problem(cp.Minimize(self.objective), [self.b >= 0] if self.positive else [])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            problem.solve(cp.CLARABEL, tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-11)
        if self.positive:
            self.b.value = np.maximum(self.b.value, 0)
        return self.objective.value * self.spreads[-1]
