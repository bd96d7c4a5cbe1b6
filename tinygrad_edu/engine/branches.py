"""Keep the branch that `where` did not select from spoiling a gradient.

In `where(x > 0, sqrt(x), 0)`, the gradient 0 reaches sqrt at a negative x, meets the slope NaN and
becomes NaN. Treating every 0 × NaN as 0 would hide real faults and break second derivatives. So we
work out which entries reach the output through unselected branches alone, and silence only those.
"""

from typing import Any

import numpy as np

from tinygrad_edu.engine.node import Node
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.ops.indexing import add_at, gather
from tinygrad_edu.ops.op import Data, Op
from tinygrad_edu.ops.piecewise import select
from tinygrad_edu.ops.shapes import unbroadcast


def selected_entries(order: list[Node]) -> dict[Node, Array]:
    """A mask of the entries that count, for each result in which some do not."""
    masks: dict[Node, Array] = {}
    # For each result not yet known to count in full: how many selected entries each entry feeds.
    uses: dict[Node, Data] = dict.fromkeys(order[1:])
    for node in order:
        op: Any = node._op
        parents, inputs, params = node._origin()
        counts = uses.pop(node, None)
        if counts is not None and not counts.all():
            masks[node] = counts != 0
        elif op is not select:
            for parent in parents:
                uses.pop(parent, None)
            continue
        weights = masks[node].astype(float) if node in masks else np.ones(node.shape)
        for position, parent in enumerate(parents):
            if parent not in uses:
                continue
            if uses[parent] is None:
                uses[parent] = np.zeros(parent.shape)
            if op is gather:
                add_at(uses[parent], weights, *inputs[1:], **params)
            elif op.routing:  # Its own rule shows where the entries came from.
                routed = op.contribution(position, weights, node._data, inputs, params)
                uses[parent] += unbroadcast(routed, shape=parent.shape)
            elif op.elementwise:
                uses[parent] += unbroadcast(weights, shape=parent.shape)
            else:
                uses[parent] += weights.any()
    return masks


def shielded(mask: Array, op: Op, *arguments: Any) -> Data:
    """`op.contribution(*arguments)`, with zeros in place of what came from unselected entries."""
    with np.errstate(all="ignore"):
        share = op.contribution(*arguments)
    if op.elementwise:
        return select(mask, share, 0.0)
    return share if mask.any() else select(np.False_, share, 0.0)
