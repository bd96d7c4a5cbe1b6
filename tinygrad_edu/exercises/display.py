"""One text, shown two ways: wrapped for a terminal, and as HTML for a notebook."""

import html
import re
import textwrap
from collections.abc import Iterator

from tinygrad_edu.check.verdict.display import NO_MATHJAX
from tinygrad_edu.printing import allow_symbols

WIDTH = 88
BLUE, GREEN, RED, GREY = "#3b82c4", "#2e9e5b", "#d9534f", "#8a8a8a"
# Lines that are indented or begin like `a = `, unless they go on with a sentence.
FORMULAS = re.compile(r"(?:\A|(?<=[:.])\n)((?:(?: |[^\s=]+ [-+]?= ).*\n?)+)")


class Cards:
    """Whatever displays as one card or several."""

    def cards(self) -> list["Card"]:
        """The cards, from the top down."""
        raise NotImplementedError

    def __repr__(self) -> str:
        allow_symbols()
        texts = ["\n\n".join(map(_as_text, [c.heading, *c.paragraphs])) for c in self.cards()]
        return f"\n\n{'-' * 40}\n".join(texts)

    def _repr_html_(self) -> str:
        return "".join(
            f'<div class="{NO_MATHJAX}" style="max-width:52em;margin:.5em 0;'
            "overflow-wrap:anywhere;"
            f'padding:.1em 1em;border-left:4px solid {card.colour};background:{card.colour}14">'
            f'<p style="margin:.6em 0"><b>{html.escape(card.heading)}</b></p>'
            f"{''.join(map(_as_html, card.paragraphs))}</div>"
            for card in self.cards()
        )


class Card(Cards):
    """A heading and paragraphs. Indented paragraphs and `quoted` words are code."""

    def __init__(self, heading: str, *paragraphs: str, colour: str = BLUE) -> None:
        self.heading = heading
        self.paragraphs = [paragraph for paragraph in paragraphs if paragraph]
        self.colour = colour

    def cards(self) -> list["Card"]:
        """Just this one."""
        return [self]


def code(text: str) -> str:
    """A paragraph that keeps its lines."""
    return textwrap.indent(text, "    ")


def paragraphs_of(text: str) -> Iterator[str]:
    """The prose of a docstring, and its formulas, which keep their lines."""
    for paragraph in re.split(r"\n\s*\n", text):
        for i, part in enumerate(FORMULAS.split(paragraph)):
            if part:
                yield code(textwrap.dedent(part).rstrip()) if i % 2 else part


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
