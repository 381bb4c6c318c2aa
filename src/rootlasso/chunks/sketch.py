"""What can be kept of any number of rows, to recognise them later."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rootlasso.chunks.source import Piece

Keys = NDArray[np.uint32]
_KEYS_KEPT = 1 << 15


@dataclass(frozen=True, eq=False)
class RowSketch:
    """Checksums of all rows' keys, and the least of those keys.

    Keys are hashes, so the least are a random sample of the rows, and two sets of rows that overlap have
    chosen the same of the rows that they share.

    Attributes:
        checksum: Is the same for the same rows in any order.
        layout: Is the same only if their order, their weights and every digit of y are too.
    """

    count: int
    checksum: int
    layout: int
    least: Keys

    @classmethod
    def of(cls, keys: Keys, piece: Piece | None = None) -> "RowSketch":
        wide, layout = keys.astype(np.uint64), 0
        checksum = int(wide.sum())
        if piece is not None:
            wide += piece.y.view(np.uint64)
            if piece.weights is not None:
                wide += 3 * piece.weights.view(np.uint64)
            wide ^= wide >> np.uint64(32)
            layout = int(wide @ (2 * piece.positions + 1).view(np.uint64))
        return cls(len(keys), checksum, layout, _least(keys))

    @classmethod
    def merge(cls, parts: Sequence["RowSketch"]) -> "RowSketch":
        count, checksum = sum(part.count for part in parts), sum(part.checksum for part in parts)
        least = _least(np.concatenate([part.least for part in parts]))
        return cls(count, checksum, sum(part.layout for part in parts) % 2**64, least)

    @property
    def limit(self) -> int:
        """Below it, no key was dropped."""
        return int(self.least.max()) if self.count > _KEYS_KEPT else 2**32


def _least(keys: Keys) -> Keys:
    return keys if len(keys) <= _KEYS_KEPT else np.partition(keys, _KEYS_KEPT)[:_KEYS_KEPT].copy()
