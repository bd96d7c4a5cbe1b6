"""The command, as an instructor uses it."""

import json
import shutil
import subprocess
import sys
import zipfile
from urllib.request import urlopen

import pytest

from tests.playground.browsing import without_python
from tinygrad_edu.exercises import catalogue
from tinygrad_edu.playground.__main__ import main
from tinygrad_edu.playground.building import BUILDS, MARKER

pytestmark = pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
NEEDS_PYTEST = """from tinygrad_edu import exercises
@exercises.from_forward({"x": "n", "y": "n"})
def dot(x, y):
    "A product."
    import pytest; return x @ y  # The solution
"""


@pytest.fixture(scope="module")
def served(home, tmp_path_factory):
    """The built-in exercises, built over what version 1 left, and served by the command."""
    site = tmp_path_factory.mktemp("site")
    (site / "lib/pyodide").mkdir(parents=True)
    for name in MARKER, "content.js", "lib/python.zip", "lib/pyodide/asm.js", "lib/notes.txt":
        (site / name).write_text("mine")
    command = [sys.executable, "-m", "tinygrad_edu.playground", site, "--serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield site, next(line for line in process.stdout if line.startswith("Open")).split()[1]
        finally:
            process.terminate()


def test_the_site_is_small_and_replaces_only_its_own_files(served):
    site, address = served
    assert sum(file.stat().st_size for file in site.rglob("*")) < 30e6
    assert address.startswith("http://127.0.0.1:")
    assert urlopen(address + "lib/notes.txt").read() == b"mine"
    (build,) = site.glob(BUILDS)
    left = {file.name for file in site.rglob("*") if not file.is_relative_to(build)}
    assert left == {MARKER, "index.html", "page.js", "lib", "notes.txt"}


def test_each_statement_is_in_view_on_a_small_laptop(browser, served):
    with browser.new_context(viewport={"width": 1366, "height": 650}) as context:
        page = without_python(context, served[1] + "#view=exercises")
        assert page.locator("#picker option").count() == len(catalogue)
        for index in range(len(catalogue)):
            page.select_option("#picker", index=index)
            ends = [
                page.locator(part).bounding_box() for part in ("#statement > *", "#run", "main")
            ]
            statement, button, room = (box["y"] + box["height"] for box in ends)
            assert max(statement, button) <= room <= 650
            assert page.locator("#statement").evaluate("(s) => s.scrollHeight <= s.clientHeight")


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_ignores_no_part_of_the_site(home, tmp_path):
    shutil.copytree(home / "course", tmp_path / "course")
    (tmp_path / ".gitignore").write_text("lib/\nbuild/\ndist/\npackages/\n*.zip\n*.wasm\n")
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    command = ["git", "ls-files", "--others", "--ignored", "--exclude-standard"]
    assert subprocess.check_output(command, cwd=tmp_path) == b""


def test_only_the_files_that_the_sheet_needs_are_published(home):
    (archive,) = home.rglob("python.zip")
    with zipfile.ZipFile(archive) as packages:
        names = [name.partition("playground/sheet/")[2] for name in packages.namelist()]
    published = {name for name in names if name and "__pycache__" not in name}
    assert published == {"sheet.py", "powers.py", "power.txt"}


def refusal(folder, name, text, capsys):
    (folder / name).write_text(text)
    with pytest.raises(SystemExit, match="2"):
        main([str(folder / "site"), "--from", str(folder / name)])
    assert not (folder / "site").exists()
    return capsys.readouterr().err


def test_a_sheet_that_cannot_check_in_the_browser_is_refused(tmp_path, capsys):
    message = refusal(tmp_path, "sheet.py", NEEDS_PYTEST, capsys)
    assert "dot cannot check an answer" in message and "No module named 'pytest'" in message
    assert "solution" not in message


def test_a_notebook_that_cannot_load_in_the_browser_is_refused(tmp_path, capsys):
    (tmp_path / "outside.txt").write_text("2")
    (folder := tmp_path / "sheets").mkdir()
    first = "from pathlib import Path\nk = Path('../outside.txt').read_text()  # The solution"
    cells = [{"cell_type": "code", "source": source} for source in (first, NEEDS_PYTEST)]
    message = refusal(folder, "sheet.ipynb", json.dumps({"cells": cells}), capsys)
    assert "not in the browser" in message and "outside.txt" in message
    assert "solution" not in message


def test_a_sheet_that_does_not_run_at_all_is_refused(tmp_path, capsys):
    message = refusal(tmp_path, "sheet.py", "import absent\n" + NEEDS_PYTEST, capsys)
    assert "No module named 'absent'" in message and "Traceback" not in message
