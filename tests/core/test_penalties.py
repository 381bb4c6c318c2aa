"""The contract that every penalty keeps."""

import copy

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from rootlasso.penalties import L1, ElasticNet, Group, Lq, Slope, SparseGroup
from tests.core.oracle import penalty_expression
from tests.core.own_penalties import SumOfTwo

D, GROUPS = 7, list("bacbbac")
ALL = [
    L1(),
    L1(np.linspace(0.5, 2, D)),
    *map(Lq, [1, 1.2, 2, 5, np.inf]),
    Group(GROUPS),
    Group(GROUPS, [3, 0.5, 1]),
    SparseGroup(GROUPS, 0.4),
    SparseGroup(GROUPS, 1),
    Slope(),
    Slope([2, 2, 1, 1, 0.5, 0, 0]),
    *map(ElasticNet, [0.3, 1]),
    SumOfTwo(),
]
pytestmark = pytest.mark.parametrize("penalty", ALL, ids=repr)
VECTORS = np.vstack([np.random.default_rng(0).standard_normal((6, D)), [0, 0, 1, -1, 1, 0, 2]])


def test_value_and_prox_match_a_conic_solver(penalty):
    b, v = cp.Variable(D), cp.Parameter(D)
    cost = penalty_expression(penalty, b)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(b - v) / 2 + 0.4 * cost))
    for vector in VECTORS:
        v.value = b.value = vector
        assert penalty.value(vector) == pytest.approx(cost.value)
        best = problem.solve(cp.CLARABEL)
        b.value = penalty.prox(vector, 0.4)
        assert problem.objective.value == pytest.approx(best, abs=1e-6)


def test_dual_norm_is_the_least_step_that_gives_zero(penalty):
    for g in VECTORS:
        step = penalty.dual_norm(g)
        assert not penalty.prox(g, step * (1 + 1e-9)).any()
        assert penalty.prox(g, step * (1 - 1e-6)).any()


def test_subgradients_support_the_penalty(penalty):
    for b in [*VECTORS, np.zeros(D)]:
        g = penalty.subgradient(b)
        assert all(
            penalty.value(other) >= penalty.value(b) + g @ (other - b) - 1e-6
            for other in [*VECTORS, 0 * b, 2 * b]
        )
        conjugate = 0 if penalty.is_norm else penalty.conjugate(g)
        assert g @ b == pytest.approx(penalty.value(b) + conjugate, abs=1e-6)


def test_euclidean_constant_is_a_lower_bound(penalty):
    constant = penalty.euclidean_constant(D)
    assert all(
        constant * np.linalg.norm(b) <= penalty.value(b) + 1e-12 for b in [*VECTORS, *np.tri(D), *np.eye(D)]
    )


def test_jacobian_matches_differences(penalty):
    for v, direction in zip(VECTORS[:3], VECTORS[3:6], strict=True):
        change = (penalty.prox(v + 1e-6 * direction, 0.3) - penalty.prox(v - 1e-6 * direction, 0.3)) / 2e-6
        jacobian = penalty.prox_jacobian(v, 0.3)
        assert_allclose([jacobian @ direction, jacobian.dense() @ direction], [change] * 2, atol=1e-5)


def test_restriction_holds_other_columns_at_zero(penalty):
    columns, padded = np.array([4, 0, 5]), np.zeros(D)
    part = penalty.restrict(columns, D)
    padded[columns] = v = VECTORS[0, :3] * 3
    assert part.value(v) == pytest.approx(penalty.value(padded))
    assert part.dual_norm(v) == pytest.approx(penalty.dual_norm(padded))
    assert_allclose(part.prox(v, 0.2), penalty.prox(padded, 0.2)[columns])


def test_claims_about_itself_are_true(penalty):
    b = VECTORS[0]
    assert penalty.ignores_signs(D)
    assert penalty.is_norm == np.isclose(penalty.value(-2 * b), 2 * penalty.value(b))
    if (weights := penalty.l1_weights(D)) is not None:
        assert weights @ np.abs(b) == pytest.approx(penalty.value(b))
    assert [other == copy.deepcopy(penalty) for other in ALL].count(True) == 1
