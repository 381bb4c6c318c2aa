"""Dense data in either memory order."""

from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from rootlasso._arrays import Floats, Indices, Matrix
from rootlasso._jit import kernel
from rootlasso.designs.rows import RowDesign, Scan, positions

_ROWS_IN_CACHE = 16384


@kernel
def _scan_by_rows(
    flat: Floats,
    stride: int,
    shares: Floats,
    y: Floats,
    factors: NDArray[np.uint32],
    keys: NDArray[np.uint64],
    out: Floats,
) -> None:
    """Two rows at a time, since two streams from memory flow faster than one. An odd row meets itself."""
    origins, offsets, squares, cross = out[0], out[1], out[2], out[3]
    half, weighted = (len(y) + 1) // 2, len(shares) > 1
    for i in range(half):
        k, counts = (i + half, 1.0) if i + half < len(y) else (i, 0.0)
        row, share, target, key = flat[i * stride :], shares[i * weighted], y[i], np.uint64(0)
        row2, share2, target2, key2 = flat[k * stride :], counts * shares[k * weighted], counts * y[k], key
        for j in range(len(factors)):
            value, value2, factor = row[j], row2[j], np.uint64(factors[j])
            x, x2 = value - origins[j], value2 - origins[j]
            offsets[j] += share * x + share2 * x2
            squares[j] += share * x * x + share2 * x2 * x2
            cross[j] += target * x + target2 * x2
            key += np.uint64(np.float32(value + 0.0).view(np.uint32)) * factor
            key2 += np.uint64(np.float32(value2 + 0.0).view(np.uint32)) * factor
        keys[i], keys[k] = key, key2


@kernel
def _scan_by_columns(
    flat: Floats,
    stride: int,
    shares: Floats,
    y: Floats,
    factors: NDArray[np.uint32],
    keys: NDArray[np.uint64],
    out: Floats,
) -> None:
    """Likewise two columns at a time."""
    half = (len(factors) + 1) // 2
    for start in range(0, len(y), _ROWS_IN_CACHE):
        targets, some_keys = y[start : start + _ROWS_IN_CACHE], keys[start:]
        some_shares = shares[start if len(shares) == len(y) else 0 :]
        for j in range(half):
            k = j + half if j + half < len(factors) else j
            column, origin, factor = flat[j * stride + start :], out[0, j], np.uint64(factors[j])
            column2, origin2, factor2 = (
                flat[k * stride + start :],
                out[0, k],
                np.uint64(factors[k] if k > j else np.uint32(0)),
            )
            offset = square = cross = offset2 = square2 = cross2 = 0.0
            for i in range(len(targets)):
                value, value2, share = column[i], column2[i], some_shares[i]
                x, x2 = value - origin, value2 - origin2
                offset, square, cross = offset + share * x, square + share * x * x, cross + targets[i] * x
                offset2, square2, cross2 = (
                    offset2 + share * x2,
                    square2 + share * x2 * x2,
                    cross2 + targets[i] * x2,
                )
                bits, bits2 = (
                    np.float32(value + 0.0).view(np.uint32),
                    np.float32(value2 + 0.0).view(np.uint32),
                )
                some_keys[i] += np.uint64(bits) * factor + np.uint64(bits2) * factor2
            out[1, j], out[2, j], out[3, j] = out[1, j] + offset, out[2, j] + square, out[3, j] + cross
            if k > j:
                out[1, k], out[2, k], out[3, k] = out[1, k] + offset2, out[2, k] + square2, out[3, k] + cross2


@kernel
def _gather(
    flat: Floats, starts: Indices, places: Indices, origins: Floats, by_rows: bool, out: Floats
) -> None:
    """`out[a, b] = flat[starts[a] + places[b]]`, less its column's origin. No places means 0, 1, 2 and on."""
    for a in range(len(starts)):
        line, target = flat[starts[a] :], out[a]
        if by_rows:
            for b in range(len(places)):
                target[b] = line[np.uint64(places[b])] - origins[b]
        elif len(places):
            for b in range(len(places)):
                target[b] = line[np.uint64(places[b])] - origins[a]
        else:
            for b in range(len(target)):
                target[b] = line[b] - origins[a]


@kernel
def _deal_rows(
    flat: Floats, starts: Indices, slots: Indices, origins: Floats, y: Floats, out: Floats
) -> None:
    """Write (1, x - origins, y) of each row to its slot. Memory is far quicker read in order than at will."""
    width, one = np.uint64(len(origins)), np.uint64(1)
    for a in range(len(starts)):
        start, slot = np.uint64(starts[a]), np.uint64(slots[a])
        out[slot, 0], out[slot, width + one] = 1.0, y[a]
        for b in range(width):
            out[slot, b + one] = flat[start + b] - origins[b]


class DenseDesign(RowDesign):
    @cached_property
    def _memory(self) -> tuple[Floats, int, bool]:
        """X as one read-only run of numbers, the step between its lines, and whether lines are rows."""
        X = self.X
        by_rows = X.flags.c_contiguous or (X.strides[1] == 8 and not X.flags.f_contiguous)
        lines = X if by_rows else X.T
        if lines.flags.c_contiguous:
            flat, stride = lines.reshape(-1), lines.shape[1]
        else:
            stride = lines.strides[0] // 8
            flat = as_strided(lines, ((len(lines) - 1) * stride + lines.shape[1],), (8,))
        flat.flags.writeable = False
        return flat, stride, by_rows

    def _scan(self, weighted_y: Floats, factors: NDArray[np.uint32]) -> Scan:
        flat, stride, by_rows = self._memory
        out = np.zeros((4, self.n_columns))
        if self.centre:
            out[0] = self.X[self._heaviest]
        if by_rows:
            _scan_by_rows(flat, stride, self.shares, weighted_y, factors, self._key_sums, out)
        else:
            equal = self.weights is None
            shares = self.shares.repeat(min(self.n_rows, _ROWS_IN_CACHE)) if equal else self.shares
            _scan_by_columns(flat, stride, shares, weighted_y, factors, self._key_sums, out)
        return Scan(*out)

    @cached_property
    def _needs_offsets(self) -> bool:
        """Whether subtracting the rounded means would leave columns measurably off centre."""
        return len(self.far_columns) > 0

    @cached_property
    def _centres(self) -> Floats:
        return self._origins if self._needs_offsets else self.means

    def _centred(self, rows: slice | Indices, columns: Indices, out: Floats | None = None) -> Floats:
        """`out` is in X's own memory order."""
        flat, stride, by_rows = self._memory
        n_rows = rows.stop - rows.start if isinstance(rows, slice) else len(rows)
        piece = np.empty((n_rows, len(columns)), order="C" if by_rows else "F") if out is None else out
        if by_rows:
            starts, places = positions(rows) * stride, columns
        elif isinstance(rows, slice):
            starts, places = columns * stride + rows.start, columns[:0]
        else:
            starts, places = columns * stride, rows
        lines = piece if by_rows else piece.T
        _gather(flat, starts, np.array(places, dtype=np.intp), self._centres[columns], by_rows, lines)
        self._finish_centring(piece, columns)
        return piece

    def _finish_centring(self, piece: Floats, columns: Indices) -> None:
        if self._needs_offsets:
            piece -= self._offsets[columns]
            piece[:, self.spreads[columns] == 0] = 0

    def gather(self, rows: slice | Indices, columns: Indices, r: float | None) -> Floats:
        piece = self._centred(rows, np.asarray(columns, dtype=np.intp))
        if r is not None:
            scales = self.row_scales(r)
            piece *= scales[rows, None] if isinstance(scales, np.ndarray) else scales
        return piece

    def bordered(self, rows: slice | Indices, order: Indices | None = None) -> Floats:
        (flat, stride, by_rows), columns, listed = self._memory, np.arange(self.n_columns), positions(rows)
        piece = np.empty((len(listed), self.n_columns + 2), order="C" if by_rows else "F")
        if by_rows:
            slots = np.arange(len(listed))
            if order is not None:
                slots[order] = slots.copy()
            _deal_rows(flat, listed * stride, slots, self._centres, self.centred_outcome(rows), piece)
            self._finish_centring(piece[:, 1:-1], columns)
        else:
            rows = rows if order is None else listed[order]
            self._centred(rows, columns, piece[:, 1:-1])
            piece[:, 0], piece[:, -1] = 1.0, self.centred_outcome(rows)
        return piece

    def block(self, columns: Indices, scales: Floats, r: float, intercept: bool) -> Floats:
        if not intercept and self.weights is not None:
            return super().block(columns, scales, r, intercept)
        if not intercept:
            block = self._centred(slice(0, self.n_rows), columns)
            block *= self.row_scales(r) / scales
            return block
        # Filled chunk by chunk, since every pass over so large an array counts.
        k, row_scales = len(columns), np.broadcast_to(self.row_scales(r), self.n_rows)
        block = np.empty((self.n_rows, k + 1), order="C" if self._memory[2] else "F")
        block[:, k] = row_scales
        for rows in self.chunks(k, least=512):
            factors = row_scales[0] / scales if self.weights is None else row_scales[rows, None] / scales
            np.multiply(self._centred(rows, columns), factors, out=block[rows, :k])
        return block

    def gram(self, columns: Indices, others: Indices | None = None) -> Floats:
        # Equal weights are applied once, at the end.
        r = None if self.weights is None else 2.0
        gram = None
        for rows in self.chunks(len(columns), least=512):
            piece = self.gather(rows, columns, r)
            part = piece.T @ (piece if others is None else self.gather(rows, others, r))
            gram = part if gram is None else np.add(gram, part, out=gram)
        assert gram is not None
        return gram if r else np.divide(gram, self.n_rows, out=gram)

    def products(self, columns: Indices, coefs: Floats, r: float = 2.0) -> Floats:
        out = np.empty((len(coefs), self.n_rows))
        for rows in self.chunks(len(columns), least=256):
            np.matmul(coefs, self._centred(rows, columns).T, out=out[:, rows])
        out *= self.row_scales(r)
        return out

    def gradients(self, duals: Floats, r: float = 2.0) -> Floats:
        scales = self.row_scales(r)
        if self.weights is not None:
            duals, scales = duals * scales, 1.0
        # BLAS is quicker with a few vectors on the right.
        gradients = duals @ self.X if len(duals) == 1 else np.ascontiguousarray((self.X.T @ duals.T).T)
        if self.centre:
            gradients -= duals.sum(axis=1, keepdims=True) * self.means
        if len(far := self.far_columns):
            gradients[:, far] = sum(
                duals[:, rows] @ self._centred(rows, far) for rows in self.chunks(len(far), 256)
            )
        gradients *= scales
        return gradients

    def score_norms(self, summing: Matrix) -> Floats:
        width, everything = max((1 << 22) // self.n_rows, 1), slice(0, self.n_rows)
        pieces = np.split(np.arange(self.n_columns), range(width, self.n_columns, width))
        return np.concatenate(
            [np.linalg.norm(summing @ self._centred(everything, p), axis=0) for p in pieces]
        )
