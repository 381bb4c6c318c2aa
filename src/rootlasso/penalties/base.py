"""What every penalty offers, with defaults that need only its value and its proximal map."""

import inspect
from abc import ABC, abstractmethod

import numpy as np

from rootlasso._arrays import Floats, Indices, Mask
from rootlasso.penalties.jacobian import Jacobian


class Penalty(ABC):
    """A convex penalty that is zero at zero and nowhere negative.

    A norm needs only `value` and `prox`. Any other penalty also sets `is_norm = False` and gives
    `conjugate`. The remaining methods have defaults, which a subclass may replace by closed forms.
    """

    is_norm: bool = True

    @abstractmethod
    def value(self, b: Floats) -> float:
        """The penalty at `b`."""

    @abstractmethod
    def prox(self, v: Floats, step: float) -> Floats:
        """The `b` that minimises `|b - v|^2 / 2 + step * value(b)`, as a new array."""

    def conjugate(self, g: Floats) -> float:
        """The largest `g @ b - value(b)`. Only penalties that are not norms need it."""
        raise NotImplementedError(f"{type(self).__name__} is not a norm, so it must define conjugate(g).")

    def dual_norm(self, g: Floats) -> float:
        """The largest `g @ b / value(b)`, which is the least step at which `prox(g, step)` is zero."""
        # Dinkelbach's iteration: every b gives a lower bound, and the prox at that bound a better b.
        b, bound = np.asarray(g, dtype=np.float64), 0.0
        for _ in range(200):
            value = self.value(b)
            if value == 0 or (ratio := float(g @ b) / value) <= bound * (1 + 1e-14):
                return bound
            bound = ratio
            b = self.prox(g, bound)
        return np.inf

    def subgradient(self, b: Floats) -> Floats:
        """A subgradient at `b`. The default is good to about eight digits."""
        step = 1e-8 * np.abs(b).max(initial=0.0)
        return (b - self.prox(b, step)) / step if step else np.zeros(len(b))

    def euclidean_constant(self, n_columns: int) -> float:
        """A `c` with `c * |b|_2 <= value(b)` for every `b`. The paper's radii need one above zero."""
        return 0.0

    def ignores_signs(self, n_columns: int) -> bool:
        """Whether `value(b) == value(abs(b))` always. The default tries a few random vectors."""
        trials = np.random.default_rng(0).standard_normal((8, n_columns))
        return all(np.isclose(self.value(b), self.value(np.abs(b)), rtol=1e-12, atol=0) for b in trials)

    def null_space(self, n_columns: int) -> Floats:
        """For a seminorm that heeds signs, such as total variation: the directions that cost nothing."""
        return np.empty((n_columns, 0))

    def unpenalised(self, n_columns: int) -> Mask:
        """The columns that the penalty does not depend on. Raises if it does not fit that many columns."""
        return np.zeros(n_columns, dtype=bool)

    def l1_weights(self, n_columns: int) -> Floats | None:
        """Its weights, if the penalty is a weighted L1 norm, for which there are exact solvers."""
        return None

    def priorities(self, g: Floats) -> Floats:
        """How much each column gains by leaving zero at gradient `g`. Columns that tie enter together."""
        return np.abs(g)

    def restrict(self, columns: Indices, n_columns: int) -> "Penalty":
        """The penalty on some columns, with the rest held at zero. It must ignore signs."""
        return _Embedded(self, columns, n_columns)

    def prox_jacobian(self, v: Floats, step: float) -> Jacobian:
        """A generalised derivative of `prox` in `v`. The default takes finite differences."""
        nudge = 1e-8 * max(np.abs(v).max(), step)
        centre = self.prox(v, step)
        rows = np.array([self.prox(v + nudge * unit, step) - centre for unit in np.eye(len(v))]) / nudge
        gains, factor = np.linalg.eigh((rows + rows.T) / 2)
        # Differences cannot tell 0 and 1 from their neighbours, and Newton's method must.
        gains = np.where(gains > 1 - 1e-6, 1.0, gains)
        kept = gains > 1e-6
        return Jacobian(np.zeros(len(v)), factor[:, kept], gains[kept])

    def _arguments(self) -> dict[str, object]:
        names = inspect.signature(type(self)).parameters
        values = {name: getattr(self, name, None) for name in names}
        return {name: v.tolist() if isinstance(v, np.ndarray) else v for name, v in values.items()}

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={v!r}" for name, v in self._arguments().items() if v is not None)
        return f"{type(self).__name__}({shown})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and type(other) is type(self) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(type(self))


class _Embedded(Penalty):
    """Evaluates a penalty on some columns by padding them with zeros."""

    def __init__(self, penalty: Penalty, columns: Indices, n_columns: int) -> None:
        self.penalty, self.columns, self.n_columns = penalty, columns, n_columns
        self.is_norm = penalty.is_norm

    def _pad(self, values: Floats) -> Floats:
        padded = np.zeros(self.n_columns)
        padded[self.columns] = values
        return padded

    def value(self, b: Floats) -> float:
        return self.penalty.value(self._pad(b))

    def prox(self, v: Floats, step: float) -> Floats:
        return self.penalty.prox(self._pad(v), step)[self.columns]

    def conjugate(self, g: Floats) -> float:
        return self.penalty.conjugate(self._pad(g))

    def dual_norm(self, g: Floats) -> float:
        return self.penalty.dual_norm(self._pad(g))
