"""When `fit` compiles without being asked. It counts and never times, so that a script repeats."""

import math
import sys
from types import FunctionType
from typing import Any

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.engine.graph import backward_order, parents_in
from tinygrad_edu.engine.node import Node
from tinygrad_edu.ops.convolution import conv2d_op
from tinygrad_edu.ops.linalg import linear, matmul
from tinygrad_edu.state.code import is_users, reachable
from tinygrad_edu.state.walk import package_of

KNOWN = {"tinygrad_edu", "numpy", *sys.stdlib_module_names}
MOST_ENTRIES = 20_000_000  # In one step. Compiling takes up to three times the memory of a step.
# Times, in that which the engine spends on one small operation, forward and backward.
ON_AN_ENTRY = 1 / 8000  # What native code saves on each entry of a result or a weight.
ON_A_PRODUCT = 1 / 180_000  # Each multiplication in a matrix product,
BEHIND_BLAS = 0.1  # and the share of that which native code may lose on large ones.
TO_START = 6000  # Loading the compiler.
ON_A_LOOP = 700  # Writing the loops of one operation on arrays. Scalars all share one loop.
RECORDING = 15  # Recording and simplifying take as long as so many steps.


def is_all_ours(*parts: Any) -> bool:
    """Whether they hold no one else's code, whose prints and breakpoints native code would skip."""
    return not any(
        is_users(x) or package_of(x).lstrip("_") not in KNOWN
        for x in reachable(parts)
        if isinstance(x, type | FunctionType)
    )


def steps_to_pay(loss: Value) -> float:
    """How many steps on such a loss save the time that compiling takes."""
    order = backward_order(loss)
    nodes = [*order, *(x for x in parents_in(order) if x.requires_grad and not x.op)]
    if sum(np.size(x) for node in order for x in node.inputs) > MOST_ENTRIES:
        return math.inf
    saving = sum(1 + ON_AN_ENTRY * node.size for node in nodes)
    products = ON_A_PRODUCT * sum(map(_multiplications, order))
    loops = ON_A_LOOP * sum(node.ndim > 0 for node in nodes)
    gain = saving - BEHIND_BLAS * products
    return (TO_START + loops + RECORDING * (saving + products)) / gain if gain > 0 else math.inf


def _multiplications(node: Node) -> float:
    """Roughly. For matrices of m × k and k × n it is m k n."""
    if node.op not in (linear, matmul, conv2d_op):
        return 0
    return math.sqrt(node.size * np.size(node.inputs[0]) * np.size(node.inputs[1]))
