"""One text, shown two ways: wrapped for a terminal, and as HTML for a notebook."""

import html
import re
import textwrap

from tinygrad_edu.check.display import NO_MATHJAX

WIDTH = 88
BLUE, GREEN, RED, GREY = "#3b82c4", "#2e9e5b", "#d9534f", "#8a8a8a"


class Card:
    """A heading and paragraphs. Indented paragraphs and `quoted` words are code."""

    def __init__(self, heading: str, *paragraphs: str, colour: str = BLUE) -> None:
        self.heading = heading
        self.paragraphs = [paragraph for paragraph in paragraphs if paragraph]
        self.colour = colour

    def __repr__(self) -> str:
        return "\n\n".join(map(_as_text, [self.heading, *self.paragraphs]))

    def _repr_html_(self) -> str:
        return (
            f'<div class="{NO_MATHJAX}" style="max-width:52em;margin:.5em 0;'
            "overflow-wrap:anywhere;"
            f'padding:.1em 1em;border-left:4px solid {self.colour};background:{self.colour}14">'
            f'<p style="margin:.6em 0"><b>{html.escape(self.heading)}</b></p>'
            f"{''.join(map(_as_html, self.paragraphs))}</div>"
        )


def code(text: str) -> str:
    """A paragraph that keeps its lines."""
    return textwrap.indent(text, "    ")


def columns(rows: list[tuple[str, str]]) -> str:
    """A paragraph that is a table of two columns."""
    width = max((len(left) for left, _ in rows), default=0)
    return code("\n".join(f"{left:{width}}  {right}" for left, right in rows))


def _as_text(paragraph: str) -> str:
    if paragraph.startswith(" "):
        return paragraph
    return textwrap.fill(paragraph, WIDTH, break_long_words=False, break_on_hyphens=False)


def _as_html(paragraph: str) -> str:
    text = html.escape(paragraph)
    if paragraph.startswith(" "):
        style = (
            "margin:.6em 0 .6em 1.5em;background:none;white-space:pre-wrap;font-family:monospace"
        )
        return f'<pre style="{style}">{textwrap.dedent(text)}</pre>'
    return '<p style="margin:.6em 0">' + re.sub("`([^`]+)`", r"<code>\1</code>", text) + "</p>"
