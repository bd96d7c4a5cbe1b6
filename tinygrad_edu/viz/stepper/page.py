"""The stepper as HTML, in one piece and with no need of a network.

It is written hidden, after an image of the finished picture. The script swaps the two. So where
scripts and styles are taken out, as in a notebook that is not trusted, the finished picture shows.
"""

import base64
from html import escape
from importlib import resources
from xml.etree import ElementTree

from tinygrad_edu.viz.layout import NoLayout
from tinygrad_edu.viz.stepper.frames import Figure, Frame, Script
from tinygrad_edu.viz.stepper.scene import scene


def whole(script: Script) -> str:
    """A whole web page around a stepper."""
    return _file("page.html").format(title=escape(script.title), stepper=fragment(script))


def fragment(script: Script) -> str:
    """The stepper as a piece of a page."""
    try:
        picture = ElementTree.tostring(scene(script), "unicode")
        image = base64.b64encode(script.svg).decode()
        still = f'<img src="data:image/svg+xml;base64,{image}" alt="The finished backward pass">'
    except NoLayout as error:  # The steps and the equations are still worth showing.
        picture = still = f"<p>{escape(str(error))}</p>"
    lines = [(escape(text), "b" if is_title else "span") for text, is_title in script.equations]
    return _file("stepper.html").format(
        style=_file("stepper.css"),
        script=_file("stepper.js"),
        last=len(script.frames) - 1,
        still=still,
        picture=picture,
        captions="\n".join(_caption(number, frame) for number, frame in enumerate(script.frames)),
        equations="".join(f"<{tag}>{text}</{tag}>" for text, tag in lines),
    )


def _file(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text("utf-8")


def _caption(number: int, frame: Frame) -> str:
    lines = "".join(
        f"<div><dt>{name}</dt><dd>{''.join(map(_piece, pieces))}</dd></div>"
        for name, pieces in frame.lines
    )
    equation = "" if frame.equation is None else f' data-equation="{frame.equation}"'
    return (
        f'<div class="tg-caption" data-phase="{frame.phase}" data-counter="{frame.counter}" '
        f'data-boxes="{" ".join(frame.boxes)}" '
        f'data-from="{number}" data-until="{number + 1}"{equation}>'
        f"<p>{escape(frame.heading)}</p><dl>{lines}</dl></div>"
    )


def _piece(piece: str | Figure) -> str:
    if isinstance(piece, str):
        return f"<span>{escape(piece)}</span>"
    text = piece.rows[0][0]
    if piece.shape:
        rows = ("".join(f"<td>{entry}</td>" for entry in row) for row in piece.rows)
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        text = f'<table class="tg-matrix" data-shape="{piece.shape}">{body}</table>'
    if piece.part:
        text = f'<div class="tg-{piece.part}">{text}<small>{piece.part}</small></div>'
    return f'<div class="tg-figure">{text}{piece.power}</div>'
