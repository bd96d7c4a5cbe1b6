"""Slopes from function values alone. Nothing here comes from the engine.

A finite difference has two errors: curvature, which grows with the step, and rounding noise, which
grows as the step shrinks. `finite_differences` is the textbook formula with one step. `Slopes`
searches for the best step on each side of each entry, and says how sure it is.
"""

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tinygrad_edu.watching import note

Array: TypeAlias = np.ndarray[Any, Any]
Nudged: TypeAlias = Callable[[int, float], float]  # f's value when one entry is set to a number.
EPS = float(np.finfo(float).eps)

# The steps that usually suit a forward and a central difference, as shares of the entry's size.
FORWARD_STEP, CENTRAL_STEP = 2.0**-23, 2.0**-17

# Entries that move together do so by uneven shares of their steps, so that effects cannot cancel.
GROUP = 25
SHARES = np.random.default_rng(0).uniform(0.3, 0.7, GROUP)


def finite_differences(
    f: Callable[[Array], Any], x: Any, step: float = 1e-5, *, central: bool = True
) -> Any:
    """The gradient of f at x by central differences: (f(x + h) - f(x - h)) / 2h for each entry.

    With `central=False` they are forward differences, (f(x + h) - f(x)) / h.

    >>> check.finite_differences(lambda x: np.sum(x**3), [1.0, 2.0]).round(6)
    array([ 3., 12.])
    """
    note("finite_differences")
    x = np.array(x, dtype=float)
    gradient = np.empty(x.shape)
    for entry in np.ndindex(x.shape):
        above, below = x.copy(), x.copy()
        above[entry] += step
        if central:
            below[entry] -= step
        run = above[entry] - below[entry]  # 2h or h, as it was rounded
        if run == 0:
            raise ValueError(
                f"A step of {step} is lost in rounding at {x[entry]}. Use a larger one."
            )
        gradient[entry] = (_number(f(above)) - _number(f(below))) / run
    return gradient if x.ndim else float(gradient)


def _number(out: Any) -> float:
    if math.prod(getattr(out, "shape", ())) != 1:
        raise ValueError(f"f must return one number, not shape {out.shape}. Reduce it with .sum().")
    return float(out.item() if hasattr(out, "item") else out)


class Estimate(NamedTuple):
    """A slope, give or take `error`."""

    slope: float
    error: float


class Stair(NamedTuple):
    """One of f's stairs along an `entry`. It ends when that entry has moved by `edge`."""

    height: float
    width: float
    entry: int
    edge: float


class Slopes:
    """Measures the partial derivatives of f at the flat array x, where its value is `centre`.

    `typical` is the usual size of each entry, and `eps` is the relative precision of f's result.
    `nudged` and `each_nudged` may be replaced by quicker ways, which hold for small steps.
    """

    def __init__(
        self, f: Callable[[Array], float], x: Array, centre: float, typical: Array, eps: float
    ) -> None:
        self.f, self.x, self.centre, self.eps = f, x, centre, eps
        self.sizes = np.where(x == 0, typical, np.where(np.isfinite(x), np.abs(x), 0))
        self.scales = np.maximum(self.sizes, typical)
        self.nudged: Nudged = self._with_entry
        self.each_nudged: Callable[[Array, Array], Array] = self._one_by_one

    def _one_by_one(self, entries: Array, news: Array) -> Array:
        return np.array(list(map(self.nudged, entries.tolist(), news.tolist())))

    def moved(self, i: int, step: float) -> tuple[float, float]:
        """The step in entry i as it was rounded, and f's value there."""
        entry = self.x[i] + step
        return float(entry - self.x[i]), self._with_entry(i, entry)

    def _with_entry(self, i: int, entry: float) -> float:
        x = self.x.copy()
        x[i] = entry
        return self.f(x)

    def _all_moved(self, entries: Array, steps: Array) -> float:
        x = self.x.copy()
        x[entries] += steps
        return self.f(x)

    def forward(self, entries: Array) -> list[Estimate]:
        """The slopes of a group of entries, from one step each.

        A step ahead cannot see a kink. So one more goes back in all these entries at once. If f is
        smooth, the slopes foretell its value there. By as much as they do not, any may be off.
        """
        x = self.x[entries]
        ahead = x + FORWARD_STEP * self.scales[entries]
        values = self.each_nudged(entries, ahead)
        slopes = (values - self.centre) / (ahead - x)
        back = (x - SHARES[: len(x)] * (ahead - x)) - x  # As it is rounded.
        surprise = abs(self._all_moved(entries, back) - self.centre - slopes @ back)
        return list(map(Estimate, slopes.tolist(), (surprise / -back).tolist()))

    def central(self, i: int) -> Estimate:
        """The slope from one step to each side. The error is how far the two sides disagree."""
        x, step = self.x[i], CENTRAL_STEP * self.scales[i]
        left, right = ((self.nudged(i, to) - self.centre) / (to - x) for to in (x - step, x + step))
        return Estimate(float(left + right) / 2, float(abs(left - right)))

    def flat_among(self, entries: Array) -> list[int]:
        """Those of a group of entries that are shown to have no effect on f at all.

        f must stay put a short way to both sides and, since rounding flattens any f from close up,
        a long way to one. The long way may end beyond a kink, so then we try each half.
        """
        scales, shares = self.scales[entries], SHARES[: len(entries)]
        near, far = CENTRAL_STEP * scales * shares, np.maximum(scales, 1) / 8 * shares
        if any(self._all_moved(entries, side * near) != self.centre for side in (-1, 1)):
            return []
        if any(self._all_moved(entries, side * far) == self.centre for side in (-1, 1)):
            return list(entries.tolist())
        halves = np.array_split(entries, 2) if len(entries) > 1 else []
        return [i for half in halves for i in self.flat_among(half)]

    def blur(self, noise: float, value: float, step: float) -> float:
        """How far rounding can throw off a slope that is measured over `step`."""
        return 8 * (noise + self.eps * abs(value)) / abs(step)

    def one_sided(self, i: int, side: int, noise: float) -> Estimate | None:
        """The slope on one side of entry i, or None if f is not defined there.

        The steps grow fourfold from nearly nothing. While noise rules, each estimate is better
        than the last. We stop where curvature or a kink begins to spoil them.
        """
        step = max(float(self.sizes[i]) * 2.0**-48, 1e-320)
        last = self.scales[i]
        if self.eps == EPS:  # Whole kinks can hide in float32's noise, so there we stay close.
            last = min(16 * max(float(last), 1.0), 1e308)
        points: list[tuple[float, float]] = []
        best = None
        while step <= last:
            points.append(self.moved(i, side * step))
            step *= 4
            if len(points) < 4:
                continue
            # Chords between the points, not from x, so that a jump at x does no harm.
            a, b, c = ((v - u) / (t - s) for (s, u), (t, v) in itertools.pairwise(points[-4:]))
            near, far = (4 * a - b) / 3, (4 * b - c) / 3  # Cancels the term in f″ (Richardson).
            run, value = points[-4]
            blur = self.blur(noise, value, run)
            if len(points) == 4 and abs(c) > blur and b / c > 1.1 and a / b > 1.1:
                return Estimate(math.copysign(math.inf, a), 0)  # Ever steeper, as sqrt is at 0.
            error = 2 * abs(near - far) + blur
            if best and not error < 4 * best.error:
                break
            if math.isfinite(error) and (best is None or error < best.error):
                best = Estimate(near, error)
        return best

    def stair(self, i: int, slope: float, doubt: float) -> Stair | None:
        """One of f's stairs along entry i, if rounding has made any.

        Where f has lost its digits, as log(1 - p) has near p = 1, it rises in stairs, and from
        close up has the `slope` of a tread. We look where a long step differs from that by `doubt`.
        """
        step, left, right = 2.0**-24 * self.sizes[i], None, None
        while not (left and right):
            if not 0 < step <= max(self.scales[i], 1) / 2:
                return None
            left = left or self._jump(i, -step, slope, doubt)
            right = right or self._jump(i, step, slope, doubt)
            step *= 8 if step < self.scales[i] / 4000 else 2
        width = right[0] - left[0]
        height = max((height for _, height in (left, right) if height < math.inf), default=0)
        # Stairs of a round width, as those of np.round, are meant.
        is_meant = width > 1e-6 and math.isclose(width, float(f"{width:.2g}"), rel_tol=2e-8)
        is_lost = not is_meant and height > 0.02 * doubt * width
        return Stair(height, width, i, right[0]) if is_lost else None

    def shares(self, i: int, stair: Stair) -> bool:
        """Whether entry i leads over this stair too. At its edge, the least step shows that."""
        x, step = self.x.copy(), np.zeros(self.x.size)
        x[stair.entry] += stair.edge
        step[i] = CENTRAL_STEP * self.scales[i]
        return not abs(self.f(x + step) - 2 * self.f(x) + self.f(x - step)) < stair.height / 4

    def _jump(self, i: int, step: float, slope: float, doubt: float) -> tuple[float, float] | None:
        """Where f jumps within this step, and by how much. Only a jump outlasts many halvings."""

        def off(run: float) -> tuple[float, float]:
            run, value = self.moved(i, run)
            return run, value - self.centre - slope * run if math.isfinite(value) else math.inf

        (a, u), (b, v) = (0.0, 0.0), off(step)
        least = max(1e-3 * doubt * abs(step), 16 * self.eps * abs(self.centre))
        if abs(v) <= doubt * abs(step):
            return None
        for _ in range(30):
            before, (middle, w) = abs(v - u), off((a + b) / 2)
            a, u, b, v = (middle, w, b, v) if abs(w - u) < abs(v - w) else (a, u, middle, w)
            if not abs(v - u) > least:
                return None
        return (a, abs(v - u)) if abs(v - u) >= 0.9 * before else None

    @functools.cached_property
    def noise_levels(self) -> list[float]:
        """The rounding noise in f's values: at the finest scale, then any more at coarser ones.

        It can be far above eps × |f|, when large terms cancel or a part of f works in float32. So
        we measure it: along a short line, it is what a polynomial cannot follow.
        """
        rng = np.random.default_rng(0)
        direction = self.sizes * rng.uniform(0.5, 1, self.x.size) * (-1) ** np.arange(self.x.size)
        stops = np.cumsum(rng.uniform(0.5, 1.5, 24))  # Even steps could fall in step with rounding.
        levels: list[float] = []
        for power in -44, -36, -28, -20, -14, -8:
            if levels and power > -20:
                break
            line = np.array([self.f(self.x + t * 2.0**power * direction) for t in stops])
            if not np.isfinite(line).all() or np.count_nonzero(np.diff(line)) < len(line) // 4:
                continue
            level, finer = (_roughness(stops, line - line[0], points) for points in (5, 7))
            # Wiggles are f's own shape if a higher degree follows them, or if they are the trend.
            if not levels or level < min(4 * finer, np.ptp(line) / 100):
                levels.append(level)
        return sorted({levels[0], max(levels)}) if levels else [0.0]


class Line(Slopes):
    """f along one direction from x, as a function of the one number t in x + t × direction."""

    def __init__(self, whole: Slopes, direction: Array) -> None:
        super().__init__(
            lambda t: whole.f(whole.x + t * direction),
            np.zeros(1),
            whole.centre,
            np.ones(1),
            whole.eps,
        )
        self.whole = whole

    @functools.cached_property
    def noise_levels(self) -> list[float]:
        return self.whole.noise_levels


def _roughness(t: Array, values: Array, points: int) -> float:
    """How far n points in a row lie from a polynomial through n - 1. The median ignores a kink."""
    t, values = (np.lib.stride_tricks.sliding_window_view(a, points) for a in (t, values))
    weights = 1 / (t[:, :, None] - t[:, None, :] + np.eye(points)).prod(axis=-1)
    misfits = (weights * values).sum(axis=-1) / np.linalg.norm(weights, axis=-1)
    return 2 * float(np.median(np.abs(misfits)))
