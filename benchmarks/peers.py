"""How each peer is called. An oracle is one least-squares solve that is told the equivalent lambda."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from scipy import optimize, sparse
from sklearn import linear_model

from benchmarks.race import Answer, Task, Unavailable

HERE = Path(__file__).parent


def _along(model, task: Task, alphas) -> Answer:
    coefs = []
    for model.alpha in alphas:
        coefs.append(model.fit(task.X, task.y).coef_.ravel().copy())
    return Answer(np.array(coefs))


def pycasso_root(task: Task, tol: float) -> Answer:
    import pycasso

    if task.is_sparse:
        raise Unavailable
    solver = pycasso.Solver(
        task.X, task.y, task.deltas, "sqrtlasso", standardize=False, prec=tol, max_ite=100_000
    )
    solver.train()
    return Answer(solver.coef()["beta"])


def skglm_root(task: Task, tol: float) -> Answer:
    from skglm.experimental import SqrtLasso

    model = SqrtLasso(tol=tol * 10, fit_intercept=task.is_sparse)
    return Answer(model.path(task.X, task.y, task.deltas * len(task.y) ** 0.5)[1][:, : task.X.shape[1]])


def sklearn_loop(task: Task, tol: float) -> Answer:
    """Alternates a lasso with an update of the noise level."""
    X = task.X if task.is_sparse else np.asfortranarray(task.X)
    gram = X.T @ X if not task.is_sparse and X.shape[0] > X.shape[1] and len(task.deltas) > 1 else False
    model = linear_model.Lasso(
        fit_intercept=task.is_sparse,
        precompute=gram,
        tol=tol,
        warm_start=True,
        copy_X=False,
        max_iter=100_000,
    )
    loss, coefs = task.y.std(), []
    for delta in task.deltas:
        for _ in range(200):
            model.alpha = delta * loss
            previous, loss = loss, (task.y - X @ model.fit(X, task.y, check_input=False).coef_).std()
            if abs(previous - loss) < 0.1 * tol**0.5 * loss:
                break
        coefs.append(model.coef_.copy())
    return Answer(np.array(coefs))


def sklearn_oracle(task: Task, tol: float) -> Answer:
    if task.is_sparse or len(task.deltas) == 1:
        model = linear_model.Lasso(fit_intercept=task.is_sparse, tol=tol, warm_start=True, max_iter=100_000)
        return _along(model, task, task.lambdas)
    return Answer(
        linear_model.lasso_path(task.X, task.y, alphas=task.lambdas, tol=tol, max_iter=100_000)[1].T
    )


def skglm_oracle(task: Task, tol: float) -> Answer:
    import skglm

    return _along(skglm.Lasso(fit_intercept=task.is_sparse, tol=tol, warm_start=True), task, task.lambdas)


def adelie_oracle(task: Task, tol: float) -> Answer:
    """adelie needs NumPy 1, so it runs in the interpreter that ADELIE_PYTHON names."""
    if not (python := os.environ.get("ADELIE_PYTHON")):
        raise Unavailable
    groups = getattr(task.penalty, "groups", np.arange(task.X.shape[1]))
    with tempfile.TemporaryDirectory() as folder:
        sparse.save_npz(f"{folder}/X", task.X, compressed=False) if task.is_sparse else np.save(
            f"{folder}/X", task.X
        )
        np.savez(
            f"{folder}/task", y=task.y, lambdas=task.lambdas, starts=np.unique(groups, return_index=True)[1]
        )
        done = subprocess.run(
            [python, "-P", HERE / "adelie_oracle.py", folder, str(tol * 1e-4)],
            capture_output=True,
            check=True,
        )
        return Answer(np.load(f"{folder}/coefs.npy"), seconds=float(done.stdout))


def sortedl1_oracle(task: Task, tol: float) -> Answer:
    import sortedl1

    d = task.X.shape[1]
    weights = np.sqrt(np.log(2 * d / np.arange(1, d + 1)) / np.log(2 * d))
    return _along(sortedl1.Slope(weights, fit_intercept=task.is_sparse, tol=tol), task, task.lambdas)


def skglm_group_oracle(task: Task, tol: float) -> Answer:
    """For contiguous groups of equal size."""
    from skglm import GeneralizedLinearEstimator, datafits, penalties, solvers

    d, ratio, (alpha,) = task.X.shape[1], task.penalty.l1_ratio, task.lambdas
    sizes = np.bincount(task.penalty.groups)
    layout = np.append(0, sizes.cumsum()).astype(np.int32), np.arange(d, dtype=np.int32)
    if ratio:
        penalty = penalties.WeightedL1GroupL2(alpha, (1 - ratio) * sizes**0.5, np.full(d, ratio), *layout)
    else:
        penalty = penalties.WeightedGroupL2(alpha, sizes**0.5, *layout)
    solver = solvers.GroupBCD(
        tol=tol, fit_intercept=task.is_sparse, ws_strategy="fixpoint" if ratio else "subdiff"
    )
    return Answer(
        GeneralizedLinearEstimator(datafits.QuadraticGroup(*layout), penalty, solver)
        .fit(task.X, task.y)
        .coef_
    )


def quantreg(task: Task, tol: float) -> Answer:
    if not shutil.which("Rscript"):
        raise Unavailable
    with tempfile.TemporaryDirectory() as folder:
        np.column_stack([task.y, task.X]).T.tofile(f"{folder}/table")
        arguments = map(str, [folder, *task.X.shape, task.deltas[0], tol / 10])
        done = subprocess.run(["Rscript", HERE / "quantreg.R", *arguments], capture_output=True)
        if done.returncode:
            raise Unavailable
        fit = np.fromfile(f"{folder}/fit")
    return Answer(fit[2:], fit[1:2], fit[0])


def quantile_regressor(task: Task, tol: float) -> Answer:
    model = linear_model.QuantileRegressor(alpha=task.deltas[0] / 2).fit(task.X, task.y)
    return Answer(model.coef_, np.array([model.intercept_]))


def lbfgsb(task: Task, tol: float) -> Answer:
    """On the positive and negative parts of the coefficients."""
    (n, d), r, (delta,) = task.X.shape, task.model.r, task.deltas

    def objective(x):
        residuals = task.y - x[-1] - task.X @ (x[:d] - x[d:-1])
        dual = np.copysign(np.abs(residuals) ** (r - 1), residuals)
        loss = (dual @ residuals / n) ** (1 / r)
        dual /= n * loss ** (r - 1)
        gradient = dual @ task.X
        return loss + delta * x[:-1].sum(), np.concatenate(
            [delta - gradient, delta + gradient, [-dual.sum()]]
        )

    bounds = optimize.Bounds(np.append(np.zeros(2 * d), -np.inf))
    x = optimize.minimize(
        objective, np.zeros(2 * d + 1), jac=True, bounds=bounds, options={"ftol": tol, "gtol": 0}
    ).x
    return Answer(x[:d] - x[d:-1], x[-1:])


def clarabel(task: Task, tol: float) -> Answer:
    import cvxpy as cp

    n, d = task.X.shape
    b, penalty = cp.Variable(d), task.penalty
    if hasattr(penalty, "groups"):
        size = d // len(np.unique(penalty.groups))
        cost = size**0.5 * cp.sum(cp.norm(cp.reshape(b, (-1, size), order="C"), axis=1))
    else:
        cost = cp.norm1(b)
    problem = cp.Problem(cp.Minimize(cp.norm2(task.y - task.X @ b) / n**0.5 + task.deltas[0] * cost))
    problem.solve(cp.CLARABEL, **dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], tol * 1e-4))
    return Answer(b.value)
