"""Neural networks, built from Values."""

from tinygrad_edu.nn import scalar
from tinygrad_edu.nn.activations import Activation
from tinygrad_edu.nn.layers import MLP, Linear, Sequential
from tinygrad_edu.nn.losses import (
    binary_cross_entropy_with_logits,
    cross_entropy,
    half_squared_error,
    mse_loss,
)
from tinygrad_edu.nn.metrics import accuracy, classify
from tinygrad_edu.nn.module import Module
from tinygrad_edu.nn.saving import load, save

__all__ = [
    "MLP",
    "Activation",
    "Linear",
    "Module",
    "Sequential",
    "accuracy",
    "binary_cross_entropy_with_logits",
    "classify",
    "cross_entropy",
    "half_squared_error",
    "load",
    "mse_loss",
    "save",
    "scalar",
]
