"""Backpropagation: the chain rule, applied to one node at a time, from the output back.

A computation is a *graph*, and each Value in it is a *node*. A node's `op` made it from its
`parents`. One with no op, such as a weight, is a *leaf*, and any other is a *result*.
"""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, TypeAlias

import numpy as np

from .op import Data

Node: TypeAlias = Any  # A Value, which the next file defines.
Share: TypeAlias = Callable[[Node, int, Data], Data]


def backward_order(root: Node) -> list[Node]:
    """`root` and all results that led to it, each before its parents.

    A node may pass its gradient on only when every use of it has added its share. Each use is
    younger than the node itself, so youngest first is such an order.
    """
    found: dict[Node, None] = {}  # A set that keeps its order, which leaves little to sort.
    waiting = [root]
    while waiting:  # Not by recursion, which would limit the depth of a graph.
        node = waiting.pop()
        if node not in found and node.op:  # A leaf has nothing to pass on.
            found[node] = None
            waiting += node.parents
    return sorted(found, key=attrgetter("birth"), reverse=True)


def backprop(root: Node, seed: Data, share: Share, order: list[Node]) -> dict[Node, Data]:
    """The gradient of every node that led to `root`, given the upstream gradient: `root`'s own.

    A parent that is used several times affects the root along several paths. Those effects add up,
    and so its gradient is the sum of the shares. `share` is the function below, or one like it.
    """
    grads = {root: seed}
    for node in order:
        grad = grads[node]  # It is complete by now.
        for position, parent in enumerate(node.parents):
            if parent.requires_grad:
                part = share(node, position, grad)
                grads[parent] = grads[parent] + part if parent in grads else part
    return grads


def share_of(node: Node, position: int, grad: Data) -> Data:
    """What flows from `node`, whose gradient is `grad`, to its parent at `position`."""
    share = np.asarray(node.op.vjp(position, grad, node.data, node.inputs, node.settings))
    shape = node.inputs[position].shape
    if np.broadcast_shapes(share.shape, shape) != share.shape:
        raise ValueError(f"A rule of {node.op} gave shape {share.shape} for shape {shape}.")
    return unbroadcast(share, shape)


def unbroadcast(share: Data, shape: tuple[int, ...]) -> Data:
    """A share in the shape of the parent that gets it, so that no rule need think of that.

    In `matrix + bias`, with shapes (4, 3) and (3,), NumPy copies the bias to every row. The bias is
    used four times, so its gradient is the sum over axis 0. In general, the copies lie along the
    axes that a parent lacks, and those where it has size 1.
    """
    while share.ndim > len(shape):
        share = share.sum(0)
    return share.sum(tuple(axis for axis, size in enumerate(shape) if size == 1), keepdims=True)
