"""The gradient of x[key]. Its rule fills an array as large as x: in a loop, that is quadratic."""

from collections import Counter

import numpy as np

from tinygrad_edu.engine.node import Node, Operands
from tinygrad_edu.ops.indexing import ARRAY, add_at, gather, scatter
from tinygrad_edu.ops.op import Data
from tinygrad_edu.ops.shapes import concatenate

FEW = 16  # So many full arrays cost little, and their graph is easier to read and to optimise.


class Picks:
    """Adds up the gradients of all picks from a tensor, during one backward pass."""

    def __init__(self, order: list[Node], operands: Operands | None) -> None:
        self.operands = operands
        self.started: set[Node] = set()
        if operands:
            self.counts = Counter(node._parents[0] for node in order if node._op is gather)
            self.waiting: dict[Node, list[Node]] = {}

    def takes(self, picked: Node, grads: dict[Node, Data]) -> bool:
        """Pass the gradient of `picked` on to its source, unless that is left to the rule."""
        (source, *_), (_, *arrays), params = picked._origin()
        if not source.ndim or (self.operands and self.counts[source] <= FEW):
            return False
        if self.operands:
            # A recorded pass cannot write in place, so it waits for the last pick.
            picks = self.waiting.setdefault(source, [])
            picks.append(picked)
            if len(picks) == self.counts[source]:
                share = _scattered_together(source, picks, grads, self.operands)
                grads[source] = grads[source] + share if source in grads else share
            return True
        if source not in self.started:  # Until now, other nodes may share its gradient's array.
            grads[source] = np.full(source.shape, grads.get(source, 0), source.dtype)
            self.started.add(source)
        add_at(grads[source], grads[picked], *arrays, **params)
        return True


def _scattered_together(
    source: Node, picks: list[Node], grads: dict[Node, Data], operands: Operands
) -> Data:
    """The sum of the picks' shares, from one scatter of all their entries."""
    numbered = np.arange(source.size).reshape(source.shape)
    places = [gather(numbered, *operands(pick)[1][1:], **pick._origin()[2]) for pick in picks]
    entries = concatenate([grads[pick] for pick in picks], None)
    flat = scatter(entries, concatenate(places, None), key=(ARRAY,), shape=(source.size,))
    return flat.reshape(source.shape)
