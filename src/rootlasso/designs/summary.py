"""For r = 2, any number of rows reduces to a small triangular factor that can be merged."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from rootlasso._arrays import Floats, Indices
from rootlasso._threads import one_scipy_thread
from rootlasso.designs.base import Design, constant_to_zero
from rootlasso.designs.rows import RowDesign

_GRAM_ROUNDING = 4e-15


@one_scipy_thread
def _factor_of_gram(gram: Floats) -> Floats:
    """F with F'F = gram, by Cholesky's method with pivoting, which copes with collinear columns."""
    norms = np.sqrt(np.maximum(gram.diagonal(), 0))
    inverse = np.divide(1, norms, out=np.zeros(len(norms)), where=norms > 0)
    triangle, pivots, rank, _ = lapack.dpstrf(gram * inverse * inverse[:, None], tol=_GRAM_ROUNDING / 2)
    factor = np.empty((rank, len(gram)))
    factor[:, pivots - 1] = np.triu(triangle[:rank])
    return factor * norms


def _triangle(pieces: list[Floats]) -> Floats:
    return np.asarray(np.linalg.qr(np.vstack(pieces), mode="r"))


@dataclass(frozen=True, eq=False)
class Summary:
    """The means and the weighted covariance of the columns of X, and then y.

    The means are `origin + offset`; without `centre` they are zero and the moments are raw. `moments` is the
    covariance itself or, if `precise`, a factor F of it with `F'F` the covariance. That comes from
    Householder reflections, takes a few times as long, and keeps residuals that are below 1e-7 of y.
    """

    total_weight: float
    effective_rows: float
    origin: Floats
    offset: Floats
    moments: Floats
    centre: bool
    precise: bool
    reach: Floats | float = 0.0  # the largest offset that went into each mean, and left its rounding there

    @classmethod
    def of(cls, design: RowDesign, precise: bool = False) -> "Summary":
        summary = cls.of_parts(design, None, 1, precise)[0]
        assert summary is not None
        return summary

    @classmethod
    def of_parts(
        cls, design: RowDesign, labels: Indices | None, n_parts: int, precise: bool = False
    ) -> "list[Summary | None]":
        """One pass for the rows of every label below `n_parts`. A part without weight gives None."""
        width = design.n_columns + 2
        totals = [np.zeros((width, width)) for _ in range(n_parts)]
        squares = np.zeros(n_parts)
        for chunk in design.chunks(width, least=min(max(512, width) * n_parts, (1 << 21) // width)):
            order, ends = None, [chunk.stop - chunk.start]
            if labels is not None:
                order = labels[chunk].argsort(kind="stable")
                ends = np.bincount(labels[chunk], minlength=n_parts)[:n_parts].cumsum().tolist()
            # The column of ones yields each part's weight and means along with its products.
            piece = design.bordered(chunk, order)
            if design.weights is not None:
                shares = design.shares[chunk] if order is None else design.shares[chunk][order]
                piece *= np.sqrt(shares * design.n_rows)[:, None]
            for part, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
                some = piece[start:end]
                squares[part] += len(some) if design.weights is None else np.sum(some[:, 0] ** 4)
                if precise:
                    totals[part] = _triangle([totals[part], some])
                else:
                    totals[part] += some.T @ some
            del piece, some  # Their memory then serves the next chunk, with no page faults.
        return [
            cls._of_total(design, total, square, precise)
            for total, square in zip(totals, squares, strict=True)
        ]

    @classmethod
    def _of_total(cls, design: RowDesign, total: Floats, square: float, precise: bool) -> "Summary | None":
        weight = total[0, 0] ** 2 if precise else total[0, 0]
        if not weight:
            return None
        offset = total[0, 1:] / total[0, 0] * design.centre
        if precise:
            moments = total[int(design.centre) :, 1:] / np.sqrt(weight)
        else:
            covariance = total[1:, 1:] / weight - np.outer(offset, offset)
            # What is left of a column that is constant within this part is rounding.
            varies = covariance.diagonal() > 1e-12 * offset**2
            moments = covariance if varies.all() else covariance * varies * varies[:, None]
        origin = np.append(design.means, design.y_mean)
        share = weight / design.n_rows
        return cls(
            share * design.total_weight,
            weight**2 / square,
            origin,
            offset,
            moments,
            design.centre,
            precise,
            np.abs(offset),
        )

    @classmethod
    def merge(cls, parts: Sequence["Summary"]) -> "Summary":
        first = parts[0]
        if len(parts) == 1:
            return first
        total_weight = sum(part.total_weight for part in parts)
        shares = np.array([part.total_weight for part in parts]) / total_weight
        offsets = np.array([(part.origin - first.origin) + part.offset for part in parts])
        offset, roots = shares @ offsets, np.sqrt(shares)
        between = roots[:, None] * (offsets - offset)
        if precise := all(part.precise for part in parts):
            within = [root * part.moments for root, part in zip(roots, parts, strict=True)]
            moments = _triangle([*within, between])
        else:
            moments = between.T @ between
            for share, part in zip(shares, parts, strict=True):
                moments += share * part.covariance
        rows = 1 / sum(share**2 / part.effective_rows for share, part in zip(shares, parts, strict=True))
        reach = np.max([np.abs(part.origin - first.origin) + part.reach for part in parts], axis=0)
        return cls(total_weight, rows, first.origin, offset, moments, first.centre, precise, reach)

    @property
    def covariance(self) -> Floats:
        return self.moments.T @ self.moments if self.precise else self.moments

    def design(self) -> "SummaryDesign":
        return SummaryDesign(self)

    def mean_squared_errors(self, coefs: Floats, intercepts: Floats) -> Floats:
        """For each row of `coefs`, on the rows summarised."""
        means = self.origin + self.offset
        used = np.append(coefs.any(axis=0), True)
        rows = np.column_stack([coefs, np.full(len(coefs), -1.0)])[:, used]
        if self.precise:
            variances = np.square(rows @ self.moments[:, used].T).sum(axis=1)
        else:
            variances = np.maximum(np.vecdot(rows @ self.moments[used][:, used], rows), 0)
        return variances + np.square(rows @ means[used] + intercepts)


class SummaryDesign(Design):
    """The rows of a summary's factor stand for the data: every product of columns is the same."""

    def __init__(self, summary: Summary) -> None:
        self.summary, self.centre = summary, summary.centre
        self.total_weight, self.effective_rows = summary.total_weight, summary.effective_rows
        self.rounding = 0.0 if summary.precise else _GRAM_ROUNDING
        means = summary.origin + summary.offset
        factor = summary.moments if summary.precise else _factor_of_gram(summary.moments)
        spreads = constant_to_zero(np.sqrt(np.vecdot(factor.T, factor.T)), means)
        spreads[spreads < 1e-12 * summary.reach] = 0
        factor = factor * (spreads > 0) if len(factor) else np.zeros((1, len(means)))
        self._factor, self._y = np.asfortranarray(factor[:, :-1]), factor[:, -1].copy()
        self.n_rows, self.n_columns = self._factor.shape
        self.means, self.y_mean = means[:-1], float(means[-1])
        self.spreads, self.y_spread = spreads[:-1], float(spreads[-1])
        self.cross = self._y @ self._factor

    def row_scales(self, r: float = 2.0) -> float:
        if r != 2:
            raise ValueError(f"A summary of the rows serves only r = 2, not r = {r:g}.")
        return 1.0

    def outcome(self, r: float = 2.0) -> Floats:
        return self._y * self.row_scales(r)

    def columns(self, columns: Indices, r: float = 2.0) -> Floats:
        return self._factor[:, columns]

    def gram(self, columns: Indices, others: Indices | None = None) -> Floats:
        chosen = self.columns(columns)
        return chosen.T @ (chosen if others is None else self.columns(others))

    def products(self, columns: Indices, coefs: Floats, r: float = 2.0) -> Floats:
        return coefs @ self._factor[:, columns].T

    def gradients(self, duals: Floats, r: float = 2.0) -> Floats:
        return duals @ self._factor
