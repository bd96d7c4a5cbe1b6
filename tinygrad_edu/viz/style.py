"""What the pictures and formulas share: the font, and text that stays text."""

import html
import textwrap

FONT = "Helvetica,Arial,sans-serif"
SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def printable(text: object) -> str:
    """The text with spaces in place of control characters, which would break a label."""
    return "".join(c if c.isprintable() else " " for c in str(text))


def one_line(text: str, longest: int) -> str:
    """The text with single spaces, cut short with dots if it is longer than `longest`."""
    text = " ".join(text.split())
    return text if len(text) <= longest else f"{text[: longest - 3]}..."


def as_text(text: object) -> str:
    """Any text, so that Graphviz shows it as it is."""
    lines = textwrap.wrap(printable(text), 60, max_lines=10, placeholder=" …")
    # Graphviz reads a backslash as an escape even here: \N would become the node's id.
    return "<br/>".join(html.escape(line).replace("\\", "\\\\") for line in lines)
