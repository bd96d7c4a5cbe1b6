"""The activation functions by name, and the scale of weights that suits each."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from tinygrad_edu.engine import Value
from tinygrad_edu.nn.module import Module
from tinygrad_edu.ops.elementwise import sigmoid, softplus, tanh
from tinygrad_edu.ops.piecewise import leaky_relu, relu, sign

ActivationLike: TypeAlias = str | Callable[[Any], Any] | None

# Weights start with the spread gain / sqrt(inputs). A gain of 1 keeps a signal's size from layer to
# layer where the slope is near 1. The ReLU family silences half of the units, so it needs √2 (He).
ACTIVATIONS: dict[str, tuple[Callable[[Any], Any], float]] = {
    "identity": (lambda x: x, 1.0),
    "sign": (sign, 1.0),
    "sigmoid": (sigmoid, 1.0),
    "tanh": (tanh, 1.0),
    "relu": (relu, math.sqrt(2)),
    "leaky_relu": (leaky_relu, math.sqrt(2)),
    "softplus": (softplus, math.sqrt(2)),
}


class Activation(Module):
    """An activation as a layer: a name such as "tanh", any function of a Value, or None."""

    def __init__(self, function: ActivationLike) -> None:
        for name, (known, _) in ACTIVATIONS.items():
            if function is known or (function and function is getattr(Value, name, None)):
                function = name
        if function is None or isinstance(function, str):
            function = (function or "identity").lower().replace(" ", "_")
        if not callable(function) and not (isinstance(function, str) and function in ACTIVATIONS):
            raise ValueError(
                f"Unknown activation {function!r}. Pass a function, or one of: "
                f"{', '.join(ACTIVATIONS)}."
            )
        self.function = function  # A name where there is one, so that models can be pickled.

    @property
    def gain(self) -> float:
        """The gain for the weights that feed this activation."""
        return ACTIVATIONS[self.function][1] if isinstance(self.function, str) else 1.0

    def forward(self, x: Any) -> Any:
        function = self.function
        return ACTIVATIONS[function][0](x) if isinstance(function, str) else function(x)

    def __repr__(self) -> str:
        return f"Activation({getattr(self.function, '__name__', self.function)!r})"


def for_each_layer(
    hidden: ActivationLike | Sequence[ActivationLike], output: ActivationLike, layers: int
) -> list[ActivationLike]:
    """One activation for each layer, from one or a list for the hidden layers and the output's."""
    if not isinstance(hidden, Sequence) or isinstance(hidden, str):
        return [hidden] * (layers - 1) + [output]
    if len(hidden) != layers - 1:
        raise ValueError(
            f"Got {len(hidden)} activation(s) for {layers - 1} hidden layer(s). Give one for each "
            "hidden layer, and the last layer's as output=."
        )
    return [*hidden, output]
