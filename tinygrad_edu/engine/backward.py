"""Backpropagation: the chain rule, applied to one node at a time from the output back."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tinygrad_edu.engine import branches
from tinygrad_edu.engine.contributions import add_picked, fit_to
from tinygrad_edu.engine.node import Node, seal
from tinygrad_edu.ops.indexing import gather
from tinygrad_edu.ops.op import Data

ZERO = np.float64(0)


def backprop(
    order: list[Node],
    seed: Data,
    operands: Callable[[Node], tuple[Data, tuple[Data, ...]]] | None = None,
) -> dict[Node, Data]:
    """The gradient of each node in `order`, given the gradient `seed` of the first.

    The rules run on the numbers that the forward pass stored. `operands` can give them a node's
    output and inputs as Values instead. Then this pass is recorded, and can be differentiated too.
    """
    grads: dict[Node, Data] = dict.fromkeys(order, ZERO)
    grads[order[0]] = seed
    selected = branches.selected_entries(order)
    is_plain = operands is None and not selected
    writable: set[Node] = set()

    with np.errstate(all="ignore" if selected else None):
        for node in order:
            op: Any = node._op
            if op is None:
                continue
            grad, out, inputs, params = grads[node], node._data, node._inputs, node._params

            # On scalars this is all there is to it: each parent adds upstream × local slope.
            if params is None and is_plain:
                if len(inputs) == 2:
                    (a, b), (x, y), (rule_a, rule_b) = node._parents, inputs, op.rules
                    if a in grads:
                        grads[a] += rule_a(grad, out, x, y)
                    if b in grads:
                        grads[b] += rule_b(grad, out, x, y)
                elif (a := node._parents[0]) in grads:
                    grads[a] += op.rules[0](grad, out, inputs[0])
                continue

            # On tensors, the same, but a contribution may first need broadcasting undone.
            if operands:
                out, inputs = operands(node)
            else:
                grad = seal(grad)  # Several parents may share it, so no rule may write to it.
            for position, parent in enumerate(node._parents):
                if parent not in grads:
                    continue
                if op is gather and not operands and parent.ndim:
                    add_picked(grads, writable, node)
                    continue
                share = op.contribution(position, grad, out, inputs, params or {})
                if node in selected:
                    share = branches.shield(op, share, selected[node])
                share = fit_to(parent, share, op)
                grads[parent] = share if grads[parent] is ZERO else grads[parent] + share
    return grads


def store(grads: dict[Node, Data]) -> None:
    """Write gradients to `.grad`. A leaf adds them up over passes; a result keeps the latest."""
    # The sums come first: if one of them is refused, nothing has been written.
    totals = [(node, node._grad_plus(grad)) for node, grad in grads.items() if node._op is None]
    for node, grad in grads.items():
        node._grad = grad
        node._lent_grad = None
    for leaf, total in totals:
        leaf._grad = total
        leaf._grad_taken_at = leaf._data
