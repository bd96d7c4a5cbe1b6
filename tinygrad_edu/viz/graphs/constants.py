"""Boxes for the arrays that have no name of their own, such as the raw x in `W @ x`.

The graph keeps a copy of a raw array for each use. Copies with equal numbers share a box, unless
they are steps of one series: an RNN that reads the same letter twice has an x2 and an x3.
"""

import hashlib
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from tinygrad_edu.engine.graph import parents_in
from tinygrad_edu.engine.inspection import is_all_scalar
from tinygrad_edu.engine.node import Node
from tinygrad_edu.ops.dropout import dropout_op
from tinygrad_edu.ops.elementwise import subtract
from tinygrad_edu.ops.linalg import matmul
from tinygrad_edu.ops.losses import LOSSES
from tinygrad_edu.viz.graphs.box import Box
from tinygrad_edu.viz.graphs.layering import LAYERS
from tinygrad_edu.viz.graphs.variables import Variables

IF_TAKEN = {"x": "input", "X": "input", "y": "target", "mask": "kept"}


class Series(NamedTuple):
    """Arrays that play one part. They have its `letter`, and are numbered if there are several."""

    letter: str = ""
    alike: Hashable = None  # The id of the weight that reads them, or else their shape.
    is_in_nn: bool = False  # There the letter holds even against a variable, as W1 and z1 do.


def constants(results: list[Node], variables: Variables) -> dict[Node, Box]:
    """A box for each nameless constant array that `results`, which come oldest first, read."""
    groups, recurrent = dict[Series, list[Node]](), set[Series]()
    for series, x in _reads(results):
        if x.op:
            recurrent.add(series)
        elif not (x.requires_grad or x.is_parameter or variables.name(x)):
            groups.setdefault(series, []).append(x)
    # Of the series that weights read, the longest is the input. A first state of zeros is none.
    weighted = [series for series in groups if series.letter in ("x", "X")]
    inputs = [s for s in weighted if s not in recurrent or any(x.array.any() for x in groups[s])]
    the_input = max(inputs, key=lambda s: (len(groups[s]), s not in recurrent), default=None)

    boxes, shared, lettered = dict[Node, Box](), dict[Hashable, Box](), set[Box]()
    for series in sorted(groups, key=lambda series: series != the_input):
        held = [variables.holding(x.array) if x.is_literal else "" for x in groups[series]]
        is_counted = bool(series.letter) and (series.is_in_nn or not all(held))
        has_letter = is_counted and (series == the_input or series not in weighted)
        seen = Counter[bytes]()
        for x, variable in zip(groups[series], held, strict=True):
            # In a browser, hash() has only 32 bits, and is the same for many small arrays.
            digest = hashlib.sha256(x.array.tobytes()).digest()
            is_target = has_letter and series.letter == "y"  # Even if an input has its numbers.
            key = (x.shape, digest, seen[digest], is_target) if x.is_literal else x
            seen[digest] += is_counted
            if key not in shared:
                name = series.letter if has_letter else variable
                shared[key] = Box([] if x.is_literal else [x], name, x.array)
                lettered.update([shared[key]] * has_letter)
            boxes[x] = shared[key]

    if lettered:
        names = {variables.name(node) for node in (*parents_in(results), results[-1])}
        names |= {box.name for box in shared.values() if box not in lettered}
        taken = {name.rstrip("0123456789") for name in names}
        for box in lettered:
            box.name = IF_TAKEN[box.name] if box.name in taken else box.name
    return boxes


def _reads(results: list[Node]) -> Iterator[tuple[Series, Node]]:
    for node in (node for node in results if not is_all_scalar(node)):
        yield from ((_series(node, i), x) for i, x in enumerate(node.parents) if x.ndim)


def _series(reader: Node, position: int) -> Series:
    """x is what a weight multiplies, and y is a loss's target or a term of a difference."""
    op, shape = reader.primitive, reader.parents[position].shape
    if op.name in LAYERS and position == 0:
        return Series("x", id(reader.parents[1]), is_in_nn=True)
    if op is matmul:
        weight = reader.parents[1 - position]
        while weight.op and weight.op.routing:  # Such as W.T, which is new at each step.
            weight = weight.parents[0]
        is_table = sum(size > 1 for size in shape) > 1
        return Series() if weight.op else Series("X" if is_table else "x", id(weight))
    if position == 1 and (op in LOSSES or op is dropout_op):
        return Series("y" if op in LOSSES else "mask", shape, is_in_nn=True)
    return Series("y", shape) if op is subtract else Series()
