"""Directions from which to search: a family of guesses for each way in which two samples can differ."""

from collections.abc import Iterator

import numpy as np

from rootlasso._arrays import Floats
from rootlasso.guarantees.slices import Sample, Slices

_GUESSES = 8
_SHAPE_STARTS, _SHAPE_ROWS = 80, 8192
# (steps for each start, starts kept)
_SHAPE_ROUNDS = ((5, 20), (8, 12))
_ROWS_PER_COLUMN_FOR_SHAPES = 8
# In this many dimensions, or fewer, a few hundred directions come close to every other.
_FEW_COLUMNS = 4


def start_families(slices: Slices, rng: np.random.Generator) -> Iterator[Floats]:
    """Each family is a matrix with a direction in each row. Rows have any length, zero included."""
    yield (slices.first.shares @ slices.first.rows - slices.second.shares @ slices.second.rows)[None]
    yield _spread_evenly(slices.width, rng)
    for family in _leading_families(slices.leading, slices.column_distances[slices.leading_columns], rng):
        directions = np.zeros((len(family), slices.width))
        directions[:, slices.leading_columns] = family
        yield directions


def _spread_evenly(width: int, rng: np.random.Generator) -> Floats:
    if width == 2:
        angles = np.linspace(0, np.pi, 180, endpoint=False)
        return np.column_stack([np.cos(angles), np.sin(angles)])
    return rng.standard_normal((256 if width <= _FEW_COLUMNS else _GUESSES, width))


def _leading_families(slices: Slices, column_distances: Floats, rng: np.random.Generator) -> Iterator[Floats]:
    first, second = slices.first, slices.second
    gap = first.shares @ first.rows - second.shares @ second.rows
    covariance, other_covariance = first.covariance(), second.covariance()
    yield np.eye(slices.width)[np.argsort(-column_distances)[:_GUESSES]]
    yield _pairs(gap, covariance, other_covariance)

    # For normal samples, this quadratic form is close to the squared distance along each direction.
    roots = _matrix_root(covariance) - _matrix_root(other_covariance)
    yield np.linalg.eigh(roots @ roots + np.outer(gap, gap))[1].T[-_GUESSES:]

    if pairing := slices.pairing():
        yield _scores(first, slices.moves(pairing), covariance)
    if min(len(first), len(second)) >= _ROWS_PER_COLUMN_FOR_SHAPES * slices.width:
        yield _shapes(first, second, _whitening(covariance + other_covariance) * np.sqrt(2), rng)


def _matrix_root(covariance: Floats) -> Floats:
    values, vectors = np.linalg.eigh(covariance)
    return (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T


def _whitening(covariance: Floats) -> Floats:
    values, vectors = np.linalg.eigh(covariance)
    varies = values > 1e-12 * max(values[-1], 0.0)
    return vectors[:, varies] / np.sqrt(values[varies])


def _pairs(gap: Floats, covariance: Floats, other_covariance: Floats) -> Floats:
    """The sums and differences of two columns whose mean and spread changed most."""
    signs = np.array([1.0, -1.0])[:, None, None]
    spread, other_spread = (
        np.sqrt(np.maximum(np.diag(c)[:, None] + np.diag(c) + 2 * signs * c, 0))
        for c in (covariance, other_covariance)
    )
    scores = np.triu((gap[:, None] + signs * gap) ** 2 + (spread - other_spread) ** 2, 1)
    count = min(_GUESSES, scores.size)
    sign, j, k = np.unravel_index(np.argpartition(scores, -count, axis=None)[-count:], scores.shape)
    units = np.eye(len(gap))
    return units[j] + signs[sign, 0] * units[k]


def _scores(first: Sample, moves: Floats, covariance: Floats) -> Floats:
    """For paired rows that moved along one line, as in a worst case: linear scores that keep their order."""
    line = moves[np.einsum("ij,ij->i", moves, moves).argmax()]
    moved = np.flatnonzero(np.abs(line) > 1e-9 * np.abs(line).max())
    amounts = moves @ line
    predictive = (first.shares * (amounts - first.shares @ amounts)) @ first.rows
    values, vectors = np.linalg.eigh(covariance[np.ix_(moved, moved)])
    inverse = (vectors / (np.abs(values) + 1e-13 * (values.sum() or 1.0))) @ vectors.T
    # One score predicts how far each row moved. The other varies least, for a model that left no residual.
    scores = np.zeros((2, len(line)))
    scores[:, moved] = np.array([predictive[moved], line[moved]]) @ inverse
    return scores


def _shapes(first: Sample, second: Sample, whitening: Floats, rng: np.random.Generator) -> Floats:
    """Directions along which the characteristic functions differ, which no mean or covariance shows.

    A fixed-point iteration, as in independent component analysis, with one frequency for each start. It is
    smooth and needs no sorting, so it feels a difference from far further off than the distance itself does.
    """
    parts, signed = [], []
    for sign, sample in ((1, first), (-1, second)):
        if len(sample) > _SHAPE_ROWS:
            sample = sample.take(rng.choice(len(sample), _SHAPE_ROWS, replace=False))
        parts.append((sample.rows - sample.shares @ sample.rows) @ whitening)
        signed.append(sign * sample.shares)
    z, shares = np.vstack(parts, dtype=np.float32), np.concatenate(signed, dtype=np.float32)
    weighted = z * shares[:, None]

    frequencies = np.linspace(1.2, 2.8, _SHAPE_STARTS, dtype=np.float32)[:, None]
    waves = rng.standard_normal((_SHAPE_STARTS, z.shape[1]), dtype=np.float32)
    for steps, kept in _SHAPE_ROUNDS:
        for _ in range(steps):
            waves *= frequencies / np.maximum(np.linalg.norm(waves, axis=1, keepdims=True), 1e-20)
            phases = waves @ z.T
            cosines, sines = np.cos(phases), np.sin(phases, out=phases)
            real, imaginary = (cosines @ shares)[:, None], (sines @ shares)[:, None]
            gaps = real**2 + imaginary**2
            # The gradient of the gap, plus the term that cancels the decay of a normal law's function.
            waves = imaginary * (cosines @ weighted) - real * (sines @ weighted) + gaps * waves
        best = np.argsort(-gaps[:, 0])[:kept]
        waves, frequencies = waves[best], frequencies[best]
    return waves @ whitening.T
