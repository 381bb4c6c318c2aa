"""Derivatives of proximal maps, for Newton's method."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from rootlasso._arrays import Floats, Indices, Mask, Matrix

_LARGEST_DENSE_FACTOR = 50_000


@dataclass(frozen=True)
class Jacobian:
    """The symmetric matrix `diag(diagonal) + factor @ diag(gains) @ factor.T`."""

    diagonal: Floats
    factor: Matrix
    gains: Floats

    @classmethod
    def of_diagonal(cls, diagonal: Floats) -> "Jacobian":
        return cls(diagonal, np.empty((len(diagonal), 0)), np.empty(0))

    @classmethod
    def of_blocks(
        cls, diagonal: Floats, members: Indices, blocks: Indices, entries: Floats, gains: Floats
    ) -> "Jacobian":
        """One rank-one term a block: coordinate `members[i]` has `entries[i]` in that of `blocks[i]`."""
        shape = len(diagonal), len(gains)
        if shape[0] * shape[1] > _LARGEST_DENSE_FACTOR:
            return cls(diagonal, sparse.csr_array((entries, (members, blocks)), shape=shape), gains)
        factor = np.zeros(shape)
        factor[members, blocks] = entries
        return cls(diagonal, factor, gains)

    def complement(self) -> "Jacobian":
        """The identity less this matrix: by Moreau's identity, the Jacobian for the conjugate."""
        return Jacobian(1 - self.diagonal, self.factor, -self.gains)

    def within_identity(self, places: Indices, size: int) -> "Jacobian":
        """A larger identity matrix, with this one in the given rows and columns."""
        diagonal = np.ones(size)
        diagonal[places] = self.diagonal
        if sparse.issparse(self.factor):
            return Jacobian(
                diagonal, sparse.eye_array(size, format="csc")[:, places] @ self.factor, self.gains
            )
        factor = np.zeros((size, len(self.gains)))
        factor[places] = self.factor
        return Jacobian(diagonal, factor, self.gains)

    def masked(self, kept: Mask) -> "Jacobian":
        return Jacobian(self.diagonal * kept, self.factor * kept[:, None], self.gains)

    def __matmul__(self, vector: Floats) -> Floats:
        return self.diagonal * vector + self.factor @ (self.gains * (self.factor.T @ vector))

    def dense(self) -> Floats:
        factor = self.factor.toarray() if sparse.issparse(self.factor) else self.factor
        matrix = (factor * self.gains) @ factor.T
        matrix.flat[:: len(matrix) + 1] += self.diagonal
        return matrix
