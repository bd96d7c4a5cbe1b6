"""`one_box`: a function that pictures and formulas show as one step."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from tinygrad_edu.engine.node import next_birth
from tinygrad_edu.engine.scopes import mark

P = ParamSpec("P")
T = TypeVar("T")


def one_box(function: Callable[P, T]) -> Callable[P, T]:
    """A decorator: `draw` and `explain` show each call as one step, under the function's name.

    It changes nothing in what is computed.

    >>> @tg.one_box
    ... def swish(x):
    ...     return x * x.sigmoid()
    >>> picture = tg.draw(swish(Value(2.0)))
    """
    if isinstance(function, type) or not hasattr(function, "__name__"):
        raise TypeError(
            f"one_box marks a function, not {function!r:.40}. To show a Module as one box, "
            "write tg.draw(loss, boxes=[module])."
        )

    @functools.wraps(function)
    def marked(*args: P.args, **kwargs: P.kwargs) -> T:
        start = next_birth()
        return mark(function(*args, **kwargs), (function, args, kwargs), start)

    return marked
