"""What the playground's three views do. This runs in the browser's worker, and speaks JSON."""

import ast
import builtins
import importlib.util
import json
import re
import sys
import textwrap
import traceback
from collections import deque
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import check, nn
from tinygrad_edu.check.scripts.reporting import judge, report_on
from tinygrad_edu.check.scripts.running import Script
from tinygrad_edu.exercises import Sheet, UnusableFile
from tinygrad_edu.exercises.files import MODULE, LastFunctions
from tinygrad_edu.exercises.sheet import IMPORTS
from tinygrad_edu.playground import sheets
from tinygrad_edu.playground.splitting import is_stub, sections_of
from tinygrad_edu.playground.whereabouts import Whereabouts
from tinygrad_edu.sources import remember_source
from tinygrad_edu.viz.explaining.explanation import Explanation
from tinygrad_edu.viz.picture import Picture

FILE = "your code"
CHECKS = {name for name in check.__all__ if name.startswith("gradcheck")}
# An exercise as the page first shows it, perhaps that of another sheet.
UNTOUCHED = re.compile(rf"{IMPORTS}\s+def .*:\s+raise NotImplementedError\s*")
Reply = dict[str, Any]
# What the browser lacks, each by words in the error that shows it.
LACKING = {
    "No module named": "The playground has NumPy and tinygrad_edu, but no other packages. For "
    "those, and for plots, saved weights and compiling, install tinygrad_edu on a computer.",
    "not recognized. Use one of": "The playground draws only SVG, and writes no files for you.",
    "EOF when reading": "The playground has no input(). Write the value into the code.",
    "start new thread": "The playground has no threads.",
    "FileNotFoundError": "The playground cannot see your files. Write the data into the code.",
}


class NothingToShow(Exception):
    """There is no result for this view. The message says why, and what to do."""


_last_checked: dict[str, str] = {}  # The code, by the exercise's name
whereabouts = Whereabouts(FILE)


def reply_to(request: str) -> str:
    """Call the function that the request names as its `action`, with the rest as arguments."""
    arguments = json.loads(request)
    try:
        return json.dumps(ACTIONS[arguments.pop("action")](**arguments))
    except NothingToShow as nothing:
        return json.dumps({"error": str(nothing)})
    except BaseException as error:  # The student's code can raise anything, SystemExit too.
        return json.dumps(_failure(error))
    finally:
        sys.stdout.flush()
        whereabouts.begin(None)


def see(code: str) -> Reply:
    """The stepper for the last line's value, or else for `loss`, or else for the newest Value."""
    shown, names = _run(code)
    values = sorted((x for x in names.values() if isinstance(x, tg.Value)), key=lambda x: x.birth)
    last_line = shown[-1] if shown and isinstance(ast.parse(code).body[-1], ast.Expr) else None
    models = [each for each in names.values() if isinstance(each, nn.Module)]
    for found in last_line, names.get("loss"), *values[-1:], *models[-1:]:
        if isinstance(found, tg.Value) and found.size > 1:
            print("To step through the backward pass, end in one number, as with .sum().")
            found = tg.draw(found, names=names)
        elif isinstance(found, tg.Value):
            found = tg.explain(found, names=names)
        elif isinstance(found, nn.Module):
            found = tg.draw(found)
        if isinstance(found, Explanation):
            return {"picture": found._repr_html_()}
        if isinstance(found, Picture):
            return {"picture": found.pipe("svg", encoding="utf-8")}
    raise NothingToShow("There is no Value to draw. Try x = tg.Value(2.0), and then loss = x * x.")


def check_gradient(code: str) -> Reply:
    """The report on the code as a script, or that of a check which the code calls itself."""
    # Pasted functions often come indented, and without their imports.
    code = textwrap.dedent(code)
    calls = (n.func for n in ast.walk(ast.parse(code, FILE)) if isinstance(n, ast.Call))
    if any(ast.unparse(function).rpartition(".")[2] in CHECKS for function in calls):
        shown, names = _run(code, np=np, tg=tg)
        reports = [each for each in [*names.values(), *shown] if isinstance(each, check.Report)]
        if not reports:
            raise NothingToShow("The code shows no report. End it with the call of the check.")
        report = next((each for each in reports if not each), reports[-1])
    else:
        script = Script({FILE: code}, Path(), {"np": np, "tg": tg})
        try:
            report = report_on(judge(script))
        except check.CannotTell as error:
            advice = [advice for words, advice in LACKING.items() if words in str(error)]
            line = script.latest.failed_at[1] if script.latest.failed_at else None
            return {"error": "\n".join([f"Cannot tell. {error}", *advice]), "line": line}
    return {"html": report._repr_html_(), "line": _line_of(report.mistake), "passed": bool(report)}


def check_exercise(code: str, name: str, explain: bool = True) -> Reply:
    """The verdict on one section of answers.py, and the first of its statements that failed."""
    exercise = _sheet().get(name)
    errors: list[BaseException] = []
    answer = _run(code, MODULE, errors)[1].get(name)
    try:
        result = exercise.check(answer, explain=explain)
    except Exception as error:  # Its words could give the solution away.
        raise NothingToShow(
            f"The exercise {name} itself raised {type(error).__name__}. Check that your function "
            "returns what the task asks for. If it does, tell your instructor."
        ) from None
    _last_checked[name] = code
    reply = {"html": result._repr_html_(), "line": _line_of(result.mistake), "passed": bool(result)}
    return reply | _failure(errors[0]) if errors else reply


def hint(name: str, level: int, code: str) -> Reply:
    """The hints up to this level. The last one corrects the code, if that has been checked."""
    exercise = _sheet().get(name)
    if code != _last_checked.get(name):
        exercise.latest = None
    return {"html": exercise.hint(level)._repr_html_()}


def split(data: list[int]) -> Reply:
    """The answers in a file's bytes by their exercise's name, and which are still stubs."""
    try:
        source = importlib.util.decode_source(bytes(data))
    except (SyntaxError, UnicodeError):
        raise NothingToShow("It is not UTF-8 text. Save it as UTF-8.") from None
    stubs = {exercise.name: exercise.stub for exercise in _sheet()}
    if not (sections := sections_of(source, stubs)):
        raise NothingToShow(
            "It has no answer to these exercises. Choose a .py file in which you have filled in a "
            "function with an exercise's name."
        )
    sections = {name: code for name, code in sections.items() if not UNTOUCHED.fullmatch(code)}
    blank = [name for name, code in sections.items() if is_stub(code, name, stubs.get(name, ""))]
    return {"sections": sections, "stubs": blank}


ACTIONS: dict[str, Callable[..., Reply]] = {
    "see": see,
    "check": check_gradient,
    "exercises": check_exercise,
    "hint": hint,
    "split": split,
}


def _sheet() -> Sheet:
    try:
        return sheets.published()
    except UnusableFile:  # Its words quote the sheet, which holds the solutions.
        raise NothingToShow(
            "The exercises could not be loaded. Reload the page, and if that does not help, tell "
            "your instructor."
        ) from None


def _run(
    code: str, module: str = "__main__", errors: list[BaseException] | None = None, **given: Any
) -> tuple[deque[Any], dict[str, Any]]:
    """Run the code afresh. Gives what it printed or wrote as a bare expression, and its names.

    Given a list for `errors`, it does as `mark` does: no statement costs the other answers.
    """
    shown: deque[Any] = deque(maxlen=1000)
    functions = LastFunctions()

    def show(*things: Any, **options: Any) -> None:
        shown.extend(things)
        print(*things, **options)

    remember_source(FILE, code)
    tg.seed(0)  # The same code gives the same weights, so only an edit changes the picture.
    sys.modules.setdefault(module, ModuleType(module))  # Dataclasses look their module up.
    names = {"__name__": module, "__builtins__": vars(builtins) | {"print": show}, **given}
    hook, sys.displayhook = sys.displayhook, shown.append  # As at Python's own prompt.
    try:
        for statement in ast.parse(code, FILE).body:
            whereabouts.begin(statement.lineno)
            try:
                exec(compile(ast.Interactive([statement]), FILE, "single"), names)
            except (Exception, SystemExit) as error:
                if errors is None:
                    raise
                errors.append(error)
            functions.note(names)
    finally:
        sys.displayhook = hook
        whereabouts.begin(None)
    return shown, names if errors is None else functions.back_into(names)


def _line_of(mistake: check.Mistake | None) -> int | None:
    return next((line for file, line in mistake.places if file == FILE), None) if mistake else None


def _failure(error: BaseException) -> Reply:
    """The error at the student's last line on its way, without the frames of any library."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == FILE]
    line, source = (frames[-1].lineno, frames[-1].line) if frames else (None, None)
    text = f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError) and not frames:
        line, source, text = error.lineno, error.text, f"{type(error).__name__}: {error.msg}"
    lacking = [advice for words, advice in LACKING.items() if words in text]
    place = [f"Line {line}:  {(source or '').strip()}"] if line else []
    notes = lacking[:1] or getattr(error, "__notes__", [])
    return {"error": "\n".join([*place, text, *notes]), "line": line}
