"""The δ equations come out of the graph, and are right as they are printed."""

import math
import re
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinygrad_edu as tg
from tests.engine.test_random_programs import ON_TENSORS, SMOOTH, programs, run
from tests.helpers import NAN_IS_MEANT, close, generators
from tests.ops.cases import PRIMITIVES, calls
from tinygrad_edu import Value, check, nn
from tinygrad_edu.check.oracles.delta import ACTIVATIONS, LOSSES
from tinygrad_edu.ops.special import normal_cdf, normal_pdf

X, Y = [0.5, -1.0], [1.0, 0.0]


def backward_lines(loss):
    return [str(equation) for equation in tg.explain(loss).summary.backward]


def test_the_four_equations():
    model = nn.MLP([2, 3, 2], activation="sigmoid", output="sigmoid")
    explanation = tg.explain(nn.half_squared_error(model(X), Y))
    assert [str(equation) for equation in explanation.summary] == [
        "z1 = W1 x + b1",
        "a1 = σ(z1)",
        "z2 = W2 a1 + b2",
        "a2 = σ(z2)",
        "L = ½‖a2 − y‖²",
        "δ2 = (a2 − y) ⊙ σ′(z2)",
        "∂L/∂W2 = δ2 a1ᵀ",
        "∂L/∂b2 = δ2",
        "δ1 = (W2ᵀ δ2) ⊙ σ′(z1)",
        "∂L/∂W1 = δ1 xᵀ",
        "∂L/∂b1 = δ1",
        "σ′(z2) = a2 ⊙ (1 − a2)",
        "σ′(z1) = a1 ⊙ (1 − a1)",
    ]
    assert (
        r"\delta^{(1)} &= \left({W^{(2)}}^{\top} \, \delta^{(2)}\right) \odot "
        r"{\sigma}'\left(z^{(1)}\right)"
    ) in explanation.latex()


def read(text, known):
    """Evaluate a printed formula as a student would, with NumPy and nothing of ours."""
    python = re.sub(r"\[([^]]*)\]", r"(1.0 * (\1))", text).replace("onehot(y)", "onehot")
    python = re.sub(r"Σ_rows (\w+)", r"\1.sum(0)", python.replace("ᵀ", ".T").replace("^⊙", "**"))
    python = re.sub(r"(?<=[\w)]) (?=[\w(])", " @ ", python)
    for sign, typed in zip("⊙·−²′≤", ["*", "*", "-", "**2", "_slope", "<="], strict=True):
        python = python.replace(sign, typed)
    return eval(python, known)


@settings(max_examples=150)
@given(
    st.lists(st.integers(2, 4), min_size=2, max_size=5),
    st.data(),
    st.sampled_from(sorted(LOSSES)),
    st.sampled_from([(), (2,), (5,)]),
    st.sampled_from(["mean", "sum"]),
    generators,
)
def test_printed_equations_agree_with_the_hand_derived_ones(sizes, data, loss, rows, how, rng):
    activations = [data.draw(st.sampled_from(list(ACTIVATIONS))) for _ in sizes[1:]]
    model = nn.MLP(sizes, activations[:-1], activations[-1], seed=rng)
    for parameter in model.parameters():
        parameter.data = rng.normal(size=parameter.shape)
    x, y = rng.normal(size=(*rows, sizes[0])), rng.uniform(size=(*rows, sizes[-1]))
    y = y.argmax(-1) if loss == "cross_entropy" else y
    weights = [p.data for p in model.parameters()]
    layers = check.backprop_by_hand(weights, activations, x, y, loss, how)
    summary = tg.explain(getattr(nn, loss)(model(x), y, how)).summary

    # On paper, one sample is a column.
    stood = (lambda v: v) if rows else (lambda v: v[:, None] if v.ndim == 1 else v)
    known = {"x": stood(x), "y": stood(np.asarray(y)), "σ": ACTIVATIONS["sigmoid"][0]}
    known |= {"softmax": lambda z: np.exp(z) / np.exp(z).sum(1 if rows else 0, keepdims=True)}
    known |= {"onehot": stood(np.eye(sizes[-1])[y])} if loss == "cross_entropy" else {}
    known |= {"Φ": normal_cdf, "φ": normal_pdf}
    for name, (_, slope) in ACTIVATIONS.items():
        known["σ_slope" if name == "sigmoid" else f"{name}_slope"] = lambda z, *_, s=slope: s(z)
    for n, layer in enumerate(layers, 1):
        known |= {f"W{n}": weights[2 * n - 2], f"z{n}": stood(layer.z), f"a{n}": stood(layer.a)}

    for n, layer in reversed(list(enumerate(layers, 1))):
        wanted = {"δ": layer.delta, "∂L/∂W": layer.grad_weight, "∂L/∂b": layer.grad_bias}
        for name, want in wanted.items():
            equation = summary[f"{name}{n}"]
            known[equation.name] = read(str(equation).partition(" = ")[2], known)
            close(known[equation.name], stood(want), atol=1e-12)
            close(equation.value, want, atol=1e-12)
    for equation in summary.slopes:
        left, _, right = str(equation).partition(" = ")
        flat = {"zeros": lambda *shape: stood(np.zeros(shape))}
        close(read(right, known | flat), read(left, known), atol=1e-12)


def test_a_batch_and_softmax():
    loss = nn.cross_entropy(nn.MLP([2, 3, 2], "relu")([X, Y, X]), [0, 1, 1])
    assert backward_lines(loss)[:4] == [
        "δ2 = (softmax(z2) − onehot(y)) / 3",
        "∂L/∂W2 = δ2ᵀ a1",
        "∂L/∂b2 = Σ_rows δ2",
        "δ1 = (δ2 W2) ⊙ relu′(z1)",
    ]
    assert "one sample in each row" in str(tg.explain(loss))


def test_a_skip_connection_adds_a_term():
    model = nn.MLP([2, 3, 3, 2])
    _, a1, _, a2, _ = model.outputs(X)
    lines = backward_lines(nn.half_squared_error(model[4]((a1 + a2).named("h")), Y))
    assert "∂L/∂h = W3ᵀ δ3" in lines and "δ1 = (∂L/∂h + W2ᵀ δ2) ⊙ tanh′(z1)" in lines


def test_a_shared_weight_or_a_penalty_adds_a_term():
    model = nn.MLP([2, 2, 2])
    model[2].weight = model[0].weight
    assert "∂L/∂W1 = δ2 a1ᵀ + δ1 xᵀ" in backward_lines(nn.half_squared_error(model(X), Y))
    model = nn.MLP([2, 2])
    loss = nn.half_squared_error(model(X), Y) + 0.05 * (model[0].weight ** 2).sum()
    assert "∂L/∂W1 = 0.1 · W1 + δ1 xᵀ" in backward_lines(loss)


def test_a_layer_that_is_applied_twice():
    model = nn.MLP([2, 2], output="tanh")
    lines = backward_lines(nn.half_squared_error(model(model(X)), Y))
    assert "δ1_1 = (W1ᵀ δ1_2) ⊙ tanh′(z1_1)" in lines and "∂L/∂b1 = δ1_2 + δ1_1" in lines


def test_a_network_written_without_nn_gives_the_same_equations():
    model = nn.MLP([2, 3, 2], output="sigmoid")
    W1, b1, W2, b2 = model.parameters()
    by_hand = 0.5 * ((tg.sigmoid(W2 @ np.tanh(W1 @ np.array(X) + b1) + b2) - Y) ** 2).sum()
    assert set(backward_lines(by_hand)) == set(backward_lines(nn.half_squared_error(model(X), Y)))


HYPOT = tg.Op("f", math.hypot, lambda g, out, a, b: g * float(a) / out, lambda g, out, a, b: g)
HUBER = tg.Op("f", lambda x: x * x / 2, lambda g, out, x: g * x if abs(x) < 9 else g)


@pytest.mark.parametrize(
    "f, line",
    [
        (lambda u, w: u @ w, "∂L/∂u = w"),
        (lambda u, w: u @ w, "∂L/∂w = u"),
        (lambda u, w: (w @ u + 1).sigmoid(), "∂L/∂w = δ · u"),
        (lambda u, w: (u * (u @ w)).sum(), "L = Σ ((uᵀ w) · u)"),
        (lambda u, w: np.eye(2) @ (1.7 * u.sin()) @ w, "∂L/∂u = 1.7 · (cᵀ w) ⊙ cos(u)"),
        (lambda u, w: u.prod(), "∂L/∂u = prod′(u)"),
        (
            lambda u, w: HYPOT(u[0], 2.0 * w[0]),
            "∂L/∂u = place(f′₁(u[0], 2 · w[0]), [0], shape=(2,))",
        ),
        (lambda u, w: HUBER(u @ w) * 2, "f′(z) = z if |z| < 9"),
        (lambda u, w: (u @ w).leaky_relu(0.1), "leaky_relu′(z, 0.1) = [z > 0] + 0.1 · [z ≤ 0]"),
        (lambda u, w: np.linalg.norm(u), "∂L/∂u = u / L"),
        (lambda u, w: (u**1.0000001).sum(), "L = Σ u^1.0000001"),
        (lambda u, w: (u.named("x") * (np.ones(2) @ w)).sum(), "∂L/∂x = (inputᵀ w) · ones(2)"),
        (lambda u, w: nn.half_squared_error(nn.MLP([2, 2])(Y), Y), "δ1 = z1 − y"),
    ],
)
def test_how_equations_read(f, line):
    summary = tg.explain(f(Value([1.0, 2.0], label="u"), Value(X, label="w"))).summary
    assert line in map(str, summary), summary


def test_the_equations_follow_the_rules(monkeypatch):
    monkeypatch.setattr(tg.tanh, "rules", (lambda grad, out, x: grad * (7 + x),))
    summary = tg.explain(nn.MLP([2, 2], output="tanh")(X).sum()).summary
    assert str(summary["tanh′(z1)"]) == "tanh′(z1) = 7 + z1"
    with pytest.raises(KeyError, match="δ1, ∂L/∂W1"):
        summary["δ2"]


def agrees_with_backward(out, leaves, seed=None):
    explanation = tg.explain(out, seed)
    out.backward(seed)
    derived = {equation.node: equation.value for equation in explanation.summary.backward}
    assert all(leaf in derived or not np.any(leaf.grad) for leaf in leaves)
    for node, gradient in derived.items():
        close(gradient, node.grad, atol=1e-10)
    for equation in explanation.summary.forward:
        close(equation.value, equation.node.data, atol=1e-10)
    return str(explanation) + explanation.latex()


@given(programs(SMOOTH + ON_TENSORS), generators)
def test_random_graphs(program, rng):
    leaves = [Value(rng.normal(size=shape)) for shape in [(), (3,), (3, 1), (3, 3)]]
    agrees_with_backward(run(np, program, leaves), leaves)


@pytest.mark.parametrize("name", PRIMITIVES)
@settings(max_examples=10)
@given(st.data(), generators)
def test_every_primitive_spells_out_its_rule(name, data, rng):
    f, point = data.draw(calls(name))
    leaves = [Value(x) for x in point]
    out = f(*leaves)
    text = agrees_with_backward(out, leaves, rng.normal(size=out.shape))
    assert name == "prod_op" or not ("_backward" in text or "′" in text)


@NAN_IS_MEANT
def test_an_unselected_branch():
    x = Value([4.0, -1.0], label="x")
    assert "selected" in agrees_with_backward(tg.where(x > 0, x.sqrt(), 0).sum(), [x])


def test_deep_and_wide_graphs():
    w = y = Value(1.0001, label="w")
    for _ in range(1500):
        y = y * w
    assert "more terms" in str(tg.explain(y).summary["∂L/∂w"])
    agrees_with_backward(y + tg.stack([w] * 2000).sum(), [w])


AWKWARD = ["a_b", "50%", "$x$", r"\end{align*}", "a&b", "#1", "{", "x^2", "~", "[i]", "θ1", "<é>"]


def awkward_latex():
    weights = [Value([1.0, 2.0], label=label) for label in AWKWARD]
    odd = tg.Op("my_op%", np.sin, lambda g, out, x, **_: g * np.cos(x))
    loss = sum(odd(w[::-1]).max() / abs(w).sqrt().prod() for w in weights)
    return tg.explain(loss + nn.cross_entropy(nn.MLP([2, 2, 2], "relu")([X, Y]), [0, 1])).latex()


def test_labels_stay_text_in_latex():
    body = awkward_latex().splitlines()[1:-1]
    for line in body:
        plain = re.sub(r"\\[#$%&_{}]", "", line)
        assert plain.count("&") == 1 and plain.count("{") == plain.count("}")
        assert not re.search(r"[#$%~]|\\end", plain)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(tmp_path):
    source = r"\documentclass{article}\usepackage{amsmath}\begin{document}" + awkward_latex()
    (tmp_path / "a.tex").write_text(source + r"\end{document}", encoding="utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "a"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout.decode(errors="replace")
