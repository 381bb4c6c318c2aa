"""A real cluster of worker processes on loopback."""

import json
import logging
import os

import dask.array as da
import joblib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

import rootlasso as rl
from rootlasso.cli import main


@pytest.fixture(scope="module")
def cluster():
    quiet = {"dashboard_address": None, "silence_logs": logging.CRITICAL}
    with LocalCluster(
        n_workers=2, threads_per_worker=1, processes=True, host="127.0.0.1", **quiet
    ) as cluster:
        yield cluster


def test_the_command_line_uses_the_scheduler_given(cluster, rows, tmp_path):
    pd.DataFrame(rows[0][:3000]).add_prefix("x").assign(y=rows[1][:3000]).to_parquet(
        tmp_path / "rows.parquet"
    )
    line = ["fit", str(tmp_path), "--target", "y", "--json"]
    before = cluster.scheduler.n_tasks
    there, here = (
        json.loads(CliRunner().invoke(main, line + more).stdout)
        for more in (["--scheduler", cluster.scheduler_address], [])
    )
    assert cluster.scheduler.n_tasks > before
    assert there["coef"] == pytest.approx(here["coef"])
    assert there["bound"] == pytest.approx(here["bound"])


def test_joblibs_dask_backend_spreads_the_folds(cluster, rows):
    X, y, before = rows[0][:500], rows[1][:500], cluster.scheduler.n_tasks
    with Client(cluster), joblib.parallel_config(backend="dask"):
        spread = rl.SqrtLasso(n_jobs=2).fit(X, y)
    assert cluster.scheduler.n_tasks >= before + 2
    assert_allclose(spread.coef_, rl.SqrtLasso().fit(X, y).coef_)


def test_a_worker_that_ends_in_mid_fit_changes_nothing(cluster, tmp_path):
    tester, countdown = os.getpid(), tmp_path / "countdown"
    countdown.mkdir()

    def generate(block_id=None):
        # The worker that reads the ninth chunk ends at once, and what it had summarised is lost with it.
        if os.getpid() != tester and not (ended := tmp_path / "ended").exists():
            (countdown / str(block_id[0])).touch()
            if len(os.listdir(countdown)) >= 9:
                ended.write_text(str(os.getpid()))
                os._exit(1)
        block = np.random.default_rng(block_id[0]).standard_normal((10_000, 6))
        block[:, -1] += 2 * block[:, 0]
        return block

    table = da.map_blocks(generate, chunks=((10_000,) * 16, (6,)), meta=np.empty((0, 0)))
    X, y = table[:, :-1], table[:, -1]
    with Client(cluster) as client:
        workers = client.run(os.getpid)
        model = rl.SqrtLasso().fit(X, y)
        assert int((tmp_path / "ended").read_text()) in workers.values()
        certificate = rl.certify(model, X, y)
    reference = rl.SqrtLasso().fit(X, y)
    assert_array_equal(model.coef_, reference.coef_)
    assert certificate.bound == rl.certify(reference, X, y).bound
