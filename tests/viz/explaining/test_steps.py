"""The steps are those of the real backward pass."""

import math

import numpy as np
import pytest
from hypothesis import given

import tinygrad_edu as tg
from tests.engine.test_random_programs import ON_TENSORS, SMOOTH, programs, run
from tests.helpers import bytes_kept, close, generators
from tinygrad_edu import Value, nn


def test_two_paths_meet():
    x1, x2 = Value(2.0, label="x1"), Value(5.0, label="x2")
    explanation = tg.explain((x1.log() + x1 * x2 - x2.sin()).named("y"))
    assert str(explanation.steps[-1]).splitlines() == [
        "v1 = log(x1), back to x1",
        "    rule              ∂y/∂x1 += ∂y/∂v1 / x1",
        "    local             1 / x1 = 0.5",
        "    upstream × local  1 × 0.5 = 0.5",
        "    sum, 2 of 2       5 + 0.5 = 5.5",
    ]
    assert str(explanation.summary["∂y/∂x1"]) == "∂y/∂x1 = x2 + 1 / x1"
    assert explanation.steps[-1].latex().startswith(r"\frac{\partial y}{\partial x_{1}}")
    assert (x1.grad, x2.grad) == (0, 0)


@given(programs(SMOOTH + ON_TENSORS), generators)
def test_contributions_add_up_to_the_gradients(program, rng):
    out = run(np, program, [Value(rng.normal(size=s)) for s in [(), (3,), (3, 1), (3, 3)]])
    steps, totals = tg.explain(out).steps, {}
    out.backward()
    for step in steps:
        assert step.node.parents[step.position] is step.parent
        close(step.upstream, step.node.grad)
        totals[step.parent] = totals.get(step.parent, 0) + step.contribution
        close(step.total, totals[step.parent], atol=1e-12)
        if step.local is not None and np.shape(step.local) == step.parent.shape:
            close(step.upstream * step.local, step.contribution, atol=1e-12)
    for node, total in totals.items():
        close(total, node.grad, atol=1e-12)


@pytest.mark.parametrize(
    "f, rule",
    [
        (lambda x: x * x, "∂L/∂x += ∂L/∂L · x"),
        (lambda x: 3 - x, "∂L/∂x = −∂L/∂L"),
        (lambda x: x**3, "∂L/∂x = ∂L/∂L · 3 · x²"),
        (lambda x: x**-2, "∂L/∂x = ∂L/∂L · (-2) · x^(-3)"),
        (lambda x: 1 / x, "∂L/∂x = −∂L/∂L · L / x"),
        (tg.sqrt, "∂L/∂x = ∂L/∂L / (2 · L)"),
        (tg.relu, "∂L/∂x = ∂L/∂L · [x > 0]"),
        (lambda x: x.clip(0, 1), "∂L/∂x = ∂L/∂L · [x ≥ 0 and x ≤ 1]"),
        (tg.Op("own", np.tanh, lambda g, out, x: g / np.cosh(x) ** 2), "∂L/∂x = ∂L/∂L / cosh(x)²"),
        (tg.Op("own", np.cbrt, lambda g, out, x: g * np.cbrt(x)), "∂L/∂x = ∂L/∂L · cbrt(x)"),
        (tg.Op("own", abs, lambda g, out, x: g if x > 0 else -g), "∂L/∂x = ∂L/∂L if x > 0"),
        (tg.Op("own", math.sin, lambda g, out, x: g * math.cos(x)), "∂L/∂x = ∂L/∂L · own′(x)"),
    ],
)
def test_rules_as_formulas(f, rule):
    assert tg.explain(f(Value(0.5, label="x"))).steps[0].formula == rule


def test_a_rule_that_only_works_on_arrays():
    flip = tg.Op("flip", np.flip, lambda grad, out, x: np.asarray(grad)[::-1])
    explanation = tg.explain(flip(Value([1.0, 2.0], label="x")), seed=[3, 4])
    assert explanation.steps[0].formula == "∂L/∂x = flip_backward(∂L/∂output)"
    close(explanation.summary["∂L/∂x"].value, [4, 3])


def test_tensors_and_broadcasting():
    W, b = Value([[1.0, 2.0]], label="W"), Value(3.0, label="b")
    text = str(tg.explain((W * b).sum() + (W @ [5.0, 6.0]).named("s").sum()))
    assert "[[1, 1]] ⊙ [[1, 2]], summed over the broadcast axes, = 3" in text
    assert "∂L/∂W += ∂L/∂s xᵀ" in text and "[1] [5, 6]ᵀ = [[5, 6]]" in text


def test_names_stay_apart():
    a, b, c = Value(1.0, label="w"), Value(2.0, label="w"), Value(3.0, label="w1")
    summary = tg.explain(a * b * c * Value(4.0, label="a + b") * Value(5.0, label="L")).summary
    assert len({equation.name for equation in summary.backward}) == len(summary.backward)
    assert '"a + b"' in str(summary)


def test_it_keeps_the_numbers_of_the_forward_pass():
    w = Value([1.0, 2.0], label="w")
    explanation = tg.explain((w * w).sum())
    before = str(explanation)
    w.data += 5
    explanation.steps[-1].total[:] = 0
    assert str(explanation) == before


def test_leaves_seeds_and_refusals():
    assert str(tg.explain(Value(2.0, label="x")).summary["∂x/∂x"]) == "∂x/∂x = 1"
    with pytest.raises(ValueError, match="upstream gradient"):
        tg.explain(Value([1.0, 2.0]) * 2)
    with pytest.raises(RuntimeError, match="no_grad"):
        tg.explain(Value(1.0, requires_grad=False))
    with pytest.raises(TypeError, match="its loss"):
        tg.explain(nn.MLP([1, 1]))


def test_a_long_pass_prints_its_ends_and_keeps_no_shares():
    explanation = tg.explain(sum(Value(np.ones(2000), label="x")))
    assert len(explanation.steps) == 5999 and "5,969 steps are left out" in str(explanation)
    assert bytes_kept(lambda: [step.total is None for step in explanation.steps], 1) < 100_000
