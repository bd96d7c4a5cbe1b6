"""Cybenko's theorem: one hidden layer, Σ αᵢ σ(wᵢᵀx + bᵢ), improves without end as it widens."""

from typing import Any

import numpy as np

from tinygrad_edu import nn
from tinygrad_edu.approximation import points
from tinygrad_edu.approximation.least_squares import best_fit
from tinygrad_edu.approximation.models import as_mlp, checked_size
from tinygrad_edu.approximation.planes import layouts
from tinygrad_edu.approximation.target import Function, Target
from tinygrad_edu.ops.elementwise import sigmoid

LARGEST_WEIGHT = 30  # Times the range of f.


def staircase(f: Function, width: int, box: Any = None) -> nn.MLP:
    """The picture proof in one dimension: each steep sigmoid climbs by as much as f does.

    >>> approximation.staircase(np.sin, 8, box=(0, np.pi))
    MLP(Linear(1, 8), Activation('sigmoid'), Linear(8, 1))
    """
    target, width = Target(f, box), checked_size("width", width)
    if target.n > 1:
        raise ValueError(f"A staircase has one axis, but f has {target.n}. Use a sigmoid net.")
    heights = target(points.grid(width + 1, 1))
    slope, middles = 4 * width, (np.arange(width) + 0.5) / width
    steps = np.full((width, 1), slope), -slope * middles
    return as_mlp(target, [steps, ([np.diff(heights)], heights[:1])], "sigmoid")


def sigmoid_net(f: Function, width: int, box: Any = None) -> nn.MLP:
    """A net with one hidden layer of `width` sigmoids, fitted to f on the range `box`.

    >>> approximation.sigmoid_net(np.sin, 8, box=(0, np.pi))
    MLP(Linear(1, 8), Activation('sigmoid'), Linear(8, 1))
    """
    target, width = Target(f, box), checked_size("width", width)
    tries = list(layouts(width, target.n, for_sigmoids=True))
    fit = best_fit(target, tries, lambda planes, rows: sigmoid(planes(rows)), LARGEST_WEIGHT)
    return as_mlp(target, [fit.planes, ([fit.weights], [fit.bias])], "sigmoid")
