"""Run a student's code, and turn whatever goes wrong into a message about that code."""

import copy
import inspect
import linecache
import re
import traceback
from collections.abc import Mapping
from typing import Any

import numpy as np

from tinygrad_edu.check import Mistake
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.state.code import is_users
from tinygrad_edu.tables import numbers
from tinygrad_edu.watching import watching

EXITS, ASKS = INTERRUPTIONS = ("exits the program", "waits for input()")
# Errors whose own words do not say what to write, each by a pattern in its text.
CURES = {
    r"bitwise_xor|for \^": "A power is written **, not ^.",
    "arrays can be converted": "On arrays, use np.exp and its like, not math.exp or float().",
    "truth value of an array": "On arrays, use np.where or np.maximum, not `if` or max().",
    "name '(sin|cos|exp|log|sqrt|tanh)' is not": "Write np. before that name.",
    "only integers, slices|cannot be interpreted as an integer": "Divide whole numbers with //.",
}


class Rejected(Exception):
    """Ends a trial early, with a Mistake or its parts, however deep the answer was called."""

    def __init__(self, mistake: Mistake | str, message: str = "", cure: str = "") -> None:
        self.mistake = Mistake(mistake, message, cure) if isinstance(mistake, str) else mistake


class Answer:
    """A student's function. It is called on copies of the inputs, and may raise `Rejected`."""

    def __init__(self, function: Any, name: str, allows_gaps: bool = False) -> None:
        """With `allows_gaps`, a result that is left as None or `...` is only a wrong number."""
        self.function, self.name, self._allows_gaps = function, name, allows_gaps
        self._is_first_call = True  # The search for a faulty line makes thousands.

    def __call__(self, inputs: Mapping[str, Any]) -> Any:
        if self._is_first_call:
            self._check_signature(list(inputs))
            self._is_first_call = False
        copies = {name: copy.deepcopy(each) for name, each in inputs.items()}
        try:
            with np.errstate(all="ignore"), watching() as taken:
                returned = self.function(*copies.values())
        except (Exception, SystemExit) as error:
            raise Rejected(mistake_from(error, self.name)) from None
        if changed := [name for name in inputs if not _same(inputs[name], copies[name])]:
            raise Rejected(
                "changed_input",
                f"{self.name} changes its input {changed[0]}, which belongs to the caller.",
                "Work on a copy. On an array, `a -= b` and `a[i] = b` write into a itself, "
                "while `a = a - b` makes a new one.",
            )
        if returned is None:
            raise Rejected("returned", f"{self.name} returns None.", "Is a `return` missing?")
        if taken:
            raise Rejected(
                "shortcut",
                f"{self.name} calls {taken[0]}, which does the exercise for you.",
                "Work it out yourself, and write it in plain NumPy.",
            )
        return returned

    def arrays(self, inputs: Mapping[str, Any], names: list[str]) -> tuple[Array, ...]:
        """Call a function that must return one number or array for each of `names`."""
        returned = self(inputs)
        if len(names) == 1:  # A list is then the one array.
            is_several = isinstance(returned, tuple)
        else:
            is_stack = isinstance(returned, np.ndarray) and returned.shape[:1] == (len(names),)
            is_several = is_stack or isinstance(returned, tuple | list)
        parts = returned if is_several else [returned]
        if len(parts) != len(names):
            raise Rejected(
                "returned",
                f"{self.name} returns {len(parts)} result(s), but the task asks for {len(names)}.",
                f"Return {', '.join(names)}.",
            )
        if self._allows_gaps:
            parts = [np.nan if part is None or part is ... else part for part in parts]
        try:
            found = [numbers(part, name) for part, name in zip(parts, names, strict=True)]
        except (TypeError, ValueError) as error:
            raise Rejected("returned", f"In what {self.name} returns, {error}") from None
        return tuple(each if each.dtype.kind == "f" else each.astype(float) for each in found)

    def _check_signature(self, names: list[str]) -> None:
        if not callable(self.function):
            raise Rejected(
                "signature",
                f"{self.name} must be a function, not {type(self.function).__name__}.",
                "Pass the function itself, without calling it, and give its name to nothing else.",
            )
        try:
            signature = inspect.signature(self.function)
            signature.bind(*names)
            own = list(signature.parameters)
            fits = own == names or sorted(own) != sorted(names)  # Renamed is fine, shuffled is not.
        except ValueError:  # Some built-in functions do not tell.
            return
        except TypeError:
            fits = False
        if not fits:
            raise Rejected(
                "signature",
                f"{self.name} takes {signature}, but is called with ({', '.join(names)}).",
                "Give it those parameters, in that order.",
            )


def mistake_from(error: BaseException, who: str) -> Mistake:
    """An error in a student's code, as feedback."""
    message = f"{who} {what_happened(error)}"
    if isinstance(error, NotImplementedError):
        return Mistake("not_started", message, "Put your answer in place of that line.")
    cure = next((cure for text, cure in CURES.items() if re.search(text, str(error))), "")
    return Mistake("raised", message, cure, tuple(_students_places(error)[-1:]))


def _students_places(error: BaseException) -> list[tuple[str, int]]:
    return [
        (frame.f_code.co_filename, number)
        for frame, number in traceback.walk_tb(error.__traceback__)
        if is_users(frame)
    ]


def what_happened(error: BaseException) -> str:
    """The error, at the last line on its way that is the student's and not a library's."""
    place = ""
    for file, number in _students_places(error)[-1:]:
        linecache.checkcache(file)
        line = linecache.getline(file, number).strip()
        place = f" at line {number}" + (f", `{line}`" if line else "")
    if isinstance(error, SystemExit):
        return f"{EXITS}{place}."
    if isinstance(error, EOFError) and "reading a line" in str(error):
        return f"{ASKS}{place}, but nobody can type during a check."
    reason = f": {error}".rstrip(":. ")
    return f"raises {type(error).__name__}{place}{reason}."


def _same(before: Any, after: Any) -> bool:
    if isinstance(before, dict):
        return _same(list(before.items()), list(after.items()))
    if type(before) is not type(after):
        return False
    if isinstance(before, list | tuple):
        return len(before) == len(after) and all(map(_same, before, after))
    if isinstance(before, np.ndarray):  # Adding h and taking it off again leaves rounding error.
        return np.array_equal(before, after) or (
            before.shape == after.shape and np.allclose(before, after, rtol=0, atol=1e-12)
        )
    equality: object = type(before).__eq__
    if before is not after and equality is object.__eq__:  # It would differ from a faithful copy.
        return _same(getattr(before, "__dict__", {}), getattr(after, "__dict__", {}))
    return before is after or bool(np.all(before == after))
