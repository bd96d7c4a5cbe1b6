"""The order in which to walk a graph."""

from operator import attrgetter

from tinygrad_edu.engine.node import Node

_birth = attrgetter("_birth")


def backward_order(root: Node, born_since: int = 0) -> list[Node]:
    """The root and all nodes behind it that need a gradient, each before its parents.

    A node's gradient is complete only when every use of it has contributed. Each use is younger
    than the node itself, so youngest first is such an order. There is no recursion, so a graph can
    be as deep as memory allows.
    """
    found, seen = [root], {root}
    for node in found:  # The list grows while we walk it.
        for parent in node._parents:
            if parent not in seen and parent._requires_grad and parent._birth >= born_since:
                seen.add(parent)
                found.append(parent)
    found.sort(key=_birth, reverse=True)
    return found
