"""Hints for Graphviz, so that a graph is laid out as a textbook would have it, and quickly."""

import math

from tinygrad_edu.viz.graphs.box import Box
from tinygrad_edu.viz.graphs.layering import LAYERS
from tinygrad_edu.viz.graphs.outline import Arrow, Outline

MOST_CROSSED = 700  # Beyond this, curving the arrows around the boxes takes seconds or minutes.
SLIDE = 16 / 9
LEGIBLE = 1100  # A slide of this many points shows its text 14 pixels high on 1280 × 720.
GAP = 22  # Between the boxes of a wrapped picture, in points.

Cell = tuple[list[Box], list[Box]]  # The boxes at the top of one place in the grid, and below.


def settings(outline: Outline) -> dict[str, str]:
    """The spacing, and for a tangled graph straight arrows and less search for a good layout."""
    if outline.is_wrapped:  # We place the boxes, and Graphviz leads the arrows around them.
        return {"inputscale": "72", "splines": "true", "esep": "+4", "sep": "+5"}
    # Without newrank, Graphviz ranks each frame on its own, and fails on some that interleave.
    spacing = {"ranksep": "0.3", "nodesep": "0.2", "newrank": "true"}
    if _columns_crossed(outline) <= MOST_CROSSED:
        return spacing
    return {**spacing, "splines": "line", "nslimit": "1", "mclimit": "0.1"}


def course(arrow: Arrow, outline: Outline, ids: dict[Box, str], has_label: bool) -> dict[str, str]:
    """An arrow's ends, with hints that line up the results and put W, b and constants beside them.

    Without these, the layers of a network climb the page like stairs.
    """
    source, target = arrow.source, arrow.target
    ends = {"tail_name": ids[source], "head_name": ids[target]}
    if source.op or source.name == "x" or outline.is_wrapped:
        return {**ends, "weight": "3"}
    readers = [a.target for a in outline.arrows if a.source is source]
    is_own_parameter = is_layer(target) and arrow.place and sum(map(is_layer, readers)) == 1
    is_raw = not source.nodes and source.name in ("", "y") and len(readers) == 1
    if has_label or not (is_own_parameter or (is_raw and len(target.inputs) == 2)):
        return ends
    if is_own_parameter and arrow.place == 1:  # Graphviz puts all tails on one side, so W swaps.
        ends = {"tail_name": ids[target], "head_name": ids[source], "dir": "back"}
    return {**ends, "minlen": "0", "weight": "10"}


def is_layer(box: Box) -> bool:
    """Whether it is z = W x + b or the like, with the operands x, W and b."""
    return bool(box.neurons) or (box.primitive.name in LAYERS and len(box.inputs) <= 3)


def wrapped(outline: Outline, sizes: dict[Box, tuple[float, float]]) -> dict[Box, str]:
    """A position for each box, in rows that read from left to right and together fill a slide.

    Leaves stand above the result that first reads them or, if room is short, before it in its row.
    """
    stacked: list[Cell] = []
    seen: set[Box] = set()
    for result in sorted((box for box in outline.boxes if box.op), key=lambda b: b.nodes[0].birth):
        sources = dict.fromkeys(arrow.source for arrow in outline.arrows if arrow.target is result)
        leaves = [source for source in sources if not source.op and source not in seen]
        seen.update(leaves)
        stacked += [*(([], [leaf]) for leaf in leaves[:-2]), (leaves[-2:], [result])]
    stacked = stacked or [([], outline.boxes)]
    in_a_row: list[Cell] = [([], [box]) for cell in stacked for boxes in cell for box in boxes]

    def room(boxes: list[Box]) -> tuple[float, float]:
        """The width and the height of boxes that stand side by side."""
        heights = (sizes[box][1] + GAP for box in boxes)
        return sum(sizes[box][0] + GAP for box in boxes), max(heights, default=0)

    def placed(cells: list[Cell], count: int) -> tuple[float, dict[Box, str]]:
        """With so many columns: how wide a slide they need, and the positions."""
        widths, heights, places = [0.0] * count, [0.0] * 2 * math.ceil(len(cells) / count), []
        for k, cell in enumerate(cells):
            row, column = divmod(k, count)
            for line, boxes in enumerate(cell, 2 * row):
                width, height = room(boxes)
                widths[column] = max(widths[column], width)
                heights[line] = max(heights[line], height)
                places.append((column, line, boxes))
        positions = {}
        for column, line, boxes in places:
            x = sum(widths[:column]) + (widths[column] - room(boxes)[0]) / 2
            y = sum(heights[:line]) + heights[line] / 2
            for box in boxes:
                positions[box] = f"{x + room([box])[0] / 2:.0f},{-y:.0f}!"
                x += room([box])[0]
        return max(sum(widths), sum(heights) * SLIDE), positions

    tried = [[placed(cells, count) for count in range(1, 21)] for cells in (stacked, in_a_row)]
    best = [min(each, key=lambda layout: layout[0]) for each in tried]
    return min(best, key=lambda layout: max(layout[0], LEGIBLE))[1]


def _columns_crossed(outline: Outline) -> int:
    """The total length of the arrows, if each box stands as near to the output as it can."""
    column = outline.columns()
    to_left_out = sum(max(column.values()) - column[box] for box in outline.cut)
    return to_left_out + sum(column[a.source] - column[a.target] for a in outline.arrows)
