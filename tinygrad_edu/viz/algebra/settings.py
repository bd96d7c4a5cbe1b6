"""An operation's settings and indices, as a user would have typed them."""

from typing import Any

from tinygrad_edu.ops.op import Op

LONGEST = 24
USUAL = {"keepdims": "False", "n": "1", "rest": "()", "named": "{}"}


def as_typed(op: Op, params: dict[str, Any], ndim: int) -> list[str]:
    """Each setting as `name=setting`, without the defaults. `ndim` is that of the first input."""
    settings = {key: str(setting) for key, setting in params.items() if key != "edges"}
    if isinstance(axes := params.get("axis"), tuple):
        settings["axis"] = str(axes[0] if len(axes) == 1 else axes)
    last_axis = ("-1", str(ndim - 1))
    if settings.get("axis") in last_axis if "softmax" in op.name else axes == tuple(range(ndim)):
        del settings["axis"]
    return [
        f"{key}={_short(text)}" for key, text in settings.items() if text != USUAL.get(key, "None")
    ]


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= LONGEST else f"{text[: LONGEST - 3]}..."


def index_as_typed(part: Any) -> str:
    """One part of an index, such as `1:` or `...`."""
    if not isinstance(part, slice):
        return "..." if part is ... else str(part)
    bounds = part.start, part.stop, *([] if part.step is None else [part.step])
    return ":".join("" if bound is None else str(bound) for bound in bounds)
