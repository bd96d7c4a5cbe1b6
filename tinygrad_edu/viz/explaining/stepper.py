"""The stepper as HTML, in one piece and with no need of a network.

Each part that comes and goes is marked with the frames in which it shows. So the script only counts
frames, and where scripts are off, the finished picture remains. There are no ids, so any number of
steppers can share a page.
"""

import html
from collections import defaultdict
from importlib import resources
from typing import Any
from xml.etree import ElementTree

from tinygrad_edu.viz.explaining.frames import Frame, frames
from tinygrad_edu.viz.explaining.rules import Rules
from tinygrad_edu.viz.explaining.steps import Step
from tinygrad_edu.viz.graphs.boxes import diagram


def page(title: str, stepper: str) -> str:
    """A whole web page around a stepper."""
    return _file("page.html").format(title=html.escape(title), stepper=stepper)


def fragment(rules: Rules, steps: list[Step], summary: str, **options: Any) -> str:
    """The stepper as a piece of a page. The options are those of `draw`."""
    picture = diagram(rules.backward.root, rules.backward.grads, rules.names.of, **options)
    script = frames(rules, steps, picture)
    return _file("stepper.html").format(
        style=_file("stepper.css"),
        script=_file("stepper.js"),
        last=len(script) - 1,
        svg=_marked(picture.picture.pipe("svg"), script),
        captions="\n".join(_caption(number, frame) for number, frame in enumerate(script)),
        summary=html.escape(summary),
    )


def _file(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text("utf-8")


def _caption(number: int, frame: Frame) -> str:
    lines = "".join(f"<dt>{name}</dt><dd>{html.escape(text)}</dd>" for name, text in frame.lines)
    return (
        f'<div class="tg-caption" data-phase="{frame.phase}" data-from="{number}" '
        f'data-until="{number + 1}"><p>{html.escape(frame.heading)}</p><dl>{lines}</dl></div>'
    )


def _marked(svg: bytes, script: list[Frame]) -> str:
    """The picture, with each part told when it shows and when it is lit."""
    root = ElementTree.fromstring(svg)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]  # HTML knows SVG without a namespace.
        element.attrib = {key: text for key, text in element.items() if "}" not in key}
    for group in root.iter("g"):
        for tooltip in group.findall("title"):  # These only repeat the ids.
            group.remove(tooltip)
    parts = {part.attrib.pop("id"): part for part in root.iter() if "id" in part.attrib}

    uncovered: dict[str, int] = {}
    lit, stand_ins = defaultdict(list), defaultdict(list)
    for number, frame in enumerate(script):
        uncovered |= dict.fromkeys(frame.uncovers, number)
        for name in frame.lit:
            lit[name].append(str(number))
        for name, text in frame.so_far.items():
            stand_ins[name].append((number, text))
    for name, part in parts.items():
        if name in lit:
            part.set("data-lit", " ".join(lit[name]))
        if name in uncovered or name.endswith(("_grad", "_slope")):
            _cover(part, uncovered.get(name, len(script) - 1), stand_ins[name])

    width, height = (root.attrib.pop(side).removesuffix("pt") for side in ("width", "height"))
    root.set("style", f"--width:{width}px;--height:{height}px")
    return ElementTree.tostring(root, "unicode")


def _cover(part: ElementTree.Element, until: int, stand_ins: list[tuple[int, str]]) -> None:
    """Hide what `part` holds until a frame, and show a running sum in its place meanwhile."""
    final = ElementTree.Element("g", {"data-from": str(until)})
    final[:], part[:] = list(part), [final]
    ends = [number for number, _ in stand_ins[1:]] + [until]
    for (number, text), end in zip(stand_ins, ends, strict=False):
        first = next(final.iter("text"))
        middle = float(first.attrib["x"]) + 3 * len(first.text or "")  # A figure is 6 points wide.
        place = {"x": f"{middle:.1f}", "y": first.attrib["y"], "class": "tg-so-far"}
        when = {"data-from": str(number), "data-until": str(end)}
        ElementTree.SubElement(part, "text", place | when).text = text
