"""Labelled points in the plane."""

from typing import Any

import numpy as np

from tinygrad_edu.plots import style
from tinygrad_edu.tables import numbers, samples

COORDINATES = ("x₁", "x₂")
MOST_IN_LEGEND = 20


def data(X: Any, y: Any = None, *, ax: Any = None) -> Any:
    """Draw the rows of X, which has two columns, with a colour and a marker for each class in y.

    >>> ax = plots.data(*datasets.moons())
    """
    points = Points(X, y)
    has_room = ax is None
    ax = style.axes(ax)
    points.draw(ax)
    style.legend(ax, beside=has_room and points.has_many_classes)
    return ax


class Points:
    """A user's samples, checked. y holds labels or one-hot rows, or is None."""

    def __init__(self, X: Any, y: Any) -> None:
        self.names = [str(name) for name in getattr(X, "columns", COORDINATES)]
        self.is_labelled = y is not None
        X, y = samples(X, np.zeros(numbers(X, "X").shape[:1]) if y is None else y)
        if X.shape[1:] != (2,):
            raise ValueError(
                f"Points are drawn in a plane, so X needs 2 columns, not shape {X.shape}. "
                "Pick two, as in X[:, :2]."
            )
        labels = y.argmax(-1) if y.ndim == 2 and y.shape[1] > 1 else y.ravel().astype(float)
        if len(labels) != len(X) or np.any((labels != np.round(labels)) | (labels < -1)):
            raise ValueError("y must hold class labels: whole numbers from 0, or -1 and +1.")
        self.X, self.labels = X.astype(float), labels.astype(int)
        self.classes = np.unique(self.labels)
        self.has_many_classes = len(self.classes) > 5  # Their legend would hide points.

    def draw(self, ax: Any) -> None:
        """Scatter the points and name the axes."""
        from matplotlib.ticker import AutoLocator

        area = np.clip(500 / np.sqrt(len(self.X)), 4, 60)  # A few are large, and a crowd is small.
        is_named = self.is_labelled and len(self.classes) <= MOST_IN_LEGEND
        for label in self.classes:
            k = label if 0 in self.classes else max(label, 0)  # Beside +1, the label -1 is class 0.
            ax.scatter(
                *self.X[self.labels == label].T,
                s=area,
                color=style.colour(k) if self.is_labelled else style.ink(ax),
                marker=style.marker(k),
                edgecolors=ax.get_facecolor(),
                linewidths=0.4 if area > 10 else 0,
                label=style.with_minus(f"class {label}") if is_named else "",
                zorder=3,
            )
        for axis in ax.xaxis, ax.yaxis:
            if isinstance(axis.get_major_locator(), AutoLocator):
                axis.get_major_locator().set_params(nbins=6)  # More would touch in a small panel.
        ax.set_xlabel(self.names[0], parse_math=False)
        ax.set_ylabel(self.names[1], parse_math=False)
