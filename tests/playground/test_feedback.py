"""In the browser: feedback is about the code beside it, and no request is dropped."""

import pytest

from tests.playground.browsing import (
    CUBE,
    DELTA,
    RIGHT_DELTA,
    SQUARE,
    open_exercise,
    run,
    type_in,
    without_python,
)

expect = pytest.importorskip("playwright.sync_api").expect
SLOWLY = "import time\ntime.sleep(1.5)\n"  # Longer than a run that is not wanted may take
ENDLESS = "def cube(x):\n    i = 0\n    while i < 3: same(i)\ndef same(i):\n    return i\n"


def edit(page, server):
    page.focus(".cm-content")
    page.keyboard.type("#")


def reset(page, server):
    page.once("dialog", lambda dialog: dialog.accept())
    page.click("#reset")


def edit_in_another_tab(page, server):
    with without_python(page.context, page.url) as other:
        type_in(other, "other = 1")
        expect(page.locator(".cm-content")).to_have_text("other = 1")


@pytest.mark.parametrize("change", [edit, reset, edit_in_another_tab])
@pytest.mark.parametrize("view", ["exercises", "check"])
def test_a_pass_goes_when_the_code_changes(page, server, view, change):
    page.click(f"nav [value={view}]")
    code = "x = np.arange(3.0)\nloss = x @ x\ndx = 2 * x\n" if view == "check" else RIGHT_DELTA
    assert "passed" in run(page, code)
    change(page, server)
    assert "passed" not in page.inner_text("#results") and "✓" not in page.inner_text("#picker")


def test_a_pass_that_arrives_after_an_edit_is_not_shown(page, server):
    open_exercise(page, "cube")
    run(page)
    type_in(page, SLOWLY + CUBE)
    page.click("#run")
    edit(page, server)
    page.wait_for_selector("body:not(.busy)")
    assert "passed" not in page.inner_text("#results") and "✓" not in page.inner_text("#picker")


def test_a_failure_stays_through_an_edit_and_says_so(page, server):
    open_exercise(page, "cube")
    assert "has changed" not in run(page, "def cube(x):\n    return None\n")
    edit(page, server)
    assert "has changed" in (shown := page.inner_text("#results")) and "returns None" in shown
    assert "has changed" not in run(page)


def test_the_last_hint_corrects_only_the_code_that_is_there(page):
    open_exercise(page, "output_delta")
    run(page, DELTA.format(""))
    for _ in range(3):
        page.click("#hint")
    expect(page.locator("#hints")).to_contain_text("For your own code")
    type_in(page, RIGHT_DELTA)
    page.click("#hint")
    expect(page.locator("#hints")).not_to_contain_text("For your own code")


def test_a_check_is_not_dropped_for_what_follows_it(page):
    open_exercise(page, "cube")
    type_in(page, SLOWLY + CUBE)
    page.click("#run")
    page.click("#hint")
    expect(page.locator("#hints")).to_contain_text("no hints")
    assert "cube: passed" in page.inner_text("#report")

    type_in(page, SLOWLY + CUBE + "print('from cube')")
    page.click("#run")
    open_exercise(page, "output_delta")
    assert "from cube" not in run(page, RIGHT_DELTA)
    assert page.inner_text("#progress") == "2 of 2 passed"


def test_an_endless_loop_is_explained_and_stop_names_its_line(page):
    open_exercise(page, "cube")
    run(page, CUBE)
    type_in(page, ENDLESS)
    page.click("#run")
    page.click("#hint")
    expect(page.locator("#slow")).to_contain_text("at line 3:  while i < 3: same(i)")
    expect(page.locator("#slow")).to_contain_text("endless loop")
    page.click("#stop")
    expect(page.locator("#error")).to_contain_text("Stopped at line 3:  while i < 3: same(i)")
    expect(page.locator(".faulty")).to_contain_text("while i < 3")
    expect(page.locator("#hints")).to_contain_text("no hints")
    assert "passed" not in page.inner_text("#results") and page.is_hidden("#slow")


def test_stop_names_the_line_of_one_long_call_and_fades_the_picture(page):
    run(page, SQUARE.format(2.0))
    type_in(page, "import time\nprint('Asleep')\ntime.sleep(1000)")
    expect(page.locator("#slow")).to_contain_text("at line 3")
    page.click("#stop")
    expect(page.locator("#error")).to_contain_text("Stopped at line 3")
    expect(page.locator("#picture")).to_have_css("opacity", "0.45")
    assert "169" in run(page, SQUARE.format(13.0))


def test_an_endless_loop_that_is_corrected_needs_no_stop(page):
    type_in(page, "print('Begun')\nwhile True: pass")
    expect(page.locator("#output")).to_contain_text("Begun")
    assert "169" in run(page, SQUARE.format(13.0))


def test_a_statement_that_fails_is_shown_and_costs_no_pass(page):
    open_exercise(page, "cube")
    shown = run(page, f"{CUBE}print(cube(x))\n")
    assert "cube: passed" in shown and "Line 5:  print(cube(x))\nNameError" in shown


def test_an_error_inside_the_sheet_does_not_quote_it(page):
    open_exercise(page, "cube")
    shown = run(page, "import powers\ndef cube(x):\n    powers.int = None\n    return x\n")
    run(page, "import powers\ndel powers.int")
    assert "The exercise cube itself raised TypeError" in shown and "read_text" not in shown
    shown = run(page, "import powers\ndef cube(x):\n    return powers.inverse(0)\n")
    assert "at line 3, return powers.inverse(0)" in shown and "Not for students" not in shown


def test_a_stray_last_line_costs_no_pass(page):
    open_exercise(page, "cube")
    assert "cube: passed" in run(page, f"{CUBE}cube = cube(2.0)\n")


def test_a_long_check_of_code_without_a_loop_is_not_blamed_on_it(page):
    open_exercise(page, "cube")
    type_in(page, f"import powers\nexec('def power():\\n while True: pass', vars(powers))\n{CUBE}")
    page.click("#run")
    expect(page.locator("#slow")).to_contain_text("Still working on your code")
    page.click("#stop")
    expect(page.locator("#error")).to_have_text("Stopped.")


def test_the_views_cannot_be_pressed_before_they_work(browser, server):
    with browser.new_context() as context:
        context.route("**/app.js", lambda route: route.abort())
        page = context.new_page()
        page.goto(server.site)
        expect(page.locator("nav button:disabled")).to_have_count(3)
