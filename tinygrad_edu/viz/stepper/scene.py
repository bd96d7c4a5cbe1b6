"""The stepper's picture: an SVG whose parts are marked with the frames in which they show."""

from collections import defaultdict
from xml.etree import ElementTree

from tinygrad_edu.viz.graphs.cells import GRADIENT
from tinygrad_edu.viz.stepper.frames import Script
from tinygrad_edu.viz.style import FONT, SIZE


def scene(script: Script) -> ElementTree.Element:
    """A part shows from frame `data-from` to before `data-until`, and is lit in `data-lit`.

    There are no ids, so any number of these can share a page. A box has its id as `data-box`.
    """
    root = ElementTree.fromstring(script.svg)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]  # HTML knows SVG without a namespace.
        element.attrib = {key: text for key, text in element.items() if "}" not in key}
    for group in root.iter("g"):
        for tooltip in group.findall("title"):  # These only repeat the ids.
            group.remove(tooltip)
    parts = {part.attrib.pop("id"): part for part in root.iter() if "id" in part.attrib}

    uncovered: dict[str, int] = {}
    lit, stand_ins = defaultdict(list), defaultdict(list)
    for number, frame in enumerate(script.frames):
        uncovered |= dict.fromkeys(frame.uncovers, number)
        for name in frame.lit:
            lit[name].append(str(number))
        for name, text in frame.so_far.items():
            stand_ins[name].append((number, text))
    for name, part in parts.items():
        if part.get("class") == "node":
            part.set("data-box", name)
        if name in lit:
            part.set("data-lit", " ".join(lit[name]))
        if name in uncovered or name.endswith(("_grad", "_slope")):
            _cover(part, uncovered.get(name, len(script.frames) - 1), stand_ins[name])
    del root.attrib["width"], root.attrib["height"]
    return root


def _cover(part: ElementTree.Element, until: int, stand_ins: list[tuple[int, str]]) -> None:
    """Hide what `part` holds until a frame, and show a running sum in its place meanwhile."""
    final = ElementTree.Element("g", {"data-from": str(until)})
    final[:], part[:] = list(part), [final]
    ends = [number for number, _ in stand_ins[1:]] + [until]
    for (number, text), end in zip(stand_ins, ends, strict=False):
        first = next(final.iter("text"))
        middle = float(first.attrib["x"]) + SIZE / 4 * len(first.text or "")
        place = {"x": f"{middle:.1f}", "y": first.attrib["y"], "text-anchor": "middle"}
        look = {"font-family": FONT, "font-size": str(SIZE), "font-style": "italic"}
        when = {"data-from": str(number), "data-until": str(end), "fill": GRADIENT}
        ElementTree.SubElement(part, "text", place | look | when).text = text
