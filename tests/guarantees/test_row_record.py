"""A saved model still knows its training rows, and yet gives none of them away."""

import numpy as np
import pytest

import rootlasso as rl
from rootlasso.chunks.sketch import RowSketch
from rootlasso.designs import make_design
from rootlasso.guarantees.row_record import RowRecord


def saved(model, folder):
    rl.save(model, folder / "model.json")
    return rl.load(folder / "model.json")


def record_of(keys):
    return RowRecord.of(RowSketch.of(keys.astype(np.uint32)))


@pytest.mark.parametrize(("seen", "fresh"), [(400, 0), (40, 0), (100, 100), (300, 900)])
def test_a_saved_model_refuses_its_training_rows_as_fresh(tmp_path, seen, fresh):
    table = np.random.default_rng(0).standard_normal((1300, 5))
    model = saved(rl.SqrtLasso(0.01).fit(table[:400, 1:], table[:400, 0]), tmp_path)
    given = table[400 - seen : 400 + fresh][::-1]
    with pytest.raises(ValueError, match="method='crossfit'"):
        rl.certify(model, given[:, 1:], given[:, 0], method="holdout")
    assert "checked against" in str(rl.certify(model, table[400:, 1:], table[400:, 0], method="holdout"))
    assert "unchecked" in str(rl.certify(model, table[400:405, 1:], table[400:405, 0], method="holdout"))


@pytest.mark.parametrize("n_kinds", [2, 30, 1000, 10**6])
@pytest.mark.parametrize(("n", "m"), [(40, 40), (2000, 50), (100, 5000), (3000, 3000)])
def test_ordinary_repeats_are_no_overlap(n_kinds, n, m):
    rng = np.random.default_rng(n_kinds)
    pvalues = []
    for _ in range(100):
        # Some kinds of row are far more common than others.
        kinds = (n_kinds * rng.random(n + m) ** 3).astype(np.uint64)
        keys = make_design(kinds[:, None] + rng.random(), np.zeros(n + m)).row_keys
        pvalues.append(record_of(keys[:n]).overlap(RowSketch.of(keys[n:]))[2])
    assert np.mean(np.less(pvalues, 0.01)) <= 0.04
    assert min(pvalues) > 2e-5


def test_the_record_does_not_give_away_a_rows_outcome():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((2000, 3)), rng.integers(100, size=2000).astype(float)
    record = record_of(make_design(X, y).row_keys)

    def looks_present(outcomes):
        return record.bits[make_design(X, outcomes).row_keys % len(record.bits)]

    assert looks_present(y).mean() == pytest.approx(0.8, abs=0.03)
    assert looks_present(y + 1).mean() > 0.2


def test_the_record_repeats_and_its_size_is_bounded():
    keys = np.random.default_rng(0).integers(2**32, size=500_000)
    record = record_of(keys)
    assert np.array_equal(record.bits, record_of(keys[::-1]).bits)
    assert len(record.bits) <= 8 * 65_536
