"""Slow, plain versions of the priors and criteria, and full enumeration. No code is the product's."""

import math
from functools import cache
from itertools import combinations, product

import numpy as np
from scipy import optimize, special


def correlated(rng, n, p, rho=0.5):
    X = rng.standard_normal((n, p))
    for j in range(1, p):
        X[:, j] = rho * X[:, j - 1] + math.sqrt(1 - rho**2) * X[:, j]
    return X


def noisy_problem(seed, n, p, k, rho=0.5, signal_to_noise=3.0):
    rng = np.random.default_rng(seed)
    X, coef = correlated(rng, n, p, rho), np.zeros(p)
    coef[rng.choice(p, k, replace=False)] = rng.choice([-1, 1], k)
    return X, X @ coef + (X @ coef).std() / math.sqrt(signal_to_noise) * rng.standard_normal(n), coef


def all_subsets(p):
    return np.array(list(product([False, True], repeat=p)), bool).reshape(2**p, p)


def code_lengths(setting, masks, groups):
    """L for each row of `masks`; infinite for a subset that the setting does not have."""
    if setting == "auto":
        each = [code_lengths(name, masks, groups) for name in ("coordinate", "group", "sparse-group")]
        return np.min(each, axis=0) + math.log(3)
    groups = np.arange(masks.shape[1]) if setting == "coordinate" else np.asarray(groups)
    members = groups[:, None] == np.unique(groups)
    counts, sizes, M = masks.astype(int) @ members, members.sum(axis=0), members.shape[1]
    used = (counts > 0).sum(axis=1)
    outer = np.log(special.comb(M, used)) + used
    if setting != "sparse-group":
        whole = ((counts == 0) | (counts == sizes)).all(axis=1)
        return np.where(whole, outer + math.log((math.e - math.exp(-M)) / (math.e - 1)), np.inf)
    masses = (1 - np.exp(-sizes)) / (math.e * (math.e - 1))
    Z = sum(math.prod(some) / math.comb(M, k) for k in range(M + 1) for some in combinations(masses, k))
    return math.log(Z) + outer + (counts + np.log(special.comb(sizes, counts))).sum(axis=1)


@cache
def unknown_noise_penalty(K, n, rank, length):
    D, N = rank + 1, n - rank - 1

    def excess(log_x):
        x = math.exp(log_x)
        first, second = special.fdtrc(D + 2, N, x / (D + 2)), special.fdtrc(D, N + 2, (N + 2) * x / (N * D))
        return (first - x / D * second) * math.exp(length) - 1

    high = 1.0
    while high < 200 and excess(high) > 0:
        high *= 1.5
    return K * math.exp(optimize.brentq(excess, -10, high) if high < 200 else high) * (N + 1) / N


def criteria(rss, ranks, lengths, n, noise, K=1.1):
    if noise is not None:
        return rss + noise**2 * K * (np.sqrt(ranks) + np.sqrt(2 * lengths)) ** 2
    values, allowed = np.full(len(rss), np.inf), (ranks < n - 1 - 1e-6) & np.isfinite(lengths)
    pairs, which = np.unique((ranks + 1j * lengths.clip(max=1e9).round(11))[allowed], return_inverse=True)
    pens = np.array([unknown_noise_penalty(K, n, z.real, z.imag + math.log(z.real + 1)) for z in pairs])
    values[allowed] = rss[allowed] * (1 + pens[which] / (n - ranks[allowed]))
    return values


def all_fits(X, y):
    """The RSS and the rank of every subset, in the order of `all_subsets`, by Gram-Schmidt."""
    norms = np.linalg.norm(X, axis=0)
    left = np.linalg.qr(np.column_stack([X / np.where(norms > 1e-12, norms, 1), y]), mode="r").T[None]
    ranks = np.zeros(1, int)
    for _ in range(X.shape[1]):
        first, rest = left[:, :1], left[:, 1:]
        length = np.linalg.norm(first, axis=2, keepdims=True)
        first = first / np.where(length > 1e-9, length, np.inf)
        taken = rest - (rest * first).sum(axis=2, keepdims=True) * first
        left = np.stack([rest, taken], axis=1).reshape(-1, *rest.shape[1:])
        ranks = np.column_stack([ranks, ranks + (length.ravel() > 1e-9)]).ravel()
    rss = np.square(left[:, 0]).sum(axis=1)
    return np.where(rss > 1e-22 * (y @ y), rss, 0.0), ranks


def place_of(mask):
    return int(mask @ 2 ** np.arange(len(mask))[::-1])


def small_problem(seed):
    """Up to 14 columns: tall or wide, weak or strong, and often with an awkward column."""
    rng = np.random.default_rng(seed)
    p = int(rng.integers(1, 15))
    n = int(rng.choice([6, 10, 16, 30, 100]))
    X = correlated(rng, n, p, rng.choice([0, 0.5, 0.95, -0.8]))
    a, b, c = rng.integers(p, size=3)
    match rng.integers(8):
        case 0:
            X[:, a] = X[:, b]
        case 1:
            X[:, a] = X[:, b] - 2 * X[:, c]
        case 2:
            X[:, a] = 1.0
        case 3:
            X[:, a : a + 3] = np.eye(3)[np.arange(n) % 3][:, : p - a]
    groups = rng.integers(rng.integers(1, 7), size=p)
    active = [rng.random(p) < rng.random(), groups == groups[0], (groups < 2) & (rng.random(p) < 0.5)]
    coef = active[rng.integers(3)] * rng.standard_normal(p) * rng.choice([0.3, 1, 5])
    return X, X @ coef + rng.standard_normal(n), groups


def ill_conditioned_problem(seed):
    """Columns that repeat or combine others but for 1e-4 to 1e-14, which the outcome often follows."""
    rng = np.random.default_rng(seed)
    p = int(rng.integers(3, 9))
    n = max(int(rng.choice([p - 1, p + 1, p + 3, 30])), 6)
    X = correlated(rng, n, p, rng.choice([0, 0.9]))
    y = X @ (rng.standard_normal(p) * (rng.random(p) < 0.5)) + rng.choice([0.1, 1]) * rng.standard_normal(n)
    for _ in range(rng.integers(1, 5)):
        a, b, c = rng.permutation(p)[:3]
        difference = [rng.standard_normal(n), X[:, c].copy()][rng.integers(2)]
        size = rng.choice([0, 10 ** -rng.uniform(4, 14), 10 ** -rng.uniform(8.5, 11)], p=[0.15, 0.5, 0.35])
        X[:, a] = X[:, b] + rng.choice([0, 0, 1]) * X[:, c] + size * difference
        y = y + rng.choice([0, 3]) * difference
    return X * 10 ** rng.uniform(-6, 6, p), y, rng.integers(4, size=p)


def all_truncated_fits(X, y, n_kept=0):
    """As `all_fits`, by the documented rank, of the first `n_kept` columns and each subset of the others."""
    masks = all_subsets(X.shape[1] - n_kept)
    masks = np.column_stack([np.ones((len(masks), n_kept), bool), masks])
    left, values, _ = np.linalg.svd(X / np.linalg.norm(X, axis=0) * masks[:, None], full_matrices=False)
    left = left * (values > 1e-10)[:, None]
    rss = np.square(y - np.einsum("sij,sj->si", left, y @ left)).sum(axis=1)
    return rss, (values > 1e-10).sum(axis=1)
