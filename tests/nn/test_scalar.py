import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tinygrad_edu as tg
from tests.helpers import close, generators
from tinygrad_edu import Value, datasets, nn
from tinygrad_edu.nn.activations import ACTIVATIONS
from tinygrad_edu.nn.scalar import MLP, Layer, Neuron


@given(
    st.lists(st.integers(1, 4), min_size=2, max_size=5),
    st.sampled_from(list(ACTIVATIONS)),
    generators,
)
def test_scalar_and_tensor_networks_give_the_same_gradients(sizes, activation, rng):
    scalar, tensor = MLP(sizes[0], sizes[1:], activation, seed=0), nn.MLP(sizes, activation)
    pairs = list(zip(scalar.layers, tensor[::2], strict=True))
    for layer, linear in pairs:
        linear.bias.data = rng.normal(size=len(layer.neurons))
        linear.weight.data = [[w.data for w in neuron.w] for neuron in layer.neurons]
        for neuron, bias in zip(layer.neurons, linear.bias.data, strict=True):
            neuron.b.data = bias
    X, y = rng.normal(size=(3, sizes[0])), rng.normal(size=(3, sizes[-1]))
    nn.mse_loss(tg.reshape(scalar(X), y.shape), y).backward()
    nn.mse_loss(tensor(X), y).backward()
    for layer, linear in pairs:
        close([[w.grad for w in n.w] for n in layer.neurons], linear.weight.grad, 0, 1e-12)
        close([n.b.grad for n in layer.neurons], linear.bias.grad, 0, 1e-12)


def test_a_program_in_micrograds_manner():
    random.seed(0)
    X, y = datasets.moons(10)
    model, y = MLP(2, [8, 1]), 2 * y - 1
    losses = []
    for _ in range(30):
        scores = [model(list(map(Value, row))) for row in X]
        loss = sum((1 + -label * score).relu() for label, score in zip(y, scores, strict=True)) / 20
        model.zero_grad()
        loss.backward()
        for p in model.parameters():
            p.data -= 0.3 * p.grad
        losses.append(loss.data)
    assert losses[-1] < losses[0] / 2


def test_what_comes_back():
    assert isinstance(Neuron(2)([1, 2]), Value) and isinstance(Layer(2, 1)([1, 2]), Value)
    assert [type(out) for out in Layer(2, 3, nonlin=False)((1, 2))] == [Value] * 3


@pytest.mark.parametrize("module", [Neuron(2), Layer(2, 3), MLP(2, [3, 1])], ids=repr)
def test_a_wrong_width(module):
    with pytest.raises(ValueError, match=r"\(2, .*expects 2 .* got 3"):
        module(np.ones(3))


def test_an_activation_may_have_parameters():
    class Leaky(nn.Module):
        def __init__(self):
            self.alpha = Value(0.1)

        def forward(self, x):
            return x.leaky_relu(self.alpha)

    leaky = Leaky()
    for module in Neuron(2, activation=leaky), Layer(2, 3, activation=leaky), MLP(2, [3, 1], leaky):
        assert sum(p is leaky.alpha for p in module.parameters()) == 1
