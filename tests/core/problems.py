"""Seeded, awkward problems."""

import numpy as np

import rootlasso as rl
from rootlasso import penalties

EXPONENTS = [1, 1.2, 1.5, 2, 3, 6]
PENALTIES = {
    "l1": lambda rng, d: penalties.L1(),
    "weighted l1": lambda rng, d: penalties.L1(rng.uniform(0.3, 3, d) * (np.arange(d) > 0)),
    "lq": lambda rng, d: penalties.Lq(rng.choice([1, 1.3, 2, 4, np.inf])),
    "group": lambda rng, d: penalties.Group(rng.choice(list("abcde"), d)),
    "sparse group": lambda rng, d: penalties.SparseGroup(rng.integers(0, 4, d), rng.uniform(0.1, 0.9)),
    "slope": lambda rng, d: penalties.Slope(),
    "elastic net": lambda rng, d: penalties.ElasticNet(rng.choice([0, 0.3, 0.9])),
}


def awkward_data(rng):
    n, d = [(40, 8), (12, 30), (20, 20), (150, 45), (35, 80)][rng.integers(5)]
    X = rng.standard_normal((n, d)) + rng.choice([0, 2]) * rng.standard_normal((n, 1))
    ties = rng.random() < 0.3
    X = X.round() if ties else X
    y = X[:, :3] @ [2, -1, 1] + rng.choice([0, 1, 1]) * rng.standard_normal(n)
    y = y.round() if ties else y
    if rng.random() < 0.3:
        X[:, 3], X[:, 4] = X[:, 1], 7
    return X, y


def awkward_problem(seed, r, penalty):
    rng = np.random.default_rng([seed, int(10 * r), list(PENALTIES).index(penalty)])
    X, y = awkward_data(rng)
    n, d = X.shape
    standardize = bool(rng.random() < 0.8)
    model = rl.RootRegressor(
        r,
        PENALTIES[penalty](rng, d),
        delta=float(rng.choice([0.002, 0.03, 0.1, 0.3])),
        shift=float(rng.choice([0, 0, 0.03])),
        standardize=standardize,
        fit_intercept=bool(rng.random() < 0.8),
        positive=bool(rng.random() < 0.2),
        penalty_weights=rng.choice([0, 0.5, 1, 1, 1, 1, 2], d) if rng.random() < 0.2 else None,
    )
    X = X * 10 ** rng.uniform(*((-8, 8) if standardize else (-1, 2)), d)
    weights = rng.integers(0, 4, n).astype(float) if rng.random() < 0.3 else None
    return model, X, y * 10 ** rng.uniform(-3, 3) if standardize else y, weights
