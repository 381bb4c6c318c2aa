"""The interface through which everything else sees data."""

from abc import ABC, abstractmethod

import numpy as np

from rootlasso._arrays import Floats, Indices, Matrix

# A column that varies by less than this share of its mean is constant: the rest is rounding.
LAST_BITS = 2e-15


class Design(ABC):
    """Columns and an outcome, weighted and (if `centre`) centred, in the user's units.

    For the exponent `r`, row i counts as multiplied by `(w_i / sum(w)) ** (1 / r)`. The plain L^r norm of
    a vector of residuals is then its weighted error, and solvers never see a weight.
    """

    n_rows: int
    n_columns: int
    centre: bool
    total_weight: float
    effective_rows: float
    means: Floats
    spreads: Floats  # standard deviations, or root mean squares without `centre`; 0 for a constant column
    y_mean: float
    y_spread: float
    cross: Floats  # the mean of each column times the outcome
    rounding: float = 0.0  # the relative error that summarising has left in products of columns
    is_sparse: bool = False

    @abstractmethod
    def row_scales(self, r: float = 2.0) -> Floats | float:
        """What each row is multiplied by."""

    @abstractmethod
    def outcome(self, r: float = 2.0) -> Floats:
        """The outcome, as a new array."""

    @abstractmethod
    def columns(self, columns: Indices, r: float = 2.0) -> Floats:
        """Some columns, as a new dense array."""

    @abstractmethod
    def gram(self, columns: Indices, others: Indices | None = None) -> Floats:
        """The mean products of `columns` with `others`, or with themselves."""

    @abstractmethod
    def products(self, columns: Indices, coefs: Floats, r: float = 2.0) -> Floats:
        """The fitted values of each row of `coefs`, a row each."""

    @abstractmethod
    def gradients(self, duals: Floats, r: float = 2.0) -> Floats:
        """The product of each row of `duals` with every column, a row each."""

    def block(self, columns: Indices, scales: Floats, r: float, intercept: bool) -> Matrix:
        """`columns / scales`, and then the intercept's column if asked, as something to multiply by."""
        assert not intercept, "only designs that hold rows have an intercept's column"
        block = self.columns(columns, r)
        block *= 1 / scales
        return block


def constant_to_zero(spreads: Floats, means: Floats) -> Floats:
    return spreads * (spreads > LAST_BITS * np.abs(means))
