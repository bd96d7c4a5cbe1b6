"""What the pictures share: the font, and text that stays text."""

import html
import textwrap

FONT = "Helvetica,Arial,sans-serif"
SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def as_text(text: object) -> str:
    """Any text, so that Graphviz shows it as it is."""
    printable = "".join(c if c.isprintable() else " " for c in str(text))
    lines = textwrap.wrap(printable, 60, max_lines=10, placeholder=" …")
    # Graphviz reads a backslash as an escape even here: \N would become the node's id.
    return "<br/>".join(html.escape(line).replace("\\", "\\\\") for line in lines)
