import matplotlib.pyplot as plt
import numpy as np
import pytest

from tests.approximation.functions import hills, step, waves
from tests.plots.conftest import close_figures  # noqa: F401
from tests.plots.reading import legend, line, refused
from tinygrad_edu.approximation import error, plot_errors, plot_fit, relu_net, staircase


def test_curves_and_differences():
    model = staircase(np.sin, 8, (-3, 3))
    ax = plot_fit({"_a $b$": model}, np.sin, (-3, 3))
    assert legend(ax) == ["f", r" _a \$b\$"]
    x, heights = line(ax, r" _a \$b\$").T
    assert heights == pytest.approx(model(x[:, None]).data[:, 0])
    assert line(ax, "f")[:, 1] == pytest.approx(np.sin(x))
    assert ax.figure.axes[1].lines[0].get_ydata() == pytest.approx(heights - np.sin(x))


def test_no_stroke_crosses_a_jump():
    _, ax = plt.subplots()
    assert plot_fit(staircase(step, 8), step, ax=ax) is ax
    x, heights = line(ax, "f").T
    assert x[np.isnan(heights)] == pytest.approx([0.37])


def test_maps():
    model = relu_net(hills, 2)
    figure = plot_fit({"a": model, "b": model}, hills).figure
    assert [ax.get_title() for ax in figure.axes] == ["f", "a", "a − f", "f", "b", "b − f"]
    _, ax = plt.subplots()
    assert plot_fit(model, hills, ax=ax).get_title() == "net"
    with refused("three axes for each"):
        plot_fit({"a": model, "b": model}, hills, ax=ax)


def test_a_perfect_fit_to_a_constant_can_be_drawn():
    def flat(x, y):
        return 0 * x + 2

    figure = plot_fit(relu_net(flat, 1), flat).figure
    figure.canvas.draw()
    assert len(figure.axes) == 3
    assert plot_errors(flat, depths=[1, 2], epochs=0).get_yscale() == "linear"


def test_errors_against_width_and_depth():
    ax = plot_errors(waves, widths=[16, 4], epochs=5)
    assert legend(ax) == ["least squares", "staircase", "trained by Adam"]
    assert line(ax, "staircase").tolist() == [
        [n, error(staircase(waves, n), waves)] for n in (4, 16)
    ]
    ax = plot_errors(hills, depths=range(1, 3), epochs=0)
    assert legend(ax) == ["constructed"]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("depth (ReLU layers of width 6)", "L1 error")


@pytest.mark.parametrize(
    "call, words",
    [
        (lambda: plot_errors(waves), "one list of sizes"),
        (lambda: plot_errors(waves, widths=4), "one list of sizes"),
        (lambda: plot_errors(waves, widths=[4], depths=[4]), "one list of sizes"),
        (lambda: plot_errors(waves, widths=[]), "at least one"),
        (lambda: plot_errors(waves, widths=[4], epochs=-1), "epochs"),
        (lambda: plot_fit(relu_net(waves, 1), lambda x, y, z: x), "one or two axes"),
    ],
)
def test_bad_input(call, words):
    with refused(words):
        call()
