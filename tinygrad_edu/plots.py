"""Plots, on matplotlib. Each draws on `ax`, or on a new figure, and returns the axes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tinygrad_edu.engine import no_grad
from tinygrad_edu.nn.tables import numbers, samples
from tinygrad_edu.ops.arrays import Array, whole_number
from tinygrad_edu.ops.shapes import operand

# Okabe and Ito's colours, which colour-blind readers can tell apart. The markers differ too.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#000000"]
MARKERS = "os^DvP*"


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
    """
    import matplotlib.pyplot as plt

    names = [str(name) for name in getattr(X, "columns", ["x₁", "x₂"])]
    X, y = samples(X, y)
    if X.shape[1:] != (2,):
        raise ValueError(
            f"A boundary is drawn in a plane, so X needs 2 columns, not shape {X.shape}."
        )
    labels = y.argmax(-1) if y.ndim == 2 and y.shape[1] > 1 else y.ravel()
    if np.any((labels != np.round(labels)) | (labels < -1)):
        raise ValueError("y must hold class labels: whole numbers from 0, or -1 and +1.")

    low, high = X.min(0).astype(float), X.max(0).astype(float)
    margin = np.where(high > low, high - low, 1) / 10
    steps = np.linspace(low - margin, high + margin, whole_number("resolution", resolution, 2))
    grid = np.stack(np.meshgrid(*steps.T), axis=-1)
    scores = _scores(model, grid, threshold)

    ax = ax or plt.subplots(figsize=(5.5, 5), layout="constrained")[1]
    for k in range(scores.shape[-1]):
        # A class wins where its lead is positive. Contours of the lead are smooth, not stepped.
        lead = scores[..., k] - np.delete(scores, k, axis=-1).max(-1)
        if lead.max() > 0:
            colour = COLOURS[k % len(COLOURS)]
            ax.contourf(*steps.T, lead, [0, np.inf], colors=[colour], alpha=0.2)
            if lead.min() < 0:
                ax.contour(*steps.T, lead, [0], colors="#555555", linewidths=0.8)
    for label in np.unique(labels).astype(int):
        k = max(label, 0)
        ax.scatter(
            *X[labels == label].T,
            s=18,
            color=COLOURS[k % len(COLOURS)],
            marker=MARKERS[k % len(MARKERS)],
            edgecolors="white",
            linewidths=0.4,
            label=f"class {label}",
            zorder=3,
        )
    ax.set_xlabel(names[0], parse_math=False)
    ax.set_ylabel(names[1], parse_math=False)
    ax.legend(loc="best", framealpha=0.9)
    return ax


def _scores(model: Callable[[Any], Any], grid: Array, threshold: float | None) -> Array:
    """A score for each class at each point of the grid, one row of it at a time to save memory."""
    with no_grad():
        rows = [numbers(operand(model(row))).reshape(len(row), -1) for row in grid]
    scores = np.stack(rows)
    if not np.isfinite(scores).all():
        raise ValueError("The model's outputs are not finite. Train it with a smaller step.")
    if scores.shape[-1] > 1:
        return scores
    if threshold is None:
        threshold = 0.5 if scores.min() >= 0 and scores.max() <= 1 else 0
    return np.concatenate([np.full(scores.shape, threshold), scores], axis=-1)
