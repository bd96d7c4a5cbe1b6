import numpy as np
import pytest

from tests.plots.reading import legend
from tinygrad_edu import datasets, plots

X, Y = datasets.spiral(5)


@pytest.mark.parametrize("y", [Y, Y[:, None], np.eye(3)[Y]], ids=["labels", "column", "one-hot"])
def test_each_class_has_its_rows(y):
    ax = plots.data(X, y)
    assert legend(ax) == ["class 0", "class 1", "class 2"]
    for k, points in enumerate(ax.collections):
        assert np.array_equal(points.get_offsets(), X[k == Y])


@pytest.mark.parametrize("labels", [[-1, 1], [-1, 0, 1], [False, True], range(7)])
def test_classes_differ_in_colour_and_in_marker(labels):
    drawn = plots.data(X[: len(labels)], labels).collections
    assert len({each.get_facecolor().tobytes() for each in drawn}) == len(labels)
    assert len({each.get_paths()[0].vertices.tobytes() for each in drawn}) == len(labels)


def test_points_without_classes():
    ax = plots.data(X)
    assert np.array_equal(ax.collections[0].get_offsets(), X) and ax.get_legend() is None
