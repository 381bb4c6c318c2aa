"""A record of training rows that can be shared: it shows an overlap of many rows, but not any single row."""

from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import numpy as np
from scipy.special import ndtr

from rootlasso._arrays import Mask
from rootlasso.chunks.sketch import Keys, RowSketch

# Model files hold records: never change these.
FLIPPED = 0.2
BITS_A_KEY = 16


@dataclass(frozen=True, eq=False)
class RowRecord:
    """Each key below `limit` sets one bit, and then every bit is flipped by chance.

    That is randomised response. A row's bit changes the odds of any pattern of bits at most fourfold.

    Attributes:
        count, checksum: As in a `RowSketch`.
        single_share: The share of the keys below `limit` that occur once.
    """

    count: int
    checksum: int
    limit: int
    single_share: float
    bits: Mask

    @classmethod
    def of(cls, sketch: RowSketch) -> "RowRecord":
        keys = np.sort(sketch.least[sketch.least < sketch.limit])
        kinds, counts = np.unique(keys, return_counts=True)
        bits = np.zeros(BITS_A_KEY * max(len(kinds), 256), dtype=bool)
        bits[kinds % len(bits)] = True
        # The flips must repeat from one call to the next, and yet be unknown to whoever lacks the rows.
        rng = np.random.default_rng(list(sha256(keys.tobytes()).digest()))
        bits ^= rng.random(len(bits)) < FLIPPED
        single_share = float(np.count_nonzero(counts == 1) / max(len(keys), 1))
        return cls(sketch.count, sketch.checksum, sketch.limit, single_share, bits)

    def overlap(self, given: RowSketch) -> tuple[float, float, float]:
        """The share of the given rows that were copied, its standard error if none was, and a p-value.

        By Good and Turing's argument, a fresh row is new as often as a training row is the only one of its
        kind. Rows that share a bit count as one draw.
        """
        keys: Keys = given.least[given.least < min(self.limit, given.limit)]
        if not len(keys) or not self.single_share:
            return 0.0, np.inf, 1.0
        places, counts = np.unique(keys % len(self.bits), return_counts=True)
        shares, member = counts / len(keys), 1 - FLIPPED
        contrast = (member - float(self.bits.mean())) * self.single_share
        if contrast <= 0:
            return 0.0, np.inf, 1.0
        expected = member - contrast
        # The training rows are a sample too, so their share of singles is itself uncertain.
        recorded = max(self.count * self.limit / 2**32, 1)
        variance = expected * (1 - expected) * (shares @ shares) + (1 - self.single_share) / recorded
        excess = shares @ self.bits[places] - expected
        # Half a draw is taken off, for the normal tail to cover the binomial one.
        pvalue = ndtr(-(excess - shares.max() / 2) / np.sqrt(variance))
        return float(excess / contrast), float(np.sqrt(variance) / contrast), float(pvalue)


def training_sketch(model: Any) -> RowSketch | RowRecord | None:
    """Whatever the model keeps of its training rows, with their `count` and `checksum`."""
    if hasattr(model, "row_keys_"):
        return RowSketch.of(model.row_keys_)
    return getattr(model, "row_sketch_", None) or getattr(model, "row_record_", None)


def training_record(model: Any) -> RowRecord | None:
    known = training_sketch(model)
    return RowRecord.of(known) if isinstance(known, RowSketch) else known
