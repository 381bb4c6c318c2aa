import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def houses():
    """Makes tables with numbers, gaps, categories, a rare level and a name for each row."""

    def make(n=120, seed=0):
        rng = np.random.default_rng(seed)
        area, town = rng.normal(100, 20, n), rng.choice(["None", "north", "south"], n).astype(object)
        garden = rng.choice(["yes", "no"], n)
        price = 3 * area + 40 * (town == "north") + 25 * (garden == "yes") + rng.normal(0, 5, n)
        area[rng.choice(n, n // 15, replace=False)] = np.nan
        town[5], town[6] = "Secret Hamlet", None
        columns = {"owner": [f"Owner {seed}-{i}" for i in range(n)], "area": area, "town": town}
        return pd.DataFrame(columns | {"garden": garden, "noise": rng.normal(size=n), "price": price})

    return make
