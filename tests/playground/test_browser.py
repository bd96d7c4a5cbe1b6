"""The built site in headless Chromium: its views, its limits and its layout."""

import io
from urllib.parse import urlencode

import pytest
from matplotlib.image import imread

from tests.playground.browsing import (
    CUBE,
    DELTA,
    RIGHT_DELTA,
    SQUARE,
    download,
    marks,
    run,
    serving,
    type_in,
    without_python,
)

expect = pytest.importorskip("playwright.sync_api").expect


def test_the_graph_follows_an_edit_and_steps(page):
    square = page.locator("#picture svg").get_by_text("289", exact=True)
    expect(page.locator("#picture svg")).to_contain_text("tanh")
    expect(square).to_have_count(0)
    type_in(page, SQUARE.format(17.0))
    expect(square).to_be_visible()
    page.focus(".tg-stepper")
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".edge.tg-lit")).to_have_count(1)


def test_the_arrow_keys_still_step_once_an_edit_is_drawn(page):
    run(page, SQUARE.format(2.0))
    type_in(page, "import time\ntime.sleep(1)\n" + SQUARE.format(17.0))
    page.focus(".tg-stepper")
    expect(page.locator("#picture svg").get_by_text("289", exact=True)).to_be_visible()
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".edge.tg-lit")).to_have_count(1)


def test_the_examples_end_in_the_delta_equations(page):
    page.select_option("#picker", label="Two layers, and the δ equations")
    expect(page.locator("#picture")).to_contain_text("δ1 = (W2ᵀ δ2) ⊙ σ′(z1)")


def test_a_finished_network_is_legible_and_not_cut_off_below(page):
    page.select_option("#picker", index=2)
    expect(page.locator("#picture svg")).to_contain_text("W2")
    assert page.locator("#picture svg text").first.bounding_box()["height"] >= 12
    assert page.locator(".tg-picture").evaluate("(room) => room.scrollHeight <= room.clientHeight")


def test_text_fits_its_box(page):
    page.select_option("#picker", index=2)
    expect(page.locator("#picture svg")).to_contain_text("W2")
    overhang = """(nodes) => Math.max(...nodes.map((node) => {
        const shapes = [...node.querySelectorAll("polygon, path")];
        return node.getBBox().width - Math.max(...shapes.map((shape) => shape.getBBox().width));
    }))"""
    assert page.locator("#picture .node").evaluate_all(overhang) < 3


def test_the_faulty_line_is_marked_and_its_correction_passes(page):
    page.click("text=Check my gradient")
    assert "the slope of tanh is missing" in run(page)
    assert page.inner_text(".faulty").strip() == "dZ1 = W2.T @ dZ2"
    page.click(".faulty")
    page.keyboard.press("End")
    page.keyboard.type("; dZ1 *= 1 - A1**2")
    expect(page.locator(".faulty")).to_have_count(0)
    page.keyboard.press("ControlOrMeta+Enter")
    expect(page.locator("#report")).to_contain_text("passed")


def test_a_pasted_script_is_checked_without_a_call(page):
    page.click("text=Check my gradient")
    code = "x = np.arange(3.0)\nloss = x @ x\ndx = 3 * x\n"
    assert "Line 3" in run(page, code)
    assert page.inner_text(".faulty").strip() == "dx = 3 * x"


def test_python_starts_from_compiled_code(page):
    code = "import json, numpy, os\nprint(json.__file__[-4:], os.path.exists(numpy.__cached__))"
    assert ".pyc True" in run(page, code)


def test_the_stepper_is_dark_on_a_dark_page(page):
    def brightness(scheme):
        page.emulate_media(color_scheme=scheme)
        return imread(io.BytesIO(page.locator(".tg-stepper").screenshot()))[..., :3].mean()

    assert brightness("dark") < 0.25 and brightness("light") > 0.75


def test_stop_ends_an_endless_loop_and_the_next_run_works(page):
    type_in(page, "while True: print('again')")
    expect(page.locator("#output")).to_contain_text("The rest is left out")
    page.click("#stop")
    expect(page.locator("#error")).to_contain_text("Stopped at line 1:  while True:")
    expect(page.locator("#loading")).to_be_visible()
    assert "169" in run(page, SQUARE.format(13.0))


def test_a_long_sum_is_freed(page):
    code = SQUARE.format(13.0) + "print(sum(tg.Value(2.0) for _ in range(100_000)).data)"
    assert "200000.0" in run(page, code)


def test_different_arrays_get_different_boxes(page):
    code = """import itertools, numpy as np, tinygrad_edu as tg
rows = np.array(list(itertools.product([1.0, -1.0, 8.0], repeat=3)))
w = tg.Value(np.ones(3))
summary = tg.explain(sum(w * row for row in rows).sum()).summary
print("Gradient", summary["∂L/∂w"].value, "and", summary.forward[-1].value)
tg.Value(1.0)
"""
    assert "Gradient [72. 72. 72.] and 216.0" in run(page, code)


def test_a_nan_is_found(page):
    code = SQUARE.format(13.0) + "print(tg.check.find_nan(tg.Value([1.0, 0.0]).log().sum()))"
    assert "log made -inf at entry [1]" in run(page, code)


def test_a_crash_of_python_is_survived(page):
    assert "Python crashed" in run(page, "import os\nos._exit(1)")
    assert "169" in run(page, SQUARE.format(13.0))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("type('V', (), {'__neg__': lambda v: -v})().__neg__()", "RecursionError"),
        ("input()", "has no input()"),
        ("tg.plots.history([2.0, 1.0])", "no other packages"),
        ("import threading; threading.Thread().start()", "has no threads"),
    ],
)
def test_an_error_marks_its_line(page, line, words):
    assert words in run(page, f"import tinygrad_edu as tg\n{line}\n")
    assert page.inner_text(".faulty") == line


def test_text_stays_text_and_code_cannot_put_a_script_in(page):
    tag = "<img src=x onerror=window.ran=1>"
    shown = run(page, f"{SQUARE.format(1.0)}loss.label = '{tag}'\nprint(loss.label)")
    assert page.inner_text("#output") == f"{tag}\n" and shown.count(tag) > 1
    forged = (
        f"{tag}<script>window.ran=1</script><svg onload=window.ran=1></svg><p id=editor>Forged"
        f"<a href=javascript:1>link</a><style>body{{display:none}}</style><iframe></iframe>"
    )
    code = (
        "import tinygrad_edu as tg\n"
        "class Forged(tg.viz.explaining.explanation.Explanation):\n"
        f"    _repr_html_ = lambda self, **options: {forged!r}\n"
        "Forged(tg.Value(1.0) * 2)"
    )
    assert "Forged" in run(page, code)
    assert page.locator("#picture :is(img, script, a, style, iframe, [id], [onload])").count() == 0
    assert page.evaluate("window.ran") is None


def test_code_cannot_reach_another_server(page, home):
    with serving(home) as other:
        code = f"import js\nr = js.XMLHttpRequest.new()\nr.open('GET', '{other.site}', False)\n"
        assert "NetworkError" in run(page, code + "r.send()")
        assert other.asked == []
    page.requests[:] = [url for url in page.requests if url != other.site]  # It was only tried.


def test_a_link_waits_for_a_click_and_replaces_nothing(page, server):
    run(page, SQUARE.format(5.0))
    page.click("#share")
    link = page.evaluate("navigator.clipboard.readText()")
    run(page, "mine = 1")
    page.goto(link)
    expect(page.locator("#linked")).to_be_visible()
    page.focus(".cm-content")
    page.keyboard.type("# An edit\n")
    page.wait_for_timeout(1000)
    expect(page.locator("#waiting")).to_be_visible()
    assert "25" in run(page)
    page.select_option("#picker", index=0)
    assert page.inner_text(".cm-content") == "mine = 1"


def test_exercises_from_writing_to_marking_and_back(page, home, tmp_path):
    page.click("nav >> text=Exercises")
    assert "not started" in run(page)
    assert "(1 - a)" not in run(page, DELTA.format(""))
    assert page.inner_text(".faulty").strip() == "delta = (a - y)"
    for level in "123":
        page.click("#hint")
        expect(page.locator("#hints")).to_contain_text(f"{level} of 3 hints")
    assert "(a - y) * a * (1 - a)" in page.inner_text("#hints")
    assert "passed" in run(page, RIGHT_DELTA)
    page.select_option("#picker", index=1)
    expect(page.locator("#statement")).to_contain_text("Cubes <b>and</b> </script>")
    run(page, CUBE)
    expect(page.locator("#progress")).to_have_text("2 of 2 passed")
    file = download(page, tmp_path)
    assert [*marks(tmp_path, home / "sheet.py").values()] == ["answers.py", *"112", ""]

    page.evaluate("localStorage.clear()")
    type_in(page, "newer = 1")
    with page.expect_event("dialog", lambda dialog: dialog.dismiss() or "cube" in dialog.message):
        page.set_input_files("#file", file)
    expect(page.locator("#file")).to_have_value("")
    assert page.inner_text(".cm-content") == "newer = 1"
    page.once("dialog", lambda dialog: dialog.accept())
    page.set_input_files("#file", file)
    expect(page.locator("#progress")).to_have_text("2 of 2 passed")
    expect(page.locator(".cm-content")).to_contain_text("return helper(x)")


def test_work_survives_a_reload_and_a_second_tab(browser, server):
    with browser.new_context() as context:
        first, second = (without_python(context, server.site + "#view=exercises") for _ in "12")
        type_in(first, "one")
        expect(second.locator(".cm-content")).to_have_text("one")
        second.select_option("#picker", index=1)
        type_in(second, "two")
        first.keyboard.type(" more")
        for page, text in (first, "one more"), (second, "two"):
            page.reload()
            expect(page.locator(".cm-content")).to_have_text(text)


def test_full_storage_is_reported_and_the_work_stays_in_the_tab(browser, server):
    with browser.new_context() as context:
        page = without_python(context, server.site)
        expect(page.locator("#unsaved")).to_be_hidden()
        page.evaluate("() => { Storage.prototype.setItem = () => { throw Error('full'); }; }")
        type_in(page, "mine")
        expect(page.locator("#unsaved")).to_be_visible()
        page.select_option("#picker", index=1)
        page.select_option("#picker", index=0)
        expect(page.locator(".cm-content")).to_have_text("mine")


def test_a_download_that_fails_is_reported(browser, server):
    with browser.new_context() as context:
        context.route("**/*.wasm", lambda route: route.fulfill(status=404))
        page = context.new_page()
        page.goto(server.site)
        expect(page.locator("#error")).to_contain_text("pyodide.asm.wasm did not arrive")


def test_a_link_is_shown_while_python_loads(browser, server):
    with browser.new_context() as context:
        page = without_python(context, f"{server.site}#{urlencode({'code': 'δ = 1 + 1 # & %'})}")
        expect(page.locator(".cm-content")).to_have_text("δ = 1 + 1 # & %")
        expect(page.locator("#loading")).to_be_visible()


def test_the_keyboard_gets_into_the_editor_and_out(page):
    page.focus("#picker")
    page.keyboard.press("Tab")
    expect(page.locator(".cm-content")).to_be_focused()
    page.keyboard.press("Escape")
    page.keyboard.press("Tab")
    expect(page.locator("#run")).to_be_focused()
    page.focus("#share")
    page.keyboard.press("Tab")
    expect(page.locator("#results")).to_be_focused()  # So that a long report can be scrolled.


@pytest.mark.parametrize("view", ["see", "check", "exercises"])
def test_nothing_sticks_out_on_a_phone(page, view):
    page.set_viewport_size({"width": 390, "height": 720})
    page.click(f"nav [value={view}]")
    assert run(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.parametrize("size", [(1366, 650), (390, 720)], ids=["laptop", "phone"])
def test_each_finished_graph_shows_the_loss(page, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    for index in range(page.locator("#picker option").count()):
        page.select_option("#picker", index=index)
        page.wait_for_selector("body:not(.busy)")
        page.locator(".tg-stepper").evaluate("(stepper) => stepper.scrollIntoView()")
        loss = page.locator("#picture .node").filter(has=page.get_by_text("L", exact=True))
        expect(loss).to_be_in_viewport(ratio=0.99)
