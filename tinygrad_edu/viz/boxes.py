"""The picture of a graph: one box for each Value, and one arrow for each use of it."""

from typing import Any

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.ops.arrays import whole_number
from tinygrad_edu.ops.op import Data
from tinygrad_edu.viz.style import FONT, as_text

LEAF, RESULT, CONSTANT = "#cfe3f5", "#fdebc8", "#ececec"
GRADIENT, LINE = "#a83c00", "#555555"
MOST_ROWS, MOST_COLUMNS = 4, 4  # A larger tensor shows only the range of its entries.


def draw(value: Value, *, max_nodes: int = 150, direction: str = "LR") -> Any:
    """The graph behind `value` as a `graphviz.Digraph`, with labels, values and gradients.

    It displays in a notebook, and `.render("graph.svg")` saves it. A graph of more than `max_nodes`
    shows the part nearest to `value`. `direction` is "LR" (left to right) or "TB" (top to bottom).
    """
    from tinygrad_edu.viz.picture import Picture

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
    cut = []
    for node, name in ids.items():
        picture.node(name, _box(node))
        for parent in node.parents:
            if parent in ids:
                picture.edge(ids[parent], name)
        if any(parent not in ids for parent in node.parents):
            cut.append(name)
    if cut:
        text = f"Earlier Values are left out.\\nThese are the {len(ids)} nearest to the output."
        picture.node("earlier", text, shape="box", style="dashed", color=LINE)
        for name in cut:
            picture.edge("earlier", name, style="dashed")
    return picture


def _nearest(root: Value, limit: int) -> dict[Value, str]:
    """An id for each of the nodes that are the fewest steps behind the root."""
    found, ids = [root], {root: "n0"}
    for node in found:
        for parent in node.parents:
            if parent not in ids and len(ids) < limit:
                ids[parent] = f"n{len(ids)}"
                found.append(parent)
    return ids


def _box(node: Value) -> str:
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
    rows.append(_row("value", node._current_data(), "black"))
    if node.requires_grad:
        node._current_grad()
        rows.append(_row("grad", node._grad_or_zeros(), GRADIENT))
    style = f'border="1" color="{LINE}" cellborder="0" cellspacing="0" cellpadding="3"'
    return f"<<table {style}>{''.join(rows)}</table>>"


def _row(name: str, data: Data, ink: str) -> str:
    numbers = '<br align="right"/>'.join([*_lines(data), ""])
    return (
        f'<tr><td align="left" bgcolor="white"><font color="{ink}" point-size="10">{name}</font>'
        f'</td><td align="right" bgcolor="white"><font color="{ink}">{numbers}</font></td></tr>'
    )


def _lines(data: Data) -> list[str]:
    table = np.atleast_2d(data)
    if table.ndim == 2 and table.size and len(table) <= MOST_ROWS and len(table.T) <= MOST_COLUMNS:
        rows = [", ".join(f"{entry + 0:.4g}" for entry in row) for row in table]
        return [f"[{row}]" for row in rows] if data.ndim else rows
    return [f"{data.min():.3g} to {data.max():.3g}" if data.size else "empty"]
