"""Checks on learning rates, schedules and tolerances."""

import inspect
import math
import numbers
from collections.abc import Callable
from typing import TypeAlias

# The learning rate for step t, counted from 0.
Schedule: TypeAlias = Callable[[int], float]


def checked(name: str, number: object, below: float = math.inf) -> float:
    """A setting as a Python float, beside which float32 weights stay float32."""
    if not isinstance(number, numbers.Real) or not 0 <= float(number) < below:
        limit = f" and below {below}" if below < math.inf else ""
        is_schedule = name == "lr" and callable(number)
        cure = " Pass a schedule as tg.fit(..., schedule=...)." if is_schedule else ""
        raise ValueError(
            f"{name} must be a finite number, at least 0{limit}, not {number!r}.{cure}"
        )
    return float(number)


def require_function_of_a_point(f: object, usage: str) -> None:
    """f(x, y) is how it is written on paper, but it is called with one array."""
    if not callable(f):
        raise TypeError(f"f must be a function, not {f!r:.60}. The order is {usage}.")
    try:
        inspect.signature(f, follow_wrapped=False).bind(None)
    except ValueError:  # Some built-in functions do not tell.
        pass
    except TypeError:
        raise TypeError(
            "f must take one argument, the whole point: f(w) with w[0] and w[1], not f(x, y)."
        ) from None


def scheduled(schedule: Schedule, t: int) -> float:
    """The learning rate for step t."""
    try:
        return checked("The schedule's learning rate", schedule(t))
    except Exception as error:
        error.add_note(f"This happened in schedule({t}). Steps are counted from 0.")
        raise
