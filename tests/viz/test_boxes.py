"""Pictures of graphs."""

import graphviz
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tinygrad_edu as tg
from tests.helpers import NAN, drawn_text
from tinygrad_edu import Value


def test_draw_special_characters():
    for label in ["a|b", "{x}", "<w>", 'say"hi', "end\\", "x:0"]:
        assert label in drawn_text(tg.Value(1.0, label=label) * 2.0)


def test_draw_awkward_graphs():
    y = tg.Value(1.0)
    for _ in range(2000):
        y = y + 1.0
    assert "digraph" in tg.draw(y).source
    # Two variables with one label are still two variables.
    assert drawn_text(tg.Value(1.0, label="twin") * tg.Value(1.0, label="twin")).count("twin") >= 2


def test_labels_values_and_gradients():
    a = Value(3.0, label="a")
    y = a * a + Value([0.25, 0.5], label="v").sum()
    y.backward()
    text = drawn_text(y)
    assert all(part in text for part in ["9.75", "grad6", "[0.25, 0.5]", "[1, 1]", "sum", "*"])
    assert tg.draw(a * a).source.count("->") == 2


@given(st.text(max_size=30) | st.text("\\N<>&;'\"{}|[]#amp/b \n", max_size=12))
def test_any_label_stays_text(label):
    visible = "".join(c for c in label if c.isprintable() and not c.isspace())
    assert (
        "".join(drawn_text(Value(1.5, label=label)).split()) == f"{visible or 'leaf'}value1.5grad0"
    )


def test_large_and_odd_tensors():
    text = drawn_text(tg.concatenate([Value(np.arange(600.0)), Value([]), [NAN]]))
    assert all(part in text for part in ["shape 600", "0 to 599", "empty", "nan"])


def test_a_cut_graph_says_so():
    y = sum(Value(np.ones(5000)))
    assert "left out" in drawn_text(y) and "left out" not in drawn_text(y.detach() + 1)
    assert tg.draw(y, max_nodes=10).source.count("<table") == 10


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
