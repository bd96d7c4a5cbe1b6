"""The regions into which a classifier divides the plane."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from tinygrad_edu.engine import no_grad
from tinygrad_edu.nn import scalar
from tinygrad_edu.nn.module import refuse_class
from tinygrad_edu.nn.preserving import preserved
from tinygrad_edu.ops.arrays import Array, whole_number
from tinygrad_edu.plots import style
from tinygrad_edu.plots.points import Points


def decision_boundary(
    model: Callable[[Any], Any],
    X: Any,
    y: Any,
    *,
    ax: Any = None,
    resolution: int = 300,
    threshold: float | None = None,
) -> Any:
    """Shade the plane by the class that `model` predicts, and draw the labelled points on top.

    X has two columns. A model with one output is cut at `threshold`: by default at 0.5 if all its
    outputs lie from 0 to 1, and otherwise at 0.

    >>> ax = plots.decision_boundary(nn.MLP([2, 4, 2]), *datasets.moons())
    """
    if not callable(model):
        raise TypeError(
            f"The model must be a Module or a function, not {type(model).__name__}. "
            "The order is decision_boundary(model, X, y)."
        )
    refuse_class(model)
    points = Points(X, y)
    low, high = points.X.min(0), points.X.max(0)
    margin = np.where(high > low, high - low, 1) / 10
    steps = np.linspace(low - margin, high + margin, whole_number("resolution", resolution, 2))
    scores = _scores(model, np.stack(np.meshgrid(*steps.T), axis=-1), threshold)

    has_room = ax is None
    ax = style.axes(ax)
    for k in range(scores.shape[-1]):
        # A class wins where its lead is positive. Contours of the lead are smooth, not stepped.
        lead = scores[..., k] - np.delete(scores, k, axis=-1).max(-1)
        if lead.max() > 0:
            ax.contourf(*steps.T, lead, [0, np.inf], colors=[style.colour(k)], alpha=style.tint(ax))
            if lead.min() < 0:
                ax.contour(*steps.T, lead, [0], colors=[style.ink(ax)], linewidths=0.7, alpha=0.5)
    points.draw(ax)
    style.legend(ax, beside=has_room and points.has_many_classes)
    return ax


def _scores(model: Callable[[Any], Any], grid: Array, threshold: float | None) -> Array:
    """A score for each class at each point of the grid."""
    with no_grad(), preserved(model, evaluate=True):
        scores = _outputs(model, grid)
    if not np.isfinite(scores).all():
        raise ValueError("The model's outputs are not finite. Train it with a smaller step.")
    if scores.shape[-1] > 1:
        return scores
    if threshold is None:
        threshold = 0.5 if scores.min() >= 0 and scores.max() <= 1 else 0
    # An output that is exactly at the threshold, as a ReLU's may be, counts as class 0.
    return np.concatenate([np.full(scores.shape, threshold + 1e-12), scores], axis=-1)


def _outputs(model: Callable[[Any], Any], grid: Array) -> Array:
    if type(model) in (scalar.MLP, scalar.Layer, scalar.Neuron):
        # These would take a minute, point by point. Given an array for each input, their sums and
        # products broadcast. Only an activation that branches on its input refuses that.
        with contextlib.suppress(ValueError):
            outputs = style.floats(model([grid[..., 0], grid[..., 1]]))
            return np.moveaxis(outputs.reshape(-1, *grid.shape[:2]), 0, -1)
    rows = [style.floats(model(row)) for row in grid]  # One at a time, to save memory.
    if rows[0].shape[:1] != grid.shape[:1]:
        raise ValueError(
            f"The model turned {len(grid)} points into shape {rows[0].shape}. It must take one "
            "point in each row, and return one row of scores for each."
        )
    return np.reshape(rows, (*grid.shape[:2], -1))
