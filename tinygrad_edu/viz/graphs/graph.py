"""The graph behind a Value as a reader sees it, in boxes. Pictures and formulas both read this."""

import functools
from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.engine.graph import backward_order
from tinygrad_edu.engine.node import Node
from tinygrad_edu.ops.linalg import linear
from tinygrad_edu.ops.losses import LOSSES
from tinygrad_edu.ops.op import Data
from tinygrad_edu.viz.graphs import folding
from tinygrad_edu.viz.graphs.box import Box, Input, Use, data_of, parent_of
from tinygrad_edu.viz.graphs.constants import constants
from tinygrad_edu.viz.graphs.layering import Neuron, find_neurons
from tinygrad_edu.viz.graphs.merging import Merger
from tinygrad_edu.viz.graphs.on_arrays import layer_width, samples_of
from tinygrad_edu.viz.graphs.variables import Variables, distinct

LARGEST_UNFOLDED = 1000  # In results. Only in so small a graph do a neuron's raw inputs get names.


class Graph:
    """Each Value has a box, except inside a marked function or one of the Modules `boxes`.

    With `formulas`, a named Value's box also holds the unnamed steps that lead to it. Boxes are
    made when they are asked for, since a picture of a huge graph needs only a few.
    """

    def __init__(
        self, output: Value, variables: Variables, boxes: Collection[Any], formulas: bool = False
    ) -> None:
        self.output, self.variables, self.chosen = output, variables, boxes
        self.results = backward_order(output)
        merger = Merger(self.results, variables.name)
        merger.merge_calls(boxes)
        if formulas:
            merger.merge_formulas()
        self._boxes, self.is_folded = merger.boxes, False
        self._raw_boxes: dict[Hashable, Box] = {}

    @property
    def root(self) -> Box:
        return self.box(self.output)

    @functools.cached_property
    def neurons(self) -> dict[Node, Neuron]:
        """The scalar neurons, each under its z."""
        plain = (n for n in self.results if n not in self._boxes or not self._boxes[n].operands)
        return find_neurons([*plain][::-1])

    def fold(self, size: float) -> None:
        """Put scalars that play the same part into one box, if that leaves a third of `size`.

        This must come before any box is asked for.
        """
        folded = folding.fold(self.results[::-1], self.neurons, self._boxes)
        in_calls = len(self._boxes) - len(set(self._boxes.values()))
        if 3 * len(boxes := set(folded.values())) < size - in_calls:
            self._boxes, self.is_folded = folded, True
            for box in (box for box in boxes if not box.name):
                names = set(map(self.variables.name, box.nodes))
                stems = set(map(folding.without_index, names)) if box.shape else names
                box.name = stems.pop() if len(stems) == 1 else ""

    def box(self, node: Node) -> Box:
        """The box that holds a Value."""
        box = self._boxes.get(node) or (None if node.op else self._constants.get(node))
        if box is None:
            array = self.output.read() if node is self.output else node.array
            name = self.variables.name(node)
            box = self._boxes[node] = Box([node], name, array, node.op, node.settings)
        return box

    def order(self) -> list[Box]:
        """The boxes of all results, each before its inputs, and with its inputs filled in."""
        boxes = [box for node in self.results if (box := self.box(node)).nodes[0] is node]
        for box in boxes:
            self.inputs(box)
        return boxes

    def names(self, boxes: Collection[Box]) -> dict[Box, str]:
        """The names of some boxes. Namesakes are numbered, as they are in the whole graph."""
        names = [box.name for box in boxes if box.name]
        if len(set(names)) == len(names):
            return {box: box.name for box in boxes}
        in_order = (each for box in self.order()[::-1] for each in (*box.parents, box))
        numbered = distinct({box: box.name for box in in_order if box.name})
        return {box: numbered.get(box, "") for box in boxes}

    def inputs(self, box: Box) -> Sequence[Input]:
        """What a box reads."""
        if box.inputs or not box.op:
            return box.inputs
        if box.operands is not None:
            operands = enumerate(box.operands)
            box.inputs = [given for i, uses in operands for given in self._operand(box, i, uses)]
            return box.inputs
        node, inputs = box.nodes[0], []  # The same for one plain step, in half the time.
        for i, (parent, data) in enumerate(zip(node.parents, node.inputs, strict=True)):
            source = self._raw(box, i, [(node, i)]) if parent.is_literal else self.box(parent)
            source.array = data if source.nodes else source.array
            inputs.append(Input(source, source.array, i))
        box.inputs = tuple(inputs)
        return box.inputs

    def _operand(self, box: Box, place: int, uses: list[Use]) -> Iterator[Input]:
        sources: dict[Box | None, list[Use]] = {}
        for use in uses:
            parent = parent_of(use)
            sources.setdefault(None if parent.is_literal else self.box(parent), []).append(use)
        for source, reads in sources.items():
            source = source or self._raw(box, place, reads)
            source.array = data_of(reads[0]) if len(source.nodes) == 1 else source.array
            yield Input(source, source.array, place, reads)

    def _raw(self, reader: Box, place: int, uses: list[Use]) -> Box:
        """The box of raw numbers."""
        (node, position), data = uses[0], data_of(uses[0])
        if reader.neurons and place == 0:
            first = set(samples_of(reader))
            uses = [use for use in uses if use in first]
            return Box([], "x", _table(uses, len(uses) * layer_width(reader) // len(reader.nodes)))
        if position == 1 and not reader.shape and (name := self._neuron_inputs.get(node)):
            return self._raw_boxes.setdefault((name, float(data)), Box([], name, data))
        if node.op is linear and position == 2 and not data.any():  # A layer with no bias.
            return Box([], "", data.dtype.type(0))
        if np.ndim(data):
            return self._constants[node.parents[position]]
        if any(data_of(use) != data for use in uses[1:]):
            data = _table(uses, reader.shape[-1] if reader.shape[1:] else 1)
        name = self.variables.holding(data) if np.ndim(data) else ""
        return Box([], "y" if node.op in LOSSES and position == 1 else name, data)

    @functools.cached_property
    def _constants(self) -> dict[Node, Box]:
        return constants(self.results[::-1], self.variables)

    @functools.cached_property
    def _neuron_inputs(self) -> dict[Node, str]:
        """For each product in a scalar neuron, the name of the input that it reads."""
        neurons = self.neurons.values() if len(self.results) <= LARGEST_UNFOLDED else []
        return {p: f"x[{j}]" for neuron in neurons for j, p in enumerate(neuron.products)}


def _table(uses: list[Use], columns: int) -> Data:
    numbers = [float(x) if type(x) is int else x for x in map(data_of, uses)]  # They are no index.
    return np.reshape(numbers, folding.arranged(len(uses), columns))[()]
