import math

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.approximation.functions import hills, step, waves
from tinygrad_edu import nn, optim
from tinygrad_edu.approximation import error, relu_net, sigmoid_net, staircase, trained_like


def shapes(model):
    return [weight.shape for weight in model.parameters()[::2]]


@pytest.mark.parametrize("width, figure", [(4, 0.88), (16, 0.12), (64, 0.030), (256, 0.0075)])
def test_the_staircase_reproduces_the_course_figures(width, figure):
    model = staircase(waves, width)
    assert shapes(model) == [(width, 1), (1, width)]
    assert (model[0].weight.data == 4 * width).all()
    assert float(f"{error(model, waves):.2g}") == figure


@pytest.mark.parametrize("width, figure", [(4, 0.58), (16, 0.0017), (64, 0.00058)])
def test_least_squares_beats_the_course_figures(width, figure):
    model = sigmoid_net(waves, width)
    assert shapes(model) == [(width, 1), (1, width)]
    assert error(model, waves) < figure


@pytest.mark.parametrize(
    "f, n, depth, figure",
    [
        *[(waves, 1, *row) for row in [(2, 0.36), (8, 0.041), (64, 0.00059)]],
        *[(hills, 2, *row) for row in [(2, 0.39), (8, 0.10), (128, 0.005)]],
    ],
)
def test_width_n_plus_4_beats_the_course_figures(f, n, depth, figure):
    model = relu_net(f, depth)
    assert shapes(model) == [(n + 4, n), *[(n + 4, n + 4)] * (depth - 1), (1, n + 4)]
    assert {layer.function for layer in model[1::2]} == {"relu"}
    assert error(model, f, norm="L1") < figure


@pytest.mark.parametrize(
    "construct, size, norm, stall", [(sigmoid_net, 64, "max", 0.5), (relu_net, 8, "L1", 0.1)]
)
def test_training_the_same_shape_stalls(construct, size, norm, stall):
    model = construct(waves, size)
    trained = trained_like(model, waves)
    assert repr(trained) == repr(model)
    assert stall / 2 < error(trained, waves, norm=norm) < 2 * stall


def test_training_works_on_any_scale():
    def f(x, y):
        return 5000 + 3 * x - 100 * y

    box = [(1900, 2000), (-1, 2)]
    assert error(trained_like(nn.MLP([2, 1]), f, box), f, box) < 0.01


@pytest.mark.parametrize("construct", [sigmoid_net, relu_net])
@pytest.mark.parametrize(
    "f, box",
    [
        (lambda x: 1 / (1 + x * x), [(-5, 5)]),
        (lambda t: 1e6 * np.sin(t / 50), [(1900, 2100)]),
        (lambda x, y: np.exp(-x * x - y * y / 4), [(-2, 1), (-1, 3)]),
        (lambda x, y, z: np.sin(x * y) + z * z, [(0, 1), (1, 2), (-1, 0)]),
    ],
)
def test_other_functions_on_other_boxes(construct, f, box):
    X = np.random.default_rng(0).uniform(*np.transpose(box), (500, len(box)))
    y = f(*X.T)
    assert abs(construct(f, 64, box)(X).data[:, 0] - y).mean() < 0.005 * np.ptp(y)


@pytest.mark.parametrize("f, width", [(step, 64), (lambda x, y: np.cos(20 * x * y), 36)])
def test_no_huge_weights_cancel(f, width):
    model = sigmoid_net(f, width)
    n = model[0].weight.shape[1]
    X = np.random.default_rng(0).random((500, n))
    single = nn.MLP([n, width, 1], "sigmoid", dtype=np.float32)
    for rounded, exact in zip(single.parameters(), model.parameters(), strict=True):
        rounded.data = exact.data.astype(np.float32)
    assert abs(model[2].weight.data).max() <= 30 * np.ptp(1.0 * f(*X.T)) + 0.1
    assert abs(single(X).data - model(X).data).max() < 1e-3


@pytest.mark.parametrize("construct", [staircase, sigmoid_net, relu_net])
def test_the_nets_can_be_drawn_and_trained_further(construct):
    model, X = construct(waves, 4), np.linspace(0, 1, 50)[:, None]
    assert "W1" in [parameter.label for parameter in model.parameters()]
    assert tg.draw(model).source
    optimizer = optim.Adam(model.parameters(), lr=1e-5)
    history = tg.fit(model, X, waves(X), nn.mse_loss, optimizer, 20, progress=False)
    assert history.loss[-1] < history.loss[0]


@pytest.mark.parametrize("construct", [staircase, sigmoid_net, relu_net])
@pytest.mark.parametrize(
    "f, same",
    [
        (math.sin, np.sin),
        (lambda x: x if x > 0 else 0, tg.relu),
        (lambda x: x * np.max(x), np.square),  # It runs on arrays, with another meaning.
        (lambda x: np.negative(x, out=x), np.negative),  # It runs on arrays only, and changes them.
        (lambda x: 3, lambda x: 3 + 0 * x),
        (lambda x: math.sin(x) / x, lambda x: np.sinc(x / np.pi)),
    ],
)
def test_any_way_of_writing_f(construct, f, same):
    X = np.linspace(-1, 1, 9)[:, None]
    ours, theirs = (construct(each, 4, (-1, 1))(X).data for each in (f, same))
    assert ours == pytest.approx(theirs, abs=1e-7)


@pytest.mark.parametrize(
    "call, words",
    [
        (lambda: sigmoid_net([1, 2], 4), "must be a function"),
        (lambda: sigmoid_net(waves, 0), "width must be a whole number"),
        (lambda: sigmoid_net(waves, 10**9), "4096 or less"),
        (lambda: relu_net(waves, 10**9), "2048 or less"),
        (lambda: relu_net(waves, 4, (1, 0)), "from low to high"),
        (lambda: relu_net(waves, 4, (0, np.inf)), "from low to high"),
        (lambda: relu_net(waves, 4, 5), "from low to high"),
        (lambda: relu_net(hills, 4, [(0, 1)]), "a range for each"),
        (lambda: relu_net(lambda a, b, c, d: a, 4), "the limit is 3"),
        (lambda: relu_net(lambda p: p[0] * p[1], 4), "one number for each axis"),
        (lambda: relu_net(np.log, 4, (-1, 1)), "f is nan at x = -0.9"),
        (lambda: relu_net(math.log, 4, (-1, 1)), "f failed at x = -0.9"),
        (lambda: relu_net(lambda x: [x, x], 4), "one net for each"),
        (lambda: relu_net(lambda x: 1j * x, 4), "complex"),
        (lambda: staircase(hills, 4), "Use a sigmoid net"),
        (lambda: trained_like(waves, nn.MLP([1, 1])), "The order is"),
    ],
)
def test_bad_input(call, words):
    with pytest.raises((TypeError, ValueError, IndexError), match=words):
        call()
