"""The part of a graph between some variables and an output, ready for many backward passes."""

from typing import Any

import numpy as np

from tinygrad_edu.engine.backward import backprop
from tinygrad_edu.engine.graph import downstream, reached_from, results_since
from tinygrad_edu.engine.mode import current_mode, recording
from tinygrad_edu.engine.node import Node
from tinygrad_edu.engine.shares import Operands
from tinygrad_edu.engine.value import Value
from tinygrad_edu.ops.elementwise import identity
from tinygrad_edu.ops.op import Data
from tinygrad_edu.ops.shapes import concatenate


class Pullback:
    """Pulls any upstream gradient back from `out` to the variables. It never touches `.grad`."""

    def __init__(self, out: Data, variables: list[Value]) -> None:
        self.out: Value = out if isinstance(out, Value) else Value(out, requires_grad=False)
        self.variables = variables
        self.start = min(variable.birth for variable in variables)
        self.nodes = results_since(self.out, self.start)
        self.order = downstream(self.nodes, variables)
        if current_mode().tracer:  # It keeps the parents of comparisons and of constants too.
            reached = reached_from(self.out, born_since=self.start)
            self.order = [node for node in self.order if node in reached]
        self.affected: set[Node] = {*variables, *self.order}

    def gradients(self, seed: Data = None, operands: Operands | None = None) -> list[Data]:
        """For each variable, the gradient from this upstream gradient, which is 1 unless given."""
        seed = np.ones(self.out.shape, self.out.dtype)[()] if seed is None else seed
        grads = backprop(self.out, seed, None, self.order, operands, self.affected)
        return [grads[v] if v in grads else np.zeros(v.shape, v.dtype) for v in self.variables]

    def of_gradient(self) -> "Pullback":
        """The pullback of the gradient, as one vector. It multiplies a vector by the Hessian."""
        with recording(True):
            return Pullback(concatenate(self.gradients(None, as_values), None), self.variables)


def as_values(node: Node) -> tuple[Data, tuple[Data, ...]]:
    """A node's output and inputs as Values, at the numbers that they had in the forward pass."""
    tracer = current_mode().tracer

    def as_it_was(parent: Any, data: Data) -> Data:
        if not parent.requires_grad:
            stand_in = tracer and tracer.read(parent)
            return data if stand_in is None else stand_in
        if parent.array is data and not parent.is_lent:
            return parent
        return Value.made_by(identity, (parent,), (data,), data)

    return as_it_was(node, node.array), tuple(map(as_it_was, node.parents, node.inputs))
