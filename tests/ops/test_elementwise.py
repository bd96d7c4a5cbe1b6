"""Powers, division and the elementary functions."""

import math

import numpy as np

import tinygrad_edu as tg
from tests.helpers import INF, NAN, NAN_IS_MEANT, close, gradient
from tinygrad_edu import Value

pytestmark = NAN_IS_MEANT


def test_power_at_zero():
    close(gradient(lambda x: x**2, 0.0), 0.0)
    close(gradient(lambda x: x**1, 0.0), 1.0)
    close(gradient(lambda x: x**0, 0.0), 0.0)  # Constant, although 0 * 0**-1 is NaN.


def test_power_of_negative_base():
    close(gradient(lambda x: x**3, -2.0), 12.0)
    close(gradient(lambda x: x**-2.0, -2.0), 0.25)
    close((tg.Value(-8.0) ** (1 / 3)).data, NAN)  # Not a complex number.


def test_variable_exponent():
    close(gradient(lambda a, b: a**b, 2.0, 5.0), [80.0, 32.0 * math.log(2.0)])
    close(gradient(lambda b: 10.0**b, 2.0), 100.0 * math.log(10.0))
    # 0**b is 0 for every positive b, although log(0) * 0 is NaN.
    close(gradient(lambda a, b: a**b, 0.0, 2.0), [0.0, 0.0])


def test_scalars_follow_ieee():
    close((1.0 / tg.Value(0.0)).data, INF)
    close((tg.Value(0.0) / 0.0).data, NAN)
    close(tg.Value(-1.0).log().data, NAN)
    close(tg.Value(1000.0).exp().data, INF)
    close(gradient(lambda x: x.log(), 0.0), INF)
    close(gradient(lambda x: x.sqrt(), 0.0), INF)


def test_division_range():
    # b * b underflows to 0, but both derivatives are ordinary floats.
    close(gradient(lambda a, b: a / b, 3e-200, 1e-200), [1e200, -3e200])


def test_powers_at_zero_with_array_exponents():
    close(gradient(lambda x: (x ** np.arange(4)).sum(), 0.0), 1.0)
    close(tg.grad(tg.grad(lambda x: (x ** np.arange(4)).sum()))(0.0), 2.0)
    close(tg.hessian(lambda v: v[0] ** v[1])(np.array([2.0, 0.0]))[0, 1], 0.5)


def test_scalars_overflow_as_arrays_do():
    close(
        [(Value(10.0) ** 400).data, (Value(0.0) ** -1).data, ((-8) ** Value(0.5)).data],
        [INF, INF, NAN],
    )
