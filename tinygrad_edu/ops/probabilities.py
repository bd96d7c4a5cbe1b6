"""Softmax and its relatives. Each is a primitive, so that no logit can overflow."""

import numpy as np

from tinygrad_edu.ops.docstrings import over_axes
from tinygrad_edu.ops.elementwise import exp
from tinygrad_edu.ops.kernels import is_large, summed
from tinygrad_edu.ops.op import Data, Op
from tinygrad_edu.ops.reductions import reduce, restore, sum_op
from tinygrad_edu.ops.shapes import Axis, Shape, axes_of, float_operand
from tinygrad_edu.ops.special import gap


def _shifted(x: Data, axis: Shape | int) -> Data:
    """x with its largest entry moved to 0. Softmax is unchanged, and exp cannot overflow."""
    if type(x) is np.ndarray and x.ndim == 2 and len(x) > 2 * x.shape[1]:
        x = np.asfortranarray(x)  # NumPy reduces short rows far faster column by column.
    return x - np.maximum.reduce(x, axis, keepdims=True)


def _softmax(x: Data, axis: Shape | int) -> Data:
    # Finding each row's largest entry takes longer than all the rest. Moderate logits need none.
    if is_large(x) and x.max() < 40:
        weights = np.exp(x)
        sums = summed(weights, (axis % x.ndim,) if isinstance(axis, int) else axis, keepdims=True)
        if sums.min() > 1e-6:
            weights /= sums
            return weights
    weights = np.exp(_shifted(x, axis))
    return weights / np.add.reduce(weights, axis, keepdims=True)


def _log_softmax(x: Data, axis: Shape | int) -> Data:
    x = _shifted(x, axis)
    return x - np.log(np.add.reduce(np.exp(x), axis, keepdims=True))


def _logsumexp(x: Data, axis: Shape, keepdims: bool) -> Data:
    top = np.max(x, axis, keepdims=True, initial=-np.inf)
    top = np.where(np.isfinite(top), top, 0)  # inf - inf would be NaN.
    with np.errstate(divide="ignore"):  # If every entry is -inf, so is the result.
        out = top + np.log(np.sum(np.exp(x - top), axis, keepdims=True))
    return out if keepdims else out.squeeze(axis)


softmax_op = Op(
    "softmax",
    _softmax,
    lambda grad, out, x, axis: out * (grad - sum_op(grad * out, axis=axis, keepdims=True)),
)
log_softmax_op = Op(
    "log_softmax",
    _log_softmax,
    lambda grad, out, x, axis: grad - exp(out) * sum_op(grad, axis=axis, keepdims=True),
)
# The slope of logsumexp. Where the largest entries are infinite, softmax itself is NaN. Here they
# are a tie like any other, so that a sum of impossible events passes on a gradient of 0 as 0.
softmax_with_ties = Op(
    "softmax",
    lambda x, axis: _softmax(gap(x, np.max(x, axis, keepdims=True)), axis) if x.size else x,
    *softmax_op.rules,
)
logsumexp_op = Op(
    "logsumexp",
    _logsumexp,
    lambda grad, out, x, axis, keepdims: restore(grad, x, axis) * softmax_with_ties(x, axis=axis),
)


def softmax(x: Data, axis: Axis = -1) -> Data:
    """Scores as probabilities: exp(x), scaled to add up to 1 along an axis. -inf gives 0.

    The axis -1 is the last, so that each row of a matrix adds up to 1.

    >>> tg.softmax(Value([0, np.log(3)])).data.round(3).tolist()
    [0.25, 0.75]
    """
    x = float_operand(x)
    return softmax_op(x, axis=axes_of(x, axis))


def log_softmax(x: Data, axis: Axis = -1) -> Data:
    """log(softmax(x)) along an axis, which stays finite where the probability rounds to 0.

    >>> tg.log_softmax(Value([0, 1000])).tolist()
    [-1000.0, 0.0]
    """
    x = float_operand(x)
    return log_softmax_op(x, axis=axes_of(x, axis))


@over_axes(rows=[2.313, 7.018])
def logsumexp(x: Data, axis: Axis = None, *, keepdims: bool = False) -> Data:
    """log(sum(exp(x))), a smooth maximum, computed without overflow."""
    return reduce(logsumexp_op, float_operand(x), axis, keepdims)
