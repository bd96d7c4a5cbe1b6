"""Comparisons, and functions with kinks or jumps. On a kink, the slope is PyTorch's choice."""

import operator

import numpy as np
from numpy import float64, ndarray

from tinygrad_edu.ops.arrays import ZERO
from tinygrad_edu.ops.docstrings import describe
from tinygrad_edu.ops.kernels import is_large, limited
from tinygrad_edu.ops.op import Data, Op, ResidualOp

# A comparison has no rule, and its result is plain data.
less = Op("<", operator.lt)
less_equal = Op("<=", operator.le)
greater = Op(">", operator.gt)
greater_equal = Op(">=", operator.ge)
equal = Op("==", operator.eq)
not_equal = Op("!=", operator.ne)

select: Op = Op(
    "where",
    np.where,
    None,
    lambda grad, out, condition, a, b: gate(grad, condition),
    lambda grad, out, condition, a, b: gate(grad, np.logical_not(condition)),
    routing=True,
)


def where(condition: Data, a: Data, b: Data) -> Data:
    """`a` where the condition holds, else `b`. The branch that is not selected gets gradient 0.

    >>> tg.where([True, False], Value([1, 2]), 0.0)
    Value(data=[1. 0.])
    """
    is_mask = type(condition) is ndarray and condition.dtype == bool
    return select(condition if is_mask else np.not_equal(condition, 0), a, b)


def _gate(x: Data, is_open: Data) -> Data:
    if type(x) is float64 and type(is_open) is not ndarray:
        return x if is_open else ZERO
    # Multiplying the bits, as integers, is several times as fast as np.where.
    x = np.asarray(x)
    return (x.view(f"i{x.itemsize}") * np.asarray(is_open, bool)).view(x.dtype)


# x where the gate is open, else 0. Unlike x * mask, a closed gate also stops inf and NaN.
gate: Op = Op("gate", _gate, lambda grad, out, x, is_open: gate(grad, is_open), None, routing=True)


def _relu(x: Data) -> Data:
    if type(x) is float64:  # On one number, np.maximum would take ten times as long.
        return ZERO if x <= 0 else x
    return limited(np.maximum, x, 0.0)


relu = Op("relu", _relu, lambda grad, out, x: gate(grad, x > 0), elementwise=True)


def _leaky_relu(x: Data, alpha: Data) -> tuple[Data, ...]:
    if is_large(x) and type(alpha) is float and 0 < alpha <= 1:
        slope = np.ceil(x)  # 1 or more where x is positive, and else 0 or less.
        return x * slope.clip(alpha, 1, slope), slope
    return (limited(np.maximum, x, 0.0) + alpha * limited(np.minimum, x, 0.0),)


def _leaky_relu_rule(grad: Data, out: Data, x: Data, alpha: Data, slope: Data) -> Data:
    return gate(grad, x > 0) + alpha * gate(grad, x <= 0) if slope is None else grad * slope


leaky_relu_op = ResidualOp(
    "leaky_relu",
    _leaky_relu,
    lambda x, alpha: (None,),
    _leaky_relu_rule,
    lambda grad, out, x, alpha, slope: gate(grad * x, x <= 0),
    elementwise=True,
)


def leaky_relu(x: Data, alpha: Data = 0.01) -> Data:
    """x where it is positive, else `alpha * x`. The slope at 0 is `alpha`.

    >>> tg.leaky_relu(Value([-2, 3]), 0.1).tolist()  # Or x.leaky_relu(0.1).
    [-0.2, 3.0]
    """
    return leaky_relu_op(x, alpha)


def _winner_takes(grad: Data, mine: Data, other: Data) -> Data:
    """All of the gradient for the larger one, and half of it each in a tie."""
    return gate(grad, mine > other) + gate(grad, mine == other) / 2


maximum = Op(
    "maximum",
    np.maximum,
    lambda grad, out, a, b: _winner_takes(grad, a, b),
    lambda grad, out, a, b: _winner_takes(grad, b, a),
    doc="""The larger of two arguments, entry by entry. A tie shares the gradient equally.

    >>> tg.maximum(Value([1, 3]), 2)
    Value(data=[2. 3.])
    """,
)
minimum = Op(
    "minimum",
    np.minimum,
    lambda grad, out, a, b: _winner_takes(grad, b, a),
    lambda grad, out, a, b: _winner_takes(grad, a, b),
    doc="""The smaller of two arguments, entry by entry. A tie shares the gradient equally.

    >>> tg.minimum(Value([1, 3]), 2)
    Value(data=[1. 2.])
    """,
)
clip_op = Op(
    "clip",
    lambda x, low, high: limited(np.minimum, limited(np.maximum, x, low), high),
    lambda grad, out, x, low, high: gate(grad, (low <= x) & (x <= high) & (low < high)),
    lambda grad, out, x, low, high: gate(grad, (x < low) & (low < high)),
    lambda grad, out, x, low, high: gate(grad, (x > high) | (low >= high)),
    elementwise=True,
)


def clip(x: Data, min: Data = None, max: Data = None) -> Data:
    """Each entry, limited to [min, max]. None means no limit. Beyond a limit, the slope is 0.

    >>> Value([-5, 0.5, 5]).clip(0, 1).tolist()  # Or tg.clip(x, 0, 1).
    [0.0, 0.5, 1.0]
    """
    return clip_op(x, -np.inf if min is None else min, np.inf if max is None else max)


def _flat(grad: Data, out: Data, *inputs: Data) -> Data:
    """The rule of a step function."""
    return gate(grad, False)


sign = Op("sign", lambda x: np.sign(x) + np.equal(x, 0), _flat, elementwise=True)
signum = Op("signum", np.sign, _flat)  # NumPy's sign, which is 0 at 0.
floor = Op("floor", np.floor, _flat)
ceil = Op("ceil", np.ceil, _flat)
floor_divide = Op("//", np.floor_divide, _flat, _flat)
remainder = Op(
    "%",
    np.remainder,
    lambda grad, out, a, b: grad,
    lambda grad, out, a, b: -grad * floor_divide(a, b),
)
absolute = Op("abs", np.abs, lambda grad, out, x: grad * signum(x))

describe(relu, "max(x, 0). The slope at 0 is 0.", x=3.0, y=3.0, slope=1.0)
describe(sign, "-1 below 0, and +1 from 0 on.", x=-3.0, y=-1.0, slope=0.0)
describe(absolute, "The absolute value. The slope at 0 is 0.", x=-3.0, y=3.0, slope=-1.0)
