"""A box is a node of the graph as a reader sees it. Mostly it holds one Value."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from tinygrad_edu.engine.inspection import local_derivative
from tinygrad_edu.engine.node import Node
from tinygrad_edu.ops.op import Data, Op, Settings
from tinygrad_edu.ops.shapes import Shape
from tinygrad_edu.viz.graphs.layering import Neuron

Use: TypeAlias = tuple[Node, int]  # A result, and the position of one of its inputs.


@dataclass(eq=False, slots=True)
class Box:
    """One Value, several scalars that are folded into an array, or raw numbers and no Value."""

    nodes: list[Any]
    name: str = ""
    array: Data = None  # As the forward pass saw it. A parameter may have been updated since.
    op: Op | None = None
    settings: Settings = field(default_factory=dict)
    operands: list[list[Use]] | None = None  # The uses behind each. None for just the node's own.
    inner: Sequence[Node] = ()  # Results on the way to `nodes`, which are not shown.
    shape: Shape = ()  # How folded nodes are arranged.
    neurons: Sequence[Neuron] = ()  # If the nodes are the z of scalar neurons.
    hidden: frozenset[Node] = frozenset()  # Parameters that a picture counts as inside the box.
    shares_steps: bool = False  # Whether another result of the same call has inner nodes of this.
    is_joined: bool = False  # Whether it is a folded neuron, sum or stack of many scalars.
    inputs: Sequence["Input"] = ()  # `Graph.inputs` fills these in.
    on_arrays: Op | None = None  # The function of that name keeps its result here.

    @property
    def primitive(self) -> Op:
        assert self.op is not None, "A leaf has no operation."
        return self.op

    @property
    def parents(self) -> list["Box"]:
        """The box behind each input."""
        return [given.source for given in self.inputs]

    @property
    def ndim(self) -> int:
        return np.ndim(self.array)

    @property
    def requires_grad(self) -> bool:
        return bool(self.nodes) and self.nodes[0].requires_grad

    @property
    def kind(self) -> str:
        """One of "result", "parameter", "frozen", "input" and "constant"."""
        if not self.nodes:
            return "input" if self.name else "constant"
        if self.requires_grad:
            return "result" if self.op else "parameter"
        return "frozen" if self.nodes[0].is_parameter else "input"

    def hides(self, source: "Box") -> bool:
        """Whether a picture counts that box as inside this one."""
        return bool(source.nodes) and self.hidden.issuperset(source.nodes)

    def uses(self, position: int) -> list[Use]:
        """The uses of Values that one input stands for."""
        return self.inputs[position].uses or [(self.nodes[0], position)]

    def gathered(self, numbers: list[Data]) -> Data:
        """One array from the value, or the gradient, of each node."""
        return np.reshape(numbers, self.shape) if self.shape else numbers[0]

    def local_derivative(self, position: int) -> Data | None:
        """The factor by which the gradient is multiplied on the way to one input, if it has one."""
        if self.operands is None:
            return local_derivative(self.nodes[0], position)
        if self.ndim and not self.primitive.elementwise:
            return None
        one, inputs = np.ones_like(self.array)[()], tuple(each.array for each in self.inputs)
        with np.errstate(all="ignore"):
            return np.asarray(self.primitive.vjp(position, one, self.array, inputs, self.settings))


@dataclass(eq=False, slots=True)
class Input:
    """What one box reads of another. A picture shows it as an arrow."""

    source: Box
    array: Data
    place: int  # Which operand it is. Scalars from several boxes may make up one folded operand.
    uses: list[Use] | None = None  # None for just that operand of the reader's one Value.


def parent_of(use: Use) -> Node:
    """The Value that is used."""
    return use[0].parents[use[1]]


def data_of(use: Use) -> Data:
    """The numbers that were used, as they were in the forward pass."""
    return use[0].inputs[use[1]]
