"""The graph of a function that may jump. No stroke crosses a jump, and dots mark its ends."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from tinygrad_edu.ops.arrays import Array

Function: TypeAlias = Callable[[float], float]


class Curve:
    """f over the points z: a line with gaps, and the heights approached and taken at each jump."""

    @np.errstate(all="ignore")  # Where f is not defined, the line has a gap too.
    def __init__(self, f: Function, z: Array) -> None:
        heights = np.array([f(at) for at in z])
        heights[np.isinf(heights)] = np.nan
        largest = abs(np.nan_to_num(heights)).max()
        self.line = np.column_stack([z, heights])
        self.approached: list[tuple[float, float]] = []
        self.taken: list[tuple[float, float]] = []
        for i in reversed(np.flatnonzero(abs(np.diff(heights)) > largest / 100)):
            if jump := _find_jump(f, z[i], z[i + 1], largest / 100):
                at, *ends = jump
                # A pole has no ends to show.
                before, after, spot = (
                    (at, h if abs(h) <= 2 * largest else np.nan) for h in [*ends, f(at)]
                )
                self.line = np.insert(self.line, i + 1, [before, (at, np.nan), after], axis=0)
                self.approached += [before, after]
                self.taken.append(spot)

    def draw(self, ax: Any, colour: str, **look: Any) -> None:
        """The line, with an open dot where it only approaches, and a filled one on the spot."""
        ax.plot(*self.line.T, color=colour, **look)
        for dots, inside, level in (
            (self.approached, ax.get_facecolor(), 3),
            (self.taken, colour, 4),
        ):
            if dots:
                ax.plot(*np.transpose(dots), "o", color=colour, mfc=inside, zorder=level)


def _find_jump(
    f: Function, left: float, right: float, least: float
) -> tuple[float, float, float] | None:
    """Halve the interval towards its larger rise. A steep stretch flattens, but a jump stays."""
    before, after = f(left), f(right)
    for _ in range(40):
        middle = (left + right) / 2
        height = f(middle)
        if abs(height - before) > abs(after - height):
            right, after = middle, height
        else:
            left, before = middle, height
        if not abs(after - before) > least:
            return None
    return round(left, 10), before, after
