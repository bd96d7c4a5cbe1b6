"""The Linear layers in a recorded loss, with the true δ of each."""

from typing import Any

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.engine.backward import backprop
from tinygrad_edu.engine.graph import backward_order
from tinygrad_edu.engine.node import Node
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.ops.linalg import linear


class Layers:
    """For each use of a Linear layer, from the first to the last: `deltas` and `grads_a`, ∂L/∂a."""

    def __init__(self, loss: Any, prediction: Any) -> None:
        if not isinstance(loss, Value) or loss.size != 1:
            raise ValueError(
                "The loss must be a Value of one number. Compute it from the model's output, not "
                "from its .data, and take the mean or the sum over the samples."
            )
        order = backward_order(loss)
        self.z = [node for node in reversed(order) if node._op is linear]
        if not self.z:
            raise ValueError(
                "The model has no nn.Linear layer, so it has no δ for each layer. Use "
                "check.gradcheck_model, or read the .grad of each z after backward()."
            )
        grads = backprop(loss, np.ones(loss.shape)[()], order)
        self.deltas = [np.array(grads[z]) for z in self.z]
        # A layer's a is what the next one reads.
        after = [*(z._parents[0] for z in self.z[1:]), prediction]
        self.grads_a = [
            np.array(grads[a]) if isinstance(a, Node) and a in grads else None for a in after
        ]

    def passed_back(self, layer: int, error: Array) -> list[Array]:
        """What an error in one layer's δ does to the δ of each layer before it."""
        z = self.z[layer]
        grads = backprop(z, error, backward_order(z))
        return [grads.get(earlier, np.zeros(earlier.shape)) for earlier in self.z[:layer]]
