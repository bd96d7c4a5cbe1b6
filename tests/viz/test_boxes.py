"""Pictures of graphs: what a box and an arrow say."""

import graphviz
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinygrad_edu as tg
from tests.helpers import NAN, NAN_IS_MEANT, drawn_text
from tests.ops.cases import PRIMITIVES, calls
from tests.viz.reading import Drawn
from tinygrad_edu import Value


def test_draw_special_characters():
    for label in ["a|b", "{x}", "<w>", 'say"hi', "end\\", "x:0"]:
        assert (
            drawn_text(tg.Value(1.0, label=label) * 2.0).count(label) == 2
        )  # Also in the formula.


@given(st.text(max_size=30) | st.text("\\N<>&;'\"{}|[]#amp/b \n", max_size=12))
def test_any_label_stays_text(label):
    visible = "".join(c for c in label if c.isprintable() and not c.isspace())
    assert "".join(drawn_text(Value(1.5, label=label)).split()) == f"{visible}parametervalue1.5"
    result = (Value(1.5, label=label) - 1).named(label)
    assert "".join(Drawn(result).box(result).split()).startswith(visible)


def test_baydins_example():
    x1, x2 = Value(2.0, label="x1"), Value(5.0, label="x2")
    product, sine = x1 * x2, x2.sin()
    y = (x1.log() + product - sine).named("y")
    y.backward()
    drawn = Drawn(y)
    assert drawn.box(x1) == "x1 parameter value 2 grad 5.5"
    assert drawn.box(product) == "x1 * x2 value 10 grad 1"
    assert (drawn.value(y), drawn.grad(x2)) == ("11.65", "1.716")
    slopes = [drawn.slope(*use) for use in [(product, 0), (product, 1), (sine, 0), (y, 1)]]
    assert slopes == ["5", "2", "0.2837", "-1"]
    assert drawn.single_boxes == 7


def test_each_use_has_an_arrow():
    a = Value(3.0)
    twice = a + a
    assert len(set(Drawn(twice).edge_ids.values())) == 2
    assert tg.draw(twice).source.count("->") == 2
    assert "50 uses" in drawn_text(tg.stack([a] * 50))


def test_kinds_are_told_in_words():
    w, x = Value(2.0), Value(3.0, requires_grad=False)
    w.requires_grad = False
    y = Value(1.0) * w * x + 4
    for _ in range(2):
        text = drawn_text(y)
        assert [text.count(kind) for kind in ["parameter", "frozen", "input", "constant"]] == [
            1
        ] * 4
        assert y.parents[1].data == 4  # This makes a Value of the 4, which is still a constant.


def test_drawing_changes_nothing_and_shows_the_forward_pass():
    w = Value(2.0)
    y = w * 3
    w.data = 7.0
    assert Drawn(y).value(w) == "2"
    assert y.parents[1].is_literal and w.read_grad() is None


def test_no_gradients_before_backward_unless_given():
    w = Value(2.0)
    y = w * 3
    assert "grad" not in drawn_text(y) and "zero" not in drawn_text(y)
    assert Drawn(y, {w: np.float64(42)}).grad(w) == "42"


def test_the_order_of_operands():
    a, b, m = Value(1.0, label="a"), Value(2.0, label="b"), Value(np.eye(2), label="m")
    for result, heading in [
        (b - a, "b − a"),
        (2 / a, "2 / a"),
        ((-2) ** b, "(-2) ** b"),
        (a.exp() - b, "• − b"),
        ((a + b).named("a+b") / a, "(a+b) / a"),
        (Value(1.0, label="twin") / Value(1.0, label="twin"), "twin1 / twin2"),
        (m.T @ m, "• @ m"),
        (m.sum(axis=1), "sum(m, axis=1)"),
        (m.sum(), "sum(m)"),
        (m[1, ::2], "m[1, ::2]"),
    ]:
        assert Drawn(result).box(result).startswith(heading + " ")
    for result in a.exp() / b.exp(), Value(1.0) / Value(1.0):
        drawn = Drawn(result)
        assert drawn.box(result).startswith("1st / 2nd")
        assert [drawn.arrow(result, position)[:3] for position in (0, 1)] == ["1st", "2nd"]


@NAN_IS_MEANT
@pytest.mark.parametrize(
    ("function", "at", "shown"),
    [
        (tg.relu, -1.0, "0 ○ zero"),
        (tg.relu, [-1.0, 1.0], "0 1 ○ 1 of 2 zero"),
        (tg.sigmoid, 20.0, "2.061e-09 ▼ vanishing"),
        (tg.sqrt, 0.0, "inf ▲ not finite"),
        (tg.sqrt, [1.0, -1.0], "0.5 nan ▲ 1 of 2 NaN"),
        (lambda x: x * 1e-200, np.ones(100), "all 1e-200 norm 1e-199 ▼ vanishing"),
        (lambda x: x * 2, np.ones(100), "all 2 norm 20"),
    ],
)
def test_flags(function, at, shown):
    x = Value(at)
    y = function(x).sum()
    y.backward()
    assert Drawn(y).grad(x) == shown


def test_large_and_odd_tensors():
    y = tg.concatenate([Value(np.arange(600.0)), Value([]), [NAN]])
    y.backward(np.ones(601))
    text = drawn_text(y)
    assert all(part in text for part in ["shape 600", "0 to 599", "empty", "1 of 601 NaN"])


@pytest.mark.parametrize("name", PRIMITIVES)
@settings(max_examples=5)
@given(data=st.data())
def test_every_primitive_draws(name, data):
    function, point = data.draw(calls(name))
    leaves = [Value(x) for x in point]
    y = function(*leaves)
    y.backward(np.ones(y.shape))
    drawn = Drawn(y)
    assert all(drawn.value(node) and drawn.grad(node) for node in [y, *leaves])


def test_a_broken_rule_still_draws():
    y = tg.Op("mine", np.exp, lambda grad: grad)(Value(0.0, label="x"))
    assert Drawn(y).box(y) == "mine(x) value 1"


def test_files_and_notebooks_without_dot(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    picture = tg.draw(Value(1.0) + 2)
    assert isinstance(picture, graphviz.Digraph)
    assert "<svg" in picture._repr_mimebundle_()["image/svg+xml"]
    assert picture.copy().pipe("pdf").startswith(b"%PDF")
    assert picture.render(tmp_path / "a", format="png") == str(tmp_path / "a.png")
    picture.render("b.svg", tmp_path / "new")
    picture.render(outfile=tmp_path / "c.pdf")
    assert sorted(p.name for p in tmp_path.rglob("*.*")) == ["a.png", "b.svg", "c.pdf"]
    with pytest.raises(ValueError, match="svg"):
        picture.pipe("docx")
    with pytest.raises(TypeError, match="Value"):
        tg.draw(3.0)


@pytest.mark.parametrize("option", [{"direction": "up"}, {"fold": "layer"}, {"max_nodes": 0}])
def test_bad_options(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        tg.draw(Value(1.0), **option)


def test_a_batch_has_its_samples_in_rows():
    assert "x W1ᵀ + b1" in drawn_text(tg.nn.MLP([2, 2])(np.eye(2)))
    assert "x W1ᵀ + b1" in drawn_text(sum(tg.nn.scalar.MLP(3, [4, 1], seed=0)(np.eye(3))))
    assert "W1 x + b1" in drawn_text(tg.nn.MLP([2, 2])([1, 2]))


def test_a_loop_over_samples_folds():
    w, b = Value(1.0, label="w"), Value(0.0, label="b")
    assert "sum of 10 terms" in drawn_text(sum((w * i + b - 2 * i) ** 2 for i in range(10)))
