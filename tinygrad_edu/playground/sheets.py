"""An instructor's sheet on its way to the browser: what it needs, and whether it works there."""

import ast
import functools
import hashlib
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from tinygrad_edu import exercises
from tinygrad_edu.exercises.sheet import IMPORTS
from tinygrad_edu.sources import code_in, is_notebook, syntax_error_in

HERE = Path(__file__).parent
# The sheet's files, and a note of which is the sheet. Inside the package they count as ours and not
# as the student's, so no feedback quotes them.
FOLDER, NOTE = HERE / "sheet", HERE / "sheet.txt"
ONLY_IN_IPYTHON = ("get_ipython().", "display(")
MOST_RESULTS = 30  # That an answer could be asked for


@functools.cache
def published() -> exercises.Sheet:
    """The exercises of this site."""
    if not NOTE.exists():
        return exercises.catalogue
    return _loaded(FOLDER / NOTE.read_text("utf-8"))


def describe() -> list[dict[str, str]]:
    """What the page shows of each exercise. The build calls this in Pyodide, as a test too."""
    if NOTE.exists():
        _try_out(published())
    return [
        {
            "view": "exercises",
            "name": exercise.name,
            "title": f"{number}. {exercise.title}",
            "statement": exercise.task._repr_html_(),
            "code": f"{IMPORTS}\n\n\n{exercise.stub}\n",
            "task": hashlib.sha256(f"{exercise.task}{exercise.stub}".encode()).hexdigest()[:12],
        }
        for number, exercise in enumerate(published(), 1)
    ]


def needs_of(file: Path) -> dict[str, list[str]]:
    """The names of a sheet's exercises, and the files in its folder that it imports or opens.

    Call it in a process of its own, since an audit hook stays for good.
    """
    folder, opened = file.parent, set[Path]()

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            opened.add(Path(os.path.abspath(os.fsdecode(arguments[0]))))

    # The folder may also hold a virtual environment, or this package.
    installed = [p for p in [*map(Path, sys.path), HERE.parent] if folder in p.resolve().parents]
    with tempfile.TemporaryDirectory() as sys.pycache_prefix:  # So that sources are opened.
        sys.addaudithook(note)
        _try_out(sheet := _loaded(file))
    files = [p for p in opened if p.is_file() and not any(map(p.is_relative_to, installed))]
    return {
        "names": [exercise.name for exercise in sheet],
        "files": sorted(str(p.relative_to(folder)) for p in files if folder in p.parents),
    }


def pack(file: Path, needed: list[str], playground: Path) -> None:
    """Put a sheet into a copy of this folder, as a script that runs without IPython."""
    folder = playground / FOLDER.name
    for name in needed:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file.parent / name, folder / name)
    (folder / file.name).unlink()  # A notebook's text and outputs stay with the instructor.
    name = f"{file.name}.py" if is_notebook(file) else file.name
    (folder / name).write_text("\n".join(map(_plain, code_in(file).values())), "utf-8")
    (playground / NOTE.name).write_text(name, "utf-8")


def _plain(code: str) -> str:
    """With `pass` for each statement that is only a magic, a shell command or `display(...)`."""
    if syntax_error_in(code):  # Loading the sheet will report it.
        return code
    lines = code.split("\n")
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Expr) and ast.unparse(node).startswith(ONLY_IN_IPYTHON):
            first, *rest = lines[node.lineno - 1 : node.end_lineno]
            before = first.encode()[: node.col_offset].decode()
            lines[node.lineno - 1 : node.end_lineno] = [f"{before}pass", *[""] * len(rest)]
    return "\n".join(lines)


def _loaded(file: Path) -> exercises.Sheet:
    sys.path.append(str(file.parent))  # An exercise may import a helper as late as in a check.
    return exercises.Sheet.from_file(file)


def _try_out(sheet: exercises.Sheet) -> None:
    """Have each exercise judge an answer of zeros, so that it reaches for all that it needs."""
    for exercise in sheet:
        for count in range(1, MOST_RESULTS):
            try:
                result = exercise.check(lambda *_, n=count: (0.0,) * n, seed=0, explain=False)
            except (ImportError, OSError, NameError) as error:
                raise exercises.UnusableFile(
                    f"{exercise.name} cannot check an answer: {type(error).__name__}: {error}. "
                    "Import and read all that it needs at the top of the sheet."
                ) from None
            except Exception:  # An instructor's own judge may fail on so poor an answer.
                break
            if not result.mistake or result.mistake.kind != "returned":
                break


if __name__ == "__main__":
    try:
        Path(sys.argv[2]).write_text(json.dumps(needs_of(Path(sys.argv[1]))))
    except ValueError as error:  # What a sheet is refused with
        sys.exit(str(error))
