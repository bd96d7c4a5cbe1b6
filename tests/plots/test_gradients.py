import numpy as np
import pytest

import tinygrad_edu as tg
from tests.plots.reading import legend, line, marks, refused
from tinygrad_edu import Value, datasets, nn, plots

X, Y = datasets.spiral(10)


def after_backward(model):
    nn.cross_entropy(model(X), Y).backward()
    return model


def size(layer):
    return np.sqrt(np.mean(np.concatenate([p.grad for p in layer.parameters()], axis=None) ** 2))


def test_sigmoid_vanishes_and_relu_does_not():
    models = {f: after_backward(nn.MLP([2, *[16] * 7, 3], f)) for f in ("sigmoid", "relu")}
    ax = plots.gradient_sizes(models)
    sigmoid, relu = (line(ax, name)[:, 1] for name in models)
    assert sigmoid == pytest.approx([size(layer) for layer in models["sigmoid"][::2]])
    assert sigmoid[0] < sigmoid[-1] / 1000 and relu[0] > relu[-1] / 10
    assert ax.get_yscale() == "log" and ax.get_xticks().tolist() == list(range(1, 9))


def test_a_scalar_net_goes_by_layer():
    model = after_backward(nn.scalar.MLP(2, [4, 3], seed=0))
    sizes = plots.gradient_sizes(model).lines[0].get_ydata()
    assert sizes == pytest.approx([size(layer) for layer in model.layers])


def test_a_custom_module_goes_by_attribute():
    class Scale(nn.Module):
        def __init__(self, parent):
            self.gain, self.shift, self.parent = Value([1.0]), Value([0.0]), parent

    class Net(nn.Module):
        def __init__(self):
            self.body, self.norm, self._gain = nn.MLP([2, 2, 2]), Scale(self), Value(1.0)
            self.tensors = [Value([1.0]), Value([2.0])]
            self.scalars, self.shared = [Value(1.0), Value(2.0)], self.body[0]

    model = Net()
    for parameter in model.parameters():
        parameter.grad = 2.0
    ax = plots.gradient_sizes(model)
    names = "body.layers[0] body.layers[2] norm _gain tensors[0] tensors[1] scalars"
    assert [label.get_text().strip() for label in ax.get_xticklabels()] == names.split()
    assert ax.lines[0].get_ydata().tolist() == [2] * 7


def test_zero_and_non_finite_gradients_are_marked_and_tiny_ones_kept():
    model = nn.MLP([2] * 6, dtype=np.float32)
    for layer, grad in zip(model[::2], [0, np.nan, -np.inf, 1e-30, 1e30], strict=True):
        layer.weight.grad = layer.bias.grad = grad
    ax = plots.gradient_sizes(model)
    assert marks(ax, "v") == [[1, 0]] and marks(ax, "X") == [[2, 1], [3, 1]]
    assert ax.lines[0].get_ydata()[3:] == pytest.approx([1e-30, 1e30], rel=1e-6, abs=0)
    assert legend(ax) == ["exactly 0", "inf or NaN"]


@pytest.mark.filterwarnings("error:Data has no positive values")
def test_gradients_that_are_all_zero_are_not_an_error():
    model = nn.MLP([2, 4, 3], output="sign")
    ax = plots.gradient_sizes(after_backward(model))
    assert marks(ax, "v") == [[1, 0], [2, 0]] and legend(ax) == ["exactly 0"]


def test_bad_input():
    model = nn.MLP([2, 3])
    tg.fit(model, X, Y, epochs=1, progress=False)
    assert not model[0].weight.grad.any()  # Looking at the zeros is no backward pass either.
    with refused(r"'net' has no gradients.*backward.*tg\.fit"):
        plots.gradient_sizes({"net": model})
    with refused("no parameters"):
        plots.gradient_sizes(nn.Sequential("tanh"))
    with refused("nn.Module"):
        plots.gradient_sizes(model.parameters())
