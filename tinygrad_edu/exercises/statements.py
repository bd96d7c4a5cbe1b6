"""Take a file of answers apart into statements, so that one that fails costs no other."""

import ast
import codeop
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tinygrad_edu.sources import UnusableFile, is_notebook, syntax_error_in

SECTION = re.compile(r"^# %% Exercise: (\w+) *$", re.MULTILINE)
AT_THE_MARGIN = re.compile(r"[^\s#]")
MOST_SYNTAX_ERRORS = 20  # In one cell. With more, the rest of it is no Python at all.


class Cell(NamedTuple):
    """A notebook's cell, a script, or one of the sections that the playground writes."""

    title: str
    source: str
    file: str
    exercise: str = ""  # A section answers this one exercise, and keeps its helpers to itself.


class Statement(NamedTuple):
    """What stands at the left margin, with all that is indented under it."""

    cell: Cell
    node: ast.stmt


def cells_of(path: Path, code: dict[str, str]) -> list[Cell]:
    """The code that `code_in` has read from the file, from the top down."""
    if is_notebook(path):
        return [Cell(file.rpartition(", ")[2], source, file) for file, source in code.items()]
    (source,) = code.values()
    if "\0" in source:
        raise UnusableFile(f"{path.name} is not UTF-8 text. Save it as UTF-8.")
    head, *parts = SECTION.split(source)
    cells = [Cell(path.name, head, str(path))]
    lines_before = head.count("\n")
    for name, text in zip(parts[::2], parts[1::2], strict=True):
        padded = "\n" * lines_before + text  # So that its lines keep their numbers.
        cells.append(Cell(f"section {name}", padded, str(path), name))
        lines_before += text.count("\n")
    return cells


def statements_in(cell: Cell) -> tuple[list[Statement], list[str]]:
    """The statements that are valid Python, and what is wrong with each of the others."""
    lines, problems = cell.source.split("\n"), list[str]()
    while error := syntax_error_in("\n".join(lines)):
        start, end = _broken_statement(lines, min(error.lineno or 1, len(lines)) - 1)
        problems.append(not_python(cell, syntax_error_in("\n".join(lines[:end])) or error))
        end = end if len(problems) < MOST_SYNTAX_ERRORS else len(lines)
        lines[start:end] = [""] * (end - start)
    nodes = ast.parse("\n".join(lines)).body
    return [Statement(cell, part) for node in nodes for part in _parts(node)], problems


def not_python(cell: Cell, error: SyntaxError) -> str:
    """A syntax error, as a problem. Newer versions allow more, so it names this one."""
    version = "{}.{}".format(*sys.version_info)
    cure = "If it runs in the playground, use a newer Python." if cell.exercise else "Correct it."
    return f"{cell.title}, line {error.lineno} is not valid Python {version} ({error.msg}). {cure}"


def _broken_statement(lines: list[str], at: int) -> tuple[int, int]:
    """The lines of the first one. Python blames line `at`, which can be in a later one."""
    margin = [i for i, line in enumerate(lines) if AT_THE_MARGIN.match(line)]
    starts = (i for i in reversed(margin) if i <= at and not syntax_error_in("\n".join(lines[:i])))
    start = next(starts, 0)
    ends = (i for i in margin if i > start and (i > at or _is_past_mending(lines[start:i])))
    return start, next(ends, len(lines))


def _is_past_mending(lines: list[str]) -> bool:
    """Whether no further lines could make these into Python."""
    try:
        codeop.compile_command("\n".join(lines), symbol="exec")
    except SyntaxError:
        return True
    return False


def _parts(node: ast.stmt) -> Iterator[ast.stmt]:
    """In `import torch, numpy`, a library that this machine lacks must not cost the other."""
    if isinstance(node, ast.Import):
        yield from (ast.copy_location(ast.Import([name]), node) for name in node.names)
    else:
        yield node
