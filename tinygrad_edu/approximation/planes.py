"""Where the hidden units bend: hyperplanes wᵀx + b = 0, spread evenly through the unit cube."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tinygrad_edu.ops.arrays import Array


class Planes(NamedTuple):
    """One row of `weight` and one `bias` for each unit."""

    weight: Array
    bias: Array

    def __call__(self, rows: Array) -> Array:
        z: Array = rows @ self.weight.T + self.bias
        return z


def layouts(count: int, n: int, for_sigmoids: bool = False) -> Iterator[Planes]:
    """A few ways to share `count` planes among directions. Which one is best depends on f."""
    if n == 1:
        yield _families(np.ones((1, 1)), count, for_sigmoids)
        return
    # With many planes the choice matters little, and each try is slow.
    shares, turns = ([0.5, 0.7, 1], [0, 0.5]) if count <= 512 else ([0.7], [0])
    for families in sorted({max(1, round(share * count ** (1 - 1 / n))) for share in shares}):
        rng = np.random.default_rng(0)
        for turn in turns:
            angles = np.pi * (np.arange(families) + turn) / families
            circle = np.column_stack([np.cos(angles), np.sin(angles)])
            directions = circle if n == 2 else rng.normal(size=(families, n))
            yield _families(directions, count, for_sigmoids)


def _families(directions: Array, count: int, for_sigmoids: bool) -> Planes:
    """For each direction, evenly spaced parallel planes from one corner to the opposite one."""
    place, family = np.divmod(np.arange(count), len(directions))
    size = np.bincount(family)[family]
    # A sigmoid is soft, so the edges need help from a few that stand outside the cube.
    outside = np.minimum(size // 12, 4) if for_sigmoids else 0
    offset = (place - (size - 1) / 2) / (size - 2 * outside)  # From the centre of the cube.
    weight = (directions / abs(directions).sum(1, keepdims=True))[family]
    slope = size if for_sigmoids else np.ones(count)  # Each sigmoid overlaps its neighbours.
    return Planes(slope[:, None] * weight, -slope * (weight.sum(1) / 2 + offset))
