import numpy as np
import pytest

from tests.plots.reading import line, refused, shade_at
from tinygrad_edu import Value, datasets, nn, plots

X, Y = datasets.moons(10)


@pytest.mark.parametrize("points", [None, X * [10, 1]], ids=["alone", "with points"])
@pytest.mark.parametrize(
    ("w", "b"), [([1, 2], -1), ([3, 0], 1), ([0, -1], 0), ([1, -1], 500), ([1e-200, 2e-200], 0)]
)
def test_the_line_its_sides_and_a_right_angle_on_screen(w, b, points):
    ax = plots.hyperplane(w, b, points)
    ax.figure.canvas.draw()
    ends, arrow = line(ax, "wᵀx + b = 0"), ax.texts[0]
    unit = w / np.hypot(*w)
    assert ends @ unit + b / np.hypot(*w) == pytest.approx([0, 0], abs=1e-9)
    foot, tip = np.array([arrow.xyann, arrow.xy])
    on_screen = np.diff(ax.transData.transform([foot, tip]), axis=0)[0]
    assert on_screen / np.hypot(*on_screen) == pytest.approx(unit, abs=1e-6)
    assert ax.viewLim.contains(*foot) and ax.viewLim.contains(*tip)
    for artist in [*ax.collections, *ax.texts]:
        artist.set_visible(False)
    assert [shade_at(ax, foot + side * (tip - foot)) for side in (-0.5, 0.5)] == [0, 1]


@pytest.mark.parametrize(("b", "side"), [(-1, 0), (0, 1), (1, 1)])
def test_zero_weights_put_the_whole_plane_on_one_side(b, side):
    ax = plots.hyperplane([0, 0], b)
    assert shade_at(ax, (0, 0)) == side and "no hyperplane" in ax.get_title() and not ax.lines


@pytest.mark.parametrize(
    "model",
    [
        nn.Linear(2, 1),
        nn.MLP([2, 1], output="sign"),
        nn.scalar.Neuron(2),
        nn.scalar.Layer(2, 1),
        nn.scalar.MLP(2, [1]),
    ],
    ids=repr,
)
def test_a_model_of_one_neuron(model):
    *weights, bias = model.parameters()
    for weight, numbers in zip(weights, [1.0, 2.0] if weights[1:] else [[[1, 2]]], strict=True):
        weight.data = numbers
    bias.data = -1.0
    assert plots.hyperplane(model, X=X, y=Y).get_title() == "w = (1, 2),  b = −1"


def test_the_arrow_steps_aside_for_a_point():
    ax = plots.hyperplane([0, 1], 0, [[-1, -1], [1, 1], [0, 0.2]])
    assert abs(ax.texts[0].xy[0]) > 0.3


def test_values_as_weights():
    assert plots.hyperplane([Value(1), Value(2)], Value(3)).get_title() == "w = (1, 2),  b = 3"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (([1, 2, 3], 0), "2 weights and 1 bias"),
        ((nn.Linear(2, 2),), "2 weights and 1 bias"),
        (([1, np.nan], 0), "finite"),
        ((nn.MLP([2, 1, 1]),), "not a single neuron"),
        ((nn.Sequential("tanh", nn.Linear(2, 1)),), "not a single neuron"),
        ((nn.scalar.Layer(2, 2),), "not a single neuron"),
        ((nn.Linear(2, 1), X, Y), "X=X"),
        (([1, 2], 0, None, Y), "no X"),
    ],
)
def test_bad_input(arguments, words):
    with refused(words):
        plots.hyperplane(*arguments)
