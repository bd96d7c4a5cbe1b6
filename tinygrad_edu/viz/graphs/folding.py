"""Folding a scalar network into the tensor network that computes the same.

The weights of a layer become one box W1, its neurons one box z1, and so on. In general, scalars
that do the same thing to the same boxes share a box, which also folds the samples of a loss.
"""

import functools
import re
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Any

from tinygrad_edu.engine.inspection import is_all_scalar
from tinygrad_edu.engine.node import Node
from tinygrad_edu.ops.elementwise import add
from tinygrad_edu.ops.shapes import Shape, stack_op
from tinygrad_edu.viz.graphs.box import Box, Use, data_of, parent_of
from tinygrad_edu.viz.graphs.layering import Layer, Neuron
from tinygrad_edu.viz.graphs.merging import own_steps


def fold(
    results: list[Node], neurons: dict[Node, Neuron], merged: dict[Node, Box]
) -> dict[Node, Box]:
    """A box for each of `results`, which come oldest first, and for their scalar leaves."""
    boxes, alike = _parameters(neurons), dict[Hashable, Any]()
    groups = _groups(results, neurons, merged)
    for node in results:
        if (group := groups.get(node)) and group.nodes[0] is not node:
            continue
        operands = group.operands or [] if group else [[(node, i)] for i in range(len(node.inputs))]
        step, inner = (group, group.inner) if group else (node, ())
        is_sum = bool(group and group.is_joined and not group.neurons)
        sources = tuple(_sources(uses, boxes, is_sum) for uses in operands)
        name, op = without_index(node.label), step.primitive
        inside = _constants_inside(group) if group and not group.is_joined else len(inner)
        likeness = op.name, node.op, str(node.settings), str(step.settings), name, sources, inside
        is_scalar = is_all_scalar(node) and not any(parent_of(uses[0]).ndim for uses in operands)
        key = likeness if is_scalar and not (group and group.shares_steps) else id(node)
        if key not in alike:
            alike[key] = Box([], name, None, op, step.settings, [[] for _ in operands], [], (), [])
        box = alike[key]
        box.nodes.append(node)
        for all_uses, uses in zip(box.operands, operands, strict=True):
            all_uses += uses
        if group:
            box.inner += inner
            box.neurons += group.neurons
            box.is_joined = group.is_joined
            box.hidden, box.shares_steps = box.hidden | group.hidden, group.shares_steps
        boxes |= dict.fromkeys([node, *inner], box)

    for box in alike.values():
        box.shape = arranged(len(box.nodes), len({str(node.label) for node in box.nodes}))
        for uses in () if box.is_joined else box.operands:  # exp(z) has the shape of z.
            source = boxes.get(parent_of(uses[0]))
            if source and len(source.nodes) == len(box.nodes) and len(box.shape) == 1:
                box.shape = source.shape
        box.array = box.gathered([node.array for node in box.nodes])
        _add_leaves(box, boxes)
    return boxes


def _sources(uses: list[Use], boxes: dict[Node, Box], is_sum: bool) -> Hashable:
    """Leaves have no box yet and count as alike, so each sample may have inputs of its own."""
    parents = map(parent_of, uses)
    if not is_sum:
        return frozenset(map(boxes.get, parents))
    # Each kind of term has its own Σ, which must be equally long in all the sums of a box.
    kinds = (
        boxes.get(x) or (without_index(x.label), x.requires_grad, x.is_literal) for x in parents
    )
    return frozenset(Counter(kinds).items())


def _constants_inside(call: Box) -> Hashable:
    """Two calls of one function are alike if they took the same steps with the same numbers."""
    steps, shown = (*call.nodes, *call.inner), {use for uses in call.operands or [] for use in uses}
    return tuple(
        (step.op, parent.is_literal and (step, i) not in shown and parent.array.tobytes())
        for step in steps
        for i, parent in enumerate(step.parents)
    )


def _groups(
    results: list[Node], neurons: dict[Node, Neuron], merged: dict[Node, Box]
) -> dict[Node, Box]:
    """Under each of its steps, what folds as one: a call, a neuron, a long sum or a stack."""
    groups = dict(merged)
    for z, neuron in neurons.items():
        x, weights = ([(product, position) for product in neuron.products] for position in (1, 0))
        operands = [x, weights, [(neuron.sums[0], 0)]]  # In the order of the primitive `linear`.
        inner = neuron.products + neuron.sums[:-1]
        box = Box([z], op=add, operands=operands, inner=inner, neurons=[neuron], is_joined=True)
        groups |= dict.fromkeys([z, *inner], box)
    uses = Counter(parent for node in results for parent in node.parents)

    def is_free(node: Node) -> bool:
        is_stack = node.op is stack_op and node.settings["axis"] == 0
        return node not in groups and (is_stack or (node.op is add and not node.ndim))

    def may_join(last: Node, step: Node) -> bool:
        return is_free(step) and step.op is last.op and not step.label and uses[step] == 1

    for node in filter(is_free, reversed(results)):
        steps = own_steps(node, uses, functools.partial(may_join, node))
        terms = [*_terms(node, set(steps))]
        if (steps[1:] or node.ndim) and not any(parent_of(term).ndim for term in terms):
            if node.op is add:  # Python's `sum` starts from a 0, which the user never wrote.
                terms = [t for t in terms if not parent_of(t).is_literal or data_of(t) != 0]
            box = Box([node], op=node.op, operands=[terms], inner=steps[1:], is_joined=True)
            groups |= dict.fromkeys(steps, box)
    return groups


def _terms(last: Node, steps: set[Node]) -> Iterator[Use]:
    """What `steps` read from outside, from left to right. A sum may be too deep for recursion."""
    waiting = [(last, i) for i in range(len(last.parents))][::-1]
    while waiting:
        parent = parent_of(use := waiting.pop())
        if parent in steps:
            waiting += [(parent, i) for i in range(len(parent.parents))][::-1]
        else:
            yield use


def arranged(count: int, columns: int) -> Shape:
    """A row for each sample if `count` numbers make a table, and otherwise a list or one number."""
    if count > columns > 1 and count % columns == 0:
        return count // columns, columns
    return (count,) if count > 1 else ()


def without_index(name: object) -> str:
    return re.sub(r"\[[\d,]+\]$", "", str(name))


def _parameters(neurons: dict[Node, Neuron]) -> dict[Node, Box]:
    """Each layer's weights as a matrix, and its biases as a vector."""
    layers: dict[Layer, dict[Node, Neuron]] = {}
    for neuron in neurons.values():
        layers.setdefault(neuron.layer, {}).setdefault(neuron.bias, neuron)
    boxes: dict[Node, Box] = {}
    for layer, rows in layers.items():
        weights = [(product, 0) for neuron in rows.values() for product in neuron.products]
        for letter, uses in ("W", weights), ("b", [(n.sums[0], 0) for n in rows.values()]):
            boxes |= _leaves(uses, letter + layer.number, len(uses) // len(rows))
    return boxes


def _leaves(uses: list[Use], name: str, columns: int) -> dict[Node, Box]:
    box = Box(list(map(parent_of, uses)), name, shape=arranged(len(uses), columns))
    box.array = box.gathered(list(map(data_of, uses)))
    return dict.fromkeys(box.nodes, box)


def _add_leaves(reader: Box, boxes: dict[Node, Box]) -> None:
    """Give one box to the scalar leaves that make up one operand of `reader` and are alike."""
    for place, uses in enumerate(reader.operands or []):
        is_x = bool(reader.neurons) and place == 0
        alike: dict[tuple[str, bool], list[Use]] = {}
        for leaf, use in dict(zip(map(parent_of, uses), uses, strict=True)).items():
            if leaf not in boxes and not leaf.is_literal and not leaf.ndim:
                alike.setdefault((without_index(leaf.label), leaf.requires_grad), []).append(use)
        for (name, _), found in alike.items():
            columns = len(reader.neurons[0].products) if is_x else 1
            found.sort(key=lambda use: parent_of(use).birth)  # So that w[1] is the user's w[1].
            boxes |= _leaves(found, name or ("x" if is_x else ""), columns)
