"""The max-sliced Wasserstein distance, against POT with 1,000 random projections.

Two standard normal samples differ along one random direction. We time the whole default call, which also
proves an upper bound; POT gives only a lower one. Each case states the share of the distance along the
planted direction that each finds. The floor is computed only when it is read, and is not timed.
"""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np

import rootlasso as rl
from benchmarks.harness import Row, best_time

# What becomes of a standard normal coordinate. The last three keep its mean and variance.
CHANGES = {
    "mean": lambda z, rng: z + 1,
    "wider": lambda z, rng: 2 * z,
    "narrower": lambda z, rng: 0.4 * z,
    "two points": lambda z, rng: np.sign(z),
    "uniform": lambda z, rng: rng.uniform(-(3**0.5), 3**0.5, len(z)),
    "skewed": lambda z, rng: rng.exponential(size=len(z)) - 1,
}
CASES = [
    ("mean", 2000, 100),
    ("wider", 2000, 100),
    ("two points", 2000, 10),
    ("uniform", 2000, 10),
    ("skewed", 300, 10),
    ("mean", 10000, 50),
]


def planted(change: str, n: int, d: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Two samples, and the one direction along which their laws differ."""
    rng = np.random.default_rng(seed)
    A, B = rng.standard_normal((2, n, d))
    B[:, 0] = CHANGES[change](B[:, 0], rng)
    rotation = np.linalg.qr(rng.standard_normal((d, d)))[0]
    return A @ rotation, B @ rotation, rotation[0]


def rows() -> Iterator[Row]:
    if not find_spec("ot"):
        return
    import ot

    for change, n, d in CASES:
        A, B, direction = planted(change, n, d, seed=2027)
        truth = np.sqrt(np.mean((np.sort(A @ direction) - np.sort(B @ direction)) ** 2))
        ours = partial(rl.max_sliced_wasserstein, A, B)
        peer = partial(ot.max_sliced_wasserstein_distance, A, B, n_projections=1000, seed=0)
        case = f"{change}, {n:,} x {d}: finds {ours().lower / truth:.0%}, POT {peer() / truth:.0%}"
        yield Row("max-sliced distance", case, best_time(ours), "POT", best_time(peer))
