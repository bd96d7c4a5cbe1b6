import json
from xml.etree import ElementTree

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.helpers import INF, NAN, close
from tests.viz.architectures import Transformer
from tinygrad_edu import nn


def texts(model, **options):
    svg = ElementTree.fromstring(tg.draw(model, **options).pipe(format="svg"))
    return ["".join(e.itertext()) for e in svg.iter() if e.tag.endswith("}text")]


def words(model, **options):
    return " ".join(" ".join(texts(model, **options)).split())


def connections(model, **options):
    """The weights' lines by the places of the circles they join, left to right and top down."""
    graph = json.loads(tg.draw(model, **options).pipe(format="json"))
    places = {
        node["_gvid"]: tuple(np.array(node["pos"].split(","), float) * [1, -1])
        for node in graph["objects"]
        if node["shape"] == "circle"
    }
    edges = [edge for edge in graph["edges"] if {edge["tail"], edge["head"]} <= places.keys()]
    return sorted(edges, key=lambda edge: (places[edge["head"]], places[edge["tail"]]))


@pytest.mark.parametrize(
    "model",
    [
        nn.MLP([3, 4, 4, 1]),
        nn.MLP([2, 16, 3], dtype=np.float32),
        nn.Sequential(nn.MLP([2, 3]), "relu", nn.Sequential(nn.Linear(3, 2, seed=0))),
        nn.Linear(3, 1, seed=0),
        nn.scalar.Neuron(1, seed=0),
        nn.scalar.Layer(2, 3, seed=0),
        nn.scalar.MLP(3, [4, 1], seed=0),
    ],
    ids=repr,
)
def test_each_weight_joins_its_neurons_and_shows_its_sign_and_size(model):
    weights = np.concatenate([np.ravel(p.data) for p in model.parameters()])
    weights = weights[weights != 0]  # The biases.
    edges = connections(model)
    close([float(edge["tooltip"]) for edge in edges], weights, rtol=1e-5)
    assert [edge.get("style") == "dashed" for edge in edges] == list(weights < 0)
    assert len({(edge["color"][:7], edge.get("style")) for edge in edges}) == len(set(weights > 0))
    widths = np.array([float(edge["penwidth"]) for edge in edges])
    assert (np.diff(widths[np.argsort(abs(weights))]) >= 0).all()


def test_captions_biases_and_numbers():
    model = nn.MLP([2, 3, 1], "relu")
    model[0].weight.data[0, 1], model[0].bias.data[2] = -0.125001, 42
    want = {"2 values", "3 neurons, relu", "1 neuron, linear", "W2, b2", "−0.13", "42", "weight"}
    assert want <= set(texts(model))


def test_one_neuron():
    assert {"x", "Σ", "σ", "b = 0", "a = σ(w x + b)"} <= set(texts(nn.scalar.Neuron(1)))
    assert {"x₁", "x₇₈₄", "777 more", "z = w · x + b"} <= set(texts(nn.Linear(784, 1)))


def test_large_models_say_what_is_left_out():
    wide, deep = nn.MLP([784, 256, 10]), nn.MLP([4] * 101)
    assert {"774 more", "246 more", "Drawn: 200 of 203,264 weights."} <= set(texts(wide))
    assert {"94 layers left out", "Layer 100"} <= set(texts(deep))
    assert len(connections(deep)) == 5 * 16  # None of them crosses the gap.
    assert "97 layers left out" in texts(deep, style="blocks")
    assert len(connections(nn.MLP([20, 2]), max_neurons=20)) == 40


@pytest.mark.parametrize("style", ["neurons", "blocks"])
def test_bad_weights_are_flagged_even_in_a_fold(style):
    model = nn.MLP([40] * 21)
    model[20].weight.data[20, 20] = NAN
    assert "NaN or inf in layer 11." in texts(model, style=style)
    model[0].weight.data[0, 0], model[0].bias.data[20] = NAN, INF
    assert "2 NaN or inf" in texts(model, style=style)


@pytest.mark.parametrize("number", [0, NAN, INF, 1e308, 5e-324])
def test_extreme_weights(number):
    model = nn.Linear(2, 2)
    model.weight.data = number
    close([float(edge["tooltip"]) for edge in connections(model)], [number] * 4, rtol=1e-5)


def test_blocks():
    want = {"W1", "+ b1", "⊙ σ′(z1)", "W2ᵀ", "δ2", "∂L/∂W2 = δ2 a1ᵀ", "∂L/∂b1 = δ1", "∂L/∂z2"}
    assert want <= set(texts(nn.MLP([2, 4, 3]), style="blocks"))
    assert "σ′(z1)ᵀ" in texts(nn.MLP([2, 3], output=tg.softmax), style="blocks")
    shared = nn.Linear(2, 2)
    assert "∂L/∂W1 += δ2 z1ᵀ" in texts(nn.Sequential(shared, shared), style="blocks")


def test_functions_that_are_not_drawn_are_named():
    shown = texts(nn.Sequential(tg.log, nn.Linear(2, 3), tg.exp, tg.softmax))
    assert "Not drawn: the input first goes through log." in shown
    assert "Not drawn: any mixing of neurons by softmax." in shown
    assert "3 neurons, leaky_relu" in texts(nn.Sequential(nn.Linear(2, 3), nn.LeakyReLU(0.2)))


@pytest.mark.parametrize("style", ["neurons", "blocks"])
def test_a_label_stays_text(style):
    model = nn.MLP([2, 2])
    model[0].weight.label = '<b>\\N & "a|b"'
    assert any('<b>\\N & "a|b"' in text for text in texts(model, style=style))


@pytest.mark.parametrize("format, start", [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_formats(format, start, capfd):
    assert tg.draw(nn.MLP([2, 3, 1])).pipe(format=format).startswith(start)
    assert capfd.readouterr().err == ""


class Residual(nn.Linear):
    def forward(self, x):
        return x + super().forward(x)


@pytest.mark.parametrize(
    "model, options, message",
    [
        (nn.Sequential(nn.Linear(2, 3), nn.Linear(4, 1)), {}, "3 neuron.* takes 4"),
        (nn.Linear(2, 2), {"style": "boxes"}, "style must"),
        (nn.Linear(2, 2), {"max_neurons": 2}, "max_neurons"),
        (nn.Linear(2, 2), {"max_layers": 0}, "max_layers"),
    ],
)
def test_what_cannot_be_drawn_truthfully_is_refused(model, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        tg.draw(model, **options)


def test_a_chain_with_its_own_forward_is_read_from_its_graph():
    class Net(nn.Module):
        def __init__(self, twin):
            self.last, self.first = twin[2], twin[0]

        def forward(self, x):
            return self.last(self.first(x).relu())

    twin = nn.MLP([3, 4, 2], "relu")
    assert tg.draw(Net(twin)).source == tg.draw(twin).source
    Net.forward = lambda self, x: self.last(1 + 2 * self.first(x))
    assert len(connections(Net(twin))) == 20


def test_a_convolutional_net_is_a_stack_of_layers():
    class Net(nn.Module):
        def __init__(self):
            self.last, self.first = nn.Linear(18, 10), nn.Conv2d(3, 2, 3)
            self.pool, self.drop = nn.MaxPool2d(2), nn.Dropout(0.1)

        def forward(self, x):
            return self.last(self.drop(self.pool(self.first(x).relu()).reshape(len(x), -1)))

    net = Net().eval()
    layers = "Conv2d(3, 2, 3) 56 parameters → relu → MaxPool2d(2)"
    assert f"{layers} → reshape → Dropout(0.1) → Linear(18, 10)" in words(net)
    assert layers in words(nn.Sequential(net.first, "relu", net.pool))


def test_the_language_model_of_the_manual_can_be_drawn():
    model = nn.Sequential(nn.Embedding(4, 5), nn.Flatten(), nn.LayerNorm(15), nn.MLP([15, 16, 4]))
    assert "Embedding(4, 5) 20 parameters → Flatten() → LayerNorm(15) 30" in words(model)
    assert "Linear(15, 16) 256 parameters → tanh → Linear(16, 4)" in words(model, style="blocks")


def test_a_transformer_shows_its_parts_and_claims_no_order_that_it_does_not_know():
    model = Transformer()
    shown = words(model)
    assert "places shape 5 × 8 40 parameters blocks.0, blocks.1 · 2 × Block · 800" in shown
    assert "query, key, value 3 × Linear(8, 8) 72 parameters each" in shown
    assert shown.count("→") == 2  # Those of the MLP.
    model.blocks[1].attention.key.weight.data[0, 0] = NAN
    assert "key Linear(8, 8) 72 parameters 1 NaN or inf" in words(model)
    assert "2 × Block" not in words(model)


class Holder(nn.Module):
    def __init__(self, **parts):
        vars(self).update(parts)


class Policy(Holder):
    def forward(self, x):
        return self.mean(x)


@pytest.mark.parametrize(
    "model, shown",
    [
        (nn.Sequential(nn.Linear(2, 2), Residual(2, 2)), "→ Residual · 6 parameters"),
        (nn.Sequential("tanh"), "Sequential tanh"),
        (nn.Sequential(nn.Linear(2, 3), nn.Flatten(), nn.Linear(6, 1)), "→ Linear(6, 1)"),
        (Policy(mean=nn.Linear(2, 2), spread=tg.Value(1.0)), "spread scalar 1 parameter"),
        (Holder(**{'<b>\\N & "': nn.ModuleList([nn.Linear(2, 2)])}), '<b>\\N & " · ModuleList'),
    ],
)
def test_what_has_no_picture_of_neurons_gets_blocks(model, shown):
    assert shown in words(model)


def test_a_part_may_refer_back_to_its_model():
    model = Holder(part=Holder(layer=nn.Linear(2, 2)))
    model.part.owner = model
    assert words(model).count("Linear(2, 2)") == 1


def test_norms_dropout_and_layers_with_no_bias():
    model = nn.Sequential(nn.Linear(2, 3, bias=False), nn.BatchNorm1d(3), nn.Dropout())
    assert {"W1, no bias", "3 neurons, BatchNorm1d, then Dropout"} <= set(texts(model))
    assert not any("b1" in text for text in texts(model, style="blocks"))
