"""The stepper and a notebook in headless Chromium. They need the extra `browser` and Chromium."""

import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import tinygrad_edu as tg
from tests.viz.architectures import batch_of_six, residual, transformer
from tests.viz.programs import with_batch_norm
from tests.viz.test_stepper import example
from tinygrad_edu import nn

ROOT = Path(__file__).parents[2]

PROJECTOR, UPRIGHT, SIDEWAYS = (1280, 720), (390, 720), (720, 390)
EXPLANATIONS = {
    "main job": lambda: tg.explain(nn.cross_entropy(nn.MLP([2, 3, 3], seed=0)([0.8, -0.6]), 2)),
    "scalars": lambda: tg.explain(nn.scalar.MLP(3, [4, 4, 1], seed=1)([2.0, 3.0, -1.0])),
    "batch norm": lambda: with_batch_norm(tg.explain),
    "batch of six": lambda: tg.explain(batch_of_six()),
    "residual": lambda: tg.explain(residual()),
    "transformer": lambda: tg.explain(transformer()),
}

# Clicks through all frames, and reports what each shows.
EVERY_FRAME = """() => {
  const one = (selector) => document.querySelector(selector);
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const shown = (selector) => all(selector).filter((part) => !part.closest(".tg-off"));
  const hasText = (part) => [...part.childNodes].some((node) => node.data?.trim());
  const pixels = (part) => parseFloat(getComputedStyle(part).fontSize) * (part.getCTM?.().a ?? 1);
  const isInside = (part, room) => {
    const [a, b] = [part, room].map((element) => element.getBoundingClientRect());
    return a.left >= Math.max(b.left, 0) - 1 && a.right <= Math.min(b.right, innerWidth) + 1
      && a.top >= Math.max(b.top, 0) - 1 && a.bottom <= Math.min(b.bottom, innerHeight) + 1;
  };
  return all(".tg-caption").map(() => {
    const caption = one(".tg-caption:not(.tg-off)"), svg = one("svg"), now = one(".tg-now");
    const texts = shown("svg text");
    const scale = svg.getBoundingClientRect().width / svg.viewBox.baseVal.width;
    const frame = {
      heading: caption.querySelector("p").innerText,
      counter: one(".tg-phase").innerText,
      whole: all("*", caption).every((part) => isInside(part, one(".tg-captions"))),
      edges: shown(".edge.tg-lit > path").map((path) => isInside(path, one(".tg-picture"))),
      smallest: Math.min(...shown(".tg-live *").filter(hasText).map(pixels)),
      inView: shown(".node").filter((box) => isInside(box, one(".tg-picture")))
        .map((box) => box.querySelector("text").textContent.trim()),
      dots: caption.innerText.includes("⋮"),
      all: isInside(svg, one(".tg-picture")),
      equation: now && isInside(now, one(".tg-equations")) && now.innerText,
      texts: texts.map((text) => text.textContent),
      size: Math.min(...texts.map((text) => scale * text.getAttribute("font-size"))),
      type: parseFloat(getComputedStyle(caption).fontSize),
      marked: all(".tg-upstream, .tg-local", caption).map((part) =>
        [part.className, all("tr", part).length, all("td", part).length]),
    };
    one(".tg-next").click();
    return frame;
  });
}"""


def expect(locator):
    return pytest.importorskip("playwright.sync_api").expect(locator)


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=chromium, ignore_default_args=["--hide-scrollbars"]
        )


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert errors == []


@pytest.fixture
def open_saved(page, tmp_path):
    def open_saved(explanation, size=PROJECTOR):
        page.set_viewport_size({"width": size[0], "height": size[1]})
        page.goto(Path(explanation.save(tmp_path / "page.html")).as_uri())
        return page

    return open_saved


def test_forward_and_then_backward(open_saved):
    frames = open_saved(example()).evaluate(EVERY_FRAME)
    assert [(frame["heading"], frame["counter"]) for frame in frames[1:7]] == [
        ("1. p = w · 7", "forward 1 / 2"),
        ("2. L = p + w", "forward 2 / 2"),
        ("The backward pass starts with ∂L/∂L = 1.", "backward"),
        ("1. L = p + w, back to p", "backward 1 / 3"),
        ("2. L = p + w, back to w", "backward 2 / 3"),
        ("3. p = w · 7, back to w", "backward 3 / 3"),
    ]

    def frames_with(text):
        return [number for number, frame in enumerate(frames) if text in frame["texts"]]

    assert frames_with("21") == [1, 2, 3, 4, 5, 6, 7] and frames_with("24") == [2, 3, 4, 5, 6, 7]
    assert frames_with("1…") == [5] and frames_with("8") == [6, 7]


@pytest.mark.parametrize("size", [PROJECTOR, UPRIGHT, SIDEWAYS])
@pytest.mark.parametrize("name", EXPLANATIONS)
def test_the_caption_and_the_step_are_always_in_view_and_legible(name, size, open_saved):
    frames = open_saved(EXPLANATIONS[name](), size).evaluate(EVERY_FRAME)
    steps = [frame for frame in frames if ", back to" in frame["heading"]]
    assert len(steps) >= 7 and all(frame["edges"] == [True] for frame in steps)
    assert all(frame["whole"] and all(frame["edges"]) for frame in frames)
    assert min(frame["smallest"] for frame in frames) >= 12 - 1e-6
    assert frames[1]["heading"].split()[1] in frames[0]["inView"]
    assert steps[0]["heading"].split()[1] in frames[-1]["inView"]  # The loss.
    if size != SIDEWAYS:  # There two large matrices may not fit side by side.
        for step in steps:
            words = step["heading"].split()
            assert {words[1], words[-1]} <= set(step["inView"])


def test_a_caption_drops_entries_only_while_it_is_short_of_room(open_saved, page):
    frames = open_saved(EXPLANATIONS["batch of six"](), UPRIGHT).evaluate(EVERY_FRAME)
    page.locator("input").fill(str([frame["dots"] for frame in frames].index(True)))
    caption = expect(page.locator(".tg-caption:not(.tg-off)"))
    caption.to_contain_text("⋮")
    page.set_viewport_size({"width": 1920, "height": 1080})
    caption.not_to_contain_text("⋮")


def test_the_main_job_on_a_projector(open_saved):
    frames = open_saved(EXPLANATIONS["main job"]()).evaluate(EVERY_FRAME)
    assert all(frame["all"] and min(frame["size"], frame["type"]) >= 14 for frame in frames)
    (step,) = [frame for frame in frames if frame["heading"].endswith("back to a1")]
    assert step["marked"] == [["tg-local", 3, 9], ["tg-upstream", 3, 3]]
    assert step["equation"] == "δ1 = (W2ᵀ δ2) ⊙ tanh′(z1)"


def test_keys_and_play(open_saved, page):
    page.clock.install()
    open_saved(example())
    page.clock.pause_at(time.time() + 60)

    def frame_after(key=None, wait=0):
        if key:
            page.keyboard.press(key)
        page.clock.run_for(wait)
        return int(page.locator("input").input_value())

    keys = "ArrowLeft", "ArrowRight", "End", "ArrowLeft", "PageUp", "PageDown", "Home"
    assert [frame_after(key) for key in keys] == [0, 1, 7, 6, 5, 6, 0]
    assert [frame_after("Space", 3200), frame_after("Space", 5000)] == [3, 3]
    page.focus(".tg-previous")  # Now the space bar presses that button.
    assert frame_after("Space", 5000) == 2
    page.click(".tg-play")
    assert frame_after(wait=20_000) == 7 and page.inner_text(".tg-play") == "Play"


def test_several_on_one_page(page):
    label = "</script><img src=x onerror='throw 1'>&amp;"
    page.set_content(example()._repr_html_() * 2 + example(label)._repr_html_())
    page.locator(".tg-next").first.click(click_count=2)
    page.locator(".tg-stepper").last.press("ArrowRight")
    assert [slider.input_value() for slider in page.locator("input").all()] == ["2", "0", "1"]
    assert label in page.locator(".tg-caption:not(.tg-off)").last.inner_text()
    assert page.locator("img").count() == 0


@pytest.fixture
def jupyter(tmp_path):
    """The address of a server on a copy of the course, started as the README says."""
    pytest.importorskip("jupyterlab")
    for folder in "notebooks", "docs":
        shutil.copytree(ROOT / folder, tmp_path / "clone" / folder)
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    arguments = readme.partition("jupyter lab ")[2].partition("\n")[0].split()
    homes = {f"JUPYTER_{kind}_DIR": str(tmp_path / kind) for kind in ("CONFIG", "DATA", "RUNTIME")}
    offline = ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    offline.append("--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate")
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", *offline, *arguments],
        cwd=tmp_path / "clone",
        env={**os.environ, **homes},
        stderr=subprocess.PIPE,
        text=True,
    )
    try:
        address = r"(http://127\.0\.0\.1:\d+)/\S*(\?token=\w+)"
        found = (re.search(address, line) for line in server.stderr)
        host, token = next(filter(None, found)).groups()
        yield f"{host}/lab/tree/notebooks/{{}}{token}"
    finally:
        server.terminate()
        server.communicate()


def test_an_untrusted_notebook_shows_its_pictures_and_its_links_lead_on(jupyter, browser):
    page = browser.new_page(viewport={"width": 1200, "height": 12_000})  # All cells at once.
    page.goto(jupyter.format("03_backpropagation.ipynb"))
    page.wait_for_selector(".tg-still img", timeout=60_000)
    outputs = " ".join(page.locator(".jp-OutputArea").all_inner_texts())
    assert "<A picture" not in outputs and "Previous" not in outputs
    widths = page.locator(".jp-OutputArea img").evaluate_all("all => all.map(i => i.naturalWidth)")
    assert len(widths) == 3 and min(widths) > 300
    page.locator('.jp-MarkdownCell a[href*="docs"]').first.click()
    expect(page.locator(".jp-MarkdownViewer h1")).to_be_visible(timeout=30_000)
    page.close()
