"""Keep the branch that `where` did not select from spoiling a gradient.

In `where(x > 0, sqrt(x), 0)`, the gradient 0 reaches sqrt at a negative x, meets the slope NaN and
becomes NaN. Treating every 0 × NaN as 0 would hide real faults and break second derivatives. So we
work out which entries reach the output through unselected branches alone, and silence only those.
"""

from operator import attrgetter

import numpy as np

from tinygrad_edu.engine.node import Node
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.ops.op import Data, Op
from tinygrad_edu.ops.piecewise import select
from tinygrad_edu.ops.shapes import unbroadcast

_op_of = attrgetter("_op")


def selected_entries(order: list[Node]) -> dict[Node, Array]:
    """A mask of the entries that count, for each result in which some do not."""
    if select not in map(_op_of, order):
        return {}
    masks: dict[Node, Array] = {}
    undecided = {node for node in order[1:] if node._op}  # Not yet known to count in full.
    for node in order:
        mask = masks.get(node)
        for position, parent in enumerate(node._parents):
            if parent in undecided:
                reached = _reach(node, position, mask) | masks.pop(parent, np.False_)
                if reached.all():
                    undecided.remove(parent)
                else:
                    masks[parent] = np.broadcast_to(reached, parent.shape)
    return masks


def _reach(node: Node, position: int, mask: Array | None) -> Data:
    """Which entries of one parent feed the entries of `node` that count."""
    op = node._op
    if op is None or (mask is None and op is not select):
        return np.True_
    weights = np.ones(node.shape) if mask is None else mask.astype(float)
    if op.routing:  # Its own rule shows where the entries came from.
        weights = op.contribution(position, weights, node._data, node._inputs, node._params or {})
    elif not op.elementwise:
        return weights.any()
    return unbroadcast(weights, shape=node._parents[position].shape) != 0


def shield(op: Op, share: Data, mask: Array) -> Data:
    """A rule's result, with zeros in place of what came from unselected entries."""
    if op.elementwise:
        return select(mask, share, 0.0)
    return share if mask.any() else select(np.False_, share, 0.0)
