"""Curves that keep the points which their axis has no place for: 0 on a log scale, inf and NaN."""

from typing import Any

import numpy as np

from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.plots import style

LARGEST = 1e150  # Much further out, matplotlib overflows while it places the ticks.


def curve(ax: Any, heights: Array, **look: Any) -> None:
    """Plot heights over 1, 2, 3 and so on. Those off the scale are marked on the frame."""
    x, is_log = np.arange(1, len(heights) + 1), ax.get_yscale() == "log"
    is_finite = np.isfinite(heights)
    off_scale = [
        ("exactly 0", "v", 0, is_log & (heights == 0)),
        (f"below {1 / LARGEST:g}", "d", 0, is_log & (heights > 0) & (heights < 1 / LARGEST)),
        (f"beyond {LARGEST:g}", "^", 1, is_finite & (abs(heights) > LARGEST)),
        ("inf or NaN", "X", 1, ~is_finite),
    ]
    is_off = np.any([where for *_, where in off_scale], axis=0)
    ax.plot(x, np.where(is_off, np.nan, heights), **look)
    for meaning, marker, edge, where in off_scale:
        if where.any():
            mark = {"marker": marker, "markersize": 8, "linestyle": "", "fillstyle": "none"}
            frame = {"transform": ax.get_xaxis_transform(), "clip_on": False, "zorder": 3}
            ax.plot(x[where], np.full(where.sum(), edge), color=look["color"], **mark, **frame)
            style.key(ax, meaning, **mark)


def count_along(ax: Any, name: str, last: int) -> None:
    """Make the horizontal axis count from 1 to `last`, with ticks at whole numbers."""
    from matplotlib.ticker import MaxNLocator

    margin = max(0.4, last / 40)
    ax.set(xlabel=name, xlim=(1 - margin, last + margin))
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5], integer=True, min_n_ticks=1))
    ax.grid(True, alpha=0.25)
