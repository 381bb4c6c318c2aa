"""An upper confidence bound on the mean of bounded values that is exact at every sample size.

To test "the mean is at least m", a gambler stakes part of their wealth on each value falling below m. If the
claim is true no bet is favourable, so by Ville's inequality the wealth ever reaches `1 / alpha` with
probability at most alpha. The bound is the least m so refuted (Waudby-Smith and Ramdas's construction).
"""

import numpy as np

from rootlasso._arrays import Floats

# One value can cost at most this share of the wealth.
_MOST_AT_RISK = 0.9


def betting_bound(values: Floats, confidence: float) -> float:
    """For independent draws from one distribution on [0, 1], in an order that does not depend on them."""
    from scipy.optimize import brentq

    goal = -np.log1p(-confidence)
    # Each stake may depend only on earlier values. The guesses start from the widest law on [0, 1].
    seen = np.arange(1, len(values) + 1)
    means = (0.5 + np.cumsum(values)) / (seen + 1)
    squares = np.cumsum((values - means) ** 2)
    variances = (0.25 + np.append(0.0, squares[:-1])) / seen
    stakes = np.sqrt(2 * goal / (len(values) * variances))

    def surplus(mean: float) -> float:
        returns = np.minimum(stakes, _MOST_AT_RISK / (1 - mean)) * (mean - values)
        return float(np.cumsum(np.log1p(returns)).max() - goal)

    highest = 1 - 1e-12
    return 1.0 if surplus(highest) <= 0 else brentq(surplus, 0.0, highest, xtol=1e-300, rtol=1e-10)
