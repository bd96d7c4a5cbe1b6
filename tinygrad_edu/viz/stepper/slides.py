"""The stepper's frames as a PDF for slides, one page each. matplotlib paints them."""

import functools
import io
import re
import textwrap
from collections.abc import Iterable
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from tinygrad_edu.viz.graphs.cells import FAINT
from tinygrad_edu.viz.stepper.frames import Figure, Frame, Script
from tinygrad_edu.viz.stepper.scene import scene
from tinygrad_edu.viz.style import FONT, SIZE

WIDTH, HEIGHT, MARGIN = 960, 540, 16  # In points, from the top left.
PICTURE, CAPTION = 370, 700  # Where the picture ends below, and the caption on the right.
SMALLEST = 10  # No text is smaller, in points.
LIT = {"forward": "#0072b2", "backward": "#d55e00", "done": "#555555"}
PAPER = {"upstream": "#fde0cc", "local": "#d7e9f8"}


def pdf(script: Script) -> bytes:
    """The whole file."""
    from matplotlib import style
    from matplotlib.backends.backend_pdf import PdfPages

    parts = {part: _corners(part) for part in scene(script)[0].findall("g")}  # Boxes and arrows.
    file = io.BytesIO()
    with style.context(["default", {"pdf.fonttype": 42}]), PdfPages(file) as pages:
        for number, frame in enumerate(script.frames):
            slide = Slide()
            slide.picture(parts, number, frame, slide.caption(frame))
            slide.equations(script.equations, frame.equation)
            pages.savefig(slide.figure)
    return file.getvalue()


class Slide:
    """One page."""

    def __init__(self) -> None:
        from matplotlib.figure import Figure as Page
        from matplotlib.transforms import Affine2D

        self.figure: Any = Page(figsize=(WIDTH / 72, HEIGHT / 72), dpi=72)
        self._down = Affine2D().scale(1, -1).translate(0, HEIGHT)

    def text(self, x: float, y: float, text: str, size: float, **look: Any) -> None:
        look |= {"size": size, "family": _fonts(), "parse_math": False, "transform": self._down}
        self.figure.text(x, y, text, **look)

    def shape(self, points: Any, is_curve: bool = False, **look: Any) -> None:
        from matplotlib.patches import PathPatch
        from matplotlib.path import Path

        codes = [Path.MOVETO] + [Path.CURVE4 if is_curve else Path.LINETO] * (len(points) - 1)
        self.figure.add_artist(PathPatch(Path(points, codes), transform=self._down, **look))

    def patch(self, x: float, y: float, width: float, height: float, colour: str) -> None:
        self.shape(
            np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * [width, height] + [x, y], fc=colour, lw=0
        )

    def picture(self, parts: dict[Element, Any], number: int, frame: Frame, bottom: float) -> None:
        """The whole picture if it is legible, or else the part around the step, or a close-up."""
        from matplotlib.transforms import Bbox

        room, lit = np.array([WIDTH, bottom]) - 2 * MARGIN, LIT[frame.phase]
        result, *inputs = (p for box in frame.boxes for p in parts if p.get("data-box") == box)
        arrows = (part for part in parts if _is_lit(part, number))
        step, whole = (
            _around([parts[p] for p in (result, *inputs, *arrows)]),
            _around(parts.values()),
        )
        scale = min(*(room / (whole[1] - whole[0])), 2)
        scale = scale if scale * SIZE >= SMALLEST else 1
        reach, middle = room / scale / 2, MARGIN + room / 2
        window = Bbox.from_extents(0, HEIGHT - bottom + MARGIN - 2, WIDTH, HEIGHT - MARGIN + 2)

        def paint(part: Element, origin: Any, is_lit: bool = False) -> None:
            """Graphviz's SVG has only texts, polygons and chains of Bézier curves."""
            if not int(part.get("data-from", 0)) <= number < float(part.get("data-until", np.inf)):
                return
            is_lit, look = is_lit or _is_lit(part, number), {"clip_box": window, "clip_on": True}
            fill, ink = (
                part.get(key, "none").replace("transparent", "none") for key in ("fill", "stroke")
            )
            if part.tag == "text":
                x, y = origin + scale * np.array([part.attrib["x"], part.attrib["y"]], float)
                look |= {"weight": part.get("font-weight", "normal"), "c": part.get("fill", "k")}
                look["ha"] = "center" if part.get("text-anchor") == "middle" else "left"
                self.text(x, y, part.text or "", scale * SIZE, **look)
            elif outline := part.get("points") or part.get("d"):
                width = float(part.get("stroke-width", 1))
                if is_lit and ink != "none":
                    fill, ink, width = lit if fill == ink else fill, lit, 3
                points = origin + scale * _numbers(outline).reshape(-1, 2)
                look["ls"] = "--" if part.get("stroke-dasharray") else "-"
                self.shape(points, part.tag == "path", fc=fill, ec=ink, lw=scale * width, **look)
            for inner in part:
                paint(inner, origin, is_lit)

        if (step[1] - step[0] <= 2 * reach + 1).all() or not inputs:
            ends = whole[0] + reach, whole[1] - reach  # The view stays within the picture.
            at = np.where(ends[0] < ends[1], np.clip(step.mean(0), *ends), whole.mean(0))
            for part, (low, high) in parts.items():
                if (low < at + reach).all() and (high > at - reach).all():
                    paint(part, middle - scale * at)
            return
        # The result stands right of the middle, and as many inputs as fit stand left of it.
        paint(result, middle - [parts[result][0, 0] - 18, parts[result][:, 1].mean()])
        heights = np.array([np.ptp(parts[box][:, 1]) + 4 for box in inputs])
        heights = heights[: max(1, np.count_nonzero(heights.cumsum() <= room[1]))]
        for box, y in zip(inputs, heights.cumsum() - (heights + heights.sum()) / 2, strict=False):
            paint(box, middle - [parts[box][1, 0] + 18, parts[box][:, 1].mean() - y])
            arrow = [[-18, y], [-6, y], [-6, 0], [16, 0], [9, 4], [9, -4], [16, 0]]
            self.shape(middle + arrow, fc="none", ec=lit, lw=3, joinstyle="round")

    def caption(self, frame: Frame) -> float:
        """In the largest type and with the most entries that fit. It returns where its top is."""
        for most, size in [(6, 15), (6, 13), (4, 12), (3, 12), (3, SMALLEST)]:
            placed, height = _flow(frame, size, most)
            if height <= HEIGHT - PICTURE - MARGIN:
                break
        top = max(MARGIN + 100, min(PICTURE + 6, HEIGHT - MARGIN / 2 - height))
        self.patch(MARGIN, top, 3, HEIGHT - MARGIN - top, LIT[frame.phase])
        self.text(WIDTH - MARGIN, HEIGHT - 10, f"{frame.phase} {frame.counter}", 12, ha="right")
        for x, y, piece, look in placed:
            x, y = x + MARGIN + 10, y + top
            if isinstance(piece, str):
                self.text(x, y + 0.35 * size, piece, size, **look)
            else:
                self._numbers(x, y, piece, size)
        return top

    def _numbers(self, x: float, middle: float, figure: Figure, size: float) -> None:
        width, height = _room(figure, size)
        top, line = middle - height / 2, 1.25 * size
        width -= size * _width(figure.power)
        self.text(x + width, top + size, figure.power, size)
        bottom = top + line * len(figure.rows)
        if figure.part:
            self.patch(x, top, width, height, PAPER[figure.part])
            small = max(SMALLEST, 0.8 * size)
            self.text(x + width / 2, bottom + 0.85 * size, figure.part, small, ha="center")
        columns = _columns(figure, size)
        left = x + (width - sum(columns)) / 2
        for i, row in enumerate(figure.rows):
            for right, entry in zip(left + np.cumsum(columns), row, strict=True):
                self.text(right - 0.4 * size, top + line * i + size, entry, size, ha="right")
        for edge, hook in [(left + 1, 3), (left + sum(columns) - 1, -3)] * bool(figure.shape):
            corners = np.c_[edge + np.array([hook, 0, 0, hook]), [top + 1, top + 1, bottom, bottom]]
            self.shape(corners, fc="none", lw=1)

    def equations(self, lines: list[tuple[str, bool]], now: int | None) -> None:
        """As many as fit, around the one that the frame belongs to."""
        rows = [
            (row, number, is_title)
            for number, (text, is_title) in enumerate(lines)
            for row in textwrap.wrap(text, 34, subsequent_indent="    ")
        ]
        at = next((k for k, row in enumerate(rows) if row[1] == now), 0)
        for k, (row, number, is_title) in enumerate(rows[max(0, min(at - 3, len(rows) - 8)) :][:8]):
            y = PICTURE + 8 + 16.5 * k
            if number == now:
                self.patch(CAPTION + 6, y, WIDTH - CAPTION - MARGIN, 16.5, "#fff3c4")
            self.text(CAPTION + 10, y + 12, row, 12, weight="bold" if is_title else "normal")


def _is_lit(part: Element, number: int) -> bool:
    return str(number) in part.get("data-lit", "").split()


def _corners(part: Element) -> Any:
    shapes = (each.get("points") or each.get("d", "") for each in part.iter())
    return _around([_numbers(" ".join(shapes)).reshape(-1, 2)])


def _around(shapes: Iterable[Any]) -> Any:
    """The top left and the bottom right corner."""
    points = np.concatenate(list(shapes))
    return np.array([points.min(0), points.max(0)])


def _flow(frame: Frame, size: float, most: int) -> tuple[list[tuple[Any, ...]], float]:
    """Each word and figure with its left end, its middle height and its look, and the height."""
    bold, faint = {"weight": "bold"}, {"color": FAINT}
    groups: list[list[tuple[Any, Any]]] = [[(word, bold) for word in _words(frame.heading)]]
    for name, pieces in frame.lines:
        split = (_words(each) if isinstance(each, str) else [each.at_most(most)] for each in pieces)
        groups.append([(f"{name}:  ", faint), *((item, {}) for items in split for item in items)])
    rows: list[list[tuple[float, Any, Any]]] = []
    x, room = 0.0, CAPTION - MARGIN - 14
    for number, group in enumerate(groups):
        widths = [_room(item, size, look is bold)[0] for item, look in group]
        x += 2 * size
        for k, ((item, look), width) in enumerate(zip(group, widths, strict=True)):
            if (k == 0 and (number < 2 or x + sum(widths) > room)) or x + width > room:
                x, rows = 0, [*rows, []]
            rows[-1].append((x, item, look))
            x += width
    placed, y = [], 0.0
    for row in rows:
        height = max(_room(item, size)[1] for _, item, _ in row) + 0.3 * size
        placed += [(x, y + height / 2, item, look) for x, item, look in row]
        y += height
    return placed, y


def _words(text: str) -> list[str]:
    return re.findall(r"\S{1,40} *| +", text)


def _room(piece: str | Figure, size: float, is_bold: bool = False) -> tuple[float, float]:
    if isinstance(piece, str):
        return size * _width(piece, is_bold), 1.25 * size
    width = max(sum(_columns(piece, size)), size * _width(piece.part)) + size * _width(piece.power)
    return width, size * (1.25 * len(piece.rows) + 1.1 * bool(piece.part))


def _columns(figure: Figure, size: float) -> list[float]:
    return [size * (0.8 + max(map(_width, column))) for column in zip(*figure.rows, strict=True)]


@functools.lru_cache(maxsize=4096)
def _width(text: str, is_bold: bool = False) -> float:
    """In units of the font's size. The bars keep spaces at the ends from being dropped."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    font = FontProperties(family=_fonts(), size=1, weight="bold" if is_bold else "normal")
    whole, bars = (
        text_to_path.get_text_width_height_descent(each, font, False)[0]
        for each in (f"|{text}|", "||")
    )
    return float(whole - bars)


@functools.cache
def _fonts() -> list[str]:
    """The font that Graphviz measured with, and then one that has the signs of mathematics."""
    from matplotlib.font_manager import get_font_names

    wanted = [*FONT.split(","), "Liberation Sans"]
    return [*(name for name in wanted if name in get_font_names()), "DejaVu Sans"]


def _numbers(text: str) -> Any:
    return np.array(re.findall(r"-?\d+(?:\.\d+)?", text), float)
