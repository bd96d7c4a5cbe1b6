import functools

import matplotlib.pyplot as plt
import numpy as np
import pytest

import tinygrad_edu as tg
from tests.plots.reading import legend, line, refused
from tinygrad_edu import nn, plots

VALUE, SLOPE = "σ(z)", "slope σ′(z)"


def titles(ax):
    return [each.get_title() for each in ax.figure.axes]


def filled_dots(ax):
    dots = [each for each in ax.lines if each.get_markerfacecolor() == each.get_color()]
    return [p for each in dots if each.get_marker() == "o" for p in each.get_xydata().tolist()]


def test_the_four_classic_ones():
    ax = plots.activations()
    assert titles(ax) == ["sign", "sigmoid", "ReLU", "leaky ReLU, α = 0.2"]
    formulas = [
        (np.sign, np.zeros_like),
        (lambda z: 1 / (1 + np.exp(-z)), lambda z: 1 / (2 + 2 * np.cosh(z))),
        (lambda z: np.maximum(z, 0), lambda z: 1.0 * (z > 0)),
        (lambda z: np.maximum(z, 0.2 * z), lambda z: np.where(z > 0, 1, 0.2)),
    ]
    for panel, pair in zip(ax.figure.axes, formulas, strict=True):
        for label, formula in zip([VALUE, SLOPE], pair, strict=True):
            z, heights = line(panel, label).T
            assert heights[z != 0] == pytest.approx(formula(z[z != 0]))
    dots = [filled_dots(panel) for panel in ax.figure.axes]
    assert dots == [[[0, 1]], [], [[0, 0]], [[0, 0.2]]]


@pytest.mark.parametrize(
    ("function", "dots"),
    [("sign", [[0, 1]]), (lambda z: 1 if z > 0.123 else 0, [[0.123, 0]])],
)
def test_no_stroke_crosses_a_jump(function, dots):
    ax = plots.activations(function, limits=(-1, 2))
    assert np.nanmax(abs(np.diff(line(ax, VALUE)[:, 1]))) == 0 and filled_dots(ax) == dots


def test_a_steep_stretch_is_no_jump():
    ax = plots.activations(lambda z: (1000 * z).tanh())
    assert np.isfinite(line(ax, VALUE)).all() and filled_dots(ax) == []


def test_no_slope_where_there_is_no_value():
    z, slope = line(plots.activations(tg.log), SLOPE).T
    assert np.isnan(slope[z < 0]).all() and slope[z > 0.1] == pytest.approx(1 / z[z > 0.1])


def test_the_slope_is_the_engines_and_parameters_keep_their_gradient():
    wrong, gain = tg.Op("wrong", np.sin, lambda grad, out, x: 7 * grad), tg.Value(2.0)
    with tg.no_grad():
        assert set(line(plots.activations(wrong), SLOPE)[:, 1]) == {7}
    assert set(line(plots.activations(lambda z: gain * z), SLOPE)[:, 1]) == {2} and gain.grad == 0


def test_titles():
    leaky = functools.partial(tg.leaky_relu, alpha=0.3)
    ax = plots.activations([tg.relu, nn.Activation("tanh"), np.sin, tg.cos, leaky])
    assert titles(ax) == ["ReLU", "tanh", "sin", "cos", "leaky ReLU, alpha = 0.3"]


def test_one_axes_for_all_or_one_for_each():
    one, pair = plt.subplots()[1], plt.subplots(2)[1]
    assert legend(plots.activations("tanh", "relu", ax=one)) == ["tanh", "ReLU", "slope"]
    assert line(one, "tanh")[-1] == pytest.approx([4, np.tanh(4)])
    assert plots.activations("tanh", "relu", ax=pair) is pair
    assert titles(pair[0]) == ["tanh", "ReLU"]
    with refused("or 4 for a panel each"):
        plots.activations(ax=pair)


def test_bad_input():
    with refused("Unknown activation"):
        plots.activations("rleu")
    with refused("from low to high"):
        plots.activations(limits=(1, 1))
    with refused("returned shape"):
        plots.activations(lambda z: z * np.ones(2))
