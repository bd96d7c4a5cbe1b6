"""Text that several docstrings have in common. The tests run the examples that come of it."""

import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

from tinygrad_edu.ops.op import Op

T = TypeVar("T")

OF_EACH_ENTRY = """{meaning} `tg.{name}(x)` and `x.{name}()` apply it to each entry.

>>> x = Value({x})
>>> y = tg.{name}(x)
>>> y.backward()
>>> round(y.data, 3), round(x.grad, 3)  # The value and the slope.
({y}, {slope})"""

OVER_AXES = """{meaning}

`tg.{name}(x)` and `x.{name}()` take all entries. On a matrix, `axis=0` gives a result for each
column, and `axis=1` for each row. A tuple names several axes. `keepdims=True` keeps those axes with
size 1, so that the result lines up with x.

>>> Value([[1, 2], [3, 7]]).{name}(axis=1).data.round(3).tolist()
{rows}"""


def describe(op: Op, meaning: str, *, x: float, y: float, slope: float) -> None:
    """Document a function of one number, with its value and its slope at x."""
    op.__doc__ = OF_EACH_ENTRY.format(meaning=meaning, name=op.name, x=x, y=y, slope=slope)


def over_axes(*, rows: list[float]) -> Callable[[T], T]:
    """Add to a reduction's docstring. `rows` is the result of the example."""

    def add(f: Any) -> Any:
        f.__doc__ = OVER_AXES.format(meaning=f.__doc__, name=f.__name__, rows=rows)
        return f

    return add


def documented_like(source: Any, call: str) -> Callable[[T], T]:
    """Add what follows the summary of `source`. In the example, `call` replaces its first call."""
    details = (inspect.getdoc(source) or "").partition("\n\n")[2]
    details = re.sub(r"\b(tg|nn)\.[\w.]+(?=\()", call, details, count=1)

    def add(thing: T) -> T:
        thing.__doc__ = f"{thing.__doc__}\n\n{details}"
        return thing

    return add
