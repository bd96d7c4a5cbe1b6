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

Array: TypeAlias = np.ndarray[Any, Any]
EPS = float(np.finfo(float).eps)


def finite_differences(f: Callable[[Array], Any], x: Any, step: float = 1e-5) -> Any:
    """The gradient of f at x by central differences: (f(x + h) - f(x - h)) / 2h for each entry.

    >>> finite_differences(lambda x: np.sum(x**3), [1.0, 2.0]).round(6)
    array([ 3., 12.])
    """
    x = np.array(x, dtype=float)
    gradient = np.empty(x.shape)
    for entry in np.ndindex(x.shape):
        above, below = x.copy(), x.copy()
        above[entry] += step
        below[entry] -= step
        run = above[entry] - below[entry]  # 2h as it was rounded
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


class Slopes:
    """Measures the partial derivatives of f at the flat array x.

    `typical` is the usual size of each entry, and `eps` is the relative precision of f's result.
    """

    def __init__(self, f: Callable[[Array], float], x: Array, typical: Array, eps: float) -> None:
        self.f, self.x, self.typical, self.eps = f, x, typical, eps
        self.sizes = np.where(x == 0, typical, np.nan_to_num(np.abs(x), posinf=0))
        self.centre = f(x)

    def moved(self, i: int, step: float) -> tuple[float, float]:
        """The step in entry i as it was rounded, and f's value there."""
        x = self.x.copy()
        x[i] += step
        return float(x[i] - self.x[i]), self.f(x)

    def quick(self, i: int, step: float) -> tuple[float, float]:
        """The slopes to the left and to the right, from one step each."""
        (back, below), (ahead, above) = self.moved(i, -step), self.moved(i, step)
        return (below - self.centre) / back, (above - self.centre) / ahead

    def one_sided(self, i: int, side: int, noise: float) -> Estimate | None:
        """The slope on one side of entry i, or None if f is not defined there.

        The steps grow fourfold from nearly nothing. While noise rules, each estimate is better
        than the last. We stop where curvature or a kink begins to spoil them.
        """
        step = max(float(self.sizes[i]) * 2.0**-48, 1e-320)
        last = max(self.sizes[i], self.typical[i])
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
            blur = 8 * (noise + self.eps * abs(value)) / abs(run)
            if len(points) == 4 and abs(c) > blur and b / c > 1.1 and a / b > 1.1:
                return Estimate(math.copysign(math.inf, a), 0)  # Ever steeper, as sqrt is at 0.
            error = 2 * abs(near - far) + blur
            if best and not error < 4 * best.error:
                break
            if math.isfinite(error) and (best is None or error < best.error):
                best = Estimate(near, error)
        return best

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


def _roughness(t: Array, values: Array, points: int) -> float:
    """How far n points in a row lie from a polynomial through n - 1. The median ignores a kink."""
    t, values = (np.lib.stride_tricks.sliding_window_view(a, points) for a in (t, values))
    weights = 1 / (t[:, :, None] - t[:, None, :] + np.eye(points)).prod(axis=-1)
    misfits = (weights * values).sum(axis=-1) / np.linalg.norm(weights, axis=-1)
    return 2 * float(np.median(np.abs(misfits)))
