"""The order in which to walk a graph."""

from operator import attrgetter

from tinygrad_edu.engine.node import Node

_birth = attrgetter("_birth")


def backward_order(root: Node, born_since: int = 0) -> list[Node]:
    """The operations that led to `root`, as their result nodes, each before its parents.

    A node's gradient is complete only when every use of it has contributed. Each use is younger
    than the node itself, so youngest first is such an order. There is no recursion, so a graph can
    be as deep as memory allows.
    """
    found: dict[Node, None] = {}  # A set that keeps its order, which leaves little to sort.
    stack: list[Node | None] = [root]
    while stack:
        node = stack.pop()
        if node is not None and node._op and node not in found and node._birth >= born_since:
            found[node] = None
            # A scalar step keeps its parents in _a and _b, and their numbers in _x and _y. Any
            # other step keeps (parents, numbers, settings) in _step.
            stack += (node._a, node._b) if node._step is None else node._step[0]
    return sorted(found, key=_birth, reverse=True)


def parents_in(order: list[Node]) -> set[Node]:
    """Everything that the operations in `order` read, leaves and constants included."""
    return {parent for node in order for parent in node._parents}
