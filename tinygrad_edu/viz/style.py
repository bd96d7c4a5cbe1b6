"""What the pictures and formulas share: the font, and text that stays text."""

import functools
import html
import textwrap
from typing import Any

import numpy as np

from tinygrad_edu.ops.op import Op

FONT = "Helvetica,Arial,sans-serif"
SIZE = 12  # Of all text in the picture of a graph, so that none is the first to become illegible.
SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def printable(text: object) -> str:
    """The text with spaces in place of control characters, which would break a label."""
    return "".join(c if c.isprintable() else " " for c in str(text))


def one_line(text: str, longest: int) -> str:
    """The text with single spaces, cut short with dots if it is longer than `longest`."""
    text = " ".join(text.split())
    return text if len(text) <= longest else f"{text[: longest - 3]}..."


def as_label(text: object, width: int = 60) -> str:
    """Any text, so that Graphviz shows it as it is, in lines of this width."""
    words = printable(text)
    width = max(width, min(60, max(map(len, words.split(" ")))))  # Only a huge word is broken.
    lines = textwrap.wrap(words, width, max_lines=10, placeholder=" …")
    # Graphviz reads a backslash as an escape even here: \N would become the node's id.
    return "<br/>".join(html.escape(line).replace("\\", "\\\\") for line in lines)


def name_of(function: Any) -> str:
    """What a function, a primitive or a Module is called."""
    if isinstance(function, str | Op):
        return function if isinstance(function, str) else function.name
    if isinstance(function, functools.partial):
        return name_of(function.func)
    name = str(getattr(function, "__name__", type(function).__name__))
    if isinstance(owner := getattr(function, "__self__", None), np.ufunc):
        return f"{owner.__name__}.{name}"
    return "a function" if name == "<lambda>" else name


def type_name(thing: object) -> str:
    """What something is, for an error. Other libraries have a class called Value too."""
    kind = type(thing)
    if not (hasattr(thing, "backward") or hasattr(thing, "parameters")):
        return kind.__name__
    is_ours = kind.__module__.startswith("tinygrad_edu.")
    hint = "" if is_ours else ", whose graph it cannot read. Compute the same on tg.Value"
    return f"a {kind.__module__}.{kind.__qualname__}{hint}"
