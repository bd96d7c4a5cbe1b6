"""The picture of a graph: one box for each Value, and one arrow for each use of it."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from tinygrad_edu import nn
from tinygrad_edu.engine import Value
from tinygrad_edu.engine.inspection import local_derivative
from tinygrad_edu.engine.node import Node
from tinygrad_edu.ops.arrays import whole_number
from tinygrad_edu.ops.op import Data
from tinygrad_edu.viz.graphs import cells, hints
from tinygrad_edu.viz.graphs.box import Box
from tinygrad_edu.viz.graphs.graph import Graph
from tinygrad_edu.viz.graphs.headings import formula
from tinygrad_edu.viz.graphs.layering import Layer
from tinygrad_edu.viz.graphs.outline import Arrow, Outline
from tinygrad_edu.viz.graphs.variables import Variables
from tinygrad_edu.viz.style import FONT, SIZE

MOST_SLOPES = 10_000  # Entries of a local derivative that are worth computing to see if all agree.


def chosen_modules(boxes: Any) -> Collection[Any]:
    """The option `boxes`, checked: Modules or their classes, or one of them."""
    chosen = boxes if isinstance(boxes, list | tuple | set) else [boxes]
    for each in chosen:
        if not issubclass(each if isinstance(each, type) else type(each), nn.Module):
            raise TypeError(
                f"boxes takes Modules or their classes, not {each!r:.40}. To show a function as "
                "one box, put @tg.one_box above its definition, and then run it."
            )
    return chosen


class Diagram:
    """What `draw` draws, and where each part of the graph is in its SVG.

    A box is the element `<g id="n3">`, and an arrow is `<g id="e7">`. The groups `a_n3_value`,
    `a_n3_grad` and `a_e7_slope` inside them hold the value, the gradient with its flag and
    background, and the local derivative. Each exists only if there is something to show, and may
    hold several `<text>` elements. The path of an arrow may run from head to tail.
    """

    def __init__(
        self,
        root: Value,
        variables: Variables,
        *,
        max_nodes: int = 150,
        direction: str = "LR",
        fold: bool | None = None,
        wrap: bool | None = None,
        boxes: Any = (),
    ) -> None:
        if direction not in ("LR", "TB"):
            raise ValueError(f'direction must be "LR" or "TB", not {direction!r}.')
        for name, choice in ("fold", fold), ("wrap", wrap):
            if choice not in (True, False, None):
                raise ValueError(
                    f"{name} must be True, False, or None to let draw choose, not {choice!r}."
                )
        graph, self.direction = Graph(root, variables, chosen_modules(boxes)), direction
        wrap = False if wrap is None and direction == "TB" else wrap
        self.outline = Outline(graph, whole_number("max_nodes", max_nodes), fold, wrap)
        self.box_ids = {box: f"n{number}" for number, box in enumerate(self.outline.boxes)}
        self.arrow_ids = {arrow: f"e{number}" for number, arrow in enumerate(self.outline.arrows)}

    def picture(
        self,
        grads: Mapping[Node, Data] | None = None,
        names: Mapping[Box, str] | None = None,
        is_brief: bool = False,
    ) -> Any:
        """It shows `grads` and `names` where given. A brief one has no frames and no notes."""
        from tinygrad_edu.viz.picture import Picture

        outline = self.outline
        text = {"fontname": FONT, "fontsize": str(SIZE), "fontcolor": cells.INK}
        # The paper is opaque, so that a dark page does not swallow the arrows.
        page = {"bgcolor": "white", "pad": "0.1", **hints.settings(outline)}
        picture = Picture(
            "graph",
            format="svg",
            engine="neato" if outline.is_wrapped else "dot",
            graph_attr={**text, **page, "rankdir": self.direction},
            node_attr={**text, "shape": "plain"},
            edge_attr={**text, "color": cells.LINE, "arrowsize": "0.7"},
        )
        shown = outline.graph.names(outline.boxes) | dict(names or {})
        marks = self._add_boxes(picture, grads, shown, is_brief)
        has_slopes = self._add_arrows(picture, marks)
        self._add_notes(picture, has_slopes, is_brief)
        return picture

    def _add_boxes(
        self, picture: Any, grads: Mapping[Node, Data] | None, names: dict[Box, str], is_brief: bool
    ) -> dict[Arrow, str]:
        """Draw the boxes in their layers' frames. Return the marks that their formulas refer to."""
        outline, marks, labels = self.outline, dict[Arrow, str](), dict[Box, str]()
        for box, box_id in self.box_ids.items():
            text = ""
            if box.op:
                arrows = [arrow for arrow in outline.arrows if arrow.target is box]
                text, new_marks = formula(box, arrows, names)
                marks |= new_marks
            parts = box, box_id, names[box], text, _gradient(box, grads)
            wrapped = outline.is_wrapped
            labels[box] = cells.small_label(*parts) if wrapped else cells.label(*parts, is_brief)
        if outline.is_wrapped:
            sizes = {box: cells.size_of(label) for box, label in labels.items()}
            for box, position in hints.wrapped(outline, sizes).items():
                picture.node(self.box_ids[box], labels[box], id=self.box_ids[box], pos=position)
            return marks

        frames: dict[Layer | None, list[Box]] = {}
        for box in labels:
            frames.setdefault(None if is_brief else outline.layer(box), []).append(box)
        for number, (layer, boxes) in enumerate(frames.items()):
            # Graphviz draws a frame around a subgraph only if its name starts with "cluster".
            with picture.subgraph(name=f"{'cluster' if layer else 'free'}{number}") as frame:
                if layer:
                    frame.attr(label=f"layer {layer.number}".strip(), labeljust="l")
                    frame.attr(style="rounded,filled", color="#b5b5b5", fillcolor="#f7f7f7")
                for box in boxes:
                    frame.node(self.box_ids[box], labels[box], id=self.box_ids[box])
        return marks

    def _add_arrows(self, picture: Any, marks: dict[Arrow, str]) -> bool:
        """Draw the arrows. Return whether any shows a local derivative."""
        has_slopes = False
        for arrow, name in self.arrow_ids.items():
            slope = None if self.outline.is_wrapped else _slope(arrow)
            mark = f"{len(arrow.uses):,} uses" if arrow.place is None else marks.get(arrow, "")
            label = cells.arrow_label(name, slope, mark)
            course = hints.course(arrow, self.outline, self.box_ids, bool(label))
            picture.edge(label=label or None, id=name, **course)
            has_slopes |= slope is not None
        return has_slopes

    def _add_notes(self, picture: Any, has_slopes: bool, is_brief: bool) -> None:
        """Say what the picture leaves out, and how to read it."""
        outline = self.outline
        notes = ["Numbers on arrows are local derivatives."] if has_slopes else []
        count = sum(len(box.nodes) + len(box.inner) for box in outline.boxes)
        if outline.graph.is_folded and count > sum(bool(box.nodes) for box in outline.boxes):
            folded = f"{count:,} Values are folded into {len(outline.boxes)} boxes."
            notes.append(f"{folded} fold=False unfolds them.")
        if outline.modules:
            notes.append("Modules are one box each. fold=False opens them.")
        if outline.is_wrapped:
            notes.append("Values are black and gradients red. wrap=False shows more, in one row.")
        if outline.cut:
            count = outline.left_out
            what = f"{count:,} of {outline.size:,} Values" if count else "Some constants"
            text = f"{what}\\nare left out.\\nThis is the part\\nnearest to the output."
            look = {"shape": "box", "style": "dashed", "color": cells.LINE, "pos": "-90,-50!"}
            picture.node("earlier", text, **look)
            for box in outline.cut:
                picture.edge("earlier", self.box_ids[box], style="dashed")
        if notes and not is_brief:
            picture.attr(label="  ".join(notes), fontcolor=cells.FAINT)


def _gradient(box: Box, grads: Mapping[Node, Data] | None) -> Data | None:
    """None if no backward pass has reached the box, which is not the same as a gradient of zero."""
    found = [node.read_grad() if grads is None else grads.get(node) for node in box.nodes]
    if not box.requires_grad or all(grad is None for grad in found):
        return None
    return box.gathered([0.0 if grad is None else grad for grad in found])


def _slope(arrow: Arrow) -> Data | None:
    """The local derivative, if it is one number or a short vector."""
    uses, source, target = arrow.uses, arrow.source, arrow.target
    if (target.inner and target.op is target.nodes[0].op) or arrow.place is None:
        return None  # A folded sum has no one slope.
    if not source.requires_grad or max(np.size(source.array), np.size(target.array)) > MOST_SLOPES:
        return None
    try:
        if target.op is target.nodes[0].op:
            each: list[Data] = [local_derivative(*use) for use in uses[:MOST_SLOPES]]
        else:
            each = [None if target.shape else target.local_derivative(arrow.positions[0])]
    except Exception:  # A user's rule may be broken. backward() says so, and the picture may help.
        return None
    if each[0] is None or not np.size(each):
        return None
    slopes = np.asarray(each[0] if len(each) == 1 else each)
    if (slopes == slopes.flat[0]).all():
        return slopes.flat[0]
    is_short = slopes.ndim <= 1 and slopes.size <= cells.MOST_ROWS
    return slopes if is_short else None
