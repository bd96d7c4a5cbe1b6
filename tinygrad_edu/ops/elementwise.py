"""Arithmetic and the elementary functions. Each rule reads: upstream gradient × local slope."""

import operator

import numpy as np

from tinygrad_edu.core import rules
from tinygrad_edu.ops.docstrings import describe
from tinygrad_edu.ops.kernels import logistic, raised, smooth_ramp
from tinygrad_edu.ops.op import Data, Op

add = Op.of(rules.add, elementwise=True)
subtract = Op.of(rules.subtract, elementwise=True)
multiply = Op.of(rules.multiply, elementwise=True)
divide = Op.of(rules.divide, elementwise=True)
negative = Op.of(rules.negative, elementwise=True)
identity = Op("identity", operator.pos, lambda grad, out, x: grad, elementwise=True)

# The core's power, by a quicker route for small whole exponents.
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


exp = Op.of(rules.exp)
log: Op = Op.of(rules.log)
sqrt: Op = Op("sqrt", np.sqrt, lambda grad, out, x: grad / (2 * out))
sin: Op = Op("sin", np.sin, lambda grad, out, x: grad * cos(x))
cos: Op = Op("cos", np.cos, lambda grad, out, x: -grad * sin(x))
tanh = Op.of(rules.tanh)
sigmoid = Op("sigmoid", logistic, lambda grad, out, x: grad * (out * (1.0 - out)), elementwise=True)
softplus = Op("softplus", smooth_ramp, lambda grad, out, x: grad * sigmoid(x), elementwise=True)

describe(exp, "e to the power of x.", x=1.0, y=2.718, slope=2.718)
describe(log, "The natural logarithm.", x=2.0, y=0.693, slope=0.5)
describe(sqrt, "The square root.", x=4.0, y=2.0, slope=0.25)
describe(sin, "The sine of an angle in radians.", x=0.0, y=0.0, slope=1.0)
describe(cos, "The cosine of an angle in radians.", x=1.0, y=0.54, slope=-0.841)
describe(tanh, "The hyperbolic tangent, an S from -1 to 1.", x=1.0, y=0.762, slope=0.42)
describe(sigmoid, "1 / (1 + exp(-x)), an S from 0 to 1.", x=0.0, y=0.5, slope=0.25)
describe(softplus, "log(1 + exp(x)), a smooth ReLU.", x=0.0, y=0.693, slope=0.5)
