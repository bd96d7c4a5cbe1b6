"""Backpropagation: the chain rule, applied to one node at a time from the output back."""

import threading
from collections.abc import Container
from typing import Any

from tinygrad_edu.engine import branches
from tinygrad_edu.engine.contributions import fit_to
from tinygrad_edu.engine.node import Node, Operands, seal
from tinygrad_edu.engine.picks import Picks
from tinygrad_edu.ops.indexing import gather
from tinygrad_edu.ops.op import Data
from tinygrad_edu.ops.piecewise import select

_storing = threading.Lock()  # Two threads may add to one leaf.


def backprop(
    root: Node,
    seed: Data,
    order: list[Node],
    wanted: Container[Node] | None = None,
    operands: Operands | None = None,
) -> dict[Node, Data]:
    """The gradient of every node behind `root`, or at least of those `wanted`. Nothing is changed.

    The rules run on the numbers that the forward pass stored. `operands` can give them a node's
    output and inputs as Values instead. Then this pass is recorded, and can be differentiated too.
    """
    grads = {root: seed}
    is_plain = operands is None
    selected: dict[Node, Data] | None = None
    picks = Picks(order, operands)

    for node in order:
        op: Any = node._op
        grad, out = grads[node], node._data

        # On scalars this is all there is to it: each parent adds up upstream × local slope.
        if node._step is None and is_plain:
            a, b = node._a, node._b
            if a._requires_grad:
                rule = op.rules[0]
                share = rule(grad, out, node._x) if b is None else rule(grad, out, node._x, node._y)
                grads[a] = grads[a] + share if a in grads else share
            if b is not None and b._requires_grad:
                share = op.rules[1](grad, out, node._x, node._y)
                grads[b] = grads[b] + share if b in grads else share
            continue

        # On tensors it is the same, with care for `where`, for indexing and for broadcasting.
        if op is select and selected is None:
            selected, is_plain = branches.selected_entries(order, operands), False
        parents, inputs, params = node._step or node._origin()
        if operands:
            out, inputs = operands(node)
        else:
            grad = seal(grad)  # Several nodes may share this array, so no rule may write to it.
        for position, parent in enumerate(parents):
            if not parent._requires_grad or (wanted is not None and parent not in wanted):
                continue
            if op is gather and picks.takes(node, grads):
                continue
            if selected and node in selected:
                share = branches.shielded(selected[node], op, position, grad, out, inputs, params)
            else:
                share = op.contribution(position, grad, out, inputs, params)
            share = fit_to(parent, share, op)
            grads[parent] = grads[parent] + share if parent in grads else share
    return grads


def store(root: Node, grads: dict[Node, Data]) -> None:
    """Write gradients to `.grad`. A result keeps the latest, and a leaf adds them up."""
    totals = []
    with _storing:
        for node, grad in grads.items():
            if node._op is not None:
                node._grad, node._lent_grad = grad, None
            elif node._birth <= root._birth:  # Else it was unfrozen after the forward pass.
                totals.append((node, node._grad_plus(grad)))
        for leaf, total in totals:  # Only now that no leaf has refused its sum.
            leaf._grad, leaf._lent_grad, leaf._grad_taken_at = total, None, leaf._data
