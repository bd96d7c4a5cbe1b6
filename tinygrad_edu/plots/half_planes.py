"""One neuron's geometry: the line wᵀx + b = 0, its two sides, and the normal vector w."""

from typing import Any

import numpy as np

from tinygrad_edu import nn
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.plots import style
from tinygrad_edu.plots.points import COORDINATES, Points

SIDES = ("wᵀx + b < 0", "wᵀx + b ≥ 0")  # The sign activation gives +1 on the line itself.


def hyperplane(w: Any, b: Any = None, X: Any = None, y: Any = None, *, ax: Any = None) -> Any:
    """Draw how a neuron with two inputs splits the plane, and the points X with classes y if given.

    Pass its weights w and its bias b, or in their place a model of one neuron. The arrow shows the
    direction of w, not its length.

    >>> ax = plots.hyperplane([1.0, 2.0], -1.0)
    """
    w, b = _weights(w, b)
    if X is None and y is not None:
        raise ValueError("y labels the points in X, but there is no X. Pass both.")
    points = None if X is None else Points(X, y)
    shown = np.array([[-1.0, -1.0], [1.0, 1.0]]) if points is None else points.X
    centre, radius = _square_around(shown)
    if length := np.hypot(*w):
        normal = w / length
        foot = centre - (normal @ centre + b / length) * normal  # The line's nearest point.
        if points:
            foot = _clear_of(points.X, foot, normal * radius)
        # Make room for the arrow, also if the line passes far from the points.
        room = max(radius, float(np.hypot(*(foot - centre)))) / 2
        centre, radius = _square_around(np.vstack([shown, foot - room, foot + room]))

    has_room = ax is None
    ax = style.axes(ax, (6.4, 5))
    ax.set(xlabel=COORDINATES[0], ylabel=COORDINATES[1])
    if points:
        points.draw(ax)
    if length:
        _draw_split(ax, foot, normal * radius)
    else:
        _shade(ax, int(b >= 0), centre + radius * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]))
    title = f"w = ({w[0]:.3g}, {w[1]:.3g}),  b = {b:.3g}" + ("" if length else ":  no hyperplane")
    xlim, ylim = centre[:, None] + [-radius, radius]
    # Only on equal scales does a right angle look like one.
    ax.set(xlim=xlim, ylim=ylim, aspect="equal", title=style.with_minus(title))
    style.legend(ax, beside=has_room)
    return ax


def _weights(w: Any, b: Any) -> tuple[Array, float]:
    if isinstance(w, nn.Module):
        if b is not None:
            raise TypeError("A model has its own bias. Write hyperplane(model, X=X, y=y).")
        w, b = _only_neuron(w)
    w, b = style.floats(w), style.floats(0 if b is None else b)
    if w.size != 2 or b.size != 1:
        raise ValueError(
            f"A line in the plane takes 2 weights and 1 bias, not {w.size} and {b.size}. "
            "Pass one neuron with two inputs, as in hyperplane([1, 2], -1)."
        )
    if not np.isfinite([*w.flat, *b.flat]).all():
        raise ValueError(f"w = {w} and b = {b} must be finite. Train with a smaller step.")
    return w.ravel(), b.item()


def _only_neuron(model: Any) -> tuple[Any, Any]:
    if isinstance(model, nn.Linear):
        return model.weight, model.bias
    if isinstance(model, nn.scalar.Neuron):
        return model.w, model.b
    if isinstance(model, nn.Sequential | nn.scalar.MLP | nn.scalar.Layer):
        parts: Any = model.neurons if isinstance(model, nn.scalar.Layer) else model.layers
        if parts and all(isinstance(part, nn.Activation) for part in parts[1:]):
            return _only_neuron(parts[0])
    raise ValueError(
        f"{model!r} is not a single neuron. Pass one neuron's w and b, or draw the whole model "
        "with plots.decision_boundary(model, X, y)."
    )


def _square_around(points: Array) -> tuple[Array, float]:
    """The centre and half the side of a square that holds the points, with a margin."""
    low, high = points.min(0), points.max(0)
    return (low + high) / 2, 0.62 * float((high - low).max() or 2)


def _clear_of(X: Array, foot: Array, normal: Array) -> Array:
    """Slide the arrow's foot along the line, no further than it takes to miss the points."""
    feet = foot + np.outer([0, 0.15, -0.15, 0.3, -0.3, 0.45, -0.45], [-normal[1], normal[0]])
    reach = np.hypot(*normal) / 4
    hidden = [np.sum(np.hypot(*(X - (each + normal / 4)).T) < reach) for each in feet]
    return np.asarray(feet[np.argmin(hidden)])


def _draw_split(ax: Any, foot: Array, normal: Array) -> None:
    """`normal` is half as long as the view is wide, and is the unit of the coordinates below."""
    from matplotlib.patheffects import withStroke

    frame, ink = np.array([[-normal[1], normal[0]], normal]), style.ink(ax)

    def place(*along_and_across: tuple[float, float]) -> Array:
        return np.asarray(foot + np.array(along_and_across) @ frame)

    for side, far in enumerate([-3, 3]):
        _shade(ax, side, place((-3, 0), (3, 0), (3, far), (-3, far)))
    ax.plot(*place((-3, 0), (3, 0)).T, color=ink, linewidth=1.5, label="wᵀx + b = 0")
    ax.plot(*place((0.06, 0), (0.06, 0.06), (0, 0.06)).T, color=ink, linewidth=0.8, zorder=4)
    tip, name = place((0, 0.33), (0, 0.39))
    arrow = {"arrowstyle": "-|>", "color": ink, "linewidth": 1.8, "shrinkA": 0, "shrinkB": 0}
    ax.annotate("", tip, foot, arrowprops=arrow, size=16, zorder=5)
    text = ax.text(*name, "w", size="large", weight="bold", ha="center", va="center", zorder=4)
    text.set_path_effects([withStroke(linewidth=2.5, foreground=ax.get_facecolor())])


def _shade(ax: Any, side: int, corners: Array) -> None:
    ax.fill(*corners.T, color=style.colour(side), alpha=style.tint(ax), lw=0, label=SIDES[side])
