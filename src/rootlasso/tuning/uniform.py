"""A bootstrap radius for Corollary 2's inequality itself, at r = 2.

Squared error is a quadratic form in `S = E[zz']`, so it is enough to know how far the sample's `S_n` can lie
from `S`. That asks far less than the paper's bound on the distance between the two distributions.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtri

from rootlasso._arrays import Floats
from rootlasso.designs import RowDesign
from rootlasso.penalties import Penalty
from rootlasso.tuning.row_lengths import reciprocal, row_shares

_RESAMPLES = 399
# Random blocks of rows are resampled whole, so that the data is read once and not once a resample.
_BLOCKS = 256
# Past this, a matrix of moments for each block takes too much memory.
_MOST_COLUMNS = 400
_ROWS_PER_COLUMN_FOR_EIGENVALUES = 5
_TAILS = "Rare dummies and heavy tails make this radius cover less often than it claims."


def uniform_radius(
    design: RowDesign,
    penalty: Penalty,
    column_scales: Floats,
    outcome_scale: float,
    confidence: float,
    random_state: Any,
) -> tuple[Callable[[float], float], list[str]]:
    """The radius as a function of the number of rows, and its assumptions."""
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must lie strictly between 0 and 1, not {confidence!r}")
    n = max(design.effective_rows, 1.0)
    factors = reciprocal(np.append(column_scales, outcome_scale))
    spreads = np.append(design.spreads, design.y_spread) * factors
    reach = _largest_sum(penalty, np.sign(spreads))

    if design.n_columns > _MOST_COLUMNS:
        error = _union_bound(design, factors, confidence)
        method = "A normal approximation and a union bound give the largest error in a second moment."
        return partial(_shrunk, reach * np.sqrt(error), n, 0.25), [method, _TAILS]

    errors, eigenvalues = _resample(design, factors, np.random.default_rng(random_state))
    entrywise = reach * np.sqrt(np.quantile(errors, confidence, method="higher"))
    least = np.quantile(eigenvalues, 1 - confidence, method="lower")
    if least > 0:
        spectral = max(least**-0.5 - 1, 0.0) * _largest_sum(penalty, spreads)
        if spectral < entrywise:
            method = (
                f"The bootstrap says that no model's true error is over {least**-0.5:.4g} times its error on "
                "the sample. An intercept, if there is one, leaves residuals of mean zero."
            )
            return partial(_shrunk, spectral, n, 0.5), [method, _TAILS]
    method = "The bootstrap gives the largest error in a second moment."
    return partial(_shrunk, entrywise, n, 0.25), [method, _TAILS]


def _largest_sum(penalty: Penalty, sizes: Floats) -> float:
    """A bound on `sizes @ abs((b, t))` over all `abs(t) + penalty(b) <= 1`."""
    d = len(sizes) - 1
    if penalty.ignores_signs(d):
        return max(penalty.dual_norm(sizes[:d]), sizes[d])
    return max(float(np.linalg.norm(sizes[:d])) / penalty.euclidean_constant(d), sizes[d])


def _shrunk(value: float, n: float, power: float, rows: float) -> float:
    return float(value * (n / rows) ** power)


def _resample(design: RowDesign, factors: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """For each resample: its largest error in a moment, and its least eigenvalue relative to the sample.

    The eigenvalues are 0 where there are too few rows to trust them.
    """
    blocks = _block_moments(design, factors, rng)
    whole = blocks.sum(axis=0)
    used = slice(0 if design.centre else 1, None)
    whitening = _whitening(whole[used, used])
    tall = design.effective_rows >= _ROWS_PER_COLUMN_FOR_EIGENVALUES * whitening.shape[1] > 0
    draws = rng.multinomial(len(blocks), np.full(len(blocks), 1 / len(blocks)), size=_RESAMPLES)
    counts = draws / (draws @ blocks[:, 0, 0])[:, None]  # so that each resample weighs 1

    # With an intercept a resample is centred at its own mean, whose error the radius must cover too.
    drifts = counts @ blocks[:, 0] * design.centre
    errors = np.square(drifts[:, 1:]).max(axis=1)
    for j in range(1, len(whole)):
        gaps = whole[j, j:] - counts @ blocks[:, j, j:] + 2 * drifts[:, j, None] * drifts[:, j:]
        np.maximum(errors, np.abs(gaps).max(axis=1), out=errors)
    if not tall:
        return errors, np.zeros(_RESAMPLES)
    whitened = whitening.T @ blocks[:, used, used] @ whitening
    spectra = (
        np.linalg.eigvalsh(np.tensordot(some, whitened, axes=1)) for some in np.array_split(counts, 16)
    )
    return errors, np.concatenate([spectrum[:, 0] for spectrum in spectra])


def _block_moments(design: RowDesign, factors: Floats, rng: np.random.Generator) -> Floats:
    """Each random block's part of the weighted second moments of (1, x, y), in standard units."""
    shares = row_shares(design)
    rows = rng.permutation(np.flatnonzero(shares))
    width = design.n_columns + 2
    moments = np.empty((min(_BLOCKS, len(rows)), width, width))
    for moment, block in zip(moments, np.array_split(rows, len(moments)), strict=True):
        z = design.bordered(block)
        z[:, 1:] *= factors
        z *= np.sqrt(shares[block, None])
        moment[:] = z.T @ z
    return moments


def _whitening(moments: Floats) -> Floats:
    """W with W' moments W = I, leaving out the directions in which the sample does not vary."""
    scaling = reciprocal(np.sqrt(np.diag(moments)))
    values, vectors = np.linalg.eigh(moments * np.outer(scaling, scaling))
    varies = values > 1e-12 * values[-1]
    return scaling[:, None] * vectors[:, varies] / np.sqrt(values[varies])


def _union_bound(design: RowDesign, factors: Floats, confidence: float) -> float:
    """A bound on every error in a moment, in linear time: no product varies more than max E z_j^4."""
    X, shares = design.X, row_shares(design)
    if design.is_sparse:
        counts = np.diff(X.indptr)
        columns, weights = np.repeat(np.arange(len(counts)), counts), shares[X.indices]
        stored = weights * ((X.data - design.means[columns]) * factors[columns]) ** 4
        absent = np.where(counts < design.n_rows, 1 - np.bincount(columns, weights, len(counts)), 0.0)
        fourths = np.bincount(columns, stored, len(counts)) + absent * (design.means * factors[:-1]) ** 4
    else:
        fourths = np.zeros(design.n_columns)
        for rows in design.chunks(design.n_columns):
            fourths += shares[rows] @ np.square(np.square((X[rows] - design.means) * factors[:-1]))
    largest = max(np.max(fourths), shares @ ((design.y - design.y_mean) * factors[-1]) ** 4)
    # Two sides of each distinct entry of the moments of (1, x, y).
    quantile = -ndtri((1 - confidence) / ((design.n_columns + 2) * (design.n_columns + 3)))
    step = quantile / np.sqrt(design.effective_rows)
    return float(np.sqrt(largest) * max(step, step**2))
