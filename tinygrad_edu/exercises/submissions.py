"""Which files in a class's folder get a row, and which other files each of them can see."""

import ast
import filecmp
import shutil
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from tinygrad_edu.exercises.statements import cells_of, statements_in
from tinygrad_edu.sources import UnusableFile, code_in

SUFFIXES = (".py", ".ipynb")


class Submissions:
    """`.files` are the scripts and notebooks to mark, and `.others` the rest, by relative path.

    A helper, which a file beside it or below it imports, is not among them. But it is if it answers
    one of the `exercises`, and that answer would count nowhere else or could be another student's.
    """

    def __init__(self, folder: Path, exercises: Collection[str], sheet_file: str | None) -> None:
        if not folder.is_dir():
            raise UnusableFile(f"There is no folder {folder}. For one file, use `check`.")
        self.folder = folder
        everything = [path.relative_to(folder) for path in _visible_files(folder)]
        nodes = {p: _nodes_in(folder / p) for p in everything if p.suffix.lower() in SUFFIXES}
        if sheet_file:  # Students hand it in with their answers.
            nodes = {p: n for p, n in nodes.items() if not filecmp.cmp(folder / p, sheet_file)}
        imported = {
            home / name
            for p in nodes
            for name in _imports(nodes[p]) - {p.stem}
            for home in p.parents
        }
        # Each helper, with the folder in which it is found by its own name or its package's.
        helpers = {
            path: module.parent
            for path in nodes
            for module in [path.with_suffix(""), *path.parents]
            if path.suffix == ".py" and module in imported
        }
        works = nodes.keys() - helpers

        def has_answers_of_its_own(helper: Path) -> bool:
            answers = _defined(nodes[helper]).intersection(exercises)
            home = helpers[helper]
            near = [work for work in works if work.is_relative_to(home)] if answers else []
            if home != Path() and len(near) == 1:  # This folder is one student's.
                return not _takes_over(nodes[near[0]], answers, helper.stem)
            return bool(answers)

        self.files = [path for path in nodes if path in works or has_answers_of_its_own(path)]
        if not self.files:
            raise UnusableFile(f"{folder} has no .py or .ipynb file. Unpack any zip files first.")

        self.others = sorted(set(everything) - set(self.files))

        # Any other file belongs to the nearest folder that has work to mark in it or below it.
        homes = {home for path in self.files for home in path.parents}
        self._beside = defaultdict[Path, list[Path]](list)
        for path in self.others:
            self._beside[next(home for home in path.parents if home in homes)].append(path)

    def lay_out(self, file: Path, copy: Path) -> None:
        """Make `copy` the class's folder without the other students' work, and as handed in."""
        wanted = {file, *(path for home in file.parents for path in self._beside[home])}
        folders = {home for path in wanted for home in path.parents}
        # Large files are kept from the last student's turn, unless they were changed.
        for there in sorted(copy.rglob("*"), reverse=True):
            path = there.relative_to(copy)
            if there.is_dir() and not there.is_symlink():
                if path not in folders:
                    there.rmdir()
            elif path not in wanted or not filecmp.cmp(there, self.folder / path):
                there.unlink()
        for path in wanted:
            if not (copy / path).exists():
                (copy / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(self.folder / path, copy / path)


def _visible_files(folder: Path) -> Iterator[Path]:
    """All but hidden files, Python's caches, and virtual environments."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == "__pycache__":
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not (path.is_symlink() or (path / "pyvenv.cfg").exists()):
            yield from _visible_files(path)


def _nodes_in(path: Path) -> list[ast.AST]:
    """Its imports and definitions. What is wrong with a file shows when it is marked."""
    try:
        cells = cells_of(path, code_in(path))
        statements = [each for cell in cells for each in statements_in(cell)[0]]
    except (UnusableFile, RecursionError, MemoryError):
        return []
    kinds = ast.Import | ast.ImportFrom | ast.FunctionDef
    return [n for each in statements for n in ast.walk(each.node) if isinstance(n, kinds)]


def _imports(nodes: list[ast.AST]) -> set[str]:
    modules = [a.name for node in nodes if isinstance(node, ast.Import) for a in node.names]
    modules += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    return {module.partition(".")[0] for module in modules if module}


def _defined(nodes: list[ast.AST]) -> set[str]:
    return {node.name for node in nodes if isinstance(node, ast.FunctionDef)}


def _takes_over(nodes: list[ast.AST], answers: set[str], module: str) -> bool:
    """Whether a file has all of a module's answers under their own names, as marking needs."""
    if answers & _defined(nodes):
        return False
    names = set[str]()
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            names |= {each.asname or each.name for each in node.names}
            if node.names[0].name == "*" and (node.module or "").rpartition(".")[2] == module:
                return True
    return answers <= names
