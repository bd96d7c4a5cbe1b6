"""The backward pass: the core's loop finds the gradients, and `store` writes them to `.grad`."""

import threading
from collections.abc import Callable, Container, Iterable
from typing import Any

import numpy as np

from tinygrad_edu import core
from tinygrad_edu.core.graph import Share
from tinygrad_edu.engine import branches, picks, scalars
from tinygrad_edu.engine.graph import backward_order
from tinygrad_edu.engine.node import Node
from tinygrad_edu.engine.quick_share import quick_share
from tinygrad_edu.engine.shares import Operands
from tinygrad_edu.engine.storage import Storage
from tinygrad_edu.engine.ties import Objection
from tinygrad_edu.ops.indexing import gather
from tinygrad_edu.ops.op import Data
from tinygrad_edu.ops.piecewise import select
from tinygrad_edu.watching import note

ONE = {kind: kind(1) for kind in (np.float64, np.float32)}
# Each is told the results and the leaves of every pass. `nn` looks for lost weights in this way.
reviewers: list[Callable[[list[Any], dict[Any, Data]], None]] = []
_storing = threading.RLock()  # Two threads may add to one leaf.


def backward(root: Storage, seed: Data) -> None:
    """`root.backward(seed)`."""
    order = backward_order(root)
    leaves = store(root, backprop(root, checked_seed(root, seed), None, order))
    for review in reviewers:
        review(order, leaves)


def checked_seed(root: Storage, seed: Data) -> Data:
    """The gradient that a backward pass starts from: the user's, or 1."""
    if not root._requires_grad:
        raise RuntimeError(
            f"{root.describe()} does not depend on any Value that needs a gradient. "
            "Compute it outside no_grad(), and from Values, not from their .data."
        )
    if seed is None and root.array.size != 1:
        raise ValueError(
            f"{root.describe()} has shape {root.shape}, and a gradient is of one number. Reduce "
            "it first with .sum(), or pass an upstream gradient of that shape."
        )
    if seed is None:
        return ONE.get(type(root.array)) or np.ones_like(root.array)
    if np.shape(seed) != root.shape:
        raise ValueError(
            f"The upstream gradient has shape {np.shape(seed)}, but needs shape {root.shape}."
        )
    return root.conform(seed, "grad")


def backprop(
    root: Node,
    seed: Data,
    share: Share | None = None,
    order: list[Any] | None = None,
    operands: Operands | None = None,
    wanted: Container[Node] | None = None,
) -> dict[Any, Data]:
    """The gradient of every node behind `root`, or at least of those `wanted`. Nothing is changed.

    Unless it is given a `share` function, it puts one together that suits the graph. The rules run
    on the numbers that the forward pass stored, or on `operands`: if those are Values, this pass is
    recorded in turn, and can be differentiated too.
    """
    note("the engine's backward pass")  # An exercise wants to know that the student did not do it.
    order = backward_order(root) if order is None else order
    if share:
        return core.backprop(root, seed, share, order)
    ops = {node._op if node._parents else None for node in order}  # None for those of scalars.py.
    has_where, has_index = select in ops, gather in ops
    is_long = None in ops or len(order) > scalars.LONG
    if not (has_where or has_index or operands or wanted):  # The usual case.
        return (scalars.backprop if is_long else core.backprop)(root, seed, quick_share, order)

    # Else `share` is wrapped once for each need. A first reading can skip the rest.
    if operands:  # These have no numbers yet, so nothing can show that a shield is needless.
        share = branches.share_for(branches.selected_entries(order, operands), operands)
    else:
        share = branches.shielded_if_needed(quick_share, order) if has_where else quick_share
    loop = scalars.backprop if is_long and share is quick_share else core.backprop
    if has_index:
        share = picks.sparse(share, operands)
    grads = loop(root, seed, _only_to(wanted, share) if wanted else share, order)
    return picks.all_dense(grads) if has_index else grads


def _only_to(wanted: Container[Node], share: Share) -> Share:
    return lambda node, i, grad: share(node, i, grad) if node.parents[i] in wanted else 0.0


def store(root: Node, grads: dict[Storage, Data]) -> dict[Storage, Data]:
    """Write gradients to `.grad`, and return the leaves'. A result keeps the latest pass's."""
    leaves, revisited = {}, []
    with _storing:
        # First work out the leaves' totals, and let any result refuse.
        for node, grad in grads.items():
            if node._op is None:
                if node.birth <= root.birth:  # Else it was unfrozen after the forward pass.
                    is_first = node._grad is None and node._ties is None
                    leaves[node] = grad if is_first else node.grad_plus(grad)
            elif node._grad is None and node._ties is None:
                node._grad = grad
            else:
                if node._grad is not None:  # An earlier pass has been here.
                    _refuse_if_outdated(node)
                revisited.append(node)
        # Then write them.
        for node, total in leaves.items():
            if node._ties is None:
                node._grad, node._grad_taken_at = total, node.array
            else:
                node.write_grad(total)
        for node in revisited:
            node.write_grad(grads[node])
        # Last, the weights of layers take over any objections. See ties.py.
        if revisited and (objections := objections_in(revisited)):
            for leaf in leaves:
                if leaf.home:
                    leaf.add_objections(objections)
    return leaves


def objections_in(results: Iterable[Node]) -> set[Objection]:
    """All objections that these results carry."""
    return {objection for node in results if node._ties for objection in node._ties.objections}


def _refuse_if_outdated(node: Storage) -> None:
    """The weights that a result was made of must still have the numbers that they had then."""
    for parent, then in zip(node.parents, node.inputs, strict=True):
        if not parent.is_parameter or (now := parent.read()) is then:
            continue
        if node._op is gather:  # Only the entries that it has picked matter.
            now, then = gather.forward(now, *node.inputs[1:], **node.settings), node.array
        if np.array_equal(now, then, equal_nan=True):
            continue
        raise RuntimeError(
            f"backward() has been through this graph before, and {parent.describe(False)} has "
            "changed since. It would get its old gradient again. Compute the loss anew after each "
            "update, inside the loop, and .detach() any result that you keep for the next step."
        )
