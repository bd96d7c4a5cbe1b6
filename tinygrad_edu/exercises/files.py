"""Run a file of answers: a script, a notebook, or the playground's file of sections."""

import ast
import codeop
import inspect
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from tinygrad_edu.exercises.answers import what_happened
from tinygrad_edu.exercises.statements import Statement, cells_of, not_python, statements_in
from tinygrad_edu.sources import UnusableFile, code_in, is_notebook, remember_source
from tinygrad_edu.state.code import is_users

MODULE = "<answers>"  # Not "__main__", so that code under `if __name__ == "__main__":` is skipped.


class LastFunctions(dict[str, Any]):
    """The last function that had each name. A stray `f = f(3)` must not cost the answer f."""

    def note(self, names: Mapping[str, Any]) -> None:
        self.update(_functions_among(names))

    def back_into(self, names: Mapping[str, Any]) -> dict[str, Any]:
        """The names, with each function that has been overwritten by something else."""
        return {**names, **self, **_functions_among(names)}


def _functions_among(names: Mapping[str, Any]) -> dict[str, Any]:
    return {name: x for name, x in names.items() if callable(x)}


class Program(ExitStack):
    """The `.statements` of a file. Running them fills `.names`, and notes their `.problems`.

    Inside a `with` block, the file's folder is the working folder, and imports look there first.
    """

    def __init__(self, path: str | Path) -> None:
        super().__init__()
        self.path = Path(path).absolute()
        code = code_in(self.path)
        for file, source in code.items():
            remember_source(file, source)
        self.cells = cells_of(self.path, code)
        self.statements: list[Statement] = []
        self.problems = [
            f"There are {count} lines `# %% Exercise: {name}`. Delete any that was pasted in."
            for name, count in Counter(cell.exercise for cell in self.cells).items()
            if name and count > 1
        ]
        for cell in self.cells:
            statements, problems = statements_in(cell)
            self.statements += statements
            self.problems += problems
        self._module = ModuleType("__main__" if is_notebook(self.path) else MODULE)
        self._module.__file__ = str(self.path)
        self.helpers: dict[str, ModuleType] = {}  # The modules beside it that it has imported.
        self._sections: dict[str, dict[str, Any]] = {}
        self._functions = LastFunctions()
        self._compile = codeop.Compile()  # It remembers `from __future__ import ...`.

    def __enter__(self) -> "Program":
        self.enter_context(_at_home(self.path, self._module, self.helpers))
        if is_notebook(self.path) or any("get_ipython" in cell.source for cell in self.cells):
            from tinygrad_edu.exercises.shell import shell_for  # Most files never need IPython.

            self._shell = self.enter_context(shell_for(self._module))
            self._compile.flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        return self

    @property
    def names(self) -> dict[str, Any]:
        """What has been defined so far. An exercise's own section has the last word on it."""
        sections = self._sections.items()
        anywhere = {name: x for _, names in sections for name, x in names.items()}
        own = {exercise: names[exercise] for exercise, names in sections if exercise in names}
        return vars(self._module) | anywhere | own

    @property
    def answers(self) -> dict[str, Any]:
        """The same, as they are marked."""
        return self._functions.back_into(self.names)

    def run(self, statement: Statement) -> None:
        """Run one statement, and note the problem if it fails."""
        cell, names = statement.cell, vars(self._module)
        if cell.exercise:
            names = self._sections.setdefault(cell.exercise, dict(names))
        tree: Any = ast.Module([statement.node], [])
        try:
            code = self._compile(tree, cell.file, "exec")
        except SyntaxError as error:  # Such as a `return` outside any function.
            self.problems.append(not_python(cell, error))
            return
        try:
            if inspect.iscoroutine(awaited := eval(code, names)):
                self._shell.loop_runner(awaited)
        except (Exception, SystemExit) as error:
            self.problems.append(f"Running {cell.title} {what_happened(error)}")
        self._functions.note(names)

    def run_all(self) -> None:
        """Run every statement. If some fail and no function is left, that is an UnusableFile."""
        __tracebackhide__ = True  # pytest then shows the message, and not this function.
        for statement in self.statements:
            self.run(statement)
        if self.problems and not any(map(inspect.isfunction, self.answers.values())):
            raise UnusableFile(" ".join(self.problems))


def load_file(path: str | Path) -> dict[str, Any]:
    """Run a script or a notebook, and give what it defines, by name.

    A statement that fails is reported on standard error, and costs only what depends on it.

    >>> with open("answers.py", "w") as file:
    ...     print("def slope(x): return 2 * x", file=file)
    >>> exercises.load_file("answers.py")["slope"](3)
    6
    """
    __tracebackhide__ = True
    with Program(path) as program:
        program.run_all()
    for problem in program.problems:
        print(problem, file=sys.stderr)
    return program.names


@contextmanager
def _at_home(path: Path, module: ModuleType, imported: dict[str, ModuleType]) -> Iterator[None]:
    """As if Python had just been started beside the file, with none of its helpers loaded."""
    helpers = {file.stem for file in path.parent.glob("*.py") if file != path} - {"__main__"}
    hidden = {n: sys.modules.pop(n) for n in {*helpers, module.__name__} & sys.modules.keys()}
    before, loaded = (sys.path, sys.argv, sys.dont_write_bytecode), set(sys.modules)
    sys.path, sys.argv, sys.dont_write_bytecode = [str(path.parent), *sys.path], [path.name], True
    sys.modules[module.__name__] = module  # Dataclasses and pickle look their module up.
    try:
        with chdir(path.parent):
            yield
    finally:
        sys.path, sys.argv, sys.dont_write_bytecode = before
        beside = {each.stem for each in path.parent.iterdir()}
        for name in sys.modules.keys() - loaded:  # The next student's helpers.py is another.
            if name.partition(".")[0] in beside and is_users(sys.modules[name]):
                imported[name] = sys.modules.pop(name)
        sys.modules.update(hidden)
