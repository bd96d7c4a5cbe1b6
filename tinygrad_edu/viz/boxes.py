"""The picture of a graph: one box for each Value, and one arrow for each use of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.engine.node import Node
from tinygrad_edu.ops.arrays import whole_number
from tinygrad_edu.ops.op import Data
from tinygrad_edu.viz.style import FONT, as_text

LEAF, RESULT, CONSTANT = "#cfe3f5", "#fdebc8", "#ececec"
GRADIENT, LINE = "#a83c00", "#555555"
MOST_ROWS, MOST_COLUMNS = 4, 4  # A larger tensor shows only the range of its entries.


@dataclass
class Diagram:
    """A picture, and where each part of the graph is in its SVG.

    A box is the element `<g id="n3">`, and an arrow is `<g id="e7">`. The groups `a_n3_value`,
    `a_n3_grad` and `a_e7_slope` inside them hold the value, the gradient with its flag and
    background, and the local derivative. Each exists only if there is something to show, and may
    hold several `<text>` elements. A folded box has the same groups, for all its Values together.
    """

    picture: Any
    box_ids: dict[Node, str] = field(default_factory=dict)  # Also for Values in a folded box.
    shown: set[Node] = field(default_factory=set)  # Those whose own numbers a box displays.
    edge_ids: dict[tuple[Node, int], str] = field(default_factory=dict)  # By input position.


def draw(value: Value, *, max_nodes: int = 150, direction: str = "LR") -> Any:
    """The graph behind `value` as a `graphviz.Digraph`, with labels, values and gradients.

    It displays in a notebook, and `.render("graph.svg")` saves it. A graph of more than `max_nodes`
    shows the part nearest to `value`. `direction` is "LR" (left to right) or "TB" (top to bottom).
    """
    return diagram(value, max_nodes=max_nodes, direction=direction).picture


def diagram(
    root: Node,
    grads: Mapping[Node, Data] | None = None,
    *,
    max_nodes: int = 150,
    direction: str = "LR",
) -> Diagram:
    """What `draw` draws, with the ids of its parts. `grads` is shown in place of `.grad`."""
    from tinygrad_edu.viz.picture import Picture

    value = root
    if not isinstance(value, Value):
        raise TypeError(f"draw takes a Value, such as the loss, not {type(value).__name__}.")
    if direction not in ("LR", "TB"):
        raise ValueError(f'direction must be "LR" or "TB", not {direction!r}.')
    picture = Picture(
        "graph",
        format="svg",
        graph_attr={"rankdir": direction, "fontname": FONT, "ranksep": "0.35", "pad": "0.15"},
        node_attr={"shape": "plain", "fontname": FONT, "fontsize": "12"},
        edge_attr={"color": LINE, "arrowsize": "0.7"},
    )
    ids = _nearest(value, whole_number("max_nodes", max_nodes))
    result = Diagram(picture, {node: name for node, name in ids.items()}, set(ids))  # noqa: C416
    cut = []
    for node, name in ids.items():
        picture.node(name, _box(node, name, grads), id=name)
        for position, parent in enumerate(node.parents):
            if parent in ids:
                result.edge_ids[node, position] = edge = f"e{len(result.edge_ids)}"
                picture.edge(ids[parent], name, id=edge)
        if any(parent not in ids for parent in node.parents):
            cut.append(name)
    if cut:
        text = f"Earlier Values are left out.\\nThese are the {len(ids)} nearest to the output."
        picture.node("earlier", text, shape="box", style="dashed", color=LINE)
        for name in cut:
            picture.edge("earlier", name, style="dashed")
    return result


def _nearest(root: Value, limit: int) -> dict[Value, str]:
    """An id for each of the nodes that are the fewest steps behind the root."""
    found, ids = [root], {root: "n0"}
    for node in found:
        for parent in node.parents:
            if parent not in ids and len(ids) < limit:
                ids[parent] = f"n{len(ids)}"
                found.append(parent)
    return ids


def _box(node: Value, name: str, grads: Mapping[Node, Data] | None) -> str:
    """An HTML label. Graphviz's record labels would break on ordinary text, such as `a|b`."""
    label = as_text(node.label)
    title = " = ".join(
        filter(None, [label and f"<b>{label}</b>", as_text(node.op.name if node.op else "")])
    )
    title = title or ("leaf" if node.requires_grad else "constant")
    if node.ndim:
        shape = " × ".join(map(str, node.shape))
        title += f'<br/><font point-size="9">shape {shape}</font>'
    colour = RESULT if node.op else LEAF if node.requires_grad else CONSTANT
    rows = [f'<tr><td colspan="2" bgcolor="{colour}">{title}</td></tr>']
    rows.append(_row(name, "value", node._current_data(), "black"))
    if node.requires_grad:
        node._current_grad()
        grad = (grads or {}).get(node, node._grad_or_zeros())
        rows.append(_row(name, "grad", grad, GRADIENT))
    style = f'border="1" color="{LINE}" cellborder="0" cellspacing="0" cellpadding="3"'
    return f"<<table {style}>{''.join(rows)}</table>>"


def _row(box: str, name: str, data: Data, ink: str) -> str:
    numbers = '<br align="right"/>'.join([*_lines(data), ""])
    return (
        f'<tr><td align="left" bgcolor="white"><font color="{ink}" point-size="10">{name}</font>'
        f'</td><td id="{box}_{name}" tooltip=" " align="right" bgcolor="white">'
        f'<font color="{ink}">{numbers}</font></td></tr>'
    )


def _lines(data: Data) -> list[str]:
    table = np.atleast_2d(data)
    if table.ndim == 2 and table.size and len(table) <= MOST_ROWS and len(table.T) <= MOST_COLUMNS:
        rows = [", ".join(f"{entry + 0:.4g}" for entry in row) for row in table]
        return [f"[{row}]" for row in rows] if data.ndim else rows
    return [f"{data.min():.3g} to {data.max():.3g}" if data.size else "empty"]
