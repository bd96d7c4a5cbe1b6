"""A backward pass that can be questioned afterwards, edge by edge. It never touches `.grad`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tinygrad_edu.engine import branches
from tinygrad_edu.engine.backward import backprop
from tinygrad_edu.engine.contributions import fit_to
from tinygrad_edu.engine.graph import backward_order
from tinygrad_edu.engine.node import Node, seal
from tinygrad_edu.ops.op import Data
from tinygrad_edu.ops.piecewise import select


class BackwardPass:
    """The pass that `root.backward(seed)` makes. `grads` has the gradient of every node.

    Only those are kept. What went along one edge is worked out again on request, so that looking
    at a pass takes no more memory than making it.
    """

    def __init__(self, root: Node, seed: Data) -> None:
        self.root, self.order = root, backward_order(root)
        with np.errstate(all="ignore"):  # A NaN is there to be shown, not to be warned about.
            self.grads = backprop(root, seed, self.order)
        has_branches = any(node._op is select for node in self.order)
        # For each result of which `where` selects only a part: the entries that count.
        self.selected = branches.selected_entries(self.order) if has_branches else {}

    def edges(self) -> Iterator[tuple[Node, int, Node]]:
        """Each node, input position and parent that a gradient flows along, in the pass's order."""
        for node in self.order:
            for position, parent in enumerate(node._parents):
                # A leaf that is younger than the root was unfrozen after the forward pass.
                if parent._requires_grad and parent._birth <= self.root._birth:
                    yield node, position, parent

    def contribution(self, node: Node, position: int) -> Data:
        """What `node` added to the gradient of its input at `position`."""
        op: Any = node._op
        parents, inputs, params = node._origin()
        arguments = position, seal(self.grads[node]), node._data, inputs, params
        with np.errstate(all="ignore"):
            if node in self.selected:
                share = branches.shielded(self.selected[node], op, *arguments)
            else:
                share = op.contribution(*arguments)
            return fit_to(parents[position], share, op)


def is_all_scalar(node: Node) -> bool:
    """Whether a result and all its inputs are single numbers."""
    return node._step is None or not any(map(np.ndim, (node._data, *node._origin()[1])))


def local_derivative(node: Node, position: int) -> Data | None:
    """The factor by which `node` multiplies its gradient on the way to one input, if there is one.

    A rule is linear in the gradient, so giving it 1 leaves the factor. An operation that mixes the
    entries of a tensor, such as a matrix product, has a whole Jacobian instead, and gives None.
    """
    op: Any = node._op
    if position not in op.differentiable or not (op.elementwise or op is select or node.ndim == 0):
        return None
    _, inputs, params = node._origin()
    with np.errstate(all="ignore"):
        one = np.ones_like(node._data)[()]
        return np.asarray(op.contribution(position, one, node._data, inputs, params))[()]
