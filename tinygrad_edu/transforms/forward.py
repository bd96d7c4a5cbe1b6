"""Forward mode: carry a tangent, a small change of the inputs, from the inputs to the output.

There is no second table of rules. A rule multiplies a gradient by the transpose of a Jacobian, so
the transpose of that rule multiplies a tangent by the Jacobian itself.
"""

import functools
import operator

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.engine.mode import current_mode, recording
from tinygrad_edu.engine.node import Node
from tinygrad_edu.engine.shares import Operands, fit_to
from tinygrad_edu.ops.op import Data
from tinygrad_edu.ops.piecewise import gate
from tinygrad_edu.ops.shapes import broadcast, cast
from tinygrad_edu.transforms.batching import NEEDS_NUMBERS, Batch
from tinygrad_edu.transforms.pullback import Pullback
from tinygrad_edu.watching import note


class Pushforward:
    """Pushes tangents through the results of a backward order. `operands` is as in `backprop`."""

    def __init__(self, order: list[Node], operands: Operands | None = None) -> None:
        self.order, self.operands = order, operands
        self._transposed: dict[tuple[Node, int], Pullback] = {}

    @np.errstate(all="ignore")  # The unselected branch of a `where` gets a tangent too.
    def tangents(self, seeds: dict[Node, Data]) -> dict[Node, Data]:
        """The given tangents, and that of each result that depends on a node that has one."""
        note("forward mode")
        tangents = dict(seeds)
        for node in reversed(self.order):
            given = {i: tangents[parent] for i, parent in node.edges() if parent in tangents}
            if given:
                tangents[node] = self.tangent_of(node, given)
        return tangents

    def tangent_of(self, node: Node, given: dict[int, Data]) -> Data:
        """A result's tangent from those of its inputs, by their positions."""
        op = node.primitive
        out, inputs = self.operands(node) if self.operands else (node.array, node.inputs)
        if op.routing:  # It is linear, and so its own derivative.
            moved = [
                given[i] if i in given else _zeros(x) if i in op.differentiable else inputs[i]
                for i, x in enumerate(node.inputs)
            ]
            total = op(*moved, **node.settings)
        elif op.linear:  # The product rule: each input in turn gives way to its tangent.
            terms = (
                op(*inputs[:i], t, *inputs[i + 1 :], **node.settings) for i, t in given.items()
            )
            total = functools.reduce(operator.add, terms)
        else:
            along = self._entrywise if op.elementwise else self._by_transposing
            terms = (along(node, i, tangent, out, inputs) for i, tangent in given.items())
            total = functools.reduce(operator.add, terms)
        total = total if total.shape == node.shape else broadcast(total, shape=node.shape)
        return total if total.dtype == node.dtype else cast(total, dtype=node.dtype)

    def _entrywise(self, node: Node, i: int, tangent: Data, out: Data, inputs: Data) -> Data:
        # The Jacobian is diagonal, so it is its own transpose, and the rule serves as it is.
        if tangent.shape != node.shape:
            tangent = broadcast(tangent, shape=node.shape)
        part = fit_to(
            node, node.primitive.vjp(i, tangent, out, inputs, node.settings), node.primitive
        )
        if part is not tangent and (current_mode().tracer or _has_nan(part)):
            # What does not move stays still even at an infinite slope, as in sqrt(relu(-1)).
            return gate(part, np.not_equal(tangent, 0) >= np.not_equal(part, part))
        return part

    def _by_transposing(self, node: Node, i: int, tangent: Data, out: Data, inputs: Data) -> Data:
        if (node, i) not in self._transposed:
            # The rule is linear in the gradient, so any gradient serves to record it.
            op, grad = node.primitive, Value(np.zeros(node.shape, node.dtype))
            try:
                with recording(True):
                    share = fit_to(node.parents[i], op.vjp(i, grad, out, inputs, node.settings), op)
            except NEEDS_NUMBERS as error:
                error.add_note("Forward mode needs rules that also run on Values.")
                raise
            self._transposed[node, i] = Pullback(share, [grad])
        return self._transposed[node, i].gradients(tangent, self.operands)[0]


def _zeros(like: Data) -> Data:
    return 0.0 if type(like) in (int, float) else np.zeros_like(like)[()]


def _has_nan(x: Data) -> bool:
    x = x.rows if type(x) is Batch else x
    return bool(np.isnan(x.array if isinstance(x, Node) else x).any())
