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
    does not pass merely because it is tiny. Only a slope of zero is allowed `atol`, which is what
    the claim's own rounding may leave of terms that cancel.
    """
    if not math.isfinite(slopes.x[i]):  # A masked logit or a missing value cannot be moved.
        return Verdict(claim == 0, 0.0)

    # Most entries are settled by one pair of steps. Such a close match is no accident.
    size = max(slopes.sizes[i], slopes.typical[i])
    left, right = slopes.quick(i, size * 2.0**-17)
    central = (left + right) / 2
    if abs(central - claim) < rtol * abs(claim) and abs(left - right) < 1e-3 * abs(claim):
        return Verdict(True, central)
    if claim == left == right == 0 and slopes.quick(i, max(size, 1) / 16) == (0, 0):
        return Verdict(True, 0.0)

    # Fine wiggles may be noise or may be f itself, so either reading can confirm the claim. But
    # rounding makes f look flat from close up, so only the coarse reading can confirm a zero.
    for noise in slopes.noise_levels[0 if claim else -1 :]:
        verdict = _judge_carefully(slopes, i, claim, noise, rtol, atol)
        if verdict.passed:
            break
    return verdict


def _judge_carefully(
    slopes: Slopes, i: int, claim: float, noise: float, rtol: float, atol: float
) -> Verdict:
    sides = [found for side in (-1, 1) if (found := slopes.one_sided(i, side, noise))]
    if not sides:
        return Verdict(False, math.nan)
    left, right = sides[0], sides[-1]
    on_kink = abs(left.slope - right.slope) > left.error + right.error
    best = min(sides, key=lambda side: side.error)
    if not on_kink:  # A side that has no room for a good step adds nothing to the other.
        sides = [side for side in sides if side.error <= 1e4 * best.error]
    low = min(side.slope - side.error for side in sides)
    high = max(side.slope + side.error for side in sides)
    slack = rtol * abs(claim) + (atol if low <= 0 <= high else 0)
    passed = claim in (low, high) if math.isinf(claim) else low - slack <= claim <= high + slack
    if on_kink:
        nearest = sorted([left.slope, claim, right.slope])[1]
        return Verdict(passed, nearest, kink=(left.slope, right.slope))
    return Verdict(passed, best.slope, too_faint=passed and high - low > 0.01 * abs(claim) > 0)
