"""Keep the branch that `where` did not select from spoiling a gradient.

In `where(x > 0, sqrt(x), 0)`, the gradient 0 reaches sqrt at a negative x, meets the slope NaN and
becomes NaN. Treating every 0 × NaN as 0 would hide real faults and break second derivatives. So we
work out which entries reach the output through unselected branches alone, and silence only those.
"""

from typing import Any

import numpy as np

from tinygrad_edu.engine.node import Node
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.ops.op import Data, Op
from tinygrad_edu.ops.piecewise import select
from tinygrad_edu.ops.shapes import unbroadcast


def selected_entries(order: list[Node]) -> dict[Node, Array]:
    """A mask of the entries that count, for each result in which some do not."""
    masks: dict[Node, Array] = {}
    undecided = set(order[1:])  # Not yet known to count in full.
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
    op: Any = node._op
    if mask is None and op is not select:
        return np.True_
    parents, inputs, params = node._origin()
    weights = np.ones(node.shape) if mask is None else mask.astype(float)
    if op.routing:  # Its own rule shows where the entries came from.
        weights = op.contribution(position, weights, node._data, inputs, params)
    elif not op.elementwise:
        return weights.any()
    return unbroadcast(weights, shape=parents[position].shape) != 0


def shielded(mask: Array, op: Op, *arguments: Any) -> Data:
    """`op.contribution(*arguments)`, with zeros in place of what came from unselected entries."""
    with np.errstate(all="ignore"):
        share = op.contribution(*arguments)
    if op.elementwise:
        return select(mask, share, 0.0)
    return share if mask.any() else select(np.False_, share, 0.0)
