"""Run a primitive's own rule on Formulas. This is the source of the formulas that are shown."""

import operator
from collections.abc import Callable, Iterator
from functools import reduce
from typing import TypeAlias

import numpy as np

from tinygrad_edu.engine.backward import backprop
from tinygrad_edu.engine.inspection import BackwardPass
from tinygrad_edu.engine.node import Node
from tinygrad_edu.ops.op import Data, Op
from tinygrad_edu.ops.piecewise import gate
from tinygrad_edu.ops.shapes import broadcast
from tinygrad_edu.viz.algebra.formula import Formula, as_formula, assumptions
from tinygrad_edu.viz.algebra.printing import only_if
from tinygrad_edu.viz.algebra.spelling import filling
from tinygrad_edu.viz.explaining.names import Names, is_function_of_one
from tinygrad_edu.viz.graphs.box import Box
from tinygrad_edu.viz.graphs.composite import Composite, fitted
from tinygrad_edu.viz.graphs.graph import Graph
from tinygrad_edu.viz.style import SUBSCRIPTS

# A longer formula, such as that of `prod`, would explain nothing. A call was meant to be one step.
LONGEST_RULE, LONGEST_FOR_A_CALL = 60, 14

# How to write a box, given its numbers: by its name, or perhaps as what it was made of.
Term: TypeAlias = Callable[[Box, Data], Data]


class Derivation:
    """A backward pass from box to box, with their names. The numbers are the engine's own."""

    def __init__(self, backward: BackwardPass, graph: Graph, is_seeded: bool) -> None:
        self.backward, self.graph, self.is_seeded = backward, graph, is_seeded
        self.root, self.order = graph.root, graph.order()
        self.names = Names(self.root, self.order, root_is_loss=not is_seeded)

    def edges(self, box: Box) -> Iterator[tuple[int, Box]]:
        """The inputs that a gradient flows to, each with its position."""
        for position, given in enumerate(box.inputs):
            source = given.source
            # A leaf that is younger than the root was unfrozen after the forward pass.
            if source.requires_grad and source.nodes[0].birth <= self.backward.root.birth:
                yield position, source

    def grad(self, box: Box) -> Data:
        """The finished gradient."""
        return box.gathered([self.backward.grads.get(node, 0.0) for node in box.nodes])

    def share(self, box: Box, position: int) -> Data:
        """What `box` adds to the gradient of one input."""
        given = box.inputs[position]
        if given.uses is None:
            return self.backward.share(box.nodes[0], position)
        if box.shares_steps and isinstance(op := box.op, Composite):
            # What the engine sent along those steps came from the call's other results too.
            with np.errstate(all="ignore"):
                grads = backprop(op.steps[0], self.grad(box), order=op.steps)
            return grads[op.arguments[position]]
        totals = dict.fromkeys(given.source.nodes, 0.0)
        with np.errstate(all="ignore"):
            for node, i in given.uses:
                totals[node.parents[i]] += self.backward.share(node, i)
        return given.source.gathered(list(totals.values()))

    def selected(self, box: Box) -> Data:
        """The entries that count, if a `where` selects only some. Else None."""
        return None if box.shape else self.backward.selected.get(box.nodes[0])


class Rules:
    """The formulas of a Derivation, in which `term` writes the boxes."""

    def __init__(self, derivation: Derivation, term: Term) -> None:
        self.derivation, self.names, self.term = derivation, derivation.names, term
        self._inputs_of: tuple[Box | None, tuple[Data, ...]] = None, ()

    def inputs(self, box: Box) -> tuple[Data, ...]:
        """The box's inputs as Formulas. The latest are kept: a stack may have thousands."""
        if self._inputs_of[0] is not box:
            self._inputs_of = box, tuple(self.term(x.source, x.array) for x in box.inputs)
        return self._inputs_of[1]

    def made(self, box: Box) -> Formula:
        """How the box was computed."""
        return forward(box, self.inputs(box))

    def share(self, box: Box, position: int, upstream: Formula) -> Formula:
        """What `box` adds to the gradient of one input, given its own gradient."""
        return self.fitted(box, position, self.run(box, position, upstream))

    def run(self, box: Box, position: int, upstream: Formula) -> Formula:
        """What the rule returns. If it cannot be followed, it is named and not spelled out."""
        op, conditions = box.primitive, list[Formula]()
        is_call = isinstance(op, Composite) and op.name != ""
        if not (is_call and len(box.inner) > LONGEST_FOR_A_CALL * len(box.nodes)):
            before = assumptions.set(conditions)
            try:
                with np.errstate(all="ignore"):
                    out = self.term(box, box.array)
                    share = op.vjp(position, upstream, out, self.inputs(box), box.settings)
            except Exception:  # A rule may do what only numbers can, such as call math.erf.
                share = None
            finally:
                assumptions.reset(before)
            if isinstance(share, Formula) and _is_readable(share, upstream, is_call):
                return only_if(share, reduce(operator.and_, conditions)) if conditions else share
        local = box.local_derivative(position)
        if local is not None:
            return as_formula(upstream * self.slope(box, position, local))
        name = f"{op.name or self.names.of[box]}_backward{self._place(box, position)}"
        backwards = Op(name, lambda g: self.derivation.share(box, position))
        return as_formula(backwards(upstream))

    def fitted(self, box: Box, position: int, share: Formula) -> Formula:
        """A rule's result after what the backward pass does to it."""
        selected, op = self.derivation.selected(box), box.primitive
        if box.inner and not np.isfinite(share.numbers).all():  # A `where` inside may shield it.
            shielded = Op("shielded", lambda g: self.derivation.share(box, position))
            if np.isfinite(shielded(0)).all():
                return as_formula(shielded(share))
        if selected is not None and not np.isfinite(share.numbers).all():
            name = self.names.unused(f"selected_{self.names.of[box]}")
            share = gate(share, Formula(selected if op.elementwise else selected.any(), name))
        return as_formula(fitted(share, np.shape(box.inputs[position].array)))

    def slope(self, box: Box, position: int, numbers: Data) -> Formula:
        """The name of a local derivative, such as tanh′(z1), or f′₂(a, b) for the one by b."""
        name = box.primitive.name or self.names.of[box]
        primed = Op(f"{name}′{self._place(box, position)}", lambda *inputs, **settings: numbers)
        return as_formula(primed(*map(as_formula, self.inputs(box)), **box.settings))

    def _place(self, box: Box, position: int) -> str:
        is_clear = is_function_of_one(box) or len(box.inputs) == 1
        return "" if is_clear else str(position + 1).translate(SUBSCRIPTS)


def _is_readable(share: Formula, upstream: Formula, is_call: bool) -> bool:
    if not is_call:
        return share.length - upstream.length <= LONGEST_RULE
    nameless = (leaf.numbers for leaf in share.leaves() if leaf.ndim and not leaf.label)
    has_raw_array = not all(map(filling, nameless))
    return share.length - upstream.length <= LONGEST_FOR_A_CALL and not has_raw_array


def forward(box: Box | Node, inputs: tuple[Data, ...]) -> Formula:
    """The operation that made `box`, applied to Formulas."""
    return as_formula(box.primitive(*map(as_formula, inputs), **box.settings))


def ones_for(box: Box) -> Formula:
    """The gradient 1 at every entry of `box`."""
    return as_formula(broadcast(Formula(1.0), shape=box.array.shape) if box.ndim else 1.0)
