"""A numbered list of exercises, its starter file, and the check of that file once it is filled."""

import difflib
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import ModuleType

from tinygrad_edu.exercises.display import Card, columns
from tinygrad_edu.exercises.exercise import Exercise, chosen_seed
from tinygrad_edu.exercises.files import Program
from tinygrad_edu.exercises.results import Summary
from tinygrad_edu.sources import UnusableFile, is_notebook

COMMAND = "python -m tinygrad_edu.exercises"
HEADER = """\
# Fill in the functions below, in any order. Then, in this folder:
#
#     {command} check {file}
#     {command} hint NAME

{imports}"""
IMPORTS = "import numpy as np\n\nimport tinygrad_edu as tg"


class Sheet(Card):
    """Exercises in order, numbered from 1. `command` is how a student reaches them in a shell.

    >>> exercises.Sheet([exercises.get(1), exercises.get(2)]).write_starter("homework.py")
    """

    def __init__(self, exercises: Iterable[Exercise], command: str = COMMAND) -> None:
        self.command = command
        self.helpers: dict[str, ModuleType] = {}  # What its file imports from beside it.
        self._named: dict[str, Exercise] = {}
        for exercise in exercises:
            if not isinstance(exercise, Exercise):
                raise TypeError(
                    f"A sheet holds exercises, not {exercise!r:.60}. For a built-in one, pass "
                    "exercises.get(name)."
                )
            if self._named.setdefault(exercise.name, exercise) is not exercise:
                raise ValueError(f"Two exercises are called {exercise.name}. Rename one.")
        rows = [(f"{i:2}  {each.name}", each.title) for i, each in enumerate(self, 1)]
        super().__init__("Exercises", columns(rows))

    @classmethod
    def from_file(cls, path: str | Path) -> "Sheet":
        """Run an instructor's file, and collect the exercises that it gives a name to."""
        with Program(path) as program:
            for statement in program.statements:
                program.run(statement)
        if program.problems and not is_notebook(program.path):  # An exercise may be lost.
            raise UnusableFile(f"{program.problems[0]} Correct the sheet.")
        for problem in program.problems:
            print(problem, file=sys.stderr)
        if not (found := exercises_among(program.names)):
            raise UnusableFile(f"{path} has no exercises. Define one with exercises.from_forward.")
        sheet = cls(found, f"{COMMAND} --from {_quoted(str(path))}")
        sheet.helpers = program.helpers
        return sheet

    def __iter__(self) -> Iterator[Exercise]:
        return iter(self._named.values())

    def __contains__(self, exercise: object) -> bool:
        return exercise in self._named.values()

    def __len__(self) -> int:
        return len(self._named)

    def get(self, name: str | int) -> Exercise:
        """The exercise with this name or number.

        >>> exercises.get(1).name
        'chain_rule'
        """
        known = self._named | {str(i): each for i, each in enumerate(self, 1)}
        if str(name) not in known:
            close = difflib.get_close_matches(str(name), self._named, n=1)
            cure = f"Did you mean {close[0]}?" if close else f"Use a name, or 1 to {len(self)}."
            raise LookupError(f"There is no exercise {name!r}. {cure}")
        return known[str(name)]

    def select(self, *names: str | int) -> "Sheet":
        """A sheet of just these exercises."""
        return Sheet(map(self.get, names), self.command)

    def write_starter(self, path: str | Path) -> None:
        """Write every statement and stub to a new file. An existing file is never replaced."""
        parts = [
            HEADER.format(imports=IMPORTS, command=self.command, file=_quoted(Path(path).name))
        ]
        for exercise in self:
            comment = textwrap.indent(exercise.statement, "# ").replace("\n\n", "\n#\n")
            parts.append(f"{comment}\n{exercise.stub}")
        try:
            with open(path, "x", encoding="utf-8") as file:
                file.write("\n\n\n".join(parts) + "\n")
        except OSError as error:
            raise UnusableFile(
                f"{path} was not written: {error.strerror}. Choose another name."
            ) from None

    def check_file(self, path: str | Path, seed: int | None = None) -> Summary:
        """Run the file, and check each function in it that is named after an exercise."""
        seed = chosen_seed(seed)
        with Program(path) as program:
            program.run_all()
            answers = program.answers
            results = [exercise.check(answers.get(exercise.name), seed) for exercise in self]
        return Summary(results, program.problems)


def exercises_among(names: Mapping[str, object]) -> list[Exercise]:
    """The exercises that a file defines, from the top down."""
    return [each for each in names.values() if isinstance(each, Exercise)]


def _quoted(path: str) -> str:
    """Double quotes are the only ones that cmd.exe, PowerShell and Unix shells all take."""
    return path if re.fullmatch(r"[\w./-]+", path) else f'"{path}"'
