"""Points of the unit cube [0, 1]ⁿ, one in each row."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tinygrad_edu.ops.arrays import Array

SEARCHED = 2**20
KEPT = 1024


def _side(count: int, n: int) -> int:
    return round(math.pow(count, 1 / n))


def _cells(count: int, n: int) -> tuple[Array, int]:
    """The whole-number corners of about `count` equal cells, and how many lie along a side."""
    side = _side(count, n)
    return np.indices([side] * n).reshape(n, -1).T, side


def grid(count: int, n: int) -> Array:
    """About `count` evenly spaced points, from edge to edge."""
    corners, side = _cells(count, n)
    return corners / (side - 1)


def scattered(count: int, n: int, seed: Any) -> Array:
    """A random point in each of about `count` cells: no large gaps, and no period to hide in."""
    corners, side = _cells(count, n)
    rows: Array = (corners + np.random.default_rng(seed).random(corners.shape)) / side
    return rows


def roughest(f: Callable[[Array], Array], n: int) -> Array:
    """The centres of those cells of a very fine grid in which f bends the most.

    f is far cheaper than a large net, so it can be searched much more finely than the error.
    """
    corners, side = _cells(SEARCHED, n)
    rows: Array = (corners + 0.5) / side
    heights = f(rows).reshape([side] * n)
    bends = np.zeros_like(heights)
    for axis in range(n):
        ends = [(1, 1) if each == axis else (0, 0) for each in range(n)]
        bends += np.pad(abs(np.diff(heights, 2, axis)), ends, "edge")
    return rows[np.argpartition(bends.ravel(), -KEPT)[-KEPT:]]


def fine_cell(rows: Array) -> Array:
    """The number of each point's cell, in the grid that `roughest` searches."""
    n = rows.shape[1]
    side = _side(SEARCHED, n)
    cells: Array = (side * rows).astype(int) @ side ** np.arange(n)
    return cells
