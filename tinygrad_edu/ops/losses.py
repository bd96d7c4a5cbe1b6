"""The loss of each sample. All three slopes have one form: prediction minus target."""

import numpy as np

from tinygrad_edu.ops.elementwise import sigmoid, softplus
from tinygrad_edu.ops.op import Data, Op
from tinygrad_edu.ops.piecewise import gate
from tinygrad_edu.ops.probabilities import log_normalising, normalising

half_squared_error = Op(
    "half_squared_error",
    lambda a, y: np.add.reduce((a - y) ** 2, -1) / 2,
    lambda grad, out, a, y: grad[..., None] * (a - y),
    lambda grad, out, a, y: grad[..., None] * (y - a),
)


def _one_hot(labels: Data, z: Data) -> Data:
    return labels[..., None] == np.arange(z.shape[-1])


cross_entropy = Op(
    "cross_entropy",
    lambda z, y: -log_normalising(z, axis=-1)[_one_hot(y, z)].reshape(y.shape),
    lambda grad, out, z, y: grad[..., None] * (normalising(z, axis=-1) - _one_hot(y, z)),
    None,
)

# The loss is smooth, but its stable formula has kinks at 0. With its own rule, they never show.
binary_cross_entropy = Op(
    "binary_cross_entropy",
    lambda z, y: y * gate(softplus(-z), y != 0) + (1 - y) * gate(softplus(z), y != 1),
    lambda grad, out, z, y: grad * (sigmoid(z) - y),
    lambda grad, out, z, y: -grad * z,
    elementwise=True,
)
