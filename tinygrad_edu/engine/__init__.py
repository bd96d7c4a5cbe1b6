"""The graph, the backward pass and the transforms built on them."""

from tinygrad_edu.engine.mode import no_grad
from tinygrad_edu.engine.transforms import grad, hessian, jacobian, value_and_grad
from tinygrad_edu.engine.value import Value

__all__ = ["Value", "grad", "hessian", "jacobian", "no_grad", "value_and_grad"]
