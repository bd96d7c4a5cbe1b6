"""Recognising what a textbook would write more briefly than the code does, however it is spelled.

Each test is on numbers: those of the pass, and others, since one point may agree by chance.
"""

import itertools
from collections import Counter
from collections.abc import Iterator

import numpy as np

from tinygrad_edu.engine.backward import backprop
from tinygrad_edu.engine.graph import downstream, evaluate
from tinygrad_edu.engine.node import Node
from tinygrad_edu.ops.elementwise import sigmoid, softplus, tanh
from tinygrad_edu.ops.op import Data, Op, Settings
from tinygrad_edu.ops.piecewise import relu
from tinygrad_edu.ops.probabilities import softmax_op
from tinygrad_edu.viz.algebra.formula import Formula, as_formula
from tinygrad_edu.viz.explaining.names import one_hot
from tinygrad_edu.viz.explaining.rules import Derivation
from tinygrad_edu.viz.graphs.box import Box, Input
from tinygrad_edu.viz.graphs.merging import own_steps

ACTIVATIONS = sigmoid, tanh, softplus, relu
PREDICTIONS = sigmoid, softmax_op
ARITHMETIC = {"+", "-", "*", "/", "neg", "**"}
PROBES = np.array([-1e12, -9.1, -2.3, -0.7, -1e-3, 1e-3, 0.4, 1.9, 12.3, 1e12])
LONGEST_ACTIVATION = 8  # In steps.
ROUGHLY = 1e-3  # How far an ε inside a logarithm may move a gradient.


def agree(a: Data, b: Data, tolerance: float = 1e-10) -> bool:
    """Whether two arrays are the same but for rounding."""
    if np.shape(a) != np.shape(b) or not np.isfinite(b).all():
        return False
    tolerance = max(tolerance, 1e-4) if np.result_type(b) == np.float32 else tolerance
    return bool(np.all(np.abs(a - b) <= tolerance * np.abs(b).max(initial=0)))


def _is_like(spelled: Data, known: Data) -> bool:
    """Whether two functions agree on some probes. At the outermost two, a spelling may overflow."""
    is_close = np.isclose(spelled, known, 1e-9, 1e-12).ravel()
    has_overflowed = ~np.isfinite(spelled).ravel()
    return bool(is_close[1:-1].all() and (is_close | has_overflowed).all())


def _elsewhere(z: Box) -> Data:
    """Other numbers for z. They are moderate, since far from 0 any loss may look like a line."""
    return np.cos(np.arange(z.array.size, dtype=z.array.dtype)).reshape(z.array.shape)[()]


def _softmaxes(z: Box) -> list[tuple[Op, Settings]]:
    """Samples may be rows or columns."""
    axes = [axis for axis in {0, z.ndim - 1} if z.ndim and z.array.shape[axis] > 1]
    return [(softmax_op, {"axis": (axis,)}) for axis in axes]


class Textbook:
    """The short forms in one Derivation."""

    def __init__(self, derivation: Derivation) -> None:
        self.derivation, self.names = derivation, derivation.names
        self._uses = Counter(source for box in derivation.order for source in box.parents)

    def activation(self, box: Box) -> tuple[Box, list[Box]] | None:
        """`box` as σ(z) or the like if it spells that out, and the steps that it takes to do so."""

        def is_plain(step: Box) -> bool:
            if step.inner:  # A formula may spell a function out. A call already has its name.
                return not step.primitive.name
            return step.primitive.elementwise or step.primitive.name in ("sum", "max")

        def may_join(step: Box) -> bool:
            is_near = step.nodes[0].birth > box.nodes[0].birth - 4 * LONGEST_ACTIVATION
            return (
                is_near and is_plain(step) and not (step.name or self.names.is_weighted_sum(step))
            )

        if box.op in ACTIVATIONS or not is_plain(box):
            return None
        steps = own_steps(box, self._uses, may_join)[:LONGEST_ACTIVATION]
        # The oldest steps may only have made z, as in σ(2 x).
        while not ARITHMETIC.issuperset(step.primitive.name for step in steps):
            if short := self._spelled_by(steps):
                return short, steps[1:]
            steps.pop()
        return None

    @np.errstate(all="ignore")
    def _spelled_by(self, steps: list[Box]) -> Box | None:
        """One box in place of `steps`, if they read one z and compute a known function of it."""
        reads = [
            (step, position, source)
            for step in steps
            for position, source in enumerate(step.parents)
            if source not in steps and (source.nodes or source.ndim)
        ]
        if len({source for *_, source in reads}) != 1 or not reads[0][2].requires_grad:
            return None
        box, z = steps[0], reads[0][2]
        is_entrywise = all(step.primitive.elementwise for step in steps)
        for op, settings in [(op, {}) for op in ACTIVATIONS] if is_entrywise else _softmaxes(z):
            if not agree(op(z.array, **settings), box.array):
                continue
            known = {z: PROBES if is_entrywise else _elsewhere(z).astype(float)}
            for step in reversed(steps):
                inputs = (known.get(given.source, given.array) for given in step.inputs)
                known[step] = step.primitive.forward(*inputs, **step.settings)
            # On a kink, two spellings of one function may differ in their slopes.
            share = sum(self.derivation.share(step, position) for step, position, _ in reads)
            short = op.vjp(0, self.derivation.grad(box), box.array, (z.array,), settings)
            if _is_like(known[box], op(known[z], **settings)) and agree(short, share):
                given = [Input(z, z.array, 0)]
                return Box(box.nodes, box.name, box.array, op, settings, [], inputs=given)
        return None

    @np.errstate(all="ignore")
    def at_logits(self, z: Box) -> tuple[Formula, bool] | None:
        """The gradient as (prediction − target) / N, and whether a cross-entropy makes it exact."""
        grad, name = self.derivation.grad(z), self.names.value(z, z.array)
        counts = sorted({1, np.size(grad), *np.shape(grad)}) if np.any(grad) else []
        for (op, settings), count in itertools.product([(sigmoid, {}), *_softmaxes(z)], counts):
            prediction = op(name, **settings)
            wanted = prediction.numbers - count * grad
            if not (np.min(wanted) > -ROUGHLY and np.max(wanted) < 1 + ROUGHLY):
                continue
            for target in self._targets(z, op is softmax_op):
                short = (prediction.numbers - target.numbers) / count
                if not agree(short, grad, ROUGHLY):
                    continue
                try:
                    known, moved_grad = self._pass_at(z, _elsewhere(z))
                except (ValueError, ArithmeticError):  # A cross-entropy is defined for every z.
                    return None
                moved = op(_elsewhere(z), **settings)
                moved_short = (moved - target.numbers) / count
                if agree(moved_short, moved_grad, ROUGHLY):
                    for box in self.derivation.order:
                        numbers = box.gathered([known.get(node, np.nan) for node in box.nodes])
                        if box.name and agree(numbers, moved):
                            prediction = self.names.value(box, box.array)
                    is_exact = agree(short, grad) and agree(moved_short, moved_grad)
                    return as_formula((prediction - target) / count), is_exact
        return None

    def _pass_at(self, z: Box, numbers: Data) -> tuple[dict[Node, Data], Data]:
        """If z had these numbers: the results that follow from it, and its gradient."""
        root, order = self.derivation.backward.root, self._after(z)
        known = dict(zip(z.nodes, numbers.flat if z.shape else [numbers], strict=True))

        def operands(node: Node) -> tuple[Data, tuple[Data, ...]]:
            return known[node], tuple(map(known.get, node.parents, node.inputs))

        evaluate(order, known)
        grads = backprop(root, self.derivation.backward.grads[root], None, order, operands)
        return known, z.gathered([grads[node] for node in z.nodes])

    def _after(self, z: Box) -> list[Node]:
        return downstream(self.derivation.backward.order, z.nodes)

    def _targets(self, z: Box, has_classes: bool) -> Iterator[Formula]:
        """What the loss might compare z with: the constants and the indices that it reads."""
        readers = dict.fromkeys(map(self.derivation.graph.box, self._after(z)))
        constants = [s for box in readers for s in box.parents if not s.requires_grad]
        constants.sort(key=lambda box: not box.name)
        found = [as_formula(self.names.value(box, box.array)) for box in constants]
        yield from (f for f in found if f.ndim and f.shape == z.array.shape)
        if not has_classes:  # A lone 0 or 1 may be anything, so it is written as a number.
            yield from map(Formula, (0, 1))
            yield from (f for f in found if not f.ndim)
            return
        found += [Formula(np.int64(k)) for k in range(z.array.size if z.ndim == 1 else 0)]
        for labels in (f for f in found if f.dtype.kind in "iu"):
            if labels.shape == z.array.shape[:-1]:
                yield one_hot(labels, z.array.shape[-1])
            if z.ndim == 2 and labels.shape == z.array.shape[1:]:  # A sample in each column.
                yield one_hot(labels, len(z.array)).T
