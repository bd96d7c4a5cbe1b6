"""Pictures of networks and of large graphs: layers, folding, and what is left out."""

import math

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.viz.reading import Drawn
from tinygrad_edu import Value, nn
from tinygrad_edu.viz.graphs.diagram import Diagram
from tinygrad_edu.viz.graphs.variables import Variables

X = [[2.0, 3.0, -1.0], [3.0, -1.0, 0.5], [0.5, 1.0, 1.0], [1.0, 1.0, -1.0]]
Y = [1.0, -1.0, -1.0, 1.0]


def squared_error(model):
    loss = sum((model(x) - y) ** 2 for x, y in zip(X, Y, strict=True))
    loss.backward()
    return loss


def layers_of(root):
    outline = Diagram(root, Variables(root, {})).outline
    layers = {box.name: outline.layer(box) for box in outline.boxes if box.name}
    return {name: layer and layer.number for name, layer in layers.items()}


@pytest.mark.parametrize("activation", ["tanh", lambda z: z * z.sigmoid()])
def test_a_tensor_network_is_grouped_by_layer(activation):
    loss = nn.cross_entropy(nn.MLP([3, 4, 2], activation)(X), [0, 1, 1, 0])
    assert layers_of(loss) == {
        **dict.fromkeys(["W1", "b1", "z1", "a1"], "1"),
        **dict.fromkeys(["W2", "b2", "z2"], "2"),
        **dict.fromkeys(["x", "y", "loss"]),
    }
    drawn = Drawn(loss)
    assert drawn.frames == ["layer 1", "layer 2"] and "z1 = x W1ᵀ + b1" in drawn.text


def test_a_skip_connection_reads_the_same_x_and_a_shared_weight_is_in_no_layer():
    layer, x = nn.Linear(3, 3, seed=0), np.array(X[0])
    out = layer(layer(x).tanh() + x)
    drawn = Drawn(out)
    assert drawn.text.count("input") == 1 and "constant" not in drawn.text
    assert drawn.frames == ["layer", "layer"] and layers_of(out)["W"] is None


def test_a_folded_scalar_network_shows_the_numbers_of_its_tensor_twin():
    model, twin = nn.scalar.MLP(3, [4, 4, 1], "tanh", seed=0), nn.MLP([3, 4, 4, 1])
    for layer, linear in zip(model.layers, twin.layers[::2], strict=True):
        linear.weight.data = [[w.data for w in neuron.w] for neuron in layer.neurons]
    loss, outputs = squared_error(model), twin.outputs(X)
    twin_loss = ((outputs[-1][:, 0] - Y) ** 2).sum()
    twin_loss.backward()
    folded, tensors = Drawn(loss), Drawn(twin_loss)
    scalars = {node.label: node for node in folded.box_ids}
    for tensor in twin.parameters()[:-1] + outputs:  # A lone scalar, such as b3, has more digits.
        first = scalars[tensor.label + ("[0,0]" if tensor.label[0] == "W" else "[0]")]
        assert folded.value(first) == tensors.value(tensor)
        assert folded.grad(first) == tensors.grad(tensor)
    assert "x input shape 4 × 3 2 3 0.5 1 3 -1 1 1 -1 0.5 1 -1" in folded.text
    assert folded.box(loss).startswith("sum of 4 terms")
    assert "341 Values are folded into 17 boxes" in folded.text and "left out" not in folded.text
    assert folded.frames == ["layer 1", "layer 2", "layer 3"]


def test_a_folded_picture_shows_the_weights_of_the_forward_pass():
    model = nn.scalar.MLP(3, [4, 4, 1], seed=0)
    loss = squared_error(model)
    before = Drawn(loss).text
    for parameter in model.parameters():
        parameter.data += 1.0
    assert Drawn(loss).text == before


def test_two_models_do_not_share_boxes():
    first, second = (nn.scalar.MLP(3, [4, 1], seed=seed) for seed in (0, 1))
    drawn = Drawn(squared_error(lambda x: first(x) * second(x)))
    ids = [{drawn.box_ids[p] for p in model.parameters()} for model in (first, second)]
    assert len(ids[0]) == len(ids[1]) == 4 and not ids[0] & ids[1]


def test_fold_is_a_choice():
    small = nn.scalar.MLP(2, [2, 1], seed=0)([1.0, 2.0])
    assert "folded" not in Drawn(small).text and "W1[1,0] * x[0]" in Drawn(small).text
    assert "z1 = W1 x + b1" in Drawn(small, fold=True).text
    large = nn.scalar.MLP(3, [4, 4, 1], seed=0)(X[0])
    assert Drawn(large, fold=False).single_boxes == 113


def test_a_cut_graph_counts_what_it_leaves_out():
    y = Value(1.0)
    for _ in range(2000):
        y = y.tanh()
    drawn = Drawn(y, max_nodes=10)
    assert drawn.box_count == 10 and "1,991 of 2,001 Values are left out" in drawn.text
    assert "left out" not in Drawn(y.detach() + 1).text
    assert "Some constants are left out" in Drawn(Value(1.0) + 1, max_nodes=2).text


def test_a_wide_node_shows_a_few_inputs_if_not_all_fit():
    leaves = [Value(float(i)) for i in range(1000)]
    assert "992 of 1,001 Values are left out" in Drawn(tg.stack(leaves), fold=False).text
    assert "1,001 Values are folded into 2 boxes" in Drawn(tg.stack(leaves)).text
    assert Drawn(tg.stack(leaves[:20])).box_count == 21


def test_a_tangled_graph_has_straight_arrows():
    w = y = Value(1.0)
    for _ in range(100):
        y = y * w
    assert tg.draw(y).graph_attr["splines"] == "line" and Drawn(y).box_count == 101
    assert "splines" not in tg.draw(y, max_nodes=10).graph_attr


@pytest.mark.parametrize(
    "outputs, loss, delta",
    [
        (1, lambda out: nn.mse_loss(out, Y), "δ2 = 2 · (z2 − y) / 4"),
        (2, lambda out: nn.cross_entropy(out, [0, 1, 1, 0]), "δ2 = (softmax(z2) − onehot(y)) / 4"),
    ],
)
def test_a_scalar_network_under_a_loss_of_nn_has_the_equations_of_its_twin(outputs, loss, delta):
    root = loss(nn.scalar.MLP(3, [4, outputs], "tanh", seed=0)(np.array(X)))
    page = tg.explain(root, names={})._repr_html_()
    assert delta in page and "_backward" not in page and "z2, z2" not in page
    assert "stack(z2) shape" in Drawn(root).text


def test_a_formula_says_which_entries_of_a_folded_box_it_reads():
    rows = nn.scalar.MLP(3, [4, 2], "tanh", seed=0)(np.array(X))
    assert "z2[:, 0] / z2[:, 1]" in Drawn(sum(a / b for a, b in rows)).text


def test_a_function_that_takes_only_scalars_folds_too():
    own = tg.Op("own", math.sin, lambda g, out, x: g * math.cos(x))
    loss = squared_error(nn.scalar.MLP(3, [4, 1], own, seed=0))
    assert "δ1 = (δ2 W2ᵀ) ⊙ each_own′(z1)" in tg.explain(loss)._repr_html_()
