"""The script of the stepper: what each frame says, what it lights, and what it uncovers.

Its steps are those of the picture. Where that folds many Values into a box, so do they.
"""

import functools
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tinygrad_edu.ops.op import Data
from tinygrad_edu.viz.algebra.printing import Printer, abbreviated
from tinygrad_edu.viz.algebra.spelling import in_figures
from tinygrad_edu.viz.explaining.rules import Derivation, Rules
from tinygrad_edu.viz.explaining.steps import Step, definition, equal, outcome, start, steps_of
from tinygrad_edu.viz.explaining.summary import Summary
from tinygrad_edu.viz.explaining.tangents import Trace
from tinygrad_edu.viz.explaining.textbook import Textbook
from tinygrad_edu.viz.graphs.box import Box
from tinygrad_edu.viz.graphs.cells import fits
from tinygrad_edu.viz.graphs.diagram import Diagram
from tinygrad_edu.viz.graphs.on_arrays import on_arrays

MOST_STEPS = 1000  # Nobody clicks through more, and the page stays small.
MOST_SUMMARISED = 1000  # In steps. The equations of a longer pass are worked out only on request.


class Figure(NamedTuple):
    """Numbers in a caption, in rows. `part` is "upstream", "local" or ""."""

    rows: list[list[str]]
    shape: str  # Empty for a scalar.
    part: str
    power: str = ""  # A ᵀ or a ² at its top right.

    def at_most(self, most: int) -> "Figure":
        """With dots in the last of so many rows and columns, if it has more."""
        rows = [[*row[: most - 1], "⋯"] if row[most:] else row for row in self.rows]
        dots = ["⋮"] * len(rows[0])
        return self._replace(rows=[*rows[: most - 1], dots] if rows[most:] else rows)


@dataclass
class Frame:
    """One stop of the stepper. Parts of the picture go by their ids in the Diagram."""

    phase: str
    heading: str
    boxes: list[str]  # To keep in view: a result, and then those of its inputs that take part.
    counter: str = ""
    lines: list[tuple[str, list[str | Figure]]] = field(default_factory=list)
    lit: list[str] = field(default_factory=list)
    uncovers: list[str] = field(default_factory=list)  # The last frame to name a part uncovers it.
    so_far: dict[str, str] = field(default_factory=dict)  # Stands in for a part until then.
    equation: int | None = None  # The line of the equations that it belongs to.


class Script:
    """The forward pass and then the backward pass, as far as the picture shows them."""

    def __init__(self, derivation: Derivation, diagram: Diagram, tangent: Any) -> None:
        self._rules, self._boxes = Rules(derivation, derivation.names.value), diagram.box_ids
        self._arrows = {
            (arrow.target, position): name
            for arrow, name in diagram.arrow_ids.items()
            for position in arrow.positions
        }
        self.title = f"Backpropagation from {outcome(self._rules)}"
        self._figures: dict[Any, Figure] = {}
        names = {box: name for box in self._boxes if (name := derivation.names.of.get(box))}
        self._picture = diagram.picture(derivation.backward.grads, names, is_brief=True)
        for box in derivation.order if derivation.graph.is_folded else ():
            box.op = on_arrays(box)  # From here on, formulas speak of the arrays that are drawn.
        if diagram.outline.is_wrapped:  # A box's formula may spell out a function that has a name.
            textbook = Textbook(derivation)
            for box in derivation.order:
                if box.inner and (found := textbook.activation(box)) and not found[1]:
                    box.op, box.settings = found[0].op, found[0].settings
        steps = steps_of(self._rules)
        shown = [step for step in steps if (step.box, step.position) in self._arrows][:MOST_STEPS]
        results = [box for box in reversed(derivation.order) if box in self._boxes]
        trace = None if tangent is None else Trace(self._rules, tangent)
        self._tangents = {equation.box: equation for equation in trace or ()}

        # Each line of the equations, with whether it is a title.
        self.equations = [(f"The equations for all {len(steps):,} steps are in .summary.", True)]
        self._line_of: dict[tuple[bool, Box], int] = {}
        if len(steps) <= MOST_SUMMARISED:
            self._list_equations(Summary(derivation))

        root = self._boxes[derivation.root]
        seed = Frame("backward", f"The backward pass starts with {start(self._rules)}.", [root])
        seed.lit, seed.uncovers = [root], [f"a_{root}_grad"]
        first = self._boxes[results[0]] if results else root
        self.frames = [
            Frame("forward", "The inputs and the parameters are given.", [first]),
            *_numbered([self._forward(box) for box in results]),
            seed,
            *_numbered([self._backward(step) for step in shown]),
            Frame("done", "Every gradient is complete.", [root]),
        ]
        if len(shown) < len(steps):
            self.frames[-1].heading += (
                f" The picture showed {len(shown):,} of the {len(steps):,} steps, and all of them "
                "are in .steps." + " fold=False opens the Modules." * bool(diagram.outline.modules)
            )
            late = {step.source for step in {*steps} - {*shown}} & self._boxes.keys()
            self.frames[-1].uncovers = [f"a_{self._boxes[source]}_grad" for source in late]

    @functools.cached_property
    def svg(self) -> bytes:
        """The finished picture. Laying it out may take longer than all the rest."""
        return bytes(self._picture.pipe("svg"))

    def _list_equations(self, summary: Summary) -> None:
        self.equations = []
        for title, equations in summary.sections():
            self.equations.append((title, True))
            for equation in equations:
                self._line_of.setdefault((title == "Backward", equation.box), len(self.equations))
                self.equations += [(line.strip(), False) for line in repr(equation).split("\n")]

    def _forward(self, box: Box) -> Frame:
        write = Printer(lambda f: self._figure(f.numbers, ""))
        made, _ = abbreviated(self._rules.made(box))
        lines = [("numbers", equal(write(made), self._figure(box.array, "")))]
        if equation := self._tangents.get(box):
            lines.append(("tangent", f"{equation} = {self._figure(equation.value, '')}"))
        drawn = [i for i in range(len(box.inputs)) if (box, i) in self._arrows]
        inputs = dict.fromkeys(box.inputs[i].source for i in drawn)
        return Frame(
            "forward",
            definition(self._rules, box),
            [self._boxes[each] for each in (box, *inputs)],
            lines=[(name, self._pieces(text)) for name, text in lines],
            lit=[self._boxes[box], *dict.fromkeys(self._arrows[box, i] for i in drawn)],
            uncovers=[f"a_{self._boxes[box]}_value"],
            equation=self._line_of.get((False, box)),
        )

    def _backward(self, step: Step) -> Frame:
        arrow, cell = self._arrows[step.box, step.position], f"a_{self._boxes[step.source]}_grad"
        boxes = [self._boxes[step.box], self._boxes[step.source]]
        frame = Frame(
            "backward",
            step.heading,
            boxes,
            lines=[(name, self._pieces(text)) for name, text in step.lines(self._figure)],
            lit=[*boxes, arrow],
            uncovers=[f"a_{arrow}_slope", cell],
            equation=self._equation_after(step.source),
        )
        if step.path < step.paths:
            count = f"{step.path} of {step.paths}"
            frame.so_far[cell] = (count if step.source.ndim else in_figures(step.total, 3)) + "…"
        return frame

    def _equation_after(self, box: Box) -> int | None:
        """The equation of this gradient or, if it has none, of the one that it is put into."""
        while (True, box) not in self._line_of:
            sources = [source for _, source in self._rules.derivation.edges(box)]
            if len(sources) != 1 or not self._line_of:
                return None
            box = sources[0]
        return self._line_of[True, box]

    # Formulas are built as text. Numbers wait in it as marks that no label can contain.

    def _figure(self, numbers: Data, part: str) -> str:
        array = np.asarray(numbers, float)
        if array.ndim and fits(array):
            rows = [[in_figures(x, 3) for x in row] for row in array.reshape(len(array), -1)]
        elif array.ndim:
            rows = [[line] for line in in_figures(array, most=0)[1:-1].split(" entries ")]
        else:
            rows = [[in_figures(array)]]
        figure = Figure(rows, "×".join(map(str, array.shape)), part)
        self._figures[mark := f"\0{figure!r}\0"] = figure
        return mark

    def _pieces(self, text: str) -> list[str | Figure]:
        return [
            self._figures[mark]._replace(power=power) if mark else words
            for mark, power, words in re.findall("(\0.*?\0)([ᵀ²]?)|([^\0]+)", text)
        ]


def _numbered(frames: list[Frame]) -> list[Frame]:
    for number, frame in enumerate(frames, 1):
        frame.heading, frame.counter = f"{number}. {frame.heading}", f"{number} / {len(frames)}"
    return frames
