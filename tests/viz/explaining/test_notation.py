"""No printed formula reads as something else."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import Value, nn


@pytest.mark.parametrize(
    "f, text, latex",
    [
        (lambda W, x, T: W**-1 @ x, "W^⊙(-1) x", r"{W}^{\odot \left(-1\right)} \, x"),
        (lambda W, x, T: W**2, "W^⊙2", r"{W}^{\odot 2}"),
        (lambda W, x, T: 2**W, "2^⊙W", r"{2}^{\odot W}"),
        (lambda W, x, T: np.sqrt(W), "W^⊙½", r"{W}^{\odot 1/2}"),
        (lambda W, x, T: 1 / W, "1 ⊘ W", r"1 \oslash W"),
        (lambda W, x, T: np.exp(W), "exp⊙(W)", r"\exp_{\odot}\left(W\right)"),
        (lambda W, x, T: abs(W), "abs(W)", r"{\text{abs}}\left(W\right)"),
        (lambda W, x, T: abs(x), "abs(x)", r"{\text{abs}}\left(x\right)"),
        (lambda W, x, T: x**T, "pow(x, T)", r"{\text{pow}}\left(x, T\right)"),
        (lambda W, x, T: x.sum() + T, "(Σ x) + T", r"\left(\sum x\right) + T"),
        (lambda W, x, T: T + x.sum() - T, "(T + Σ x) − T", r"\left(T + \sum x\right) - T"),
        (lambda W, x, T: W @ np.sqrt(x), "W √(x)", r"W \, \sqrt{x}"),
        (lambda W, x, T: x % 2 + T, "(x mod 2) + T", r"\left(x \bmod 2\right) + T"),
        (lambda W, x, T: x.std(axis=0), "std(x, axis=0)", r"\left(x, \text{axis=0}\right)"),
        (lambda W, x, T: np.outer(W, x), "outer(W, x)", r"\left(W, x\right)"),
        (
            lambda W, x, T: np.linalg.matrix_power(W, 3),
            "matrix_power(W, 3)",
            r"\left(W, \text{3}\right)",
        ),
        (lambda W, x, T: nn.half_squared_error(W, np.eye(2), "sum"), "½‖W − y‖²_F", r"\|_F^2"),
    ],
)
def test_how_it_is_written(f, text, latex):
    W, x, T = (
        Value([[1.0, 2], [3, 5]], label="W"),
        Value([0.5, 1.5], label="x"),
        Value(2.0, label="T"),
    )
    equation = tg.explain(f(W, x, T).named("u").sum()).summary["u"]
    assert str(equation) == f"u = {text}" and equation.latex().endswith(latex)


def test_different_names_look_different_in_latex():
    labels = ["x1", "x_1", "x[1]"]
    summary = tg.explain(sum(Value(1.0, label=label) for label in labels)).summary
    assert len({equation.latex() for equation in summary.backward}) == 3


def test_an_unnamed_activation_has_the_number_of_its_weighted_sum():
    first, second, third = nn.Sequential(*(nn.Linear(2, 2) for _ in range(3)))
    summary = tg.explain(third(second(first([1.0, 2.0]).tanh())).tanh().sum()).summary
    assert [str(summary[name]) for name in ("a1", "a3")] == ["a1 = tanh(z1)", "a3 = tanh(z3)"]
