"""Other penalties and exponents, and fits whose residual is zero. Groups have 5 columns."""

import numpy as np

import rootlasso as rl
from benchmarks import peers
from benchmarks.race import Task, race
from benchmarks.workloads import SHAPES, simulate, workload

GROUP = {"oracle: adelie": peers.adelie_oracle, "oracle: skglm": peers.skglm_group_oracle}


def _task(model, X, y, share):
    return Task(model, X, y, np.array([share * model.delta_max(X, y)]))


def _penalties():
    for name, structure in [*((name, "ar0.5") for name in SHAPES), ("small", "equal")]:
        X, y = workload(name, structure)
        X = X if name == "sparse" else np.asfortranarray(X)
        groups, share = np.arange(X.shape[1]) // 5, 0.1 if name == "tall" else 0.3
        case = name if structure == "ar0.5" else f"{name}, {structure}"
        task = _task(rl.SqrtSlope(), X, y, 0.5 if name == "wide" else share)
        yield "square-root SLOPE", case, task, {"oracle: sortedl1": peers.sortedl1_oracle}
        yield "group", case, _task(rl.SqrtGroupLasso(groups), X, y, share), GROUP
        if name != "sparse":
            task = _task(rl.SqrtGroupLasso(groups, 0.5), X, y, share)
            yield "sparse-group", case, task, {"oracle: skglm": peers.skglm_group_oracle}


def tasks():
    yield from _penalties()
    for n, d in [(200, 500), (2_000, 200), (50_000, 50)]:
        fields = [{"R quantreg": peers.quantreg}] + [{"scikit-learn": peers.quantile_regressor}] * (
            n <= 2_000
        )
        yield (
            "LAD lasso",
            f"{n:,} x {d}",
            _task(rl.LADLasso(), *simulate(n, d), 0.3 if n < d else 0.1),
            *fields,
        )
    for n, d in [(2_000, 200), SHAPES["wide"], SHAPES["tall"]]:
        X, y = simulate(n, d)
        for r in (1.5, 3):
            task = _task(rl.RootRegressor(r), X, y, 0.4 if n < d else 0.1)
            yield f"r = {r}", f"{n:,} x {d:,}", task, {"SciPy L-BFGS-B": peers.lbfgsb}
    X, y = workload("small")
    for name, model in {"L1": rl.SqrtLasso(), "groups": rl.SqrtGroupLasso(np.arange(500) // 5)}.items():
        yield (
            "zero residual",
            f"small, {name}",
            _task(model, X, y, 0.05),
            {"CVXPY with Clarabel": peers.clarabel},
        )


def rows():
    for task in tasks():
        yield from race(*task)
