"""How far apart two samples are, in the distances that the guarantees are stated in."""

from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse

from rootlasso._arrays import Floats, Matrix
from rootlasso.designs import make_design
from rootlasso.designs.inputs import check_matrix, check_vector, check_weights, column_names
from rootlasso.guarantees.coupling import tightest_coupling
from rootlasso.guarantees.coupling_bounds import BallGauge, EuclideanGauge, Gauge
from rootlasso.guarantees.distance_results import Distance, ShiftDistance
from rootlasso.guarantees.slice_search import widest_slice
from rootlasso.guarantees.slices import Sample, Slices
from rootlasso.penalties import L1, Penalty

_FLOOR_DEALS = 5


def max_sliced_wasserstein(
    A: Any,
    B: Any,
    r: float = 2,
    *,
    weights_a: Any = None,
    weights_b: Any = None,
    passes: int = 6,
    random_state: int | None = 0,
) -> Distance:
    """Bound the largest Wasserstein distance between two samples' projections on a unit vector.

    Args:
        A: A sample with a row for each point: an array, a frame, a sparse matrix or a single column.
        B: Another, with the same columns and any number of rows. Frames are aligned by name.
        r: The order of the distance, at least 1.
        weights_a: Relative weights of the rows of `A`.
        weights_b: Relative weights of the rows of `B`.
        passes: How many times the coupling is refined. More take longer and tighten `upper`.
        random_state: Seeds the search, the coupling and the floor.
    """
    _check_settings(r, passes)
    A, B = (np.reshape(np.asanyarray(S), (-1, 1)) if np.ndim(S) == 1 else S for S in (A, B))
    A, B, names = _checked_pair(A, B, "A", "B")
    first, second = _sample(A, weights_a, "weights_a"), _sample(B, weights_b, "weights_b")
    origin = 0.0 if sparse.issparse(A) else first.rows[0]
    first, second = (Sample(s.rows - origin, s.shares) for s in (first, second))
    # A power of two changes no digit, and keeps squares in range.
    unit = 2.0 ** np.frexp(max(max(s.rows.max(), -s.rows.min()) for s in (first, second)))[1]
    for sample in (first, second):
        stored = sample.rows.data if sparse.issparse(A) else sample.rows
        stored /= unit

    slices = Slices(first, second, float(r))
    found = _measure(slices, EuclideanGauge(), passes, random_state, float(unit))
    return Distance(**found, names=names)


def shift_distance(
    X: Any,
    y: Any,
    X_new: Any,
    y_new: Any,
    r: float = 2,
    penalty: Penalty | None = None,
    *,
    sigma: float | None = None,
    sample_weight: Any = None,
    sample_weight_new: Any = None,
    passes: int = 12,
    random_state: int | None = 0,
) -> ShiftDistance:
    """Bound the radius of the least `Ball` about `(X, y)` that holds `(X_new, y_new)`.

    Columns are measured in the standard deviations of the first sample.

    Args:
        X: The first sample's columns: an array, a frame or a sparse matrix.
        y: Its outcomes.
        X_new: The second sample's columns, with any number of rows. Frames are aligned by name.
        y_new: Its outcomes.
        r: The order of the distance, which should be the `r` of the model.
        penalty: The ball's norm. The default, L1, makes the radius a number for `shift=`.
        sigma: The weight of the outcome, in its own units. By default its standard deviation.
        sample_weight: Relative weights of the first sample's rows.
        sample_weight_new: Relative weights of the second sample's rows.
        passes: How many times the coupling is refined. More take longer and tighten `upper`.
        random_state: Seeds the search, the coupling and the floor.
    """
    _check_settings(r, passes)
    X, X_new, names = _checked_pair(X, X_new, "X", "X_new")
    y, y_new = check_vector(y, X.shape[0], "y"), check_vector(y_new, X_new.shape[0], "y_new")
    gauge = BallGauge(_checked_norm(penalty, X.shape[1]), X.shape[1])
    if sigma is not None and not 0 < sigma < np.inf:
        raise ValueError(f"sigma must be positive and finite, not {sigma!r}.")

    design = make_design(X, y, check_weights(sample_weight, len(y)), names=names)
    spreads = np.append(design.spreads, design.y_spread)
    first = _sample(_beside(X, y), sample_weight, "sample_weight")
    second = _sample(_beside(X_new, y_new), sample_weight_new, "sample_weight_new")
    means = np.append(design.means, design.y_mean)
    _refuse_moved_constants(second.rows, means, spreads, names)

    scales = np.where(spreads > 0, spreads, np.inf)
    scales[-1] = sigma or scales[-1]
    first, second = (Sample(_standardised(s.rows, means, scales), s.shares) for s in (first, second))
    found = _measure(Slices(first, second, float(r)), gauge, passes, random_state, 1.0)

    distances, moves, direction = (
        found.pop(key) for key in ("column_distances", "column_moves", "direction")
    )
    outcome_unit = float(scales[-1] / spreads[-1]) if spreads[-1] else 0.0
    return ShiftDistance(
        **found,
        names=names,
        direction=direction / scales,
        standard_direction=direction,
        column_distances=distances[:-1],
        column_moves=moves[:-1],
        outcome_distance=float(distances[-1]) * outcome_unit,
        outcome_move=float(moves[-1]) * outcome_unit,
    )


def _measure(slices: Slices, gauge: Gauge, passes: int, seed: int | None, unit: float) -> dict[str, Any]:
    """The fields that every `Distance` has, for rows that were divided by `unit`."""
    rng = np.random.default_rng(seed)
    floor_seed = int(rng.integers(1 << 62))
    lower, direction = widest_slice(slices, gauge.norm, rng)
    coupling = tightest_coupling(slices, gauge, lower, direction, passes, rng)
    return {
        "lower": float(unit * lower),
        "upper": float(unit * coupling.bound),
        "direction": direction,
        "r": slices.r,
        "column_distances": unit * slices.column_distances,
        "column_moves": unit * coupling.column_moves,
        "coupling": coupling.kind,
        "_measure_floor": partial(_floor, slices, gauge.norm, floor_seed, unit),
    }


def _floor(slices: Slices, norm: Penalty, seed: int, unit: float) -> float:
    rng = np.random.default_rng(seed)
    deals = [widest_slice(slices.reshuffled(rng), norm, rng)[0] for _ in range(_FLOOR_DEALS)]
    return unit * float(np.mean(deals))


def _check_settings(r: float, passes: int) -> None:
    if not isinstance(r, Real) or not 1 <= r < np.inf:
        raise ValueError(f"r must be a finite number of at least 1, not {r!r}.")
    if not isinstance(passes, Integral) or passes < 1:
        raise ValueError(f"passes must be a whole number of at least 1, not {passes!r}.")


def _checked_norm(penalty: Penalty | None, n_columns: int) -> Penalty:
    if penalty is None:
        return L1()
    if not isinstance(penalty, Penalty):
        raise TypeError(f"penalty must be a Penalty, such as penalties.L1(), not {penalty!r}.")
    if not penalty.is_norm:
        raise ValueError(f"penalty must be a norm to define a distance, and {penalty!r} is not.")
    if penalty.unpenalised(n_columns).any() or penalty.null_space(n_columns).size:
        raise ValueError("penalty leaves some direction free, so any move along it is an infinite distance.")
    return penalty


def _checked_pair(A: Any, B: Any, name: str, other_name: str) -> tuple[Matrix, Matrix, list[str] | None]:
    """Two finite matrices with the same columns, both dense or both CSR, and the columns' names."""
    names, other_names = column_names(A), column_names(B)
    if names and other_names and names != other_names:
        if sorted(names) != sorted(other_names):
            odd = ", ".join(map(repr, sorted(set(names) ^ set(other_names))))
            raise ValueError(f"{name} and {other_name} must have the same columns, but only one has {odd}.")
        B = B[names]
    names = names or other_names
    A, B = check_matrix(A, name), check_matrix(B, other_name)
    if A.shape[1] != B.shape[1]:
        raise ValueError(f"{name} has {A.shape[1]} columns, but {other_name} has {B.shape[1]}.")
    for matrix, label in ((A, name), (B, other_name)):
        if not (finite := np.isfinite(_extremes(matrix)).all(axis=0)).all():
            column = repr(names[finite.argmin()]) if names else finite.argmin()
            raise ValueError(f"{label} contains NaN or infinity in column {column}.")
    if sparse.issparse(A) or sparse.issparse(B):
        return sparse.csc_array(A), sparse.csc_array(B), names
    return A, B, names


def _extremes(matrix: Matrix) -> Floats:
    """Each column's least value, and below it its greatest."""
    ends = matrix.min(axis=0), matrix.max(axis=0)
    return np.array([end.toarray().ravel() if sparse.issparse(end) else end for end in ends])


def _sample(rows: Matrix, weights: Any, name: str) -> Sample:
    n = rows.shape[0]
    rows = rows.tocsr() if sparse.issparse(rows) else rows
    if weights is None:
        return Sample(rows, np.full(n, 1 / n))
    weights = check_vector(weights, n, name)
    if weights.min() < 0 or not weights.any():
        raise ValueError(f"{name} must have no negative entry, and some positive one.")
    return Sample(rows, weights / weights.max()).take(np.flatnonzero(weights))


def _beside(X: Matrix, y: Floats) -> Matrix:
    return sparse.hstack([X, sparse.csc_array(y[:, None])]) if sparse.issparse(X) else np.column_stack([X, y])


def _standardised(rows: Matrix, means: Floats, scales: Floats) -> Matrix:
    """Distances ignore the origin, so sparse rows can keep theirs."""
    return rows @ sparse.diags_array(1 / scales) if sparse.issparse(rows) else (rows - means) / scales


def _refuse_moved_constants(
    new_rows: Matrix, means: Floats, spreads: Floats, names: list[str] | None
) -> None:
    if spreads.all():
        return
    moved = (spreads == 0) & ~np.isclose(_extremes(new_rows), means, rtol=1e-14, atol=0).all(axis=0)
    if moved.any():
        labels = [f"column {name!r}" for name in names or range(len(means) - 1)] + ["y"]
        listed = ", ".join(labels[j] for j in np.flatnonzero(moved)[:10])
        raise ValueError(
            f"Constant in the first sample, but with other values in the second: {listed}. Such a move is no "
            "number of standard deviations. Leave out constant columns: no model can use them."
        )
