"""In the browser: no new sheet, Load or download loses an answer."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.playground.browsing import (
    CUBE,
    RIGHT_DELTA,
    code_of,
    download,
    load,
    marks,
    open_exercise,
    run,
    serving,
    type_in,
    without_python,
)
from tinygrad_edu import exercises
from tinygrad_edu.exercises.statements import SECTION
from tinygrad_edu.playground.__main__ import main

expect = pytest.importorskip("playwright.sync_api").expect
VERSION_1 = Path(__file__).with_name("version_1")  # As that version's page wrote them
# Next week's sheet is a notebook. Only the numbers of `cube` change, and not its statement.
CELLS = [
    "%pip install tinygrad_edu\n%load_ext autoreload\nfrom tinygrad_edu import exercises",
    '@exercises.from_reference({"x": "n"})\ndef double(x):\n    "Doubling."\n'
    "    import late\n    return late.FACTOR * x\ndisplay(double)",
    '%%time\n@exercises.from_forward({"x": "n"})\ndef cube(x):\n'
    '    "Cubes <b>and</b> </script>."\n    return (x**4).sum()',
]


@pytest.fixture(scope="module")
def next_week(home, tmp_path_factory):
    """The instructor's folder, once another sheet has been built into the same site."""
    later = Path(shutil.copytree(home, tmp_path_factory.mktemp("later") / "www"))
    cells = [{"cell_type": "code", "source": source} for source in CELLS]
    (later / "late.py").write_text("FACTOR = 2")
    (later / "next.ipynb").write_text(json.dumps({"cells": cells}))
    assert main([str(later / "course/week 1"), "--from", str(later / "next.ipynb")]) == 0
    return later


def test_next_weeks_sheet_arrives_and_keeps_all_answers(browser, home, next_week, tmp_path):
    with serving(home) as server, browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.goto(server.site)
        for name, code in ("output_delta", RIGHT_DELTA), ("cube", CUBE):
            open_exercise(page, name)
            assert "passed" in run(page, code)
        page.goto("about:blank")
        server.home = next_week
        page.goto(server.site + "#view=exercises")
        expect(page.locator("#picker")).to_contain_text("1. Doubling")
        assert "✓" not in page.inner_text("#picker")
        expect(page.locator("#changed")).to_be_visible()
        assert code_of(page) == CUBE and page.inner_text("#progress") == "0 of 2 passed"
        assert "passed" in run(page, "def cube(x):\n    return 4 * x**3\n")
        expect(page.locator("#changed")).to_be_hidden()
        page.select_option("#picker", "cube_earlier_1")
        assert code_of(page) == CUBE and page.is_disabled("#run")

        text = download(page, tmp_path).read_text()
        assert SECTION.findall(text) == ["double", "cube", "cube_earlier_1", "output_delta"]
        assert marks(tmp_path, next_week / "next.ipynb")["cube"] == "1"
        assert marks(tmp_path, home / "sheet.py")["output_delta"] == "1"
        page.evaluate("localStorage.clear()")
        load(page, text)
        assert download(page, tmp_path).read_text() == text
        open_exercise(page, "double")
        assert "passed" in run(page, "def double(x):\n    return x + x\n")


def test_a_changed_statement_keeps_an_unfinished_answer_too(browser, server):
    with browser.new_context() as context:
        page = without_python(context, server.site + "#view=exercises&name=cube")
        type_in(page, "first try")
        type_in(page, "second try")

        def change(route):
            route.fulfill(
                response=(old := route.fetch()), body=old.text().replace('k": "', 'k": "+')
            )

        context.route("**/content.js", change)
        page.reload()
        expect(page.locator("#changed")).to_be_visible()
        type_in(page, "third try")
        type_in(page, "fourth try")
        assert page.locator("optgroup option").all_text_contents() == ["cube_earlier_1"]
        page.select_option("#picker", "cube_earlier_1")
        assert code_of(page) == "second try"


def test_a_tab_that_stayed_open_gets_the_new_sheet(browser, home, next_week):
    with serving(home) as server, browser.new_context() as context:
        page = without_python(context, server.site + "#view=exercises")
        server.home = next_week
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
        expect(page.locator("#picker")).to_contain_text("1. Doubling")


@pytest.mark.parametrize("is_script_cached", [False, True])
def test_the_cached_page_of_version_1_gives_way(browser, home, tmp_path, is_script_cached):
    """With all of it in the cache, that takes a reload: the browser asks the server for nothing."""
    (old := tmp_path / "course/week 1").mkdir(parents=True)
    (old / "page.js").write_text("document.title = 'Version 1';")
    (old / "index.html").write_text('<script type="module" src="page.js"></script>')
    os.utime(old / "index.html", (1e9, 1e9))  # The server goes by its date.
    with serving(tmp_path) as server, browser.new_context() as context:
        page = context.new_page()
        page.goto(server.site)
        server.home = home
        if is_script_cached:
            page.reload()
        else:
            page.evaluate("fetch('page.js', {cache: 'reload'}).then((reply) => reply.text())")
            page.goto("about:blank")
            page.goto(server.site)
        expect(page.locator(".cm-content")).to_contain_text("the graph follows")


def test_the_stored_work_of_version_1_opens_whole(browser, server, tmp_path):
    stored = json.loads((VERSION_1 / "storage.json").read_text())
    with browser.new_context() as context:
        page = without_python(context, server.site)
        page.evaluate("(stored) => Object.assign(localStorage, stored)", stored)
        page.close()
        page = context.new_page()
        page.goto(server.site)
        expect(page.locator(".cm-content")).to_contain_text("# Mine")
        page.click("nav >> text=Exercises")
        expect(page.locator("#progress")).to_have_text("1 of 2 passed")  # `cube` has changed.
        assert (
            (VERSION_1 / "answers.py.txt")
            .read_text("utf-8")
            .startswith(download(page, tmp_path).read_text("utf-8"))
        )
        assert SECTION.findall((tmp_path / "answers.py").read_text("utf-8"))[-1] == "relu_slope"


def test_the_download_of_version_1_loads_whole(page, tmp_path):
    text = (VERSION_1 / "answers.py.txt").read_text("utf-8")
    open_exercise(page, "cube")
    load(page, text)
    assert page.inner_text("#progress") == "1 of 2 passed"
    before_the_stub = text.partition("\n\n# %% Exercise: tanh_slope")[0]
    assert download(page, tmp_path).read_text("utf-8") == before_the_stub


def test_load_never_puts_a_stub_over_an_answer(page, home, tmp_path):
    open_exercise(page, "output_delta")
    run(page, RIGHT_DELTA)
    exercises.Sheet.from_file(home / "sheet.py").write_starter(tmp_path / "starter.py")
    answer = "# Three of them\nfactors = []\nfactors.append(3)\n"
    answer += "def cube(x):\n    return factors[0] * x**2\n"
    load(page, (tmp_path / "starter.py").read_text("utf-8") + answer)
    assert page.inner_text("#progress") == "2 of 2 passed"
    stub = "def output_delta(z, y):\n    raise NotImplementedError  # Later\n"
    load(page, f"# %% Exercise: output_delta\n{stub}")
    assert page.inner_text("#status") == "Answers loaded from a.py: 0"  # There was no question.
    assert code_of(page) == RIGHT_DELTA
    open_exercise(page, "cube")
    assert code_of(page).endswith(answer)


def test_a_pasted_section_line_splits_no_answer(page, home, tmp_path):
    names = ["cube", "output_delta ", "δ", "cube (part of this answer)"]
    code = CUBE.replace("def cube", "".join(f"# %% Exercise: {n}\n" for n in names) + "def cube")
    open_exercise(page, "cube")
    type_in(page, code)
    text = download(page, tmp_path).read_text("utf-8")
    row = marks(tmp_path, home / "sheet.py")
    assert (row["cube"], row["problem"]) == ("1", "")
    page.evaluate("localStorage.clear()")
    open_exercise(page, "cube")
    load(page, text)
    assert code_of(page) == code
