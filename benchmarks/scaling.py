"""Fit and certify generated rows on Dask, beside X'X over the same chunks: `python -m benchmarks.scaling`.

Each chunk of 100,000 rows is generated anew in every pass, from its own seed. Its 50 columns are uniform,
and y depends on three of them, with uniform noise. Times are seconds on the clock. Memory is the
peak resident size of the whole process.
"""

import argparse
import resource
import warnings

import dask
import dask.array as da
import numpy as np
from threadpoolctl import threadpool_limits

import rootlasso as rl
from benchmarks.harness import timed

CHUNK, COLUMNS = 100_000, 50


def _columns(block_id=None):
    return np.random.Generator(np.random.SFC64(block_id[0])).random((CHUNK, COLUMNS))


def _outcome(X, number):
    (X,), (number,) = X, number
    noise = np.random.Generator(np.random.SFC64([1, number])).random(CHUNK)
    return 3 * X[:, 0] - 2 * X[:, 1] + X[:, 2] + noise


def generated(n_rows):
    X = da.map_blocks(_columns, chunks=((CHUNK,) * (n_rows // CHUNK), (COLUMNS,)), meta=np.empty((0, 0)))
    numbers = da.arange(n_rows // CHUNK, chunks=1)
    return X, da.blockwise(_outcome, "i", X, "ij", numbers, "i", align_arrays=False, meta=np.empty(0))


def gram(X):
    """The floor: one symmetric product a chunk, which is half the work of Dask's own `X.T @ X`."""
    shape = (1, COLUMNS, COLUMNS)
    grams = X.map_blocks(
        lambda block: (block.T @ block)[None], new_axis=2, chunks=shape, meta=np.empty((0, 0, 0))
    )
    return grams.sum(axis=0).compute()


def fit_and_certify(X, y):
    return rl.certify(rl.SqrtLasso().fit(X, y), X, y)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scaling", description=__doc__)
    parser.add_argument("rows", nargs="*", type=float, default=[1e7, 1e8])
    parser.add_argument("--threads", type=int, default=2, help="Dask's threads")
    options = parser.parse_args()
    print("| Rows | X'X | Fit | Certify | Ratio | Peak MB | Bound | `asymptotic` delta | Its columns |")
    with dask.config.set(num_workers=options.threads), threadpool_limits(1):
        fit_and_certify(*generated(2 * CHUNK))
        for n_rows in map(int, options.rows):
            X, y = generated(n_rows)
            _, floor = timed(gram, X)
            model, fitting = timed(rl.SqrtLasso().fit, X, y)
            certificate, certifying = timed(rl.certify, model, X, y)
            with warnings.catch_warnings(action="ignore"):
                paper = rl.SqrtLasso("asymptotic").fit(X, y)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            times = f"{floor:.1f} | {fitting:.1f} | {certifying:.1f} | {(fitting + certifying) / floor:.2f}"
            found = f"{certificate.bound:.5f} | {paper.delta_:.3f} | {np.flatnonzero(paper.coef_).tolist()}"
            print(f"| {n_rows:,} | {times} | {peak:.0f} | {found} |", flush=True)


if __name__ == "__main__":
    main()
