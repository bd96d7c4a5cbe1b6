from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.contour import ContourSet

from tests.plots.reading import legend, line, marks, refused
from tinygrad_edu import Value, plots

STEPS = [[-1.2, 1.0], [0.0, 0.0], [1.0, 1.0]]


def rosenbrock(w):
    return (1 - w[0]) ** 2 + 100 * (w[1] - w[0] ** 2) ** 2


def bowl(w):
    return (w**2).sum()


def contours(ax):
    (found,) = [each for each in ax.collections if isinstance(each, ContourSet)]
    return found


@pytest.mark.parametrize(
    "f",
    [lambda w: np.exp(w[0]) + np.mean(w), lambda w: w[0].exp() + w.mean()],
    ids=["NumPy", "Values"],
)
def test_contours_lie_at_their_heights(f):
    drawn = contours(plots.path(f, STEPS, resolution=40))
    assert len(drawn.levels) > 8
    for level, path in zip(drawn.levels, drawn.get_paths(), strict=True):
        x, y = path.vertices.T
        assert np.exp(x) + (x + y) / 2 == pytest.approx(level, abs=0.01)


def test_rosenbrocks_valley_has_contours_and_labels():
    drawn = contours(plots.path(rosenbrock, STEPS))
    assert drawn.levels[0] < 2 and drawn.levels[-1] > 200
    assert len(drawn.labelTexts) >= 3
    for text in drawn.labelTexts:
        assert rosenbrock(text.get_position()) == pytest.approx(float(text.get_text()), rel=0.1)


@pytest.mark.parametrize(
    "points", [STEPS, np.array(STEPS), [Value(p) for p in STEPS], SimpleNamespace(path=STEPS)]
)
def test_the_path_with_its_start_and_end(points):
    ax = plots.path(bowl, {"mine": points}, resolution=5)
    assert line(ax, "mine").tolist() == STEPS and legend(ax) == ["mine", "start", "end"]
    assert marks(ax, "o") == STEPS[:1] and marks(ax, "*") == STEPS[-1:]
    assert all(ax.viewLim.contains(*point) for point in STEPS)


@pytest.mark.parametrize("tail", [[], [[1e300, 1e300]], [[np.inf, 0], [np.nan, np.nan]]])
@pytest.mark.parametrize("others", [{}, {"good": STEPS}])
def test_a_diverging_path_ends_on_the_frame(tail, others):
    wild = [[(-3.0) ** k, (-3.0) ** k / 2] for k in range(9)] + tail
    ax = plots.path(bowl, {"wild": wild, **others}, resolution=5)
    ((x, y),) = marks(ax, "X")
    assert ax.viewLim.width < 30 and "diverges" in legend(ax)
    assert y == pytest.approx(x / 2) and abs(ax.viewLim.get_points() - [x, y]).min() < 1e-9


def test_gathering_speed_downhill_is_not_diverging():
    points = [[1 - 2.0**k / 1000, 0] for k in range(10)]
    assert marks(plots.path(bowl, points, resolution=5), "*") == points[-1:]


def test_limits_one_point_a_flat_function_and_one_that_is_partly_undefined():
    ax = plots.path(lambda w: np.log(w).sum(), [[1, 1]], limits=((-1, 2), (-3, 4)), resolution=20)
    assert (ax.get_xlim(), ax.get_ylim()) == ((-1, 2), (-3, 4))
    assert np.vstack([path.vertices for path in contours(ax).get_paths()]).min() > 0
    assert marks(plots.path(lambda w: 1, [[0, 0], [0, 0]], resolution=5), "*") == [[0, 0]]


def test_f_cannot_write_to_the_path():
    def careless(w):
        w *= 2
        return bowl(w)

    points = np.array([[1.0, 0], [2, 0], [100, 0]])
    plots.path(careless, points, resolution=5)
    assert points[:, 0].tolist() == [1, 2, 100]


@pytest.mark.parametrize(
    ("f", "points", "words"),
    [
        (STEPS, bowl, "The order is"),
        (bowl, np.ones((4, 3)), "2 numbers"),
        (bowl, [], "2 numbers"),
        (bowl, [SimpleNamespace(path=STEPS)], "by name"),
        (bowl, [[np.nan, 0]], "finite point"),
        (lambda w: w**2, STEPS, "not one number"),
        (lambda w: None, STEPS, "return"),
        (lambda w: np.nan, STEPS, "all over"),
    ],
)
def test_bad_input(f, points, words):
    with refused(words):
        plots.path(f, points, resolution=5)
