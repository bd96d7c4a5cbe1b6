"""The graph, the backward pass and the transforms built on them."""

import numpy as np

from tinygrad_edu.engine.mode import no_grad
from tinygrad_edu.engine.transforms import grad, hessian, hvp, jacobian, value_and_grad
from tinygrad_edu.engine.value import Value

__all__ = ["Value", "grad", "hessian", "hvp", "jacobian", "no_grad", "value_and_grad"]

# A graph is freed all at once. glibc would hand that memory back to the system after each step and
# fetch it again, page by page, which can double a step's time. Once it has seen one large block
# freed, it keeps up to twice that much in reserve. The block is never touched, so this is free.
np.empty(30 << 20, np.uint8)
