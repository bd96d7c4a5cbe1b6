"""Our functions under the names and arguments of `torch.nn.functional`."""

import math
from typing import Any

import numpy as np

from tinygrad_edu.advice import explains_keywords
from tinygrad_edu.engine.spellings import with_pytorch_keywords
from tinygrad_edu.nn import losses
from tinygrad_edu.nn.convolution import avg_pool2d, conv2d, max_pool2d
from tinygrad_edu.nn.dropout import dropped
from tinygrad_edu.nn.losses import (
    binary_cross_entropy,
    binary_cross_entropy_with_logits,
    half_squared_error,
    mse_loss,
)
from tinygrad_edu.ops import piecewise, probabilities, special
from tinygrad_edu.ops.arrays import Array, number_up_to
from tinygrad_edu.ops.docstrings import documented_like
from tinygrad_edu.ops.elementwise import sigmoid, softplus, tanh
from tinygrad_edu.ops.op import Data

__all__ = [
    "avg_pool2d",
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "conv2d",
    "cross_entropy",
    "dropout",
    "gelu",
    "half_squared_error",
    "leaky_relu",
    "log_softmax",
    "max_pool2d",
    "mse_loss",
    "nll_loss",
    "one_hot",
    "relu",
    "sigmoid",
    "softmax",
    "softplus",
    "tanh",
]

softmax = with_pytorch_keywords(probabilities.softmax)
log_softmax = with_pytorch_keywords(probabilities.log_softmax)
softmax.__module__ = log_softmax.__module__ = __name__  # Where pickle looks for them.


@documented_like(piecewise.relu, "nn.functional.relu")
def relu(x: Data, inplace: bool = False) -> Any:
    """max(x, 0). `inplace` changes nothing."""
    return piecewise.relu(x)


def leaky_relu(x: Data, negative_slope: float = 0.01, inplace: bool = False) -> Any:
    """x where it is positive, else `negative_slope` times x.

    >>> nn.functional.leaky_relu(Value([-2, 3]), 0.1).tolist()
    [-0.2, 3.0]
    """
    return piecewise.leaky_relu(x, negative_slope)


def dropout(x: Data, p: float = 0.5, training: bool = True, inplace: bool = False) -> Any:
    """What `nn.Dropout` does. Pass `training=self.training`, or it drops in evaluation too.

    >>> nn.functional.dropout(Value([1, 2]), 0.5, training=False)
    Value(data=[1. 2.])
    """
    return dropped(x, number_up_to("p", p, 1) if training else 0)


@documented_like(special.gelu, "nn.functional.gelu")
def gelu(x: Data, approximate: str = "none") -> Any:
    """`tg.gelu`, or with `approximate="tanh"` the formula that GPT-2 has for it."""
    if approximate == "tanh":
        return x / 2 * (1 + tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    if approximate != "none":
        raise ValueError(f'approximate must be "none" or "tanh", not {approximate!r}.')
    return special.gelu(x)


@documented_like(losses.cross_entropy, "nn.functional.cross_entropy")
@explains_keywords
def cross_entropy(
    scores: Data, target: Data, *, ignore_index: int = -100, reduction: str = "mean"
) -> Any:
    """`nn.cross_entropy`, but with the classes on axis 1 wherever the shapes allow that."""
    return losses.cross_entropy(
        *_classes_last(scores, target), reduction, ignore_index=ignore_index
    )


@explains_keywords
def nll_loss(
    scores: Data, target: Data, *, ignore_index: int = -100, reduction: str = "mean"
) -> Any:
    """The mean of `-scores[label]`, for logarithms of probabilities, with the classes on axis 1.

    >>> nn.functional.nll_loss(Value([[-0.1, -2.4]]), [1]).data
    2.4
    """
    return losses.nll_loss(*_classes_last(scores, target), reduction, ignore_index=ignore_index)


def _classes_last(scores: Any, target: Any) -> tuple[Data, Data]:
    shape, given = np.shape(scores), np.shape(target)
    if len(shape) <= 2 or given not in (shape, (shape[0], *shape[2:])):
        return scores, target
    return np.moveaxis(scores, 1, -1), np.moveaxis(target, 1, -1) if given == shape else target


def one_hot(labels: Any, num_classes: int = -1) -> Array:
    """For each label a row of zeros, with a 1 at its position. -1 means up to the largest label.

    >>> nn.functional.one_hot([0, 2]).tolist()
    [[1, 0, 0], [0, 0, 1]]
    """
    classes = int(np.max(labels)) + 1 if num_classes == -1 else num_classes
    marks = np.asarray(labels)[..., None] == np.arange(classes)
    if np.count_nonzero(marks) < np.size(labels):
        raise ValueError(f"With {classes} classes, each label must be one of 0 to {classes - 1}.")
    return np.array(marks, int)
