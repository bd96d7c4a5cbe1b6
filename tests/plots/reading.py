"""Read a plot back."""

import contextlib

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_rgb

from tinygrad_edu.plots.style import COLOURS


def line(ax, label):
    (found,) = [each for each in ax.lines if each.get_label() == label]
    return found.get_xydata()


def marks(ax, marker):
    """The points that carry a marker and no line."""
    lines = [each for each in ax.lines if each.get_linestyle() == "None"]
    return [p for each in lines if each.get_marker() == marker for p in each.get_xydata().tolist()]


def legend(ax):
    ax.figure.canvas.draw()
    return [text.get_text() for text in ax.get_legend().get_texts()]


def shade_at(ax, point):
    """The class whose colour the picture has at a point."""
    ax.get_legend().set_visible(False)
    ax.figure.canvas.draw()
    column, row = ax.transData.transform(point).astype(int)
    pixel = np.asarray(ax.figure.canvas.buffer_rgba())[-row, column, :3] / 255
    return np.argmin([abs(0.8 + 0.2 * np.array(to_rgb(c)) - pixel).sum() for c in COLOURS])


@contextlib.contextmanager
def refused(words):
    """An error with these words, which leaves no figure behind."""
    before = plt.get_fignums()
    with pytest.raises((TypeError, ValueError), match=words):
        yield
    assert plt.get_fignums() == before
