"""The radii of Montiel Olea, Rush, Velez and Wiesel (arXiv:2211.07608), as formulas.

Each is a `delta` such that, with the given confidence, the true error of *every* linear model is at most its
error on the sample plus `delta * (sigma + rho(b))`. Throughout, `n` counts rows (it need not be whole), `d`
counts columns without the intercept, `z = (x, y / sigma)` is a row in standard units, and
`c = max(1 / c_d, 1)` for a penalty with `c_d * ||b||_2 <= rho(b)`; it is 1 for L1.

Two corrections to the paper apply: `c` stands outside the power `1 / r`, and `moments` divides its failure
probability among the three events that its proof needs.
"""

import math

from scipy.special import kolmogi

__all__ = ["asymptotic", "bounded", "moments", "normalized", "ranking_critical_value"]


def bounded(n: float, d: int, diameter: float, r: float = 2, confidence: float = 0.95, c: float = 1) -> float:
    """Equation (35). A theorem, for independent rows `z` whose support has at most this diameter."""
    alpha = _checked_alpha(confidence, n=n, d=d, diameter=diameter, r=r, c=c)
    return float(c * diameter * (_half_space_constant(d, alpha) / math.sqrt(n)) ** (1 / r))


def asymptotic(n: float, diameter: float, r: float = 2, confidence: float = 0.95, c: float = 1) -> float:
    """Equation (37). A heuristic: the limit theorem behind it fails for some laws in many dimensions."""
    alpha = _checked_alpha(confidence, n=n, diameter=diameter, r=r, c=c)
    return float(c * diameter * (kolmogi(alpha) / math.sqrt(n)) ** (1 / r))


def moments(
    n: float, d: int, moment: float, s: float, r: float = 2, confidence: float = 0.95, c: float = 1
) -> float:
    """Equation (34). A theorem, for independent rows with `E ||z||^s <= moment` and `s > 2 r`."""
    alpha = _checked_alpha(confidence, n=n, d=d, moment=moment, r=r, c=c) / 3
    if not 2 * r < s < math.inf:
        raise ValueError(f"s must be finite and above 2 r = {2 * r:g}, not {s!r}")
    tails = math.sqrt(moment / alpha) * 8 / (s / 2 - r) * math.sqrt(math.log(8 / alpha) + d + 2)
    constant = r * (_half_space_constant(d, alpha) + tails)
    return float(2 * c * (constant / math.sqrt(n)) ** (1 / r) * math.log(2 * n + 1) ** (1 / s))


def normalized(n: float, d: int, s: float, r: float = 2, confidence: float = 0.95, c: float = 1) -> float:
    """Equation (36). A theorem, for columns scaled to `E ||x||^s = 1` and `sigma = max(||y||_s, 1)`."""
    if not s < 1024:
        raise ValueError(f"s must be below 1024, where 2^s overflows, not {s!r}")
    return moments(n, d, 2.0**s, s, r, confidence, c)


def ranking_critical_value(
    d: int, diameter: float, r: float = 2, confidence: float = 0.95, c: float = 1
) -> float:
    """Corollary 3: `T_n` above this rejects "the first model is no worse than the second".

    A theorem under the assumptions of `bounded`. Under those of any other radius, the critical value is
    `n ** (1 / (2 * r))` times that radius.
    """
    return bounded(1, d, diameter, r, confidence, c)


def _half_space_constant(d: int, alpha: float) -> float:
    """Lemma 1: sqrt(n) times the most by which a sample misjudges the probability of any half-space."""
    return 180 * math.sqrt(d + 2) + math.sqrt(2 * math.log(1 / alpha))


def _checked_alpha(confidence: float, **arguments: float) -> float:
    for name, value in arguments.items():
        least = 1 if name in ("n", "r", "c") else 0
        if not least <= value < math.inf:
            raise ValueError(f"{name} must be finite and at least {least}, not {value!r}")
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must lie strictly between 0 and 1, not {confidence!r}")
    return 1 - confidence
