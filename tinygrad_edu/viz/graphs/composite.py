"""Several recorded steps as one operation, whose rule is the backward pass through them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tinygrad_edu import core
from tinygrad_edu.engine.graph import evaluate
from tinygrad_edu.engine.node import Node
from tinygrad_edu.ops.op import Data, Op, Settings
from tinygrad_edu.ops.shapes import broadcast, unbroadcast


class Composite(Op):
    """Recorded `steps`, youngest first, as one operation on the nodes `arguments`.

    With a name it is written as a call. With none it is written out. If the call was given a Value
    more than once, `given` has the position in `arguments` of each thing between its brackets.
    """

    def __init__(self, name: str, steps: list[Node], arguments: list[Node]) -> None:
        super().__init__(name, lambda *inputs, **_: self._run(inputs)[steps[0]])
        self.steps, self.arguments, self.given = steps, arguments, list[int]()
        # Broadcasting inside would mix entries on the way back.
        shapes = {node.shape for node in (*steps, *arguments) if node.requires_grad}
        self.elementwise = len(shapes) == 1 and all(step.primitive.elementwise for step in steps)

    def __call__(self, *args: Data, **settings: Any) -> Data:
        return super().__call__(*args, **settings) if self.name else self.forward(*args)

    def _run(self, inputs: Sequence[Data]) -> dict[Node, Data]:
        return evaluate(self.steps, dict(zip(self.arguments, inputs, strict=True)))

    def vjp(
        self, position: int, grad: Data, out: Data, inputs: tuple[Data, ...], settings: Settings
    ) -> Data:
        known = self._run(inputs) | {self.steps[0]: out}

        def share(node: Any, i: int, grad: Data) -> Data:
            operands: Any = tuple(map(known.get, node.parents, node.inputs))
            part = node.op.vjp(i, grad, known[node], operands, node.settings)
            return fitted(part, np.shape(operands[i]))

        return core.backprop(self.steps[0], grad, share, self.steps)[self.arguments[position]]


def fitted(share: Data, shape: tuple[int, ...]) -> Data:
    """A rule's result in the shape of the input that receives it."""
    if np.shape(share) == shape:
        return share
    return (unbroadcast if np.ndim(share) else broadcast)(share, shape=shape)
