"""An optimizer's path over the contours of the function that it minimises."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from tinygrad_edu.engine import Value, no_grad
from tinygrad_edu.nn.preserving import preserved
from tinygrad_edu.ops.arrays import Array, whole_number
from tinygrad_edu.optim.settings import require_function_of_a_point
from tinygrad_edu.plots import style
from tinygrad_edu.plots.routes import Route, view_of
from tinygrad_edu.transforms import as_output

START: dict[str, Any] = {"marker": "o", "markersize": 9, "linestyle": "", "fillstyle": "none"}
END: dict[str, Any] = {"marker": "*", "markersize": 13, "linestyle": ""}
EXIT: dict[str, Any] = {"marker": "X", "markersize": 9, "linestyle": ""}


def path(
    f: Callable[[Any], Any],
    points: Any,
    *,
    ax: Any = None,
    limits: Any = None,
    resolution: int = 150,
) -> Any:
    """Draw a path over the contours of f, a function of a vector of two numbers.

    `points` has one row for each step, or is anything with such a `.path`, or a dictionary of paths
    to compare. `limits=((left, right), (bottom, top))` sets the view.

    >>> ax = plots.path(lambda v: (v**2).sum(), [[2, 1], [1, 0.5], [0, 0]], resolution=20)
    """
    require_function_of_a_point(f, "path(f, points)")
    height = functools.partial(_height, f)
    # Where f is not defined, the plot is blank.
    with no_grad(), preserved(f, evaluate=True), np.errstate(all="ignore"):
        routes = {name: Route(each, height) for name, each in style.by_name(points, "path").items()}
        if limits is None:
            view = view_of(list(routes.values()))
        else:
            view = style.checked_limits(limits, ((-2, 2), (-1, 3)))
        xs, ys = np.linspace(view[:, 0], view[:, 1], whole_number("resolution", resolution, 2)).T
        # One point at a time: on a batch, any sum inside f would mix the points.
        heights = np.array([[height((x, y)) for x in xs] for y in ys])
    if not np.isfinite(heights).any():
        raise ValueError("f is inf or NaN all over the view. Pass limits= where it is defined.")

    has_room = ax is None
    ax = style.axes(ax, (7, 4.8))
    # On equal scales, a gradient step leaves its contour at a right angle.
    aspect = "equal" if 1 / 4 < np.ptp(xs) / np.ptp(ys) < 4 else "auto"
    ax.set(xlabel="w₁", ylabel="w₂", xlim=view[0], ylim=view[1], aspect=aspect)
    endings = [
        _draw_route(ax, route, view, k, name) for k, (name, route) in enumerate(routes.items())
    ]
    for meaning, mark in [("start", START), *endings]:
        style.key(ax, meaning, **mark)
    style.legend(ax, beside=has_room, handlelength=2.8)
    if len(levels := _levels(heights)):
        look = {"colors": [style.ink(ax)], "linewidths": 0.7, "linestyles": "-", "alpha": 0.35}
        contours = ax.contour(xs, ys, heights, levels, **look, zorder=1)
        _label(ax, contours, view, np.vstack([route.trail(view) for route in routes.values()]))
    return ax


def _height(f: Callable[[Any], Any], point: Any) -> float:
    try:
        returned = f(np.array(point))
    except (AttributeError, TypeError):  # Arrays are quicker, but they have no .exp().
        returned = f(Value(point))
    height = style.floats(as_output(returned))
    if height.size != 1:
        raise ValueError(f"f returned shape {height.shape}, not one number. Take its .sum().")
    return float(height.item())


def _levels(heights: Array) -> Array:
    """Round heights that spread over the view, closer together near the bottom.

    Equal steps in height would crowd on the steepest wall, and leave a narrow valley blank.
    """
    exact = np.unique(np.quantile(heights[np.isfinite(heights)], np.linspace(0.04, 0.98, 12) ** 2))
    digits = -np.floor(np.log10(np.diff(exact))).astype(int)
    return np.unique(
        [round(h, d) for h, d in zip(exact[1:].tolist(), digits.tolist(), strict=True)]
    )


def _label(ax: Any, contours: Any, view: Array, taken: Array) -> None:
    """Write every other contour's height where it is furthest from all else that is drawn."""
    low, span, spots = view[:, 0], view[:, 1] - view[:, 0], []
    ax.apply_aspect()  # What a legend or a label covers depends on the final shape of the axes.
    box = ax.get_legend().get_window_extent().transformed(ax.transAxes.inverted())
    under_legend = np.stack(np.meshgrid(*np.linspace(box.min, box.max, 10).T), axis=-1)
    taken = np.vstack([(taken - low) / span, *under_legend])
    for line in contours.get_paths()[1::2]:
        at = (line.vertices[:: len(line.vertices) // 200 + 1] - low) / span
        to_others = np.hypot(*(at[:, None] - taken).T).min(0, initial=1)
        room = np.minimum(to_others, np.minimum(at, 1 - at).min(1))
        if room.max(initial=0) > 0.04:
            spots.append(low + span * at[room.argmax()])
            taken = np.vstack([taken, at[room.argmax()]])
    texts = {height: style.with_minus(f"{height + 0:.12g}") for height in contours.levels}
    if spots:
        for label in ax.clabel(contours, fmt=texts, fontsize="x-small", manual=spots):
            label.set(alpha=0.75, zorder=1)


def _draw_route(ax: Any, route: Route, view: Array, k: int, name: Any) -> tuple[str, Any]:
    """Draw one path, and return the meaning and the look of the mark at its end."""
    points = route.shown_in(view)
    meaning, mark = ("diverges", EXIT) if route.diverges else ("end", END)
    colour = style.colour(k)
    ax.plot(
        *points.T,
        color=colour,
        linestyle=style.dashes(k),
        marker=style.marker(k) if len(points) <= 100 else "",  # More would merge into a smear.
        markersize=3.5,
        label=style.as_text(name),
    )
    ax.plot(*points[0], color=style.ink(ax), zorder=3, **START)
    is_in_view = bool(np.allclose(points[-1], np.clip(points[-1], *view.T)))
    edge = {"markeredgecolor": style.ink(ax), "markeredgewidth": 0.6, "clip_on": not is_in_view}
    ax.plot(*points[-1], color=colour, zorder=4, **mark, **edge)
    return meaning, mark
