"""The user's statement of how far new data may lie from the old."""

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from scipy import sparse

from rootlasso._arrays import Floats

if TYPE_CHECKING:
    from rootlasso.penalties import Penalty

Amounts: TypeAlias = float | tuple[float, ...] | dict[str | int, float]


@dataclass(frozen=True, init=False)
class Shift:
    """Each column, and the outcome, may move by its own number of standard deviations.

    A move is measured by its L^r norm over the rows, and may be as hostile as that allows.

    Args:
        columns: One number for all columns, a sequence with one for each, or a mapping from names or
            positions to numbers. Columns that a mapping leaves out do not move.
        outcome: The same for the outcome.
    """

    columns: Amounts
    outcome: float

    def __init__(self, columns: Any, outcome: float = 0.0) -> None:
        object.__setattr__(self, "columns", _check_amounts(columns))
        object.__setattr__(self, "outcome", check_amount(outcome, "the outcome's shift"))

    @classmethod
    def additive(
        cls, X: Any, y: Any, columns: Any, outcome: float = 0.0, *, sample_weight: Any = None
    ) -> "Shift":
        """The shift that covers measurement errors `x + noise`.

        `columns` and `outcome` give the L^r norm of each noise in the data's own units: for r = 2 and
        unbiased noise, its standard deviation. The noise may depend on the data in any way.
        """
        return _from_errors(cls(columns, outcome), X, y, sample_weight, r=None)

    @classmethod
    def multiplicative(
        cls, X: Any, y: Any, columns: Any, outcome: float = 0.0, *, r: float = 2.0, sample_weight: Any = None
    ) -> "Shift":
        """The shift that covers measurement errors `x * factor`, with factors independent of the data.

        `columns` and `outcome` give the L^r norm of each `factor - 1`: 0.05 for readings off by 5%.
        """
        if not 1 <= r < np.inf:
            raise ValueError(f"r must be a finite number of at least 1, got {r!r}.")
        return _from_errors(cls(columns, outcome), X, y, sample_weight, r=r)


@dataclass(frozen=True)
class Ball:
    """Every distribution within `radius` in the max-sliced Wasserstein distance of a penalty.

    Args:
        radius: In the model's standard units.
        penalty: The penalty that defines the distance.
        sigma: The weight of the outcome, in its own units. By default, the model's scale for the outcome.
    """

    radius: float
    penalty: "Penalty"
    sigma: float | None = None

    def __post_init__(self) -> None:
        check_amount(self.radius, "radius")
        if self.sigma is not None:
            check_amount(self.sigma, "sigma")
        if isinstance(self.penalty, type) or not hasattr(self.penalty, "subgradient"):
            raise TypeError(f"penalty must be a Penalty, such as penalties.L1(), got {self.penalty!r}.")


def drifts(shift: float | Shift, names: list[str] | None, n_columns: int) -> tuple[Floats, float]:
    """How many standard deviations each column, and the outcome, may move."""
    if not isinstance(shift, Shift):
        amount = check_amount(shift, "shift")
        return np.full(n_columns, amount), amount
    if isinstance(shift.columns, float):
        return np.full(n_columns, shift.columns), shift.outcome
    if isinstance(shift.columns, tuple):
        if len(shift.columns) != n_columns:
            raise ValueError(f"shift has {len(shift.columns)} values, but X has {n_columns} columns.")
        return np.array(shift.columns), shift.outcome
    amounts = np.zeros(n_columns)
    amounts[_positions(list(shift.columns), names, n_columns)] = list(shift.columns.values())
    return amounts, shift.outcome


def check_amount(amount: Any, name: str) -> float:
    if isinstance(amount, bool) or not isinstance(amount, Real):
        raise TypeError(f"{name} must be a number, got {amount!r}.")
    if not 0 <= float(amount) < np.inf:
        raise ValueError(f"{name} must be finite and not negative, got {amount!r}.")
    return float(amount)


def _check_amounts(columns: Any) -> Amounts:
    if hasattr(columns, "items"):  # A pandas Series is keyed too, though it is no Mapping.
        return {
            int(key) if isinstance(key, Integral) else key: check_amount(amount, f"the shift of {key!r}")
            for key, amount in columns.items()
        }
    if np.ndim(columns) == 0:
        return check_amount(columns, "the shift of the columns")
    return tuple(check_amount(amount, f"the shift of column {j}") for j, amount in enumerate(columns))


def _positions(keys: list[str | int], names: list[str] | None, n_columns: int) -> list[int]:
    places = {name: j for j, name in enumerate(names or [])}
    positions = []
    for key in keys:
        if isinstance(key, int) and not 0 <= key < n_columns:
            raise ValueError(f"shift names position {key}, but the columns run from 0 to {n_columns - 1}.")
        if not isinstance(key, int) and key not in places:
            if names is None:
                raise ValueError(f"shift names {key!r}, but X has no column names. Use positions or a frame.")
            hint = "".join(f" Did you mean {near!r}?" for near in get_close_matches(str(key), names, n=1))
            raise ValueError(f"shift names {key!r}, which is not a column.{hint}")
        positions.append(key if isinstance(key, int) else places[key])
    if len(set(positions)) < len(positions):
        raise ValueError("shift gives one column twice, by name and by position.")
    return positions


def _from_errors(errors: Shift, X: Any, y: Any, weights: Any, r: float | None) -> Shift:
    """Errors in the data's units (r is None), or relative to its values, as standard deviations."""
    is_frame = hasattr(X, "columns")
    if not is_frame:
        X = sparse.csc_array(X) if sparse.issparse(X) else np.asarray(X)
    if len(X.shape) != 2:
        raise ValueError(f"X must have two dimensions, got shape {X.shape}.")
    labels: list[Any] = list(X.columns) if is_frame else list(range(X.shape[1]))
    names = labels if all(isinstance(label, str) for label in labels) else None
    weights = np.ones(X.shape[0]) if weights is None else np.asarray(weights, float)
    if weights.shape != (X.shape[0],) or not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
        raise ValueError("sample_weight must give each row a finite weight of at least 0, and not all 0.")
    weights = weights / weights.sum()

    amounts, outcome = drifts(errors, names, len(labels))
    for j in np.flatnonzero(amounts):
        shares = weights
        if sparse.issparse(X):  # All the zeros of a column count as one row.
            stored = slice(X.indptr[j], X.indptr[j + 1])
            values, shares = np.append(X.data[stored], 0), weights[X.indices[stored]]
            shares = np.append(shares, 0 if len(shares) == len(weights) else max(1 - shares.sum(), 0))
        else:
            values = X[labels[j]] if is_frame else X[:, j]
        amounts[j] *= _unit_drift(values, shares, r, f"column {labels[j]!r}")
    if outcome:
        outcome *= _unit_drift(y, weights, r, "y")
    if isinstance(errors.columns, Mapping) or names:
        return Shift({names[j] if names else j: amounts[j] for j in np.flatnonzero(amounts)}, outcome)
    return Shift(amounts, outcome)


def _unit_drift(values: Any, shares: Floats, r: float | None, name: str) -> float:
    """The drift, in standard deviations, that an error of size 1 amounts to."""
    values = np.asarray(values, float)
    if values.shape != shares.shape or not np.isfinite(values).all():
        raise ValueError(f"{name} must hold one finite number for each row.")
    if np.ptp(values[shares > 0]) == 0:
        raise ValueError(f"{name} is constant, so an error in it is no number of standard deviations.")
    spread = np.sqrt(shares @ (values - shares @ values) ** 2)
    return float(1 / spread if r is None else (shares @ np.abs(values / spread) ** r) ** (1 / r))
