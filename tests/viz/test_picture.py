"""Pictures as files and in notebooks, and the Graphviz behind them."""

import base64
import sys

import pytest

import tinygrad_edu as tg
from tests.viz.architectures import transformer
from tests.viz.reading import Drawn
from tinygrad_edu import Value, nn, viz


@pytest.fixture
def no_graphviz(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    monkeypatch.setenv("PATH", "")


def test_a_notebook_gets_a_png_too():
    shown = tg.draw(Value(1.0) + 2)._repr_mimebundle_()
    assert base64.b64decode(shown["image/png"]).startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["g.eps", "g.PS"])
def test_postscript_is_refused(name, tmp_path):
    picture = tg.draw(Value(1.0, label="δ"))
    for write in picture.render, picture.save:
        with pytest.raises(ValueError, match=r"Latin-1.*PDF"):
            write(tmp_path / name)
    assert list(tmp_path.iterdir()) == []


def test_without_graphviz_only_the_layout_is_lost(no_graphviz, tmp_path):
    picture = tg.draw(Value(1.0, label="w") + 2)
    assert "digraph" in picture.source
    assert "pip install pygraphviz" in picture._repr_mimebundle_()["text/plain"]
    with pytest.raises(ImportError, match="pip install pygraphviz"):
        picture.render(tmp_path / "g.svg")


def test_another_graphviz_can_stand_in(no_graphviz):
    viz.use_layout(lambda dot, format, engine: f"{dot[:7]} as {format} by {engine}")
    try:
        assert tg.draw(Value(1.0)).pipe("svg") == b"digraph as svg by dot"
        assert tg.draw(nn.MLP([2, 2])).pipe("svg") == b"digraph as svg by neato"
    finally:
        viz.use_layout(None)


@pytest.mark.parametrize("depth, box, count", [(2, "Attention", 2), (12, "Block", 12)])
def test_a_transformer_fits_a_slide_with_its_inner_modules_folded(depth, box, count):
    loss = transformer(depth)
    loss.backward()
    drawn = Drawn(loss)
    assert drawn.text.count(box) == count and "fold=False opens them" in drawn.text
    assert drawn.width <= 1280 and drawn.height <= 720  # So its text is at least 12 pixels high.


def test_modules_stay_open_on_request_and_where_one_box_would_hide_it_all():
    for options in {"fold": False}, {"boxes": nn.MLP}:
        assert "Attention" not in tg.draw(transformer(), **options).source
    assert "MLP" not in tg.draw(nn.MLP([2] * 15)([1.0, 2.0]).sum()).source
