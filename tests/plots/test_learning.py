import matplotlib.pyplot as plt
import numpy as np
import pytest

from tests.plots.reading import legend, line, marks, refused
from tinygrad_edu import History, Value, plots

RUN = History([1.0, 0.1, 0.01], [2.0, 0.5, 0.6], [0.25, 0.5, 1.0])


def test_losses_and_accuracy_by_epoch():
    ax = plots.history(RUN)
    assert line(ax, "training").tolist() == [[1, 1], [2, 0.1], [3, 0.01]]
    assert line(ax, "validation")[:, 1].tolist() == RUN.validation_loss
    assert line(ax.figure.axes[1], "validation")[:, 1].tolist() == [25, 50, 100]


def test_one_given_axes_gets_the_losses_and_a_pair_gets_both():
    one, pair = plt.subplots()[1], plt.subplots(2)[1]
    assert plots.history(RUN, ax=one) is one and plots.history(RUN, ax=pair) is pair
    assert [len(ax.lines) for ax in [*one.figure.axes, *pair]] == [2, 2, 1]


def test_runs_to_compare():
    ax = plots.history({"a": RUN, 0.5: [Value(3), Value(2)], "c": np.linspace(1, 2, 50)})
    assert legend(ax) == ["a", "0.5", "c", "training", "validation"]
    assert line(ax, "0.5")[:, 1].tolist() == [3, 2]
    assert len({each.get_marker() for each in ax.get_legend().legend_handles[:3]}) == 3


@pytest.mark.parametrize(
    ("losses", "log", "scale"),
    [
        ([1, 0.01], None, "log"),
        ([1, 0.5], None, "linear"),
        ([1, 0.01, -1], None, "linear"),
        ([0, 0], None, "linear"),
        ([1, 0.01], False, "linear"),
        ([1, 0.5], True, "log"),
    ],
)
def test_scale(losses, log, scale):
    assert plots.history(losses, log=log).get_yscale() == scale


def test_losses_off_the_scale_are_marked_on_the_frame():
    ax = plots.history([1, 100, 0, 1e-320, 1e308, np.inf, np.nan])
    assert [marks(ax, m) for m in "vd^X"] == [[[3, 0]], [[4, 0]], [[5, 1]], [[6, 1], [7, 1]]]
    assert len(legend(ax)) == 5


def test_a_diverging_run_does_not_flatten_the_others():
    ax = plots.history({"good": [1, 0.01], "bad": [1, 1e30]})
    assert ax.get_ylim() == pytest.approx((0.005, 100))
    assert plots.history([1, 1e30]).get_ylim()[1] > 1e30


@pytest.mark.parametrize(
    ("runs", "words"),
    [
        (History(), "at least one epoch"),
        ({}, "empty"),
        ([RUN, RUN], "by name"),
        (None, "tg.fit"),
        (np.ones((2, 3)), "dictionary"),
        ([1, -1], "log=False"),
    ],
)
def test_bad_input(runs, words):
    with refused(words):
        plots.history(runs, log=True)
