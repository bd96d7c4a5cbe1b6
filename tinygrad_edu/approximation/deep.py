"""Bounded width: a ReLU net of width n + 4 improves without end as it deepens.

We fit f with a sum of hinges, Σ αᵢ relu(wᵢᵀx + bᵢ), and then add them up two at a time. Each
layer holds

    x (n units) | two new hinges | the sum of the positive terms so far | that of the negative ones

ReLU lets all but the hinges pass unchanged, since none of them is ever negative on the unit cube.
That is why there are two sums.
"""

from typing import Any

import numpy as np

from tinygrad_edu import nn
from tinygrad_edu.approximation.least_squares import best_fit
from tinygrad_edu.approximation.models import as_mlp, checked_size
from tinygrad_edu.approximation.planes import Planes, layouts
from tinygrad_edu.approximation.target import Function, Target
from tinygrad_edu.ops.arrays import Array

HINGES, SUMS = slice(-4, -2), slice(-2, None)


def relu_net(f: Function, depth: int, box: Any = None) -> nn.MLP:
    """A ReLU net with `depth` hidden layers, each of width n + 4 for a function of n numbers.

    >>> approximation.relu_net(np.hypot, 2)
    MLP(Linear(2, 6), Activation('relu'), Linear(6, 6), Activation('relu'), Linear(6, 1))
    """
    target, depth = Target(f, box), checked_size("depth", depth)
    n = target.n
    fit = best_fit(target, list(layouts(2 * depth, n)), _x_and_hinges)
    linear, alphas = fit.weights[:n], fit.weights[n:].reshape(depth, 2)
    hinge_weights = fit.planes.weight.reshape(depth, 2, n)
    hinge_biases = fit.planes.bias.reshape(depth, 2)

    layers = []
    for k in range(depth):
        W, b = np.zeros((n + 4, n + 4 if k else n)), np.zeros(n + 4)
        W[:n, :n] = np.eye(n)
        W[HINGES, :n], b[HINGES] = hinge_weights[k], hinge_biases[k]
        if k:  # Add the last layer's hinges to the sums.
            W[SUMS, SUMS] = np.eye(2)
            W[SUMS, HINGES] = np.maximum([alphas[k - 1], -alphas[k - 1]], 0)
        layers.append((W, b))
    output = [[*linear, *alphas[-1], 1, -1]], [fit.bias]
    return as_mlp(target, [*layers, output], "relu")


def _x_and_hinges(planes: Planes, rows: Array) -> Array:
    """x reaches the output anyway, so a linear term is free."""
    return np.hstack([rows, np.maximum(planes(rows), 0)])
