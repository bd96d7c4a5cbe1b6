"""An operation's settings and indices, as a user would have typed them."""

from typing import Any

from tinygrad_edu.ops.op import Op
from tinygrad_edu.viz.style import one_line

LONGEST = 24
USUAL = {"keepdims": "False", "n": "1", "rest": "()", "named": "{}"}


def as_typed(op: Op, params: dict[str, Any], ndim: int) -> list[str]:
    """Each setting as `name=setting`, without the defaults. `ndim` is that of the first input."""
    settings = {key: str(setting) for key, setting in params.items() if key != "edges"}
    if isinstance(axes := params.get("axis"), tuple):
        settings["axis"] = str(axes[0] if len(axes) == 1 else axes)
    if "softmax" in op.name:
        is_default_axis = settings.get("axis") in ("-1", str(ndim - 1))
    else:
        is_default_axis = axes == tuple(range(ndim))
    if is_default_axis:
        del settings["axis"]
    return [
        f"{key}={one_line(text, LONGEST)}"
        for key, text in settings.items()
        if text != USUAL.get(key, "None")
    ]


def index_as_typed(part: Any) -> str:
    """One part of an index, such as `1:` or `...`."""
    if not isinstance(part, slice):
        return "..." if part is ... else str(part)
    bounds = [part.start, part.stop]
    if part.step is not None:
        bounds.append(part.step)
    return ":".join("" if bound is None else str(bound) for bound in bounds)
