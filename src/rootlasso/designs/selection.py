"""Some columns of another design."""

from rootlasso._arrays import Floats, Indices, Matrix
from rootlasso.designs.base import Design


class Selection(Design):
    def __init__(self, whole: Design, columns: Indices) -> None:
        self._whole, self._columns = whole, columns
        self.n_rows, self.n_columns, self.centre = whole.n_rows, len(columns), whole.centre
        self.total_weight, self.effective_rows = whole.total_weight, whole.effective_rows
        self.means, self.spreads, self.cross = (
            whole.means[columns],
            whole.spreads[columns],
            whole.cross[columns],
        )
        self.y_mean, self.y_spread = whole.y_mean, whole.y_spread
        self.rounding, self.is_sparse = whole.rounding, whole.is_sparse

    def row_scales(self, r: float = 2.0) -> Floats | float:
        return self._whole.row_scales(r)

    def outcome(self, r: float = 2.0) -> Floats:
        return self._whole.outcome(r)

    def columns(self, columns: Indices, r: float = 2.0) -> Floats:
        return self._whole.columns(self._columns[columns], r)

    def gram(self, columns: Indices, others: Indices | None = None) -> Floats:
        return self._whole.gram(self._columns[columns], None if others is None else self._columns[others])

    def products(self, columns: Indices, coefs: Floats, r: float = 2.0) -> Floats:
        return self._whole.products(self._columns[columns], coefs, r)

    def gradients(self, duals: Floats, r: float = 2.0) -> Floats:
        return self._whole.gradients(duals, r)[:, self._columns]

    def block(self, columns: Indices, scales: Floats, r: float, intercept: bool) -> Matrix:
        return self._whole.block(self._columns[columns], scales, r, intercept)
