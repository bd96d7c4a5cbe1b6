"""The three constructions by name, each with the terms of its theorem."""

from collections.abc import Callable
from typing import Any, NamedTuple

from tinygrad_edu import nn
from tinygrad_edu.approximation.deep import relu_net
from tinygrad_edu.approximation.target import Function
from tinygrad_edu.approximation.wide import sigmoid_net, staircase


class Kind(NamedTuple):
    """How to construct a net, what `grows`, and the `norm` in which its error then vanishes."""

    construct: Callable[[Function, int, Any], nn.MLP]
    title: str
    grows: str
    norm: str


KINDS = {
    "sigmoid": Kind(sigmoid_net, "least-squares sigmoid net", "width", "max"),
    "staircase": Kind(staircase, "sigmoid staircase", "width", "max"),
    "relu": Kind(relu_net, "narrow ReLU net", "depth", "L1"),
}
