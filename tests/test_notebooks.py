"""Every notebook of the course runs, and reads well without being run."""

import functools
import itertools
import re
from decimal import Decimal

import nbformat
import pytest

from tests.notebooks import FOLDER, PATHS, outputs, read, run

LARGEST = 300_000  # Bytes.
NUMBER = re.compile(r"(?<![\w.])-?\d+(?:,\d{3})*(?:\.\d*)?(?:e[-+]\d+)?")
NOISE = Decimal("1e-5")  # Smaller numbers are mostly errors of rounding, which vary by machine.

every_notebook = pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)


def prose(notebook):
    """The text of the Markdown cells, without their code."""
    text = "\n\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    return re.sub(r"```.*?```", "", text, flags=re.DOTALL)


def has_picture(notebook):
    kinds = (kind for output in outputs(notebook) for kind in output.get("data", {}))
    return any(kind.startswith("image/") for kind in kinds)


def complaints(notebook):
    """Errors, and what went to standard error: warnings and progress bars."""
    found = [o for o in outputs(notebook) if o.output_type == "error" or o.get("name") == "stderr"]
    # matplotlib says this once on a new machine, if it is slow.
    return [output for output in found if "building the font cache" not in output.get("text", "")]


def links(text):
    """The files that some Markdown links to, each with the heading after its # if it has one."""
    found = re.findall(r"\]\(([^)#\s]+)#?([^)\s]*)\)", re.sub(r"`[^`]*`|\$[^$]+\$", "", text))
    return [(target, heading) for target, heading in found if "://" not in target]


def dead_links(text):
    def is_alive(path, heading):
        if not (heading and path.exists()):
            return path.exists()
        titles = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
        return heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]

    return [link for link in links(text) if not is_alive(FOLDER / link[0], link[1])]


def text_of(cell):
    """What a cell prints, and the text and formulas of what it displays."""
    shown = (o.get("data") or {"text/plain": o.get("text", "")} for o in cell.outputs)
    return "\n".join(data.get(kind, "") for data in shown for kind in ("text/plain", "text/latex"))


def says_the_same(stored, fresh, numbers=True):
    """The same words, and numbers that differ by at most 1 in their last digit."""

    def words(text):
        text = text if numbers else re.sub(r"\b(inf|nan)\b", "0", text)
        return "".join(NUMBER.sub("#", text).split())

    def is_near(*pair):
        a, b = (Decimal(number.replace(",", "")) for number in pair)
        last_digit = min(a.as_tuple().exponent, b.as_tuple().exponent)
        slack = Decimal(10) ** last_digit if "." in "".join(pair) else 0
        return abs(a - b) <= slack or max(abs(a), abs(b)) < NOISE

    close = map(is_near, NUMBER.findall(stored), NUMBER.findall(fresh))
    return words(stored) == words(fresh) and (not numbers or all(close))


@functools.cache
def run_twice(path):
    """Run All, and then each cell again from the last to the first, so after all later ones."""
    notebook = read(path)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    cells = [cell for cell in cells if "timed" not in cell.metadata.get("tags", [])]
    again = [nbformat.v4.new_code_cell(cell.source) for cell in cells]
    notebook.cells += again[::-1]
    return notebook, run(notebook), list(zip(cells, again, strict=True))


def test_the_course_page_lists_every_notebook():
    assert [int(path.name[:2]) for path in PATHS] == list(range(1, len(PATHS) + 1))
    page = (FOLDER / "README.md").read_text(encoding="utf-8")
    assert {path.name for path in PATHS} <= dict(links(page)).keys()
    assert dead_links(page) == []


@every_notebook
def test_it_runs_cleanly_and_leaves_no_files(path):
    notebook, files, _ = run_twice(path)
    assert complaints(notebook) == []
    assert has_picture(notebook)
    assert files == []


@every_notebook
def test_a_cell_that_is_run_again_shows_the_same(path):
    def shown(cell):
        return [output.get("text") or output.get("data") for output in cell.outputs]

    _, _, pairs = run_twice(path)
    assert [cell.source for cell, again in pairs if shown(cell) != shown(again)] == []


@every_notebook
def test_its_stored_text_is_what_it_shows_today(path):
    stale = []
    for stored, fresh in zip(read(path).cells, run_twice(path)[0].cells, strict=False):
        if stored.cell_type == "code":
            numbers = not {"timed", "sensitive"} & set(stored.metadata.get("tags", []))
            if not says_the_same(text_of(stored), text_of(fresh), numbers):
                stale.append(f"Stored:\n{text_of(stored)}\nToday:\n{text_of(fresh)}")
    cure = f"Run `python -m tests.notebooks notebooks/{path.name}`, and read its prose again."
    assert not stale, "\n".join([*stale, cure])


@pytest.mark.parametrize(
    ("stored", "fresh", "same"),
    [
        ("[ 0.1235 -0.    ]", "[0.1234 0.    ]", True),
        ("error 1.9e-08", "error 0.0e+00", True),
        ("error 1.9e-08", "error 1.9e-03", False),
        ("98.3% right", "90.0% right", False),
        ("24,246 nodes", "24,247 nodes", False),
        ("δ1 = W2 x", "δ1 = W1 x", False),
        ("passed", "passed, at a point nearby", False),
        ("1 2", "1", False),
    ],
)
def test_rounding_is_not_taken_for_a_stale_output(stored, fresh, same):
    assert says_the_same(stored, fresh) == same


@every_notebook
def test_its_headings_make_one_outline(path):
    """The manual's site needs one title, and no level skipped."""
    levels = [len(marks) for marks in re.findall(r"^(#+) ", prose(read(path)), flags=re.MULTILINE)]
    assert levels[0] == levels.count(1) == 1
    assert all(after <= before + 1 for before, after in itertools.pairwise(levels))


@every_notebook
def test_its_pictures_show_when_it_is_not_trusted(path):
    """Jupyter then shows no SVG, and takes scripts, styles and SVG out of HTML."""
    for notebook in read(path), run_twice(path)[0]:
        for data in (output.get("data", {}) for output in outputs(notebook)):
            assert "image/png" in data or "image/svg+xml" not in data
            html = data.get("text/html", "")
            assert '<img src="data:image/' in html or "<svg" not in html


@every_notebook
def test_it_opens_with_what_it_teaches(path):
    first = read(path).cells[0]
    assert first.cell_type == "markdown" and first.source.startswith("# ")
    assert re.search(r"What you will learn\W*\n[-*] ", first.source)


@every_notebook
def test_it_is_stored_with_the_outputs_of_one_clean_run(path):
    notebook = read(path)
    nbformat.validate(notebook)
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    assert has_picture(notebook)
    assert complaints(notebook) == []


@every_notebook
def test_it_ends_with_exercises_that_check_themselves(path):
    notebook = read(path)
    assert re.findall(r"^## (.*)", prose(notebook), flags=re.MULTILINE)[-1] == "Exercises"
    start = next(i for i, cell in enumerate(notebook.cells) if "## Exercises" in cell.source)
    assert any(c.cell_type == "code" and ".check(" in c.source for c in notebook.cells[start:])


@every_notebook
def test_its_links_work_and_lead_to_the_next(path):
    text = prose(read(path))
    assert dead_links(text) == []
    if path != PATHS[-1]:
        assert PATHS[PATHS.index(path) + 1].name in dict(links(text))


@every_notebook
def test_it_is_small_and_tied_to_no_machine(path):
    notebook = read(path)
    assert path.stat().st_size < LARGEST
    assert notebook.metadata.kernelspec.name == "python3"
    assert not any("execution" in cell.metadata for cell in notebook.cells)  # Timestamps.
    assert not re.search(r"[\s\"'(]/(home|Users|tmp)/", path.read_text(encoding="utf-8"))
