"""Whether one entry of a claimed gradient agrees with the measured slopes."""

import math
from typing import NamedTuple

from tinygrad_edu.check.differences import Slopes


class Verdict(NamedTuple):
    """The outcome for one entry."""

    passed: bool
    measured: float  # On a kink, the allowed slope that is nearest to the claim.
    kink: tuple[float, float] | None = None  # The slopes to the left and to the right.
    too_faint: bool = False  # The entry's effect on f drowns in f's rounding noise.


def judge(slopes: Slopes, i: int, claim: float, rtol: float, atol: float) -> Verdict:
    """Hold the claim for entry i against finite differences.

    The tolerance is relative to the entry itself, plus the measurement's own error. So a gradient
    does not pass merely because it is tiny.
    """
    # Most entries are settled by one pair of steps. Such a close match is no accident.
    size = max(slopes.sizes[i], slopes.typical[i])
    left, right = slopes.quick(i, size * 2.0**-17)
    central = (left + right) / 2
    if abs(central - claim) < rtol * abs(claim) and abs(left - right) < 1e-3 * abs(claim):
        return Verdict(True, central)
    if claim == left == right == 0 and slopes.quick(i, max(size, 1) / 16) == (0, 0):
        return Verdict(True, 0.0)

    verdicts = []
    for noise in slopes.noise_levels:
        verdicts.append(_judge_carefully(slopes, i, claim, noise, rtol * abs(claim) + atol))
        if verdicts[-1].passed:
            break
    return verdicts[-1]


def _judge_carefully(slopes: Slopes, i: int, claim: float, noise: float, slack: float) -> Verdict:
    sides = [found for side in (-1, 1) if (found := slopes.one_sided(i, side, noise))]
    if not sides:
        return Verdict(False, math.nan)
    low = min(side.slope - side.error for side in sides)
    high = max(side.slope + side.error for side in sides)
    passed = math.isfinite(claim) and low - slack <= claim <= high + slack

    left, right = sides[0], sides[-1]
    if abs(left.slope - right.slope) > left.error + right.error:
        nearest = sorted([left.slope, claim, right.slope])[1]
        return Verdict(passed, nearest, kink=(left.slope, right.slope))
    best = min(sides, key=lambda side: side.error)
    return Verdict(passed, best.slope, too_faint=passed and high - low > 0.1 * abs(claim) > 0)
