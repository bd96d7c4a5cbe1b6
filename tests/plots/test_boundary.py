import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import tinygrad_edu as tg
from tests.plots.reading import refused, shade_at
from tinygrad_edu import datasets, nn, plots

X, Y = datasets.xor()


@pytest.mark.parametrize(
    "model",
    [lambda x: x[:, ::-1], lambda x: x[:, 0] - x[:, 1], lambda x: tg.sigmoid(x @ [[1], [-1]])],
    ids=["scores", "logit", "probability"],
)
def test_each_side_has_its_class_colour(model):
    ax = plots.decision_boundary(model, X, Y, resolution=20)
    assert [shade_at(ax, point) for point in [(0.3, 0.7), (0.7, 0.3)]] == [0, 1]


def test_threshold():
    ax = plots.decision_boundary(lambda x: x[:, 0], X, Y, resolution=20, threshold=0.8)
    assert [shade_at(ax, point) for point in [(0.7, 0.5), (0.9, 0.5)]] == [0, 1]


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("activation", ["relu", lambda z: z if z > 0 else 0 * z])
def test_a_scalar_net_has_the_boundary_of_its_rows(activation, outputs):
    model = nn.scalar.MLP(2, [4, outputs], activation, seed=1)
    ours, by_rows = (
        [path.vertices.tolist() for each in ax.collections for path in each.get_paths()]
        for each_model in (model, lambda rows: model(rows))
        for ax in [plots.decision_boundary(each_model, X - 0.5, Y, resolution=8)]
    )
    assert len(ours) > 3 and ours == by_rows


def test_given_axes_and_column_names_as_text():
    ax = plt.subplots()[1]
    frame = pd.DataFrame(X, columns=["$\\bad$", "b"])
    assert plots.decision_boundary(nn.MLP([2, 2]), frame, Y, ax=ax, resolution=5) is ax
    ax.figure.canvas.draw()
    assert ax.get_xlabel() == "$\\bad$"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((nn.MLP([3, 2]), np.ones((4, 3)), Y), "2 columns"),
        ((nn.MLP([2, 2]), X, Y / 3), "class labels"),
        ((X, Y, nn.MLP([2, 2])), "The order is"),
        ((lambda x: x[0] - x[1], X, Y), "one row of scores"),
        ((lambda x: x * np.nan, X, Y), "not finite"),
    ],
)
def test_bad_input(arguments, words):
    with refused(words):
        plots.decision_boundary(*arguments)
