"""Exact line search: the η that minimises L(w - η∇L).

Near a minimum the loss is too flat to place it well: to 8 digits at best. Its slope along the line
crosses zero there, and gives all 16. On a quadratic that slope is linear, so one secant finds it.
"""

import math
from typing import NamedTuple

from tinygrad_edu.optim.objective import Point
from tinygrad_edu.optim.stop import no_decrease, unbounded

FARTHEST = 1e20  # In units of the largest weight. A loss that still falls there has no bottom.
MOST_TRIALS = 200


class Trial(NamedTuple):
    """A point on the line, its distance from the start, and the slope there, or NaN."""

    point: Point
    distance: float
    slope: float

    def is_above(self, other: "Trial") -> bool:
        """Whether the loss has risen since `other`, or is no longer defined."""
        rise = self.point.value - other.point.value
        return math.isnan(self.slope) or rise > other.point.noise(self.point)


class Line:
    """The ray from a point down its gradient."""

    def __init__(self, point: Point) -> None:
        self.start = Trial(point, 0.0, -point.steepness)
        self.direction = -point.gradient / point.steepness
        self.level = 100 * point.objective.eps * point.steepness  # A slope that counts as zero.

    def at(self, distance: float) -> Trial:
        point = self.start.point.objective.at(self.start.point.w + distance * self.direction)
        if point.value == -math.inf:
            raise unbounded(point.value)
        slope = float(point.gradient @ self.direction) if point.is_finite else math.nan
        return Trial(point, distance, slope)

    def bracket(self, distance: float) -> tuple[Trial, Trial]:
        """Go ever further, until the loss stops falling. A minimum lies in the last stretch."""
        low, far = self.start, FARTHEST * self.start.point.sizes.max(initial=1)
        while not (high := self.at(distance)).is_above(low) and high.slope < -self.level:
            if distance > far:
                raise unbounded(high.point.value)
            low, distance = high, distance * math.pi  # A round factor might land on a maximum.
        return low, high

    def narrow(self, low: Trial, high: Trial) -> Trial:
        """Close in on the minimum. The loss falls at `low`, and has risen or rises at `high`."""
        before, latest, widths = low, high, [math.inf, math.inf]
        reach = float(self.start.point.sizes @ abs(self.direction))
        for _ in range(MOST_TRIALS):
            if abs(latest.slope) <= self.level and not latest.is_above(low):
                return latest
            # A shorter move would be lost when the weights are rounded.
            least = self.start.point.objective.eps * (reach + high.distance)
            widths.append(high.distance - low.distance)
            if widths[-1] <= 2 * least:
                break
            guess = _secant(before, latest)
            if not low.distance <= guess <= high.distance or widths[-1] > widths[-3] / 2:
                guess = low.distance + widths[-1] / (2 if low.distance else 10)
            guess = min(max(guess, low.distance + least), high.distance - least)
            before, latest = latest, self.at(guess)
            if latest.is_above(low) or latest.slope > 0:
                high = latest
            else:
                low = latest
        return low


def _secant(a: Trial, b: Trial) -> float:
    """Where the slope would be zero if it were linear."""
    if a.slope == b.slope:
        return math.nan
    near = min(a, b, key=lambda trial: abs(trial.slope))  # From there, the least is rounded away.
    return near.distance - near.slope / (b.slope - a.slope) * (b.distance - a.distance)


def line_search_step(point: Point, guess: float) -> tuple[Point, float]:
    """The point at a minimum along the line, and its η. `guess` is an η to try first, or 0."""
    if point.steepness == 0:
        raise no_decrease(0)
    line = Line(point)
    best = line.narrow(*line.bracket(guess * point.steepness or 1 / math.pi))
    is_lower = best.point.value < point.value
    if not is_lower and not (best.distance and abs(best.slope) < point.steepness / 2):
        raise no_decrease(point.steepness)
    return best.point, best.distance / point.steepness
