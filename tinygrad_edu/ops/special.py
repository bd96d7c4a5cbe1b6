"""The less common smooth functions, which users reach through their NumPy names."""

import math

import numpy as np

from tinygrad_edu.ops import kernels
from tinygrad_edu.ops.docstrings import describe
from tinygrad_edu.ops.elementwise import divide, exp, sigmoid, sqrt, subtract
from tinygrad_edu.ops.op import Data, Op, ResidualOp
from tinygrad_edu.ops.piecewise import gate

log1p = Op("log1p", np.log1p, lambda grad, out, x: grad / (1 + x))
expm1 = Op("expm1", np.expm1, lambda grad, out, x: grad * exp(x))
log2 = Op("log2", np.log2, lambda grad, out, x: grad / (x * math.log(2)))
log10 = Op("log10", np.log10, lambda grad, out, x: grad / (x * math.log(10)))


def _gap(a: Data, b: Data) -> Data:
    with np.errstate(invalid="ignore"):
        return gate(a - b, a != b)


# a - b, where equal infinities are a tie like any other and give 0, not NaN. A log-probability of
# -inf is ordinary, and a slope of NaN there would spoil even a gradient that does not depend on it.
gap = Op("-", _gap, *subtract.rules, elementwise=True)
logaddexp = Op(
    "logaddexp",
    np.logaddexp,
    lambda grad, out, a, b: grad * sigmoid(gap(a, b)),
    lambda grad, out, a, b: grad * sigmoid(gap(b, a)),
)

tan = Op("tan", np.tan, lambda grad, out, x: grad * (1 + out * out))
arcsin = Op("arcsin", np.arcsin, lambda grad, out, x: grad / sqrt((1 - x) * (1 + x)))
arccos = Op("arccos", np.arccos, lambda grad, out, x: -grad / sqrt((1 - x) * (1 + x)))
arctan = Op("arctan", np.arctan, lambda grad, out, x: grad / (1 + x * x))
sinh: Op = Op("sinh", np.sinh, lambda grad, out, x: grad * cosh(x))
cosh: Op = Op("cosh", np.cosh, lambda grad, out, x: grad * sinh(x))
arcsinh = Op("arcsinh", np.arcsinh, lambda grad, out, x: grad / cosh(out))
arctanh = Op("arctanh", np.arctanh, lambda grad, out, x: grad / ((1 - x) * (1 + x)))

erf = Op(
    "erf",
    kernels.erf,
    lambda grad, out, x: grad * (2 / math.sqrt(math.pi) * exp(-(x**2))),
    elementwise=True,
)


def _normal_pdf(x: Data) -> Data:
    exponent = x * x
    exponent *= -0.5
    density = np.exp(exponent)
    density *= 1 / math.sqrt(2 * math.pi)
    return density


# The standard normal distribution: its density, and the probability of a draw below x.
normal_pdf: Op = Op(
    "φ",
    _normal_pdf,
    lambda grad, out, x: -grad * (x * out),
    elementwise=True,
)
normal_cdf = Op(
    "Φ",
    kernels.normal_cdf,
    lambda grad, out, x: grad * normal_pdf(x),
    elementwise=True,
)
gelu = ResidualOp(
    "gelu",
    lambda x: (x * (cdf := normal_cdf(x)), cdf),
    lambda x: (normal_cdf(x),),
    lambda grad, out, x, cdf: grad * kernels.onto(np.add, x * normal_pdf(x), cdf),
    elementwise=True,
)
describe(
    gelu,
    "A smooth ReLU: x times the chance that a standard normal draw is below x.",
    x=1.0,
    y=0.841,
    slope=1.083,
)

# x / ‖x‖, the slope of a norm. At the origin that is taken as 0, but its own slope stays infinite:
# a second derivative there is NaN, and not a wrong number.
direction = Op(
    "direction", lambda x, norm: x / (norm + (norm == 0)), *divide.rules, elementwise=True
)
hypot: Op = Op(
    "hypot",
    np.hypot,
    lambda grad, out, a, b: grad * direction(a, out),
    lambda grad, out, a, b: grad * direction(b, out),
)


def _over_squares(a: Data, b: Data) -> Data:
    """a / (a² + b²), where the squares themselves might overflow."""
    length = hypot(a, b)
    return a / length / length


arctan2 = Op(
    "arctan2",
    np.arctan2,
    lambda grad, out, y, x: grad * _over_squares(x, y),
    lambda grad, out, y, x: -grad * _over_squares(y, x),
)
