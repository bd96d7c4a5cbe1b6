"""Random graphs with shared nodes, and random nested derivatives, against HIPS autograd."""

import autograd
import autograd.numpy as anp
import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import tinygrad_edu as tg
from tests.helpers import close, generators

pytestmark = pytest.mark.filterwarnings("ignore:Output seems independent of input")

# Each takes NumPy, or autograd's copy of it, and two earlier results. All shapes fit into (3, 3).
SMOOTH = [
    lambda xp, a, b: a + b,
    lambda xp, a, b: a - 2 * b,
    lambda xp, a, b: xp.tanh(a) * b,
    lambda xp, a, b: a / (1 + b**2),
    lambda xp, a, b: xp.sin(a) * xp.cos(b),
    lambda xp, a, b: xp.exp(-(a**2)) - b,
    lambda xp, a, b: xp.log(1 + a * a) + xp.sqrt(2 + xp.sin(b)),
    lambda xp, a, b: (2 + xp.cos(a)) ** xp.tanh(b),
]
SQUARE = np.ones((3, 3))
ON_TENSORS = [
    lambda xp, a, b: xp.tanh(a * SQUARE) @ xp.transpose(b * SQUARE),
    lambda xp, a, b: xp.sum(a * SQUARE, axis=-1, keepdims=True) / 3 + xp.mean(b),
    lambda xp, a, b: (a * SQUARE)[[2, 0, 0], 1] - (b * SQUARE)[::-1],
    lambda xp, a, b: xp.concatenate([a * SQUARE, b * SQUARE], axis=0)[2:5],
    lambda xp, a, b: xp.where(a * SQUARE > 0.123, a * SQUARE, b * SQUARE),
    lambda xp, a, b: xp.maximum(a, b + 0.123),
    lambda xp, a, b: xp.einsum("ij,kj->k", xp.sin(a * SQUARE), b * SQUARE),
]
picks = st.integers(0, 100)


def programs(operations):
    return st.lists(st.tuples(st.sampled_from(operations), picks, picks), min_size=1, max_size=12)


def run(xp, program, inputs):
    results = list(inputs)
    for operation, i, j in program:
        results.append(operation(xp, results[-1 - i % len(results)], results[j % len(results)]))
    return xp.sum(results[-1]) + xp.sum(xp.sin(results[len(results) // 2]))


def agrees(program, inputs):
    leaves = [tg.Value(x) for x in inputs]
    run(np, program, leaves).backward()
    want = autograd.grad(lambda xs: run(anp, program, xs))(inputs)
    for leaf, expected in zip(leaves, want, strict=True):
        close(leaf.grad, expected, atol=1e-11)


@given(programs(SMOOTH), generators)
def test_scalar_graphs(program, rng):
    agrees(program, rng.normal(size=3).tolist())


@given(programs(SMOOTH + ON_TENSORS), generators)
def test_tensor_graphs(program, rng):
    agrees(program, [rng.normal(size=shape) for shape in [(), (3,), (3, 1), (3, 3)]])


@settings(max_examples=40)
@given(programs(SMOOTH + ON_TENSORS), generators)
def test_hessians(program, rng):
    x = rng.normal(size=3)
    want = autograd.hessian(lambda x: run(anp, program, [x, x[0]]))(x)
    close(tg.hessian(lambda x: run(np, program, [x, x[0]]))(x), want, atol=1e-10)


# A tree is a variable in scope, a number, an operation, or a derivative taken at some point.
trees = st.recursive(
    picks | picks | st.just(0.7),
    lambda tree: st.tuples(st.sampled_from([*SMOOTH[:5], "d", "d", "d"]), tree, tree),
    max_leaves=10,
)


def evaluate(xp, grad, tree, scope):
    if not isinstance(tree, tuple):
        return tree if isinstance(tree, float) else scope[-1 - tree % len(scope)]
    kind, left, right = tree
    b = evaluate(xp, grad, right, scope)
    if kind == "d":
        return grad(lambda y: y * evaluate(xp, grad, left, [*scope, y]))(b)
    return kind(xp, evaluate(xp, grad, left, scope), b)


@settings(max_examples=300)
@given(trees)
def test_nested_derivatives(tree):
    tree = ("d", tree, 0)
    close(evaluate(np, tg.grad, tree, [0.4]), evaluate(anp, autograd.grad, tree, [0.4]), atol=1e-11)


def test_a_broken_rule_is_caught(monkeypatch):
    monkeypatch.setattr(tg.tanh, "rules", (lambda grad, out, x: grad * (1 - out),))

    @settings(phases=[Phase.generate], report_multiple_bugs=False)
    @given(programs(SMOOTH))
    def check(program):
        agrees(program, [0.3, -0.8, 1.1])

    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        check()
