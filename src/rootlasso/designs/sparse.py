"""Sparse data, centred implicitly."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rootlasso._arrays import Floats, Indices, Matrix
from rootlasso._jit import kernel
from rootlasso.designs.rows import RowDesign, Scan


@kernel
def _scan(
    stored: tuple[Floats, Indices, Indices],
    shares: Floats,
    n_weighted: int,
    y: Floats,
    factors: NDArray[np.uint32],
    keys: NDArray[np.uint64],
    out: Floats,
) -> None:
    """A column with no implicit zero is measured from one of its values, unless `n_weighted` is -1."""
    values, rows, starts = stored
    for j in range(len(factors)):
        origin = 0.0
        if 0 <= n_weighted <= starts[j + 1] - starts[j]:
            count, heaviest = 0, 0.0
            for k in range(starts[j], starts[j + 1]):
                count += shares[rows[k]] > 0
                if shares[rows[k]] > heaviest:
                    origin, heaviest = values[k], shares[rows[k]]
            origin = origin if count == n_weighted else 0.0
        offset, square, cross = 0.0, 0.0, 0.0
        for k in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
            i, x = np.uint64(rows[k]), values[k] - origin
            offset += shares[i] * x
            square += shares[i] * x * x
            cross += y[i] * x
            keys[i] += np.uint64(np.float32(values[k] + 0.0).view(np.uint32)) * np.uint64(factors[j])
        out[0, j], out[1, j], out[2, j], out[3, j] = origin, offset, square, cross


@dataclass(frozen=True)
class SparseBlock:
    """`matrix - outer(left, right)`, which is never formed."""

    matrix: Matrix
    left: Floats
    right: Floats

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    @cached_property
    def T(self) -> "SparseBlock":
        return SparseBlock(self.matrix.T, self.right, self.left)

    def __matmul__(self, other: Matrix) -> Floats:
        product = self.matrix @ other
        product = product if isinstance(product, np.ndarray) else product.toarray()
        product -= np.multiply.outer(self.left, self.right @ other)
        return product

    def __getitem__(self, rows: Indices) -> Floats:
        return self.matrix[rows].toarray() - np.outer(self.left[rows], self.right)

    def sparse_gram(self) -> "SparseBlock | None":
        """The Gram matrix of centred columns, if few enough of them share rows that it stays sparse."""
        counts = np.bincount(self.matrix.indices)
        if counts @ counts > 8 * (self.matrix.nnz + len(self.left)):
            return None
        return SparseBlock(self.matrix.T @ self.matrix, self.right, self.right)

    def gram(self, weights: Floats) -> Floats:
        weighted = self.left * weights
        half = self.matrix.T @ weighted - (self.left @ weighted) / 2 * self.right
        gram = (self.matrix.T @ (self.matrix * weights[:, None])).toarray()
        gram -= np.outer(half, self.right)
        gram -= np.outer(self.right, half)
        return gram


def weighted_gram(block: Matrix, weights: Floats, rough: bool = False) -> Floats:
    """`block.T @ diag(weights) @ block` for what `Design.block` returns. No weight is negative.

    If `rough`, single precision will do, which is twice as quick.
    """
    if isinstance(block, SparseBlock):
        return block.gram(weights)
    kind, size = np.float32 if rough else np.float64, max((1 << 17) // block.shape[1], 1024)
    gram, used, roots = np.zeros((block.shape[1],) * 2), np.flatnonzero(weights), np.sqrt(weights, dtype=kind)
    for start in range(0, len(used), size):
        rows = slice(start, start + size) if len(used) == len(weights) else used[start : start + size]
        piece = block[rows].astype(kind)
        piece *= roots[rows, None]
        gram += piece.T @ piece
    return gram


class SparseDesign(RowDesign):
    is_sparse = True

    def _scan(self, weighted_y: Floats, factors: NDArray[np.uint32]) -> Scan:
        X, out = self.X, np.empty((4, self.n_columns))
        shares = self.shares.repeat(self.n_rows) if self.weights is None else self.shares
        n_weighted = int(np.count_nonzero(shares)) if self.centre else -1
        stored = np.ascontiguousarray(X.data), np.ascontiguousarray(X.indices), np.ascontiguousarray(X.indptr)
        _scan(stored, shares, n_weighted, weighted_y, factors, self._key_sums, out)
        return Scan(*out)

    @cached_property
    def _near_zero(self) -> Matrix:
        """X less its origins. Only full columns have one, so the same entries are stored."""
        X = self.X
        if not self._origins.any():
            return X
        return sparse.csc_array(
            (X.data - self._origins.repeat(np.diff(X.indptr)), X.indices, X.indptr), X.shape
        )

    @cached_property
    def _by_rows(self) -> Matrix:
        return self._near_zero.tocsr()

    def _scaled(self, columns: Indices, r: float) -> SparseBlock:
        matrix = self._near_zero[:, columns]
        scales = np.broadcast_to(self.row_scales(r), self.n_rows)
        matrix.data = matrix.data * scales[matrix.indices]
        return SparseBlock(matrix, scales, self._offsets[columns])

    def gather(self, rows: slice | Indices, columns: Indices, r: float | None) -> Floats:
        piece = self._by_rows[rows][:, columns].toarray() - self._offsets[columns]
        return piece if r is None else piece * np.broadcast_to(self.row_scales(r), self.n_rows)[rows, None]

    def columns(self, columns: Indices, r: float = 2.0) -> Floats:
        block = self._scaled(columns, r)
        return block.matrix.toarray() - np.outer(block.left, block.right)

    def gram(self, columns: Indices, others: Indices | None = None) -> Floats:
        first = self._scaled(columns, 2.0)
        second = first if others is None else self._scaled(others, 2.0)
        gram = (first.matrix.T @ second.matrix).toarray()
        gram -= np.outer(first.right, second.right)
        return gram

    def products(self, columns: Indices, coefs: Floats, r: float = 2.0) -> Floats:
        return np.ascontiguousarray((self._scaled(columns, r) @ coefs.T).T)

    def fitted(self, rows: Indices, columns: Indices, coefs: Floats) -> Floats:
        return (self._by_rows[rows][:, columns] @ coefs.T - coefs @ self._offsets[columns]).T

    def gradients(self, duals: Floats, r: float = 2.0) -> Floats:
        duals = duals * self.row_scales(r)
        gradients = np.ascontiguousarray((self._near_zero.T @ duals.T).T)
        gradients -= duals.sum(axis=1, keepdims=True) * self._offsets
        return gradients

    def block(self, columns: Indices, scales: Floats, r: float, intercept: bool) -> Matrix:
        block = self._scaled(columns, r)
        block.matrix.data /= scales.repeat(np.diff(block.matrix.indptr))
        if not intercept:
            return SparseBlock(block.matrix, block.left, block.right / scales)
        block.matrix.resize(self.n_rows, len(columns) + 1)
        return SparseBlock(block.matrix, block.left, np.append(block.right / scales, -1.0))

    def score_norms(self, summing: Matrix) -> Floats:
        sums, totals = summing @ self._near_zero, summing.sum(axis=1)
        squares = (sums * sums).sum(axis=0) - self._offsets * (
            2 * (totals @ sums) - self._offsets * (totals @ totals)
        )
        return np.sqrt(np.maximum(squares, 0))
