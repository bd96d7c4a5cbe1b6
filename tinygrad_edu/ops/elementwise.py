"""Arithmetic and the elementary functions. Each rule reads: upstream gradient × local slope."""

import operator

import numpy as np

from tinygrad_edu.ops.kernels import logistic, raised, smooth_ramp
from tinygrad_edu.ops.op import Data, Op

# On single numbers, Python's operators are twenty times as fast as np.add and its like.
add = Op(
    "+",
    operator.add,
    lambda grad, out, a, b: grad,
    lambda grad, out, a, b: grad,
    elementwise=True,
)
subtract = Op(
    "-",
    operator.sub,
    lambda grad, out, a, b: grad,
    lambda grad, out, a, b: -grad,
    elementwise=True,
)
multiply = Op(
    "*",
    operator.mul,
    lambda grad, out, a, b: grad * b,
    lambda grad, out, a, b: grad * a,
    elementwise=True,
)
divide = Op(
    "/",
    operator.truediv,
    lambda grad, out, a, b: grad / b,
    lambda grad, out, a, b: -grad * (out / b),  # Not a / (b * b): the square can underflow.
    elementwise=True,
)
negative = Op("neg", operator.neg, lambda grad, out, x: -grad, elementwise=True)
identity = Op("identity", operator.pos, lambda grad, out, x: grad, elementwise=True)

# x**n for a fixed number n. The slope of x**0 is 0 everywhere, although 0 * 0**-1 is NaN.
fixed_power = Op(
    "**",
    raised,
    lambda grad, out, x, n: grad * (n * raised(x, n - 1 if n else 0)),
    None,
    elementwise=True,
)
# Adding a mask turns a base of 0 into 1 just where the slope is 0 but its formula is 0 × inf.
variable_power = Op(
    "**",
    operator.pow,
    lambda grad, out, a, b: grad * (b * (a + ((a == 0) & (b == 0))) ** (b - 1)),
    lambda grad, out, a, b: grad * (out * log(a + (a == 0))),
    elementwise=True,
)


def power(base: Data, exponent: Data) -> Data:
    """base ** exponent."""
    if type(exponent) in (int, float):
        return fixed_power(base, exponent)
    return variable_power(base, exponent)


exp: Op = Op("exp", np.exp, lambda grad, out, x: grad * out)
log: Op = Op("log", np.log, lambda grad, out, x: grad / x)
sqrt: Op = Op("sqrt", np.sqrt, lambda grad, out, x: grad / (2 * out))
sin: Op = Op("sin", np.sin, lambda grad, out, x: grad * cos(x))
cos: Op = Op("cos", np.cos, lambda grad, out, x: -grad * sin(x))
tanh: Op = Op("tanh", np.tanh, lambda grad, out, x: grad * (1.0 - out * out))
sigmoid = Op(
    "sigmoid",
    logistic,
    lambda grad, out, x: grad * (out * (1.0 - out)),
    elementwise=True,
    doc="1 / (1 + exp(-x)).",
)
softplus = Op(
    "softplus",
    smooth_ramp,
    lambda grad, out, x: grad * sigmoid(x),
    elementwise=True,
    doc="log(1 + exp(x)), a smooth ReLU, computed without overflow.",
)
