"""With the hidden units fixed, the best output weights solve a linear problem."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tinygrad_edu.approximation import points
from tinygrad_edu.approximation.planes import Planes
from tinygrad_edu.approximation.target import Target
from tinygrad_edu.ops.arrays import Array


class Solution(NamedTuple):
    """f ≈ features · weights + bias, with this mean error on the samples."""

    planes: Planes
    weights: Array
    bias: float
    error: float


def best_fit(
    target: Target,
    layouts: Sequence[Planes],
    features: Callable[[Planes, Array], Array],
    largest: float = np.inf,
) -> Solution:
    """The best of these layouts, with no weight above `largest` times the range of f."""
    rows = points.scattered(4096 + 4 * len(layouts[0].bias), target.n, seed=0)
    # Push the outermost samples up to the edges, where a fit would otherwise be free to stray.
    reach = len(rows) ** (-1 / target.n)
    rows = np.clip(rows + reach * (2 * rows - 1), 1e-4, 1 - 1e-4)
    heights = target(rows)
    fits = (Solution(each, *_solve(features(each, rows), heights, largest)) for each in layouts)
    return min(fits, key=lambda fit: fit.error)


def _solve(A: Array, y: Array, largest: float) -> tuple[Array, float, float]:
    """Minimise mean (A w + b − y)² + ridge ‖w‖². It overwrites A, which may be large.

    Neighbouring units are nearly alike, so with no ridge a tiny gain is bought with huge weights
    that cancel. Such a net would survive neither float32 nor a step of training.
    """
    centre, level = A.mean(0), y.mean()
    A -= centre
    gram, moments = A.T @ A / len(y), A.T @ (y - level) / len(y)
    diagonal = gram.diagonal().copy()
    for ridge in 10.0 ** np.arange(-12, 1):
        np.fill_diagonal(gram, diagonal + ridge)
        weights = np.linalg.solve(gram, moments)
        if abs(weights).max() / largest <= np.ptp(y):
            break
    return weights, level - centre @ weights, abs(A @ weights + level - y).mean()
