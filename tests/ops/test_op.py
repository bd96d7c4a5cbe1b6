"""Primitives that users declare."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.helpers import NAN_IS_MEANT, close, gradient
from tinygrad_edu import Value


def test_it_works_on_plain_data_and_values_and_to_any_order():
    op = tg.Op(
        "x sin y",
        lambda x, y: x * np.sin(y),
        lambda g, out, x, y: g * np.sin(y),
        lambda g, out, x, y: g * x * np.cos(y),
    )
    close(op(2.0, np.pi / 2), 2.0)
    assert tg.gradcheck(op, np.ones((2, 1)), [0.5, 1.0, 2.0])
    close(tg.grad(tg.grad(tg.grad(lambda y: op(2.0, y))))(0.0), -2.0)
    assert op(Value(1.0), 2.0).op is op


def test_array_settings_are_copied():
    scale = tg.Op("scale", lambda x, by: x * by, lambda grad, out, x, by: grad * by)
    x, by = Value([1.0, 1.0]), np.array([2.0, 3.0])
    y = scale(x, by=by).sum()
    by[:] = 0
    y.backward()
    close(x.grad, [2.0, 3.0])
    with pytest.raises(TypeError, match="by position"):
        scale(x, by=x)


@pytest.mark.parametrize(
    "rules", [(), (lambda grad, out, a, b: grad,), (lambda grad, out, a, b: grad, None)]
)
def test_a_missing_rule_is_refused(rules):
    with pytest.raises(TypeError, match=r"plus.*rule"):
        tg.Op("plus", np.add, *rules)(Value(1.0), Value(2.0))


@pytest.mark.parametrize(
    "x, returned", [(1.0, None), ([1.0, 2.0], None), ([1.0, 2.0], np.ones(5)), (1.0, "text")]
)
def test_a_bad_result_of_a_rule_names_the_op(x, returned):
    double = tg.Op("double", lambda x: 2 * x, lambda *_: returned, elementwise=True)
    with pytest.raises((TypeError, ValueError), match="double"):
        gradient(lambda v: double(v).sum(), x)


def test_user_code_cannot_write_into_the_graph():
    def careless_rule(grad, out, x):
        grad *= 2
        return grad

    def careless_forward(x):
        x[x < 0] = 0
        return x

    x = Value([-1.0, 2.0])
    with pytest.raises(ValueError, match="read-only"):
        (tg.Op("double", lambda x: 2 * x, careless_rule)(x) + x).sum().backward()
    with pytest.raises(ValueError, match="read-only"):
        tg.Op("ramp", careless_forward, careless_rule)(x)
    close(x.data, [-1.0, 2.0])


@NAN_IS_MEANT
def test_where_shields_a_users_elementwise_op():
    root = tg.Op("root", lambda x: x**0.5, lambda g, out, x: g / (2 * out), elementwise=True)
    close(gradient(lambda x: tg.where(x > 0, root(x), 0).sum(), [-1.0, 4.0]), [0.0, 0.25])


def test_arrays_inside_settings_are_copied():
    scale = tg.Op("scale", lambda x, c: x * c["k"][0], lambda grad, out, x, c: grad * c["k"][0])
    x, k = Value([1.0, 1.0]), np.array([2.0, 3.0])
    y = scale(x, c={"k": (k,)}).sum()
    k[:] = 0
    y.backward()
    close(x.grad, [2.0, 3.0])


@pytest.mark.parametrize("rule", [lambda grad, out, a, b: (grad * b, grad * a), lambda grad, a: a])
def test_rules_in_another_librarys_style(rule):
    with pytest.raises(TypeError, match="rule of times"):
        tg.Op("times", np.multiply, rule)(Value([1.0, 2.0]), np.ones(2)).sum().backward()
