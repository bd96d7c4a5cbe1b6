"""Small data sets in the plane, made from formulas.

One seed always gives the same sample. For another sample pass another seed, or None to draw
from the package's stream.
"""

from typing import Any

import numpy as np

from tinygrad_edu.ops.arrays import Array, whole_number
from tinygrad_edu.randomness import generator


def _noise(noise: float, shape: Any, seed: Any) -> Array:
    if not 0 <= noise < np.inf:
        raise ValueError(f"noise is a standard deviation and must be 0 or more, not {noise!r}.")
    return np.asarray(generator(seed).normal(0, noise, shape))


def _classes(count: int, points_per_class: int) -> tuple[Array, Array]:
    """Each point's label, and its position from 0 to 1 within its class."""
    n = whole_number("points_per_class", points_per_class)
    return np.repeat(np.arange(count), n), np.tile(np.linspace(0, 1, n), count)


def spiral(points_per_class: int = 201, noise: float = 0.3, seed: Any = 0) -> tuple[Array, Array]:
    """Points X and their classes y, in order of class: three spiral arms, with noise in the angle.

    >>> X, y = datasets.spiral(50)  # X has shape (150, 2).
    """
    y, t = _classes(3, points_per_class)
    angle = 2 * np.pi * (2 * t + y + 1) / 3 + _noise(noise, len(y), seed)
    return np.column_stack([(0.9 * t + 0.1) * np.sin(angle), (0.8 * t + 0.2) * np.cos(angle)]), y


def moons(points_per_class: int = 100, noise: float = 0.1, seed: Any = 0) -> tuple[Array, Array]:
    """Points X and their classes y, in order of class: two half circles that hook into each other.

    >>> X, y = datasets.moons(50)  # X has shape (100, 2).
    """
    y, t = _classes(2, points_per_class)
    arc = np.column_stack([np.cos(np.pi * t), np.sin(np.pi * t)])
    X = np.where(y[:, None] == 0, arc, [1, 0.5] - arc)
    return X + _noise(noise, X.shape, seed), y


def xor(points_per_class: int = 2, noise: float = 0.0, seed: Any = 0) -> tuple[Array, Array]:
    """The truth table of exclusive or. With more points and noise, a cloud at each corner.

    >>> [part.tolist() for part in datasets.xor()]
    [[[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]], [0, 1, 1, 0]]
    """
    row = np.arange(2 * whole_number("points_per_class", points_per_class))
    first, second = row // 2 % 2, row % 2
    return np.column_stack([first, second]) + _noise(noise, (len(row), 2), seed), first ^ second
