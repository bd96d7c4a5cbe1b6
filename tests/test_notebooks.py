"""Every notebook of the course runs, and reads well without being run."""

import os
import re
from pathlib import Path

import nbformat
import pytest
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "notebooks"
PATHS = sorted(FOLDER.glob("*.ipynb"))
LARGEST = 300_000  # Bytes.

every_notebook = pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)


def read(path):
    return nbformat.read(path, as_version=4)


def prose(notebook):
    """The text of the Markdown cells, without their code."""
    text = "\n\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    return re.sub(r"```.*?```", "", text, flags=re.DOTALL)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def has_picture(notebook):
    kinds = (kind for output in outputs(notebook) for kind in output.get("data", {}))
    return any(kind.startswith("image/") for kind in kinds)


def complaints(notebook):
    """Errors, and what went to standard error: warnings and progress bars."""
    found = [o for o in outputs(notebook) if o.output_type == "error" or o.get("name") == "stderr"]
    # matplotlib says this once on a new machine, if it is slow.
    return [output for output in found if "building the font cache" not in output.get("text", "")]


def links(text):
    """The files that some Markdown links to."""
    targets = re.findall(r"\]\(([^)#\s]+)[^)]*\)", re.sub(r"`[^`]*`|\$[^$]+\$", "", text))
    return [target for target in targets if "://" not in target]


def test_the_course_has_nine_notebooks_and_its_page_lists_them():
    assert [path.name[:3] for path in PATHS] == [f"{number:02}_" for number in range(1, 10)]
    targets = links((FOLDER / "README.md").read_text(encoding="utf-8"))
    assert {path.name for path in PATHS} <= set(targets)
    assert [target for target in targets if not (FOLDER / target).exists()] == []


@every_notebook
def test_it_runs_cleanly_and_leaves_no_files(path, tmp_path):
    notebook, folder = read(path), tmp_path / "work"
    folder.mkdir()
    # With no folders to search, "python3" is this interpreter, whatever kernels the user has.
    manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    environment = {**os.environ, "IPYTHONDIR": str(tmp_path / "ipython")}
    environment.pop("MPLBACKEND", None)  # It would replace the backend that shows the pictures.
    client = NotebookClient(notebook, km=manager, timeout=120)
    client.execute(cwd=str(folder), env=environment, cleanup_kc=True)
    assert complaints(notebook) == []
    assert has_picture(notebook)
    assert list(folder.iterdir()) == []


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
    targets = links(prose(read(path)))
    assert [target for target in targets if not (FOLDER / target).exists()] == []
    if path != PATHS[-1]:
        assert PATHS[PATHS.index(path) + 1].name in targets


@every_notebook
def test_it_is_small_and_tied_to_no_machine(path):
    notebook = read(path)
    assert path.stat().st_size < LARGEST
    assert notebook.metadata.kernelspec.name == "python3"
    assert not any("execution" in cell.metadata for cell in notebook.cells)  # Timestamps.
    assert not re.search(r"[\s\"'(]/(home|Users|tmp)/", path.read_text(encoding="utf-8"))
