"""Least squares on subsets of a design's columns, in units where each column and the outcome has length 1.

The *rank* of some columns is the number of their singular values above `Problem.tolerance`, and their fit is
on those singular vectors. `Problem.project` alone decides it; searches only bracket or guess it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, qr, solve_triangular

from rootlasso._arrays import Floats, Indices, Mask
from rootlasso.designs import Design, RowDesign
from rootlasso.designs.summary import Summary

_WIDEST_REDUCTION = 1000
# Cholesky's method squares the condition number, so it serves only where eight digits would remain.
_WORST_CONDITION = 1e4
# A factorisation can leave a residual this long of a column that depends exactly on others.
ROUNDING = 1e-14
_FIRM_MARGIN = 1e6


def triangle_of(matrix: Floats) -> Floats:
    """R of a QR factorisation, with no more rows than columns."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _is_well_conditioned(triangle: Floats) -> bool:
    return bool(lapack.dtrcon(triangle)[0] * _WORST_CONDITION > 1)


def _beyond(triangle: Floats, skip: int) -> Floats:
    """R of the later columns, with the first `skip` projected out."""
    return triangle[skip:, skip:] if len(triangle) > skip else np.zeros((1, triangle.shape[1] - skip))


def _orthogonal(block: Floats) -> Floats:
    left, values, _ = np.linalg.svd(block, full_matrices=False)
    return (left * values)[:, : max((values > ROUNDING).sum(), 1)]


@dataclass(frozen=True)
class Projection:
    """The outcome's projection on the kept columns and a subset of the others."""

    columns: Indices  # of the design
    coef: Floats  # the shortest, if columns are collinear
    rss: float
    rank: int  # beyond that of the kept columns
    basis: Floats  # each row combines the columns into one of a set of orthonormal vectors


@dataclass(frozen=True)
class Conditioning:
    """What brackets the rank of any subset of some columns, beyond that of the kept ones."""

    nullity: int  # the rank falls short of the number of columns by at most this
    surplus: int  # directions of the kept columns that are projected out, but too faint for their rank
    growths: Floats  # for each column, at least 1 plus the length of its coefficients on the kept ones
    sure_pivot: float  # columns have full rank if each pivot is above this times the column's growth


class Problem:
    """The *candidates* are the columns that are not kept. Searches number them from 0."""

    def __init__(self, design: Design, kept: Mask) -> None:
        self.design = design
        self.kept, self.candidates = np.flatnonzero(kept), np.flatnonzero(~kept)
        self.inverse_spreads = np.divide(1, design.spreads, np.zeros(len(kept)), where=design.spreads > 0)
        self.y_scale = design.y_spread or 1.0
        # A column far from zero was rounded coarsely, for its spread, before it got here.
        coarseness = 1e-15 * np.abs(design.means * self.inverse_spreads).max()
        self.tolerance = float(np.clip(max(coarseness, 4 * design.rounding**0.5), 1e-10, 1e-4))
        if design.n_rows > 2 * design.n_columns and design.n_columns <= _WIDEST_REDUCTION:
            self.design = self._reduced()
        self._kept_basis = self._kept_span = self.kept
        # Whether every fit spans the kept columns. New columns can displace a faint direction of theirs,
        # and so change the fit without raising the rank.
        self.kept_are_firm = True
        if len(self.kept):
            triangle, order = qr(self._triangle(self.kept)[:, :-1], mode="r", pivoting=True)
            values = np.linalg.svd(triangle, compute_uv=False)
            rank = self._rank(values)
            self.kept_are_firm = self._rank(values / _FIRM_MARGIN) == rank
            self._kept_basis = self.kept[order[:rank]]
            self._kept_span = self.kept[order[: max((np.abs(triangle.diagonal()) > ROUNDING).sum(), rank)]]
        self.rows = design.effective_rows - design.centre - len(self._kept_basis)

    def _rank(self, singular_values: Floats) -> int:
        return int((singular_values > self.tolerance).sum())

    def _reduced(self) -> Design:
        """The same products of columns in few rows, so that the data are read no more."""
        design = self.design
        factor = self._triangle(np.arange(design.n_columns)) * np.append(design.spreads, self.y_scale)
        means = np.append(design.means, design.y_mean)
        weights = design.total_weight, design.effective_rows
        return Summary(*weights, means, np.zeros(len(means)), factor, design.centre, precise=True).design()

    def _scales(self, columns: Indices) -> Floats:
        return np.concatenate((self.inverse_spreads[columns], (1 / self.y_scale,)))

    def _gram(self, columns: Indices) -> Floats:
        design, scales = self.design, self._scales(columns)
        gram = np.empty((len(scales), len(scales)))
        gram[:-1, :-1], gram[-1, -1] = design.gram(columns), design.y_spread**2
        gram[-1, :-1] = gram[:-1, -1] = design.cross[columns]
        return gram * scales * scales[:, None]

    def _triangle(self, columns: Indices) -> Floats:
        """R of some of the design's columns and then the outcome."""
        design, width = self.design, len(columns) + 1
        if design.n_rows > 2 * width > 2:
            triangle, failed = lapack.dpotrf(self._gram(columns), clean=True)
            if not failed and _is_well_conditioned(triangle):
                return triangle
        outcome, scales = design.outcome(), self._scales(columns)
        if not isinstance(design, RowDesign) or design.n_rows <= 4 * width:
            return triangle_of(np.column_stack([design.columns(columns), outcome]) * scales)
        triangle = np.empty((0, width))
        for rows in design.chunks(width, least=4 * width):
            piece = np.column_stack([design.gather(rows, columns, 2.0), outcome[rows]]) * scales
            triangle = triangle_of(np.vstack([triangle, piece]))
        return triangle

    def gram(self, candidates: Indices) -> Floats:
        """Of some candidates and then the outcome, with the kept columns projected out."""
        columns, skip = self.candidates[candidates], len(self._kept_basis)
        if not skip:
            return self._gram(columns)
        factor = _beyond(self._triangle(np.append(self._kept_basis, columns)), skip)
        return factor.T @ factor

    def factor(self, candidates: Indices, widths: Indices) -> tuple[Floats, Indices, Conditioning]:
        """R of some candidates and then the outcome, beyond the kept columns; and the units' new widths.

        Only rounding is cut, so no subset fits better in `project` than here. Each unit's columns are
        rotated to be orthogonal, which keeps ranks and makes bounds tighter.
        """
        rank, skip = len(self._kept_basis), len(self._kept_span)
        triangle = self._triangle(np.append(self._kept_span, self.candidates[candidates]))
        if widths.max() > 1:
            blocks = [_orthogonal(b) for b in np.split(triangle[:, skip:-1], widths.cumsum()[:-1], axis=1)]
            widths = np.array([block.shape[1] for block in blocks])
            triangle = triangle_of(np.column_stack([triangle[:, :skip], *blocks, triangle[:, -1]]))
        width = triangle.shape[1] - 1
        nullity = 0
        if len(triangle) < width or not _is_well_conditioned(triangle[:width, :width]):
            nullity = width - self._rank(np.linalg.svd(triangle[:, :-1], compute_uv=False).astype(float))
        # The squares of growth / pivot add up to at least that of 1 / (the least singular value).
        sure_pivot, growths = self.tolerance * (width + 1) ** 0.5, np.ones(width - skip)
        if rank and np.linalg.norm(triangle[:rank, :rank], -2) > sure_pivot:
            coefs = solve_triangular(triangle[:rank, :rank], triangle[:rank, skip:-1])
            growths += np.linalg.norm(coefs, axis=0)
        elif rank:
            growths[:] = np.inf
        return _beyond(triangle, skip), widths, Conditioning(nullity, skip - rank, growths, sure_pivot)

    def project(self, support: Mask) -> Projection:
        columns = np.concatenate((self.kept, self.candidates[support]))
        if not len(columns):
            return Projection(columns, np.zeros(0), float(self.design.y_spread > 0), 0, np.zeros((0, 0)))
        triangle = self._triangle(columns)
        if len(triangle) > len(columns) and _is_well_conditioned(triangle[:-1, :-1]):
            basis, coordinates = lapack.dtrtri(triangle[:-1, :-1])[0].T, triangle[:-1, -1]
            rank, rss = len(columns), float(triangle[-1, -1] ** 2)
        else:
            left, values, right = np.linalg.svd(triangle[:, :-1], full_matrices=False)
            rank = self._rank(values)
            basis, coordinates = right[:rank] / values[:rank, None], triangle[:, -1] @ left[:, :rank]
            rss = float(np.square(triangle[:, -1] - left[:, :rank] @ coordinates).sum())
        return Projection(columns, coordinates @ basis, rss, max(rank - len(self._kept_basis), 0), basis)

    def coefficients(self, projection: Projection) -> tuple[Floats, float]:
        """A coefficient for each column of the design, and the intercept, in the user's units."""
        coef = np.zeros(self.design.n_columns)
        coef[projection.columns] = projection.coef * self.y_scale * self.inverse_spreads[projection.columns]
        return coef, float(self.design.y_mean - coef @ self.design.means)
