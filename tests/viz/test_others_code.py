"""Pictures and formulas of code that was not written for them: variables, calls and long graphs."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings

import tinygrad_edu as tg
from tests.engine.test_random_programs import ON_TENSORS, SMOOTH, programs, run
from tests.helpers import NAN_IS_MEANT, close, drawn_text, generators
from tests.viz.explaining.test_summary import agrees_with_backward
from tests.viz.programs import two_layers, with_batch_norm
from tests.viz.reading import Drawn
from tests.viz.test_stepper import captions
from tinygrad_edu import Value, nn


def equations(loss, **options):
    return list(map(str, tg.explain(loss, **options).summary))


def test_a_value_takes_the_name_of_what_holds_it():
    weights, net = [Value(1.0), Value(2.0)], SimpleNamespace(bias=Value(3.0))
    slope, labelled = Value(4.0), Value(5.0, label="kept")
    for each in [slope]:
        cache = {"Z1": weights[0] * each}
    total = cache["Z1"] + weights[1] * net.bias + labelled
    text = drawn_text(total)
    assert all(name in text for name in ["weights[0] * slope", "Z1", "bias", "kept", "total"])
    assert "each" not in text and "labelled" not in text and not slope.label
    assert "∂L/∂slope = weights[0]" in equations(total)
    assert "∂L/∂m = b" in equations(total, names={"m": weights[1], "b": net.bias})


def test_the_loss_is_L_unless_its_name_is_a_letter():
    w = Value(2.0)
    J, cost = w * 3, w * 4
    assert str(tg.explain(J).summary["∂L/∂w"]) == "∂J/∂w = 3"
    assert "from cost = L = 8" in str(tg.explain(cost)) and "∂L/∂w = 4" in equations(cost)


def test_each_named_value_has_the_textbooks_equation():
    assert two_layers(equations) == [
        "Z1 = W1 X + b1",
        "A1 = relu(Z1)",
        "Z2 = W2 A1 + b2",
        "A2 = σ(Z2)",
        "L = −(Σ (Y ⊙ log(A2) + c ⊙ log(1 − A2))) / 5",
        "∂L/∂A2 = (c / (1 − A2) − Y / A2) / 5",
        "∂L/∂Z2 = (A2 − Y) / 5",
        "∂L/∂b2 = Σ ∂L/∂Z2",
        "∂L/∂W2 = ∂L/∂Z2 A1ᵀ",
        "∂L/∂A1 = W2ᵀ ∂L/∂Z2",
        "∂L/∂Z1 = ∂L/∂A1 ⊙ relu′(Z1)",
        "∂L/∂b1 = sum(∂L/∂Z1, axis=1, keepdims=True)",
        "∂L/∂W1 = ∂L/∂Z1 Xᵀ",
        "relu′(Z1) = [Z1 > 0]",
    ]
    assert "∂L/∂logits = (chances − onehot(letters)) / 32" in with_batch_norm(equations)


@pytest.mark.parametrize(
    "spelling, line",
    [
        ({"sigmoid": lambda z: np.exp(z) / (np.exp(z) + 1)}, "A2 = σ(Z2)"),
        ({"sigmoid": lambda z: 0.5 + np.tanh(z / 2) / 2}, "∂L/∂Z2 = (A2 − Y) / 5"),
        ({"sigmoid": lambda z: 1 / (1.01 + np.exp(-z))}, "A2 = 1 / (1.01 + exp(−Z2))"),
        ({"relu": lambda z: z * (z > 0)}, "∂L/∂Z1 = ∂L/∂A1 ⊙ c1"),
        ({"relu": lambda z: np.where(z > 0, z, 0)}, "∂L/∂Z1 = ∂L/∂A1 ⊙ mask"),
        ({"relu": lambda z: np.clip(z, 0, None)}, "A1 = relu(Z1)"),
        ({"relu": lambda z: np.clip(z, 0, 50)}, "A1 = clip(Z1, 0, 50)"),
        (
            {"relu": lambda z: np.maximum(0.1 * z, z)},
            "∂L/∂Z1 = ∂L/∂A1 ⊙ [Z1 > 0.1 · Z1] + 0.1 · ∂L/∂A1 ⊙ [0.1 · Z1 > Z1]",
        ),
        ({"relu": lambda z: np.log(1 + np.exp(z))}, "A1 = softplus(Z1)"),
    ],
)
def test_other_spellings(spelling, line):
    assert line in two_layers(equations, **spelling)
    two_layers(lambda cost: agrees_with_backward(cost, []), **spelling)


def test_a_loss_that_only_comes_close_to_cross_entropy_keeps_its_exact_equation():
    Z, Y = Value([0.3, -1.2]), np.array([1.0, 0.0])
    A = Z.sigmoid()
    loss = -np.sum(Y * np.log(A + 1e-6) + (1 - Y) * np.log(1 - A + 1e-6))
    assert "∂L/∂Z = ∂L/∂A ⊙ A ⊙ (1 − A) ≈ A − Y" in equations(loss)
    assert r"\approx A - Y" in agrees_with_backward(loss, [Z])
    loss = -np.sum(Y * np.log(A + 0.1) + (1 - Y) * np.log(1 - A + 0.1))
    assert "∂L/∂Z = ∂L/∂A ⊙ A ⊙ (1 − A)" in equations(loss)


def test_a_gradient_that_matches_by_chance_is_not_called_cross_entropy():
    x, w = Value(0.0), Value(1.0)
    product = x * w  # Its gradient is 0.5, and so is σ(0) − 0.
    out = (product + np.arctanh(0.5**0.5)).tanh() + 0
    assert "σ" not in " ".join(equations(out))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_two_classes_at_zero_are_a_softmax_and_no_sigmoid(dtype):
    Z, Y = Value(np.zeros((3, 2), dtype)), np.eye(2, dtype=dtype)[[0, 1, 1]]
    loss = -np.sum(Y * np.log(np.exp(Z) / np.exp(Z).sum(1, keepdims=True))) / 3
    assert "∂L/∂Z = (softmax(Z) − Y) / 3" in equations(loss)


def test_an_input_that_equals_the_target_is_not_taken_for_it():
    W, x = Value([[0.3, -0.2], [0.1, 0.7]]), np.array([0.0, 1.0])
    z = W @ x
    loss = -np.log((np.exp(z) / np.exp(z).sum())[1])
    assert "δ = softmax(z) − onehot(1)" in equations(loss)


def test_logits_with_no_name_get_the_short_form_too():
    X, y, w = np.array([[1.0, 2], [3, -1]]), np.array([1.0, 0]), Value([0.1, 0.2])
    A = 1 / (1 + np.exp(-(X @ w)))
    lines = equations(-(y @ np.log(A) + (1 - y) @ np.log(1 - A)) / 2)
    assert {"v1 = X w", "∂L/∂v1 = (A − y) / 2", "∂L/∂w = Xᵀ ∂L/∂v1"} <= set(lines)


def attention(show):
    def softmax(scores):
        weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
        return weights / weights.sum(axis=-1, keepdims=True)

    Q, K, V = map(Value, np.random.default_rng(0).normal(size=(3, 3, 2)))
    S = Q @ K.T / 2
    A = softmax(S)
    return show(((A @ V) ** 2).sum())


def test_a_spelled_out_softmax_has_its_own_rule():
    rule = "∂L/∂S = A ⊙ (∂L/∂A − sum(∂L/∂A ⊙ A, axis=1, keepdims=True))"
    assert {"A = softmax(S)", rule} <= set(attention(equations))
    attention(lambda loss: agrees_with_backward(loss, []))
    shown = " ".join(captions(attention(tg.explain), wrap=True))
    assert f"A = softmax(S), back to S rule {rule}" in shown


def test_a_long_equation_gives_names_to_its_parts():
    u1 = Value(np.random.default_rng(0).normal(size=(4, 2, 3, 3)))
    out = nn.BatchNorm2d(2)(u1)
    explanation = tg.explain((out**3).sum())
    first, *parts = str(explanation.summary["∂L/∂u1"]).split("\n    where ")
    assert first == "∂L/∂u1 = (∂L/∂out − u2 − u3 ⊙ u4) ⊙ u5 / u6" and len(parts) == 5
    assert parts[2] == "u4 = mean(∂L/∂out ⊙ u3, axis=(0, 2, 3), keepdims=True)"
    assert explanation.latex().count("where") == 5
    assert f"{first}\n    where             {parts[0]}" in str(explanation.steps[2])


def test_an_array_that_numpy_made_is_given_by_its_numbers():
    assert "    c = [[1, 0, 0, 1, 0]]\n" in str(two_layers(tg.explain).summary)
    assert "c ⊙ log(1 − A2))) / 5, back to A2" in " ".join(captions(two_layers(tg.explain)))


def test_the_argument_of_a_named_call_is_one_formula():
    w = Value([1.0, 2.0])
    cost = np.squeeze(-np.sum(w) / 5)
    assert "−sum(w) / 5" in Drawn(cost, names=locals(), wrap=True).text


def test_an_activation_of_several_steps_is_one_box_on_request():
    loss = nn.MLP([2, 3, 1], lambda z: z * z.sigmoid())([1.0, 2.0]).sum()
    assert "sigmoid(z1)" in Drawn(loss).text
    assert "a1 = Activation(z1)" in equations(loss, boxes=nn.Activation)


def test_a_tie_keeps_its_term():
    z = Value([0.0, 1.0])
    assert "∂L/∂z = [z > 0] + [z = 0] / 2" in equations(np.maximum(0, z).sum())


@tg.one_box
def swish(z, beta=1.0):
    return z * (beta * z).sigmoid()


class Block(nn.Module):
    def __init__(self):
        self.inner = nn.Linear(3, 3)

    def forward(self, x):
        return x + self.inner(x).tanh()


@pytest.mark.parametrize(
    "f, heading",
    [
        (lambda W: np.pad(W, 1), "pad(W"),
        (lambda W: np.pad(W, 1, "reflect"), "pad(W, 1, 'reflect')"),
        (lambda W: np.roll(W, 1, axis=0), "roll(W, 1, axis=0)"),
        (lambda W: np.vstack([W, W]), "vstack(W, W)"),
        (lambda W: np.linalg.inv(W), "inv(W)"),
        (lambda W: np.inner(W, 2 * W.data), "inner(W, "),
        (lambda W: np.subtract.outer(W[0], W[1]), "subtract.outer("),
        (lambda W: W.var(axis=0), "var(W, axis=0)"),
        (lambda W: np.trace(W), "trace(W)"),
        (lambda W: swish(W, beta=2.0), "swish(W, beta=2.0)"),
    ],
)
def test_a_function_is_one_step_under_its_own_name(f, heading):
    W = Value([[1.0, 2.0], [3.0, 5.0]], label="W")
    out = f(W).named("out")
    drawn = Drawn(out)
    assert heading in drawn.box(out) and drawn.box_count <= 4
    assert "out = " + heading in agrees_with_backward((out**2).sum(), [W])


@NAN_IS_MEANT
def test_a_call_that_shields_a_branch_or_has_two_results():
    @tg.one_box
    def both(x):
        shared = tg.where(x > 0, x.sqrt(), 0)
        return shared * 2, shared.exp()

    x = Value([4.0, -1.0])
    assert "both[1](x)" in agrees_with_backward(sum(both(x)).sum(), [x])
    x = Value([4.0, -1.0])
    agrees_with_backward(both(x)[0].sum(), [x])


@settings(max_examples=40)
@given(programs(SMOOTH + ON_TENSORS), generators)
def test_any_program_can_be_one_box(program, rng):
    leaves = [Value(rng.normal(size=shape)) for shape in [(), (3,), (3, 1), (3, 3)]]
    out = tg.one_box(run)(np, program, leaves)
    assert len({step.node for step in tg.explain(out).steps}) <= 1
    agrees_with_backward(out, leaves)


def test_broadcasting_inside_a_box():
    model, X = (
        nn.Sequential(nn.Linear(2, 4), nn.BatchNorm1d(4)).eval(),
        np.arange(8.0).reshape(4, 2),
    )
    assert "BatchNorm1d(z1" in agrees_with_backward((model(X) ** 2).sum(), model.parameters())


def test_the_results_of_a_cell_share_its_steps():
    @tg.one_box
    def cell(x, c):
        gate, new = np.split(x * x, 2)
        c = gate * c + new
        return gate * c.tanh(), c

    x, c = Value([0.1, 0.2, 0.3, 0.4]), Value([1.0, 2.0])
    h, kept = cell(x, c)
    loss = (h * kept).sum()
    assert "h = cell[0](x, kept)" in agrees_with_backward(loss, [x, c])
    close(sum(step.contribution for step in tg.explain(loss).steps if step.parent is x), x.grad)


def test_a_module_is_one_box_on_request():
    model = nn.Sequential(Block(), Block())
    loss = model([1.0, 2.0, 3.0]).sum()
    assert "tanh" in Drawn(loss).text and "Block" not in Drawn(loss).text
    assert Drawn(loss, boxes=[model[0]]).text.count("12 parameters inside") == 1
    assert Drawn(loss, boxes=Block).box_count == 4 and Drawn(loss, boxes=model).box_count == 3
    summary = tg.explain(loss, boxes=Block).summary
    loss.backward()
    close(summary["∂L/∂W1"].value, model[0].inner.weight.grad)
    with pytest.raises(TypeError, match="one_box"):
        tg.draw(loss, boxes=[swish])


def test_a_long_graph_fits_a_slide():
    picture = with_batch_norm(tg.draw)
    graph = json.loads(picture.pipe("json"))
    width, height = map(float, graph["bb"].split(",")[2:])
    assert 12 * min(1280 / width, 720 / height) >= 13  # The height of its text, in pixels.
    text = with_batch_norm(drawn_text)
    assert "= joined @ W1 + b1" in text and "•" not in text
    assert with_batch_norm(lambda loss: Drawn(loss, wrap=False)).width > 4000


@pytest.mark.parametrize("label", [" ", "W" * 30, "重み" * 5, '<b>&\\N"'])
def test_any_label_fits_a_wrapped_picture(label, capfd):
    y = Value(1.0, label=label)
    for _ in range(15):
        y = (y * Value(1.01, label=label)).named(label)
    assert label.strip() in drawn_text(y) and capfd.readouterr().err == ""


def test_a_convolution_is_one_box_and_one_short_formula():
    model = nn.Sequential(nn.Conv2d(1, 2, 3, padding=1), "relu", nn.MaxPool2d(2))
    loss = model(np.arange(16.0).reshape(1, 1, 4, 4)).sum()
    assert Drawn(loss).box_count == 7
    lines = equations(loss)
    assert "z1 = conv2d(x, W1, b1, padding=1)" in lines
    assert "∂L/∂W1 = conv2d_weight(x, δ1, padding=1)" in lines


def test_another_librarys_value_is_named_in_full():
    theirs = type("Value", (), {"__module__": "micrograd.engine", "backward": None})()
    for function in tg.draw, tg.explain:
        with pytest.raises(TypeError, match=r"tg.Value.*not a micrograd.engine.Value"):
            function(theirs)


def test_a_layer_with_no_bias_shows_none():
    loss = nn.MLP([2, 2], bias=False)([1.0, 2.0]).sum()
    assert "z1 = W1 x shape" in Drawn(loss).text and "z1 = W1 x" in equations(loss)


@NAN_IS_MEANT
def test_a_formula_that_shields_a_branch_says_so():
    x = Value([4.0, -1.0])
    root = tg.where(x > 0, x.sqrt(), 0)
    last_step = captions(tg.explain(root.sum()), wrap=True)[-2]
    assert "∂L/∂x = shielded(" in last_step and last_step.endswith("= 0.25 0")
