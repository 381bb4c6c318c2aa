"""The paper's formulas, at the paper's own design."""

import numpy as np
import pytest

from rootlasso import radius

N, D, DIAMETER = 2500, 10, 33.82306905


@pytest.mark.parametrize(
    ("formula", "at_two", "at_one"),
    [
        (lambda r: radius.moments(N, D, 32, 5, r), 36.91356748, 99.62043470),
        (lambda r: radius.normalized(N, D, 5, r), 36.91356748, 99.62043470),
        (lambda r: radius.bounded(N, D, DIAMETER, r), 119.6769006, 423.4553795),
        (lambda r: radius.asymptotic(N, DIAMETER, r), 5.574342730, 0.9187012811),
        (lambda r: radius.asymptotic(N, DIAMETER, r, c=4), 22.29737092, 3.674805124),
        (lambda r: radius.ranking_critical_value(D, DIAMETER, r), 846.2434797, 21172.76897),
    ],
)
def test_reference_values(formula, at_two, at_one):
    assert (formula(2), formula(1)) == pytest.approx((at_two, at_one), rel=1e-9)
    assert type(formula(2)) is float


@pytest.mark.parametrize("r", [1, 1.5, 3])
@pytest.mark.parametrize(
    ("formula", "arguments"),
    [
        (radius.bounded, (D, 3)),
        (radius.asymptotic, (3,)),
        (radius.moments, (D, 9, 7)),
        (radius.normalized, (D, 7)),
    ],
)
def test_radii_scale_with_c_fall_with_rows_and_rise_with_confidence(formula, arguments, r):
    base = formula(N, *arguments, r)
    assert formula(N, *arguments, r, c=3) == pytest.approx(3 * base)
    assert formula(2 * N, *arguments, r) < base < formula(N, *arguments, r, confidence=0.99)


@pytest.mark.parametrize(
    "bad",
    [
        {"n": 0},
        {"d": -1},
        {"moment": np.nan},
        {"s": 4},
        {"r": 0.5},
        {"confidence": 1},
        {"c": 0.5},
        {"c": np.inf},
    ],
)
def test_bad_arguments_are_named(bad):
    with pytest.raises(ValueError, match=f"^{next(iter(bad))} must"):
        radius.moments(**{"n": N, "d": D, "moment": 32, "s": 5} | bad)
