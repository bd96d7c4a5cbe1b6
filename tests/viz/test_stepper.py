"""The stepper's frames, its page and its slides. test_browser.py drives the page."""

import html
import re
import sys
import zlib

import numpy as np
import pytest
from matplotlib.backends.backend_pdf import PdfPages

import tinygrad_edu as tg
from tests.viz.architectures import batch_of_six, transformer
from tests.viz.programs import with_batch_norm
from tinygrad_edu import Value, nn
from tinygrad_edu.viz import use_layout


def example(label="w"):
    w = Value(3.0, label=label)
    return tg.explain((w * 7).named("p") + w)


def captions(explanation, **options):
    """The plain text of each caption."""
    page = explanation._repr_html_(**options)
    found = re.findall(r'<div class="tg-caption".*', page)
    return [" ".join(html.unescape(re.sub("<[^>]*>", " ", text)).split()) for text in found]


def test_one_file_with_no_ids_and_no_addresses(tmp_path):
    example("<b>&").save(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert [path.name for path in tmp_path.iterdir()] == ["page.html"]
    assert not re.search(r'\b(id|href)=|src="(?!data:)|http:|https:|url\(|<b>&', page)
    with pytest.raises(ValueError, match=r"\.html or \.pdf"):
        example().save(tmp_path / "notes.py")


def test_a_folded_network_steps_by_its_matrices():
    model = nn.scalar.MLP(3, [4, 4, 1], seed=1)
    output = model([2.0, 3.0, -1.0])
    output.backward()
    shown = [text for text in captions(tg.explain(output)) if ", back to" in text]
    assert len(shown) == 10 and not re.search(r"\bv\d", " ".join(shown))
    gradient = " ".join(f"{w.grad + 0:.3g}" for neuron in model.layers[0].neurons for w in neuron.w)
    assert "z1 = W1 x + b1, back to W1" in shown[-2] and "= δ1 xᵀ" in shown[-2]
    assert shown[-2].endswith(f"= {gradient}")


@pytest.mark.parametrize(
    "loss, heading",
    [
        (lambda f: (a := f([1, 2]))[0] * a[1], "L = z2[0] · z2[1], back to z2"),
        (lambda f: sum(f([1, 2]) + f([3, 4])), "L = Σ z2, back to z2"),
        (lambda f: (a := f([1, 2]))[0] / a[1] + a[1] / a[0], "v1 = z2 / z2[[1, 0]]"),
    ],
)
def test_scalars_that_are_wired_in_other_ways(loss, heading):
    model = nn.scalar.MLP(2, [4, 2], "tanh", seed=0)
    assert heading in " ".join(captions(tg.explain(loss(model), names={})))


def test_a_wrapped_picture_steps_from_name_to_name():
    shown = " ".join(captions(with_batch_norm(tg.explain)))
    assert "logits = hidden W2 + b2, back to W2 rule ∂L/∂W2 = hiddenᵀ ∂L/∂logits" in shown
    assert not re.search(r"\bv\d", shown)


def test_a_cut_graph_says_what_it_leaves_out():
    y = Value(1.0)
    for _ in range(400):
        y = y.tanh()
    assert "showed 9 of the 400 steps" in captions(tg.explain(y), max_nodes=10)[-1]


def test_the_slides_have_a_page_for_each_frame(tmp_path):
    explanation = tg.explain((Value(np.eye(2), label="$W") @ [1.0, 2.0]).sum())
    slides = open(explanation.save(tmp_path / "steps.pdf"), "rb").read()  # noqa: SIM115
    assert len(re.findall(rb"/Type /Page\b", slides)) == len(captions(explanation)) == 7
    assert b"/MediaBox [ 0 0 960 540 ]" in slides


def test_each_slide_shows_its_own_frame(tmp_path, monkeypatch):
    pages = []
    monkeypatch.setattr(
        PdfPages, "savefig", lambda _, figure: pages.append([t.get_text() for t in figure.texts])
    )
    example().save(tmp_path / "steps.pdf")
    assert [number for number, texts in enumerate(pages) if "1…" in texts] == [5]
    assert "3. p = w · 7, back to w" in "".join(pages[6]) and "backward 3 / 3" in pages[6]


def long_skip():
    y = w = Value(0.5, label="w")
    for _ in range(11):
        y = y.tanh()
    return y + w


def test_no_type_in_the_file_of_slides_is_under_ten_points(tmp_path):
    tg.explain(batch_of_six()).save(tmp_path / "steps.pdf")
    streams = re.findall(rb"(?s)>>\nstream\n(.*?)endstream", (tmp_path / "steps.pdf").read_bytes())
    sizes = re.findall(rb"/F\d+ ([\d.]+) Tf", b"".join(map(zlib.decompress, streams)))
    assert len(sizes) > 500 and min(map(float, sizes)) >= 10


@pytest.mark.parametrize("loss, options", [(transformer, {}), (long_skip, {"wrap": False})])
def test_each_slide_shows_its_step_legibly(loss, options, tmp_path, monkeypatch):
    pages = []
    monkeypatch.setattr(PdfPages, "savefig", lambda _, figure: pages.append(figure.texts))
    tg.explain(loss()).save(tmp_path / "steps.pdf", **options)
    steps = 0
    for texts in pages:
        assert min(text.get_size() for text in texts) >= 10
        places = [(text.get_text().strip(), *text.get_position()) for text in texts]
        pictured = {text for text, x, y in places if 0 < x < 960 and 16 < y < 360}
        caption = "".join(text.get_text() for text in texts)
        if step := re.search(r"\d+\. (\S+) = .*?, back to (\S+?)rule", caption):
            steps += 1
            assert set(step.groups()) <= pictured
    assert steps > 10


def test_a_page_is_laid_out_once():
    formats = []
    use_layout(lambda dot, format, engine: formats.append(format) or '<svg width="1" height="1"/>')
    try:
        example()._repr_html_()
    finally:
        use_layout(None)
    assert formats == ["svg"]


def test_without_graphviz_the_steps_remain(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    monkeypatch.setenv("PATH", "")
    assert "pip install pygraphviz" in example()._repr_html_()
    assert "3. p = w · 7, back to w" in captions(example())[-2]
