"""Times adelie on the task in a folder, and writes its coefficients there."""

import sys
import time
import warnings
from pathlib import Path

import adelie
import numpy as np
from scipy import sparse

warnings.simplefilter("ignore")
folder, tol = Path(sys.argv[1]), float(sys.argv[2])
is_sparse = (folder / "X.npz").exists()
X = sparse.load_npz(folder / "X.npz") if is_sparse else np.load(folder / "X.npy")
task = dict(np.load(folder / "task.npz"))
times = []
while len(times) < 20 and sum(times) < 0.3:
    start = time.perf_counter()
    state = adelie.grpnet(
        adelie.matrix.sparse(X) if is_sparse else X,
        adelie.glm.gaussian(task["y"]),
        groups=task["starts"],
        lmda_path=task["lambdas"],
        intercept=is_sparse,
        tol=tol,
        early_exit=False,
        progress_bar=False,
    )
    times.append(time.perf_counter() - start)
np.save(folder / "coefs.npy", state.betas.toarray())
print(min(times))
