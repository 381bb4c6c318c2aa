import numpy as np
import pytest


@pytest.fixture
def draw():
    """Rows of one law, with columns of unlike scales and offsets. Each call gives new ones."""
    rng = np.random.default_rng(0)
    scales, offsets = np.array([1, 20, 0.05, 3, 1, 7]), np.array([0, 100, -1, 5, 0, 2])

    def rows(n=120):
        X = rng.standard_normal((n, 6))
        return X * scales + offsets, 4 + X @ [2, -1.5, 1, 0, 0, 0] + rng.standard_normal(n)

    return rows
