"""A whole Hessian, quickly: record the backward pass of the gradient once, and replay that tape.

Row i of the Hessian is that pass from an upstream gradient v that is 1 at entry i and else 0. Three
kinds of work are saved:

- What does not depend on v, such as the slope of tanh, is a constant on the tape.
- An operation that reads only zeros of v is skipped.
- The Hessian is symmetric, so an operation that feeds only columns before i is skipped too.
"""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.engine.graph import backward_order, downstream, evaluate
from tinygrad_edu.engine.node import Node
from tinygrad_edu.engine.shares import Operands
from tinygrad_edu.memory import require_memory
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.ops.elementwise import add
from tinygrad_edu.ops.indexing import gather, scatter
from tinygrad_edu.ops.op import Data, Op, Settings
from tinygrad_edu.ops.shapes import Shape, concatenate, concatenate_op, reshape_op
from tinygrad_edu.transforms.batching import NEEDS_NUMBERS, Opaque, rows_of
from tinygrad_edu.transforms.jacobians import in_batches, jacobians, rows_at_a_time, unit_vectors
from tinygrad_edu.transforms.pullback import Pullback


def require_room(n: int, itemsize: int, copies: int) -> None:
    """Raise MemoryError unless that many copies of an n × n Hessian fit."""
    require_memory(
        n * n * itemsize,
        f"The Hessian of {n:,} numbers has {n:,} × {n:,} entries and",
        "Use fewer weights, a method that needs only the gradient, or tg.hvp for products with "
        "the Hessian.",
        copies,
    )


def hessian_matrix(first: Pullback, operands: Operands | None = None) -> Data:
    """The Jacobian of the gradient, with the entries of all variables in one row."""
    second = first.of_gradient()
    count = rows_at_a_time(second, second.out.size)
    if operands is None and count < second.out.size and second.out.size >= 16:
        try:
            return replayed(second, count)
        except NEEDS_NUMBERS:
            pass  # A user's rule. Backward passes can run it on plain arrays.
    matrix = concatenate(jacobians(second, operands), 1)
    return matrix if operands else _mirrored(matrix)


def _mirrored(matrix: Array) -> Array:
    """The upper triangle on both sides, so that rounding leaves the matrix exactly symmetric."""
    np.copyto(matrix, matrix.T, where=np.tri(len(matrix), k=-1, dtype=bool))
    return matrix


class Taped(Opaque):
    """Whatever depends on v. All operations on it are recorded, comparisons too."""

    def __init__(self, node: Node) -> None:
        self.node = node

    @property
    def shape(self) -> Shape:
        return self.node.shape

    @property
    def dtype(self) -> Any:
        return self.node.dtype

    def apply(self, op: Op, args: tuple[Data, ...], settings: Settings) -> Data:
        parents = tuple(x.node if isinstance(x, Taped) else Node.literal(x) for x in args)
        inputs = tuple(x.node.array if isinstance(x, Taped) else x for x in args)
        zeros = np.zeros_like(op.forward(*inputs, **settings))[()]  # What a seed of zeros gives.
        return Taped(Node.made_by(op, parents, inputs, zeros, settings))


class Term(NamedTuple):
    """A node whose entries are added to these columns of a row."""

    node: Node
    columns: Array


@np.errstate(all="ignore")  # The unselected branch of a `where` is on the tape too.
def replayed(second: Pullback, count: int) -> Array:
    """The matrix by which `second`, the pullback of a gradient, multiplies its argument."""
    n, dtype = second.out.size, second.out.dtype
    seed = Value(np.zeros(n, dtype))
    terms = list(_terms(second.gradients(Taped(seed), lambda node: (node.array, node.inputs))))
    everything = Node.made_by(concatenate_op, tuple(term.node for term in terms), (), None)
    tape = backward_order(everything)[1:]
    needed = _rows_that_need(tape, terms, seed)
    hessian = np.zeros((n, n), dtype)
    edges = {0, n, *(edge for rows in needed.values() if rows for edge in (rows.start, rows.stop))}
    for first, stop in itertools.pairwise(sorted(edges)):  # These rows all need the same nodes.
        order = downstream([node for node in tape if first in needed[node]], [seed])
        for rows in in_batches(range(first, stop), count):
            known = _replay(order, {seed: unit_vectors(rows, seed)}, terms)
            for node, columns in terms:
                if node in known:
                    places = np.add.outer(np.array(rows) * n, columns)
                    np.add.at(
                        hessian.ravel(), places.ravel(), rows_of(known[node], len(rows)).ravel()
                    )
    return _mirrored(hessian)


def _replay(order: list[Node], known: dict[Node, Data], terms: list[Term]) -> dict[Node, Data]:
    last_reader = {parent: node for node in reversed(order) for parent in node.parents}
    for term in terms:
        last_reader.pop(term.node, None)

    def apply(node: Node, inputs: tuple[Data, ...]) -> Data:
        live = [known[parent] for parent in node.parents if parent in known]
        for parent in node.parents:
            if last_reader.get(parent) is node:  # Memory that is reused at once is in the cache.
                known.pop(parent, None)
        return (
            live[0]
            if len(live) == 1 and _is_sum(node)
            else node.primitive(*inputs, **node.settings)
        )

    return evaluate(order, known, apply)


def _is_sum(node: Node) -> bool:
    """Whether the node adds two others, without broadcasting or rounding."""
    return node.op is add and all(
        p.requires_grad and (p.shape, p.dtype) == (node.shape, node.dtype) for p in node.parents
    )


def _terms(products: list[Data]) -> Iterator[Term]:
    """The shares that the backward pass added up for each variable, with x[key]'s taken apart."""
    start = 0
    for product in products:
        columns = start + np.arange(product.size).reshape(product.shape)
        start += product.size
        waiting = [Term(product.node, columns)] if isinstance(product, Taped) else []
        while waiting:
            node, columns = term = waiting.pop()
            if not (_is_sum(node) or node.op in (scatter, reshape_op, concatenate_op)):
                yield term
                continue
            for position, parent in node.edges():  # A rule that moves gradients moves columns.
                moved = node.primitive.vjp(
                    position, columns, node.array, node.inputs, node.settings
                )
                waiting.append(Term(parent, moved))


def _rows_that_need(tape: list[Node], terms: list[Term], seed: Node) -> dict[Node, range]:
    """For each node, the rows in which it may be non-zero and feeds the upper triangle."""
    stops: dict[Node, int] = dict.fromkeys([seed, *tape], 0)
    for node, columns in terms:
        stops[node] = max(stops[node], columns.max(initial=-1) + 1)
    for node in tape:
        for _, parent in node.edges():
            stops[parent] = max(stops[parent], stops[node])

    rows = {seed: range(seed.size)}
    entries = {seed: np.arange(seed.size)}  # For each part of the seed: which entries it holds.
    for node in reversed(tape):
        source, op = node.parents[0], node.primitive
        if op in (gather, reshape_op) and source in entries:
            held = entries[node] = op.forward(entries[source], *node.inputs[1:], **node.settings)
            spans = [range(held.min(), held.max() + 1)] if held.size else []
        else:
            spans = [rows[parent] for parent in node.parents if rows.get(parent)]
        start = min((span.start for span in spans), default=0)
        stop = max((span.stop for span in spans), default=0)
        rows[node] = range(start, min(stop, stops[node]))
    return rows
