"""NumPy's weighted sums. They are built from other operations, and so need no rules."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tinygrad_edu.ops.op import Data
from tinygrad_edu.ops.shapes import Axis, along, axes_of, operand


def average(x: Data, axis: Axis = None, weights: Data = None, *, keepdims: bool = False) -> Data:
    """The mean, in which each entry counts by its weight."""
    x = operand(x)
    if weights is None:
        return x.mean(axis, keepdims=keepdims)
    weights, axes = operand(weights), axes_of(x, axis)
    if weights.shape != x.shape:
        if weights.shape != tuple(x.shape[i] for i in axes):
            raise ValueError(
                f"Weights of shape {weights.shape} do not fit shape {x.shape} with axis={axis}. "
                "Give one weight for each entry, or for each position along the axis."
            )
        lined_up = [size if i in axes else 1 for i, size in enumerate(x.shape)]
        weights = weights.transpose(np.argsort(axes)).reshape(lined_up)
    return (x * weights).sum(axes, keepdims=keepdims) / weights.sum(axes, keepdims=keepdims)


def convolve(a: Data, v: Data, mode: str = "full") -> Data:
    """The convolution of two vectors: each window of the longer, times the shorter reversed."""
    short, long = sorted((np.atleast_1d(operand(a)), np.atleast_1d(operand(v))), key=len)
    n = len(short)
    margins = {"full": (n - 1, n - 1), "same": (n // 2, (n - 1) // 2), "valid": (0, 0)}
    if mode not in margins or short.ndim != 1 or long.ndim != 1:
        raise ValueError(
            f'np.convolve takes two vectors and the mode "full", "same" or "valid", not shapes '
            f"{np.shape(a)} and {np.shape(v)} and {mode!r}. For images, use sliding_window_view."
        )
    return sliding_window_view(np.pad(long, margins[mode]), n) @ short[::-1]


def polyval(p: Data, x: Data) -> Data:
    """The polynomial with coefficients p, highest power first, by Horner's rule."""
    x = operand(x)
    total = np.zeros_like(x)
    for coefficient in p:
        total = total * x + coefficient
    return total


def trapezoid(y: Data, x: Data = None, dx: Data = 1.0, axis: int = -1) -> Data:
    """The integral of samples y, taken at the points x or a step dx apart."""
    y = operand(y)
    (position,) = axes_of(y, axis)
    if x is not None:
        x = operand(x)
        if x.ndim == 1:
            x = x.reshape([-1 if i == position else 1 for i in range(y.ndim)])
        dx = np.diff(x, axis=axis)
    heights = y[along(position, slice(1, None))] + y[along(position, slice(-1))]
    return (dx * heights).sum(axis) / 2
