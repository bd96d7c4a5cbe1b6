"""An optimizer's points, and which part of the plane to show when some of them run away."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.plots import style
from tinygrad_edu.plots.scale import LARGEST


class Route:
    """A path up to its first overflow. It diverges if it has one, or ends in ever longer steps."""

    def __init__(self, given: Any, height: Callable[[Array], float]) -> None:
        try:
            points = style.floats(getattr(given, "path", given))
        except (TypeError, ValueError) as error:
            raise TypeError(
                "Pass a list of points, a result with a .path, or several paths by name, "
                f'as in {{"Newton": first, "descent": second}}, not {given!r:.60}.'
            ) from error
        if points.shape[1:] != (2,) or len(points) == 0:
            raise ValueError(
                "A path is drawn in a plane, so it needs one row of 2 numbers for each step, "
                f"not shape {points.shape}. Pass several paths as a dictionary."
            )
        is_usable = np.logical_and.accumulate((abs(points) < LARGEST).all(1))
        if not is_usable[0]:
            raise ValueError(f"The path starts at {points[0]}. Start it at a finite point.")
        self.points = points[is_usable]
        self.strides = np.hypot(*np.diff(self.points, axis=0).T)
        strides = self.strides[self.strides > 0]
        growth = strides[-1] / strides[0] if len(strides) and strides[-1] == strides.max() else 1
        # Steps also grow on the way down from a plateau, so downhill we wait for more proof.
        self.diverges = bool(
            not is_usable.all()
            or growth > 1e6
            or (growth > 20 and not height(self.points[-1]) <= height(self.points[0]))
        )

    def beginning(self) -> Array:
        """The points until the steps start to grow, and then up to three times as far out."""
        distances = np.hypot(*(self.points - self.points[0]).T)
        turn = self.strides.argmin() if len(self.strides) else 0
        is_near = distances <= 3 * distances[: turn + 2].max()
        return np.asarray(self.points[np.logical_and.accumulate(is_near)])

    def trail(self, view: Array) -> Array:
        """Evenly spaced points along the line that is drawn."""
        corners = self.shown_in(view)
        lengths = np.cumsum([0, *np.hypot(*np.diff(corners, axis=0).T)])
        along = np.linspace(0, lengths[-1], 500)
        return np.column_stack([np.interp(along, lengths, each) for each in corners.T])

    def shown_in(self, view: Array) -> Array:
        """The points to draw. A diverging path stops where it first crosses the frame."""
        clipped = np.clip(self.points, *view.T)
        is_out = clipped != self.points
        leaves = np.flatnonzero(~is_out[:-1].any(1) & is_out[1:].any(1))
        if not self.diverges or len(leaves) == 0:
            return self.points
        i = leaves[0] + 1
        inside, step = self.points[i - 1], self.points[i] - self.points[i - 1]
        share = ((clipped[i] - inside)[is_out[i]] / step[is_out[i]]).min()
        return np.vstack([self.points[:i], inside + share * step])


def view_of(routes: list[Route]) -> Array:
    """A range for each axis that holds every start, and all of each path that does not diverge."""
    if all(route.diverges for route in routes):
        shown = np.vstack([route.beginning() for route in routes])
    else:
        shown = np.vstack(
            [route.points[:1] if route.diverges else route.points for route in routes]
        )
    low, high = shown.min(0), shown.max(0)
    longest = (high - low).max() or max(1, abs(high).max())
    half = np.maximum(high - low, 0.6 * longest) / 2 + 0.2 * longest
    return np.column_stack([(low + high) / 2 - half, (low + high) / 2 + half])
