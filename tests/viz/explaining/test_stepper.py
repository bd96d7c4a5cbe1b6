"""The stepper page. The tests that drive it need Chromium, and are skipped without it."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

import tinygrad_edu as tg
from tinygrad_edu import Value, nn

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
in_a_browser = pytest.mark.skipif(not CHROMIUM, reason="needs chromium")

DRIVER = """<script>
const errors = [];
window.onerror = (message) => errors.push(message);
const steppers = [...document.querySelectorAll(".tg-stepper")];
const seen = (parent, selector) =>
  [...parent.querySelectorAll(selector)].filter((part) => part.getClientRects().length);
const state = (stepper = steppers[0]) => ({
  frame: Number(stepper.querySelector("input").value),
  caption: seen(stepper, ".tg-caption").map((caption) => caption.innerText).join("|"),
  texts: [...stepper.querySelectorAll("svg text")]
    .filter((text) => !text.closest(".tg-off")).map((text) => text.textContent),
  edges: seen(stepper, ".edge.tg-lit").length,
});
const click = (name, stepper = steppers[0]) => stepper.querySelector(".tg-" + name).click();
const press = (key, target = document.body) =>
  target.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
const wait = (time) => new Promise((done) => setTimeout(done, time));
(async () => { SCENARIO })().then((result) => {
  const requests = performance.getEntriesByType("resource").length;
  document.body.textContent = "RESULT" + JSON.stringify({ result, errors, requests });
});
</script>"""


def drive(page, scenario, tmp_path):
    """Run a scenario in the page, and return what it returns."""
    path = tmp_path / "driven.html"
    path.write_text(page + DRIVER.replace("SCENARIO", scenario), encoding="utf-8")
    quiet = "gpu quic background-networking component-update sync"
    flags = ["--headless", "--no-first-run", *(f"--disable-{name}" for name in quiet.split())]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")  # Chromium does not start as root without it.
    flags += [f"--user-data-dir={tmp_path / 'profile'}", "--virtual-time-budget=60000"]
    command = [CHROMIUM, *flags, "--dump-dom", path.as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    report = json.loads(html.unescape(re.search(r"RESULT(\{.*\})", dom)[1]))
    assert report["errors"] == [] and report["requests"] == 0
    return report["result"]


def example(label="w"):
    w = Value(3.0, label=label)
    return tg.explain((w * 7).named("p") + w)


def saved(explanation, tmp_path):
    explanation.save(tmp_path / "page.html")
    return (tmp_path / "page.html").read_text(encoding="utf-8")


@in_a_browser
def test_forward_and_then_backward(tmp_path):
    scenario = "return [...Array(9)].map(() => { const s = state(); click('next'); return s; });"
    states = drive(saved(example(), tmp_path), scenario, tmp_path)
    assert [state["frame"] for state in states] == [0, 1, 2, 3, 4, 5, 6, 7, 7]
    assert [state["caption"].splitlines()[0] for state in states[1:7]] == [
        "p = w · 7",
        "L = p + w",
        "The backward pass starts with ∂L/∂L = 1.",
        "1. L = p + w, back to p",
        "2. L = p + w, back to w",
        "3. p = w · 7, back to w",
    ]
    assert [state["edges"] for state in states[3:8]] == [0, 1, 1, 1, 0]

    def frames_with(text):
        return [state["frame"] for state in states[:8] if text in state["texts"]]

    assert frames_with("21") == [1, 2, 3, 4, 5, 6, 7] and frames_with("24") == [2, 3, 4, 5, 6, 7]
    assert frames_with("1…") == [5] and frames_with("8") == [6, 7]


@in_a_browser
def test_keys_and_play(tmp_path):
    scenario = """
        const frames = [];
        const after = (action) => { action(); frames.push(state().frame); };
        for (const key of ["ArrowLeft", "ArrowRight", "End", "ArrowLeft", "Home"])
            after(() => press(key));
        click("play"); await wait(3200); after(() => click("play"));
        await wait(5000); after(() => click("previous"));
        press(" "); await wait(20000); after(() => {});
        return [frames, steppers[0].querySelector(".tg-play").textContent];
    """
    frames, button = drive(saved(example(), tmp_path), scenario, tmp_path)
    assert frames == [0, 1, 7, 6, 0, 3, 2, 7] and button == "Play"


@in_a_browser
def test_several_on_one_page(tmp_path):
    label = "</script><img src=x onerror='errors.push(1)'>&amp;"
    twice = example()._repr_html_()
    page = f"<meta charset=utf-8><body>{twice}{twice}{example(label)._repr_html_()}"
    scenario = """
        click("next"); click("next"); press("ArrowRight"); press("ArrowRight", steppers[2]);
        return [steppers.map((stepper) => state(stepper)), document.images.length];
    """
    states, images = drive(page, scenario, tmp_path)
    assert [state["frame"] for state in states] == [2, 0, 1]
    assert label in states[2]["caption"] and images == 0


def test_one_file_with_no_ids_and_no_addresses(tmp_path):
    page = saved(example("<b>&"), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["page.html"]
    assert not re.search(r"\b(id|src|href)=|http|url\(|<b>", page)
    with pytest.raises(ValueError, match=r"\.html"):
        example().save(tmp_path / "notes.py")


def test_a_large_graph_says_what_it_leaves_out(tmp_path):
    model = nn.scalar.MLP(2, [16, 16, 1], seed=0)
    page = saved(tg.explain(sum(model([i, 1.0]) for i in range(10))), tmp_path)
    assert re.search(r"showed [\d,]+ of the [\d,]+ steps", page) and len(page) < 2_000_000
