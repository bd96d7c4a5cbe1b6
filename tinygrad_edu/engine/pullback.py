"""The part of a graph between some variables and an output, ready for many backward passes."""

import numpy as np

from tinygrad_edu.engine.backward import backprop
from tinygrad_edu.engine.forward import result
from tinygrad_edu.engine.graph import backward_order
from tinygrad_edu.engine.mode import recording
from tinygrad_edu.engine.node import Node, Operands
from tinygrad_edu.engine.value import Value
from tinygrad_edu.ops.elementwise import identity
from tinygrad_edu.ops.op import Data
from tinygrad_edu.ops.shapes import concatenate


class Pullback:
    """Pulls any seed back from `out` to the variables. It never touches `.grad`."""

    def __init__(self, out: Data, variables: list[Value]) -> None:
        self.out: Value = out if isinstance(out, Value) else Value(out, requires_grad=False)
        self.variables = variables
        self.start = min(variable._birth for variable in variables)
        self.nodes = backward_order(self.out, born_since=self.start)
        self.affected: set[Node] = set(variables)
        self.order: list[Node] = []
        for node in reversed(self.nodes):
            if not self.affected.isdisjoint(node._parents):
                self.affected.add(node)
                self.order.append(node)
        self.order.reverse()

    def gradients(self, seed: Data = None, operands: Operands | None = None) -> list[Data]:
        """For each variable, the gradient of sum(seed * out). The seed is 1 unless given."""
        seed = np.ones_like(self.out._data)[()] if seed is None else seed
        grads = backprop(self.out, seed, self.order, self.affected, operands)
        return [grads[v] if v in grads else np.zeros(v.shape, v.dtype) for v in self.variables]

    def of_gradient(self) -> "Pullback":
        """The pullback of the gradient, as one vector. It multiplies its seed by the Hessian."""
        with recording(True):
            return Pullback(concatenate(self.gradients(None, as_values), None), self.variables)


def as_values(node: Node) -> tuple[Data, tuple[Data, ...]]:
    """A node's output and inputs as Values, at the numbers that they had in the forward pass."""

    def as_it_was(parent: Node, data: Data) -> Data:
        if not parent._requires_grad:
            return data
        if parent._data is data and parent._lent_data is None:
            return parent
        return result(Value, data, identity, ((parent,), (data,), {}))

    parents, inputs, _ = node._origin()
    return as_it_was(node, node._data), tuple(map(as_it_was, parents, inputs))
