"""An operation's settings and indices, as a user would have typed them."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from tinygrad_edu.ops.indexing import ARRAY
from tinygrad_edu.ops.op import Op
from tinygrad_edu.viz.style import one_line, printable

T = TypeVar("T")
LONGEST = 24
USUAL = {"keepdims": "False", "n": "1", "ddof": "0", "stride": "1", "padding": "0"}
USUAL |= {"rest": "()", "named": "{}"}
UNSHOWN = ("edges",)
PAIRS = ("size", "stride", "padding")  # Of a height and a width, which are mostly the same.


def as_typed(op: Op, settings: dict[str, Any], ndim: int) -> list[str]:
    """Each setting as `name=setting`, without the defaults. `ndim` is that of the first input.

    One that was given by its position has that number for a name, and is written bare.
    """
    typed = {key: _text(key, setting) for key, setting in settings.items() if key not in UNSHOWN}
    if "softmax" in op.name:
        is_default_axis = typed.get("axis") in ("-1", str(ndim - 1))
    else:
        is_default_axis = settings.get("axis") == tuple(range(ndim))
    if is_default_axis:
        del typed["axis"]
    if "2d" in op.name:  # The shape of its result follows from the forward pass.
        typed.pop("shape", None)
    usual = USUAL | ({"stride": typed["size"]} if "size" in typed else {})
    return [
        ("" if key.isdigit() else f"{key}=") + one_line(printable(text), LONGEST)
        for key, text in typed.items()
        if key.isdigit() or text != usual.get(key, "None")
    ]


def as_given(op: Op, operands: Sequence[T]) -> Sequence[T]:
    """A call's operands, each as often as it was given."""
    return [operands[i] for i in getattr(op, "given", ()) if i < len(operands)] or operands


def _text(key: str, setting: Any) -> str:
    if setting is ...:
        return "…"
    is_one = isinstance(setting, tuple) and key in ("axis", *PAIRS) and len(set(setting)) == 1
    return repr(setting) if isinstance(setting, str) else str(setting[0] if is_one else setting)


def key_as_typed(
    settings: dict[str, Any], arrays: Iterator[str], write: Callable[[str], str] = str
) -> str:
    """An index such as `[1:, i]`, given the names of the arrays in it."""
    parts = (next(arrays) if part is ARRAY else write(_part(part)) for part in settings["key"])
    return f"[{', '.join(parts)}]"


def _part(part: Any) -> str:
    """One part of an index, such as `1:` or `...`."""
    if not isinstance(part, slice):
        return "..." if part is ... else str(part)
    bounds = [part.start, part.stop] + [part.step] * (part.step is not None)
    return ":".join("" if bound is None else str(bound) for bound in bounds)
