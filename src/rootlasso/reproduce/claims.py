"""What the text of section 6 says, beside what the simulation finds."""

from typing import NamedTuple

import numpy as np

from rootlasso.reproduce import section6
from rootlasso.reproduce.section6 import SIZES, Draws

# What "with high probability" is taken to mean.
_HIGH = 0.9


class Claim(NamedTuple):
    """`agrees` is worked out from `ours`. `note` explains a disagreement, and is empty otherwise."""

    source: str
    quantity: str
    paper: str
    ours: float
    agrees: bool
    note: str = ""


def check_claims(draws: Draws) -> tuple[Claim, ...]:
    claims = [*_on_deltas(draws), *_on_errors(draws), *_on_the_bound(draws)]
    return tuple(claim._replace(note="") if claim.agrees else claim for claim in claims)


def _on_deltas(draws: Draws) -> list[Claim]:
    ratio = section6.robust_delta(SIZES[-1]) / section6.classical_delta(SIZES[-1])
    printed, corrected = section6.printed_threshold(), section6.corrected_threshold()
    at_printed = draws.zero_share(int(printed))
    claims = [
        Claim("Figure 1", "(37) / (39) at d = 10", "over 10", ratio, ratio > 10),
        Claim("(41)", "threshold as printed", "about 2,200", printed, round(printed, -2) == 2200),
        Claim("(41)", "threshold corrected", "about 2,200", corrected, round(corrected, -2) == 2200),
        Claim(
            "(41)",
            f"zero fits at n = {int(printed):,}",
            "nearly all",
            at_printed,
            at_printed >= _HIGH,
            f"It lies near the median of the threshold, and is no high-probability bound. At the corrected "
            f"{int(corrected):,} rows, {draws.zero_share(int(corrected)):.0%} of the fits are zero.",
        ),
    ]
    for n in SIZES:
        share, below = draws.zero_share(n), n <= printed
        expected = "most, by (41)" if below else "under half, by (41)"
        claims.append(Claim("Figure 2", f"zero fits at n = {n:,}", expected, share, (share > 0.5) == below))
    return claims


def _on_errors(draws: Draws) -> list[Claim]:
    near, costly = np.median(draws.training[:, 1:] / draws.training[:, :-1], axis=0).tolist()
    robust = float(np.median(draws.shifted[:, 2] / draws.shifted[:, 1]))
    return [
        Claim("Figure 3a", "training error, (39) / least squares", "near 1", near, abs(near - 1) < 0.05),
        Claim("Figure 3b", "training error, (37) / (39)", "well over 1", costly, costly > 1.25),
        Claim("Figure 3b", "shifted error, (37) / (39)", "under 1", robust, robust < 1),
    ]


def _on_the_bound(draws: Draws) -> list[Claim]:
    (_, classical, robust), (_, classical_bare, _) = (
        np.mean(draws.shifted <= draws.bounds(epsilon), axis=0).tolist()
        for epsilon in (section6.robust_delta(SIZES[-1]), 0.0)
    )
    level = section6.CONFIDENCE
    return [
        Claim("Figure 4a", "bound holds under (37)", "95% or more", robust, robust >= level),
        Claim(
            "Figure 4b",
            "bound holds under (39)",
            "it fails",
            classical,
            classical < level,
            "With epsilon set to the true shift, as Corollary 2 asks, the bound holds under (39) too. With "
            f"epsilon left out it holds in {classical_bare:.0%} of draws: the paper may plot that.",
        ),
    ]
