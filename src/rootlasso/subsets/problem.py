"""Least squares on subsets of a design's columns, in units where each column and the outcome has length 1."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, qr

from rootlasso._arrays import Floats, Indices, Mask
from rootlasso.designs import Design, RowDesign
from rootlasso.designs.summary import Summary

_WIDEST_REDUCTION = 1000
# Cholesky's method squares the condition number, so it serves only where eight digits would remain.
_WORST_CONDITION = 1e4


def triangle_of(matrix: Floats) -> Floats:
    """R of a QR factorisation, with no more rows than columns."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _is_well_conditioned(triangle: Floats) -> bool:
    return bool(lapack.dtrcon(triangle)[0] * _WORST_CONDITION > 1)


@dataclass(frozen=True)
class Projection:
    """The outcome's projection on the kept columns and a subset of the others."""

    columns: Indices  # of the design
    coef: Floats  # the shortest, if columns are collinear
    rss: float
    rank: int  # beyond that of the kept columns
    basis: Floats  # each row combines the columns into one of a set of orthonormal vectors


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
        self._kept_basis = self.kept
        if len(self.kept):
            triangle, order = qr(self._triangle(self.kept)[:, :-1], mode="r", pivoting=True)
            self._kept_basis = self.kept[order[: (np.abs(triangle.diagonal()) > self.tolerance).sum()]]
        self.rows = design.effective_rows - design.centre - len(self._kept_basis)

    def _reduced(self) -> Design:
        """The same products of columns in few rows, so that the data are read no more."""
        design = self.design
        factor = self._triangle(np.arange(design.n_columns)) * np.append(design.spreads, self.y_scale)
        means = np.append(design.means, design.y_mean)
        weights = design.total_weight, design.effective_rows
        return Summary(*weights, means, np.zeros(len(means)), factor, design.centre, precise=True).design()

    def _triangle(self, columns: Indices) -> Floats:
        """R of some of the design's columns and then the outcome."""
        design, width = self.design, len(columns) + 1
        scales = np.append(self.inverse_spreads[columns], 1 / self.y_scale)
        if design.n_rows > 2 * width > 2:
            gram = np.empty((width, width))
            gram[:-1, :-1], gram[-1, -1] = design.gram(columns), design.y_spread**2
            gram[-1, :-1] = gram[:-1, -1] = design.cross[columns]
            triangle, failed = lapack.dpotrf(gram * scales * scales[:, None], clean=True)
            if not failed and _is_well_conditioned(triangle):
                return triangle
        outcome = design.outcome()
        if not isinstance(design, RowDesign) or design.n_rows <= 4 * width:
            return triangle_of(np.column_stack([design.columns(columns), outcome]) * scales)
        triangle = np.empty((0, width))
        for rows in design.chunks(width, least=4 * width):
            piece = np.column_stack([design.gather(rows, columns, 2.0), outcome[rows]]) * scales
            triangle = triangle_of(np.vstack([triangle, piece]))
        return triangle

    def factor(self, candidates: Indices) -> Floats:
        """R of some candidates and then the outcome, with the kept columns projected out."""
        skip = len(self._kept_basis)
        triangle = self._triangle(np.append(self._kept_basis, self.candidates[candidates]))[skip:, skip:]
        return triangle if len(triangle) else np.zeros((1, len(candidates) + 1))

    def project(self, support: Mask) -> Projection:
        columns = np.append(self.kept, self.candidates[support])
        triangle = self._triangle(columns)
        if len(triangle) > len(columns) > 0 and _is_well_conditioned(triangle[:-1, :-1]):
            basis, coordinates = lapack.dtrtri(triangle[:-1, :-1])[0].T, triangle[:-1, -1]
            rank, rss = len(columns), float(triangle[-1, -1] ** 2)
        else:
            left, values, right = np.linalg.svd(triangle[:, :-1], full_matrices=False)
            rank = int((values > self.tolerance).sum())
            basis, coordinates = right[:rank] / values[:rank, None], triangle[:, -1] @ left[:, :rank]
            rss = float(np.square(triangle[:, -1] - left[:, :rank] @ coordinates).sum())
        return Projection(columns, coordinates @ basis, rss, max(rank - len(self._kept_basis), 0), basis)

    def coefficients(self, projection: Projection) -> tuple[Floats, float]:
        """A coefficient for each column of the design, and the intercept, in the user's units."""
        coef = np.zeros(self.design.n_columns)
        coef[projection.columns] = projection.coef * self.y_scale * self.inverse_spreads[projection.columns]
        return coef, float(self.design.y_mean - coef @ self.design.means)
