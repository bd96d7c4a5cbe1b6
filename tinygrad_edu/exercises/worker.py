"""The process in which a file is checked.

Its work is a list of tasks: run each statement, judge each answer, and explain each failure. It
announces a task before it begins, so that its parent knows what to skip if it dies there.
"""

import ast
import faulthandler
import multiprocessing
import os
import signal
import sys
import threading
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from tinygrad_edu.check import Mistake
from tinygrad_edu.exercises.answers import INTERRUPTIONS, what_happened
from tinygrad_edu.exercises.exercise import Exercise
from tinygrad_edu.exercises.files import Program
from tinygrad_edu.exercises.results import Result
from tinygrad_edu.exercises.sheet import COMMAND, Sheet
from tinygrad_edu.exercises.statements import Statement
from tinygrad_edu.exercises.topics import catalogue
from tinygrad_edu.sources import UnusableFile

if sys.platform == "linux":
    import resource

OUR_OWN_TIME = 60  # Seconds for starting Python, an import or a diagnosis. None is the student's.
GRACE = 2  # Seconds in which a statement must give way, once it is told to.
MOST_MEMORY = 4 * 2**30


class Job(NamedTuple):
    """What to check in a file. A sheet goes by its file's name, since functions cannot be sent."""

    sheet_file: str | None
    names: list[str] | None
    seed: int
    timeout: float
    partial: bool = False
    explain: bool = True
    isolated: bool = False  # With no output, and in bounded memory.
    also_import_from: tuple[Path, ...] = ()

    def whole_sheet(self) -> Sheet:
        """All exercises."""
        return Sheet.from_file(self.sheet_file) if self.sheet_file else catalogue

    def chosen_from(self, sheet: Sheet) -> Sheet:
        """The exercises that are asked for."""
        return sheet.select(*self.names) if self.names else sheet


class Task(NamedTuple):
    """To "run" a statement of the cell with this title, or to "judge" or "explain" an answer."""

    action: str
    subject: str = ""
    number: int = 0


START, FINISH = Task("start", "Python"), Task("finish")


class Misfit(str):
    """A problem that is no failure to run: the file seems to answer another sheet."""


class Overdue(BaseException):
    """Ends a statement that takes too long. `except Exception` does not catch it."""


def _interrupt(*_: object) -> None:
    raise Overdue


def stuck(place: str, timeout: float) -> str:
    """The end of a sentence about code that took too long."""
    return f"was stuck{place}, and timed out after {timeout:g} s. Is that an endless loop?"


@dataclass
class Worker:
    """It sends its parent each Task, Result and problem. Where it dies goes to the `stack` file."""

    job: Job
    path: Path
    skipped: set[Task]
    stack: Path
    parent: Connection

    def work(self) -> None:
        """What the process does. Its standard input is empty, so `input()` raises at once."""
        self._set_up_process()
        sheet = self.job.whole_sheet()
        sys.modules.update(sheet.helpers)  # Students got them with the sheet, and may use them.
        try:
            with Program(self.path) as program:
                for number, statement in enumerate(program.statements):
                    self._run(program, statement, number)
                for problem in [*program.problems, *map(Misfit, self._misfits(program, sheet))]:
                    self._send(problem)
                answers = program.answers
                for exercise in self.job.chosen_from(sheet):
                    self._judge(exercise, answers.get(exercise.name))
        except UnusableFile as error:
            self._send(str(error))
        self._send(FINISH)

    def _set_up_process(self) -> None:
        if sys.platform != "win32":
            os.setsid()  # Whatever the file starts can then be ended with it.
            os.register_at_fork(after_in_child=self.parent.close)
        multiprocessing.current_process().daemon = False  # Or the file could start no Pool.
        multiprocessing.set_start_method(None, force=True)  # The usual one, and not ours.
        signal.signal(signal.SIGINT, _interrupt)
        self._stack_file = self.stack.open("w")
        faulthandler.enable(self._stack_file)
        os.environ["MPLBACKEND"] = "agg"  # `plt.show()` would wait for a window to be closed.
        sys.path += map(str, self.job.also_import_from)  # Last, so that none hides a library.
        if self.job.isolated:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            if sys.platform == "linux" and resource.getrlimit(resource.RLIMIT_DATA)[1] < 0:
                resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
        os.dup2(2, 1)  # What the file prints stays out of the report.
        sys.stdout = sys.stderr

    def _send(self, message: object) -> None:
        if self.parent.closed:  # This is a copy that the student's code has forked off.
            os._exit(0)
        self.parent.send(message)

    def _begins(self, task: Task, seconds: float) -> bool:
        if task in self.skipped:
            return False
        self._send(task)
        # This timer works on every system, also while the code is inside one long call into C.
        faulthandler.dump_traceback_later(seconds, exit=True, file=self._stack_file)
        return True

    def _run(self, program: Program, statement: Statement, number: int) -> None:
        """A slow statement is first interrupted, as in Jupyter, which keeps what has been done."""
        is_import = isinstance(statement.node, ast.Import | ast.ImportFrom)
        seconds = self.job.timeout + is_import * OUR_OWN_TIME
        if not self._begins(Task("run", statement.cell.title, number), seconds + GRACE):
            return
        timer = threading.Timer(seconds, signal.raise_signal, [signal.SIGINT])
        try:
            timer.start()
            program.run(statement)
        except Overdue:
            cell, line = statement.cell, statement.node.lineno
            place = f" at line {line}, `{cell.source.splitlines()[line - 1].strip()}`"
            program.problems.append(f"{cell.title} {stuck(place, seconds)}")
        finally:
            timer.cancel()

    def _misfits(self, program: Program, sheet: Sheet) -> list[str]:
        """Signs that the file answers another sheet."""
        names = {exercise.name for exercise in sheet}
        cure = "An instructor's sheet needs --from SHEET."
        if sheet is not catalogue:
            cure = "Is it the right file, and does --from name the right sheet?"
        if others := sorted({cell.exercise for cell in program.cells} - names - {""}):
            return [f"The sheet has no {', '.join(others)}, which the file answers. {cure}"]
        if sheet is catalogue and any(f"{COMMAND} --from" in c.source for c in program.cells):
            return [f"The file was started from another sheet. {cure}"]
        if names.isdisjoint(program.answers) and not (program.problems or self.skipped):
            return [f"No function has an exercise's name. {cure}"]
        return []

    def _judge(self, exercise: Exercise, answer: Any) -> None:
        name, job = exercise.name, self.job
        if not self._begins(Task("judge", name), job.timeout):
            return
        try:
            self._send(result := exercise.check(answer, job.seed, explain=False))
            if result.mistake and any(words in result.mistake.message for words in INTERRUPTIONS):
                self._send(result.mistake.message)
            elif result.status == "FAILED":
                self._begins(Task("explain", name), job.timeout + OUR_OWN_TIME)
                share = result.share = exercise.share_of(answer, job.seed) if job.partial else 0.0
                self._send(result)
                if job.explain:
                    result = exercise.check(answer, job.seed)
                    result.share = share
                    self._send(result)
        except Exception as error:  # An instructor's judge can raise anything.
            self._send(fault := f"The exercise {name} itself {what_happened(error)}")
            self._send(Result(name, job.seed, Mistake("unknown", fault)))
