import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb

import tinygrad_edu as tg
from tinygrad_edu import datasets, nn, plots

X, Y = datasets.xor()


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def shade_at(ax, point):
    """The class whose colour the picture has at a point."""
    ax.get_legend().set_visible(False)
    ax.figure.canvas.draw()
    column, row = ax.transData.transform(point).astype(int)
    pixel = np.asarray(ax.figure.canvas.buffer_rgba())[-row, column, :3] / 255
    return np.argmin([abs(0.8 + 0.2 * np.array(to_rgb(c)) - pixel).sum() for c in plots.COLOURS])


@pytest.mark.parametrize(
    "model",
    [lambda x: x[:, ::-1], lambda x: x[:, 0] - x[:, 1], lambda x: tg.sigmoid(x @ [[1], [-1]])],
    ids=["scores", "logit", "probability"],
)
def test_each_side_has_its_class_colour(model):
    ax = plots.decision_boundary(model, X, Y, resolution=20)
    assert [shade_at(ax, point) for point in [(0.3, 0.7), (0.7, 0.3)]] == [0, 1]


def test_given_axes_and_column_names_as_text():
    ax = plt.subplots()[1]
    frame = pd.DataFrame(X, columns=["$\\bad$", "b"])
    assert plots.decision_boundary(nn.MLP([2, 2]), frame, Y, ax=ax, resolution=5) is ax
    ax.figure.canvas.draw()
    assert ax.get_xlabel() == "$\\bad$"


def test_bad_input():
    with pytest.raises(ValueError, match="2 columns"):
        plots.decision_boundary(nn.MLP([3, 2]), np.ones((4, 3)), Y)
    with pytest.raises(ValueError, match="class labels"):
        plots.decision_boundary(nn.MLP([2, 2]), X, Y / 3)
