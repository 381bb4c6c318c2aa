"""The plain max-sliced distance, against known answers, grids and planted directions."""

import json
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse, stats

import rootlasso as rl
from benchmarks.jobs.distances import planted
from rootlasso.guarantees.coupling import _matching
from rootlasso.guarantees.coupling_bounds import EuclideanGauge
from rootlasso.guarantees.slices import Sample, Slices


def along(A, B, directions, r):
    """Distances between projections, by repeating each sample up to a common size."""
    size = np.lcm(len(A), len(B))
    a, b = (np.sort(S @ directions.T, axis=0).repeat(size // len(S), axis=0) for S in (A, B))
    return np.mean(np.abs(a - b) ** r, axis=0) ** (1 / r)


@pytest.mark.parametrize("r", [1, 1.5, 2, 3, 200])
@pytest.mark.parametrize("shuffled", [False, True])
def test_a_translation_of_integers_is_measured_exactly(r, shuffled):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 10, (60, 2))
    found = rl.max_sliced_wasserstein(X, (rng.permutation(X) if shuffled else X) + np.array([3, 4]), r)
    assert (found.lower, found.upper) == pytest.approx((5, 5), rel=1e-9)
    assert found.direction == pytest.approx([0.6, 0.8])
    assert found.column_distances == pytest.approx([3, 4])


def test_weights_give_the_known_answer():
    found = rl.max_sliced_wasserstein([[1], [0]], [[0]], r=1, weights_a=[9, 1])
    assert (found.lower, found.upper) == pytest.approx((0.9, 0.9))


def test_one_weighted_column_agrees_with_scipy():
    rng = np.random.default_rng(1)
    a, b, u, v = rng.normal(size=70), rng.exponential(size=45), rng.random(70), rng.random(45)
    found = rl.max_sliced_wasserstein(a, b, r=1, weights_a=u, weights_b=v)
    assert (found.lower, found.upper) == pytest.approx([stats.wasserstein_distance(a, b, u, v)] * 2)


def test_whole_weights_equal_repeated_rows_and_zero_weights_equal_no_row():
    rng = np.random.default_rng(2)
    A, B, counts = rng.normal(size=(40, 3)), rng.normal(size=(50, 3)) * [3, 1, 1], rng.integers(0, 4, 40)
    A[counts == 0] = 1e200
    weighted = rl.max_sliced_wasserstein(A, B, weights_a=counts * 1e6)
    repeated = rl.max_sliced_wasserstein(A.repeat(counts, axis=0), B)
    assert weighted.lower == pytest.approx(repeated.lower, rel=1e-4)
    assert weighted.column_distances == pytest.approx(repeated.column_distances)


@pytest.mark.parametrize("seed", range(24))
def test_two_columns_agree_with_a_grid(seed):
    rng = np.random.default_rng(seed)
    r, (n, m) = [1, 1.5, 2, 3][seed % 4], [(8, 12), (60, 60), (150, 100)][seed % 3]
    A, B = rng.standard_t(4, (n, 2)), rng.normal(size=(m, 2)) @ (np.eye(2) + 0.3 * rng.normal(size=(2, 2)))
    angles = np.linspace(0, np.pi, 4000)
    grid = along(A, B, np.column_stack([np.cos(angles), np.sin(angles)]), r).max()
    found = rl.max_sliced_wasserstein(A, B, r)
    assert found.lower == pytest.approx(grid, rel=1e-3)
    assert grid <= found.upper
    assert np.linalg.norm(found.direction) == pytest.approx(1)
    assert along(A, B, found.direction[None], r)[0] == pytest.approx(found.lower)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("change", "d"),
    [("mean", 100), ("wider", 100), ("narrower", 100), ("two points", 10), ("uniform", 10), ("skewed", 10)],
)
def test_a_planted_direction_is_found(change, d, seed):
    A, B, direction = planted(change, 2000, d, seed)
    found = rl.max_sliced_wasserstein(A, B, passes=1)
    assert found.lower >= 0.97 * along(A, B, direction[None], 2)[0]
    assert abs(found.direction @ direction) > 0.9


@pytest.mark.parametrize("seed", range(12))
def test_the_matching_is_a_coupling_of_the_two_samples(seed):
    rng = np.random.default_rng(seed)
    samples = []
    for n in rng.integers(1, 400, 2):
        weights = rng.lognormal(0, seed % 3, n)
        samples.append(Sample(rng.integers(0, 5, (n, 1 + seed)).astype(float), weights / weights.sum()))
    plan = _matching(Slices(*samples, 2.0), EuclideanGauge(), 0.0, 3, rng)
    assert plan.mass.min() > 0
    for rows, sample in zip(plan[:2], samples, strict=True):
        assert np.bincount(rows, plan.mass, len(sample)) == pytest.approx(sample.shares, abs=1e-13)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("r", [1, 1.5, 2, 4])
def test_no_direction_stretches_moves_past_their_bound(r, layout):
    rng = np.random.default_rng(3)
    moves, mass = rng.standard_t(3, (30, 3)) * (rng.random((30, 3)) < 0.6), rng.dirichlet(np.ones(30))
    directions = rng.normal(size=(3, 20000))
    widest = (mass @ np.abs(moves @ directions / np.linalg.norm(directions, axis=0)) ** r).max() ** (1 / r)
    assert widest <= EuclideanGauge().bound(layout(moves), mass, r) <= 1.4 * widest


def test_the_bound_on_wide_sparse_moves_holds():
    moves = sparse.random_array((1100, 1200), density=0.003, rng=0, format="csr")
    moves.data -= 0.5
    mass = np.full(1100, 1 / 1100)
    exact = EuclideanGauge().bound(moves.toarray(), mass, 2)
    assert exact <= EuclideanGauge().bound(moves, mass, 2) <= 1.5 * exact


def test_the_upper_bound_is_close_in_few_columns_with_unequal_sizes():
    A, B, _ = planted("wider", 1400, 3, 0)
    found = rl.max_sliced_wasserstein(A, B[:1000])
    assert found.lower <= found.upper <= 1.05 * found.lower


def test_the_floor_is_what_two_samples_of_one_law_show():
    A, B = np.random.default_rng(4).normal(size=(2, 400, 20))
    same, moved = rl.max_sliced_wasserstein(A, B), rl.max_sliced_wasserstein(A, B + 0.5)
    assert same.floor == pytest.approx(same.lower, rel=0.2)
    assert moved.lower > 3 * moved.floor


@pytest.mark.parametrize(("scale", "offset"), [(1e-170, 0), (1e170, 0), (1, 1e9)])
def test_units_and_offsets_do_not_matter(scale, offset):
    A, B, _ = planted("wider", 200, 3, 0)
    plain, moved = (
        rl.max_sliced_wasserstein(A, B),
        rl.max_sliced_wasserstein(A * scale + offset, B * scale + offset),
    )
    assert moved.lower / scale == pytest.approx(plain.lower, rel=1e-4)
    assert moved.upper / scale == pytest.approx(plain.upper, rel=1e-2)


@pytest.mark.parametrize("r", [1, 2, 3])
@pytest.mark.parametrize("shape", [(1, 1), (1, 3), (50, 4), (5, 300)])
def test_a_sample_is_no_distance_from_itself(shape, r):
    A = np.random.default_rng(5).normal(size=shape)
    for first, second in [(A, A), (A, A[::-1]), (0 * A, 0 * A[:2]), (sparse.csr_array(0 * A), 0 * A)]:
        found = rl.max_sliced_wasserstein(first, second, r)
        assert (found.lower, found.upper) == pytest.approx((0, 0), abs=1e-12)


@pytest.mark.parametrize("r", [1, 2])
def test_sparse_samples_agree_with_dense_ones(r):
    A, B = (sparse.random_array((n, 12), density=0.3, rng=n, format="lil") for n in (150, 100))
    B[:40, 3] = -2
    found, dense = rl.max_sliced_wasserstein(A, B, r), rl.max_sliced_wasserstein(A.toarray(), B.toarray(), r)
    assert found.lower == pytest.approx(dense.lower, rel=1e-3)
    assert found.upper == pytest.approx(dense.upper, rel=0.03)
    assert found.column_distances == pytest.approx(dense.column_distances)
    assert found.floor == pytest.approx(dense.floor, rel=0.1)


def test_memory_is_linear_in_the_rows():
    A, B, _ = planted("mean", 12000, 20, 0)
    tracemalloc.start()
    rl.max_sliced_wasserstein(A, B, passes=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 16 * (A.nbytes + B.nbytes)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_are_aligned_by_name_and_the_result_names_what_moved(frame):
    u, v = np.random.default_rng(6).normal(size=(2, 80))
    found = rl.max_sliced_wasserstein(frame({"age": u, "pay": v}), frame({"pay": v + 2, "age": u}))
    assert found.upper == pytest.approx(2)
    assert str(found).index("pay") < str(found).index("age")
    assert json.loads(json.dumps(found.to_dict()))["names"] == ["age", "pay"]


def test_results_repeat_and_owe_nothing_to_later_changes_of_the_input():
    A, B, _ = planted("mean", 100, 3, 0)
    before = A.copy()
    found, expected = rl.max_sliced_wasserstein(A, B), rl.max_sliced_wasserstein(A, B).to_dict()
    assert np.array_equal(A, before)
    A[:] = 0
    assert pickle.loads(pickle.dumps(found)).to_dict() == expected


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"r": 0.5}, "r must"),
        ({"r": np.inf}, "r must"),
        ({"passes": 0}, "passes"),
        ({"B": np.ones((4, 3))}, "A has 2 columns, but B has 3"),
        ({"B": np.empty((0, 2))}, "B"),
        ({"B": [[1, np.nan]]}, "B contains NaN or infinity in column 'b'"),
        ({"B": sparse.csr_array([[-np.inf, 0]])}, "B contains NaN or infinity in column 'a'"),
        ({"B": pd.DataFrame({"a": [1], "c": [2]})}, "only one has 'b', 'c'"),
        ({"weights_a": [1, -1]}, "weights_a"),
        ({"weights_b": [0, 0]}, "weights_b"),
        ({"weights_b": [1]}, "weights_b"),
    ],
)
def test_bad_input_is_named(changes, message):
    arguments = {"A": pd.DataFrame(np.eye(2), columns=["a", "b"]), "B": np.eye(2)} | changes
    with pytest.raises(ValueError, match=message):
        rl.max_sliced_wasserstein(**arguments)
