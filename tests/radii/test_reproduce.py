"""Section 6 of the paper, rerun."""

import json

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread

from rootlasso import reproduce
from rootlasso.reproduce import section6, subset_risk
from rootlasso.reproduce.claims import check_claims


@pytest.fixture(scope="module")
def draws():
    return section6.simulate(150, None)


@pytest.fixture
def narrow_subsets(monkeypatch):
    """The subset simulation has tests of its own, and its wide cases take seconds."""
    monkeypatch.setattr(subset_risk, "WIDTHS", (12, 16))
    monkeypatch.setattr(subset_risk, "STRENGTHS", (7.0,))


def test_reference_values():
    found = [
        section6.diameter(),
        section6.classical_delta(2500),
        section6.robust_delta(2500),
        section6.printed_threshold(),
        section6.corrected_threshold(),
    ]
    assert found == pytest.approx(
        [33.82306905, 0.3232728748, 5.574342730, 2172.487001, 2216.153990], rel=1e-9
    )


@pytest.mark.parametrize(("n", "share"), [(2125, 0.87), (2216, 0.47), (2375, 0.03)])
def test_shares_of_zero_fits(draws, n, share):
    assert draws.zero_share(n) == pytest.approx(share, abs=3 * np.sqrt(share * (1 - share) / 150))


def test_least_squares_meets_theorem_1_on_the_shifted_rows(draws):
    assert draws.shifted[:, 0].mean() == pytest.approx(3**-0.5 + 2 * 5.574342730, rel=0.01)


def test_two_claims_disagree_and_say_why(draws):
    claims = check_claims(draws)
    assert [claim.source for claim in claims if not claim.agrees] == ["(41)", "Figure 4b"]
    assert all(bool(claim.note) != claim.agrees for claim in claims)


def test_draws_do_not_depend_on_the_number_of_jobs(draws):
    assert np.array_equal(section6.simulate(4, 2).shifted, draws.shifted[:4])


@pytest.mark.usefixtures("narrow_subsets")
def test_a_run_writes_its_images_and_reports_in_plain_types(tmp_path):
    stages = []
    result = reproduce.run(tmp_path / "new" / "folder", draws=2, progress=stages.append)
    table = tmp_path / "new" / "folder" / "table.txt"
    assert sorted(table.parent.iterdir()) == sorted([*result.images, table])
    assert table.read_text() == f"{result}\n"
    assert str(result.subset_risks) in str(result)
    assert all(imread(image).std() > 0.01 for image in result.images)
    assert json.loads(json.dumps(result.to_dict()))["claims"][1]["ours"] == pytest.approx(2172.487)
    assert "about 2,200" in str(result)
    assert len(stages) > 1


@pytest.mark.usefixtures("narrow_subsets")
def test_an_interrupted_image_leaves_the_old_one(tmp_path, monkeypatch):
    def interrupted(self, file, **options):
        file.write(b"half")
        raise KeyboardInterrupt

    (tmp_path / "figure1.png").write_bytes(b"old")
    monkeypatch.setattr(Figure, "savefig", interrupted)
    with pytest.raises(KeyboardInterrupt):
        reproduce.run(tmp_path, draws=1)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_bad_number_of_draws_is_refused_before_any_folder_is_made(tmp_path):
    with pytest.raises(ValueError, match="draws"):
        reproduce.run(tmp_path / "out", draws=0)
    assert not any(tmp_path.iterdir())
