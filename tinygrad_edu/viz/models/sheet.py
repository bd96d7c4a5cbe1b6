"""A sheet on which shapes are placed by hand, in points from the top left, and weights' strokes.

Graphviz only paints here. A layout of its own would be slow, and would reorder the neurons.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tinygrad_edu.viz.algebra.spelling import in_figures
from tinygrad_edu.viz.style import FONT, SUBSCRIPTS, as_label

INK, FAINT = "#222222", "#666666"
# Blue and vermilion stay apart for colour-blind readers. In grey print, the dash tells the sign.
POSITIVE, NEGATIVE, ALARM = "#0072b2", "#c44e00", "#ffe135"
DASH_BY_SIGN = {1: "solid", -1: "dashed", 0: "dotted"}
INPUT, NEURON, PARAMETER = "#ececec", "#fdebc8", "#cfe3f5"


def indexed(letter: str, index: int) -> str:
    """x₁ for index 0."""
    return letter + str(index + 1).translate(SUBSCRIPTS)


def short(number: float) -> str:
    """A number in about five characters."""
    size = abs(number)
    if 0.005 <= size < 10:
        text = f"{number:.2f}"
    else:
        text = in_figures(number, 3 if 10 <= size < 999 else 1)
    return text.replace("e-0", "e-").replace("e+0", "e").replace("e+", "e").replace("-", "−")


def _ink_of(number: float) -> str:
    """The colour of a weight's sign."""
    if not math.isfinite(number):
        return "#000000"
    if number == 0:
        return FAINT
    return POSITIVE if number > 0 else NEGATIVE


def paper_of(number: float, usual: str) -> str:
    """The colour behind a number."""
    return usual if math.isfinite(number) else ALARM


class Sheet:
    """Each method that makes a shape returns its id, for lines to join."""

    def __init__(self, weights: Sequence[float] = (), is_dense: bool = False) -> None:
        from tinygrad_edu.viz.picture import Picture

        sizes = np.abs(weights)
        self.largest = float(np.max(sizes, where=np.isfinite(sizes), initial=0)) or 1.0
        self.has_zero, self.has_nan = 0 in sizes, not np.isfinite(sizes).all()
        self.is_dense, self.count = is_dense, 0
        self.picture = Picture(
            "model",
            format="svg",
            engine="neato",
            graph_attr={"inputscale": "72", "outputorder": "edgesfirst", "pad": "0.2"},
            node_attr={"fontname": FONT, "fontcolor": INK, "color": INK, "pin": "true"},
            edge_attr={"color": INK, "arrowsize": "0.8"},
        )

    def node(self, x: float, y: float, label: str, **look: Any) -> str:
        self.count += 1
        look = {name: str(setting) for name, setting in look.items()}
        self.picture.node(f"n{self.count}", label, pos=f"{x:.1f},{-y:.1f}", **look)
        return f"n{self.count}"

    def point(self, x: float, y: float) -> str:
        return self.node(x, y, "", shape="none", width=0, height=0)

    def text(
        self, x: float, y: float, text: str, size: int = 14, ink: str = INK, paper: str = ""
    ) -> str:
        fill = {"style": "filled", "fillcolor": paper} if paper else {}
        look = {"shape": "plaintext", "width": 0, "height": 0, "margin": f"{size / 300:.3f},0.01"}
        look |= {"fontsize": size, "fontcolor": ink, **fill}
        return self.node(x, y, f"<{as_label(text) or ' '}>", **look)

    def number(self, x: float, y: float, weight: float, size: int, prefix: str = "") -> None:
        """A weight's number, in the colour of its line."""
        self.text(x, y, prefix + short(weight), size, _ink_of(weight), paper_of(weight, "white"))

    def circle(self, x: float, y: float, text: str, radius: float, fill: str, size: int) -> str:
        # With fixedsize="shape", a long number may stick out and causes no warning.
        look = {"shape": "circle", "fixedsize": "shape", "width": radius / 36, "style": "filled"}
        look |= {"fillcolor": fill, "fontsize": size, "margin": 0}
        return self.node(x, y, f"<{as_label(text)}>", **look)

    def box(self, x: float, y: float, text: str, fill: str, size: int = 16) -> str:
        look = {"shape": "box", "style": "filled,rounded", "width": 0.65, "height": 0.6}
        look |= {"fillcolor": fill, "fontsize": size, "margin": "0.08,0"}
        return self.node(x, y, f"<{as_label(text)}>", **look)

    def line(self, tail: str, head: str, **look: str) -> None:
        self.picture.edge(tail, head, **look)

    def weight(self, tail: str, head: str, number: float, arrow: bool = False) -> None:
        """A line that shows the sign by colour and dash, and the size by width."""
        look = {"dir": "forward" if arrow else "none", "tooltip": f"{number:.6g}"}
        if not math.isfinite(number):  # Black between two yellow bands, like hazard tape.
            self.line(tail, head, color=f"{ALARM}:#000000:{ALARM}", penwidth="2.5", **look)
            return
        share = abs(number) / self.largest
        # Among many lines, the weak ones also fade, or they would hide the strong ones.
        opacity = round(255 * (0.25 + 0.75 * share)) if self.is_dense else 255
        self.line(
            tail,
            head,
            color=f"{_ink_of(number)}{opacity:02x}",
            style=DASH_BY_SIGN[int(np.sign(number))],
            penwidth=f"{0.4 + 2.2 * share if self.is_dense else 0.6 + 2.9 * share:.2f}",
            **look,
        )

    def alarm(self, x: float, y: float, count: int) -> None:
        """A flag on a layer with `count` parameters that are not finite, if it has any."""
        if count:
            self.text(x, y, f"{count:,} NaN or inf", 14, paper=ALARM)

    def legend(self, middle: float, y: float) -> None:
        """One row of sample lines, which gives the scale too."""
        shares = [1, 0.25, *[0] * self.has_zero, -0.25, -1, *[math.nan] * self.has_nan]
        samples = [share * self.largest for share in shares]
        left = middle - 50 * len(samples) + 36
        self.text(left - 40, y, "weight", 13, FAINT)
        for place, number in enumerate(samples):
            x = left + 100 * place
            self.weight(self.point(x, y), self.point(x + 36, y), number)
            self.text(x + 58, y, short(number), 13, FAINT)

    def notes(self, middle: float, y: float, notes: list[str]) -> None:
        for note in notes:
            height = 16 * (1 + as_label(note).count("<br/>"))
            self.text(middle, y + height / 2, note, 13, FAINT)
            y += height + 2
