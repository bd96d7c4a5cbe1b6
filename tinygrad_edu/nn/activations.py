"""The activation functions by name, and the initialisation that suits each."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from tinygrad_edu.engine import Value
from tinygrad_edu.engine.node import next_birth
from tinygrad_edu.engine.scopes import mark
from tinygrad_edu.nn.module import Module, refuse_class
from tinygrad_edu.ops.elementwise import sigmoid, softplus, tanh
from tinygrad_edu.ops.piecewise import leaky_relu, relu, sign
from tinygrad_edu.ops.special import gelu

ActivationLike: TypeAlias = str | Callable[[Any], Any] | None

# Each with the initialisation, by its name in `Linear`, of the weights that feed it.
ACTIVATIONS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "identity": (lambda x: x, "glorot"),
    "sign": (sign, "glorot"),
    "sigmoid": (sigmoid, "glorot"),
    "tanh": (tanh, "glorot"),
    "relu": (relu, "he"),
    "leaky_relu": (leaky_relu, "he"),
    "softplus": (softplus, "he"),
    "gelu": (gelu, "he"),
}


class Activation(Module, one_step=True):
    """An activation as a layer: a name such as "tanh", any function of a Value, or None.

    >>> nn.Activation("relu")(Value([-2, 3]))
    Value(data=[0. 3.])
    """

    function: str | Callable[[Any], Any]

    def __init__(self, function: ActivationLike) -> None:
        refuse_class(function)
        function = function.function if isinstance(function, Activation) else function
        for name, (known, _) in ACTIVATIONS.items():
            if function is known or function is getattr(Value, name, known):
                function = name
        if function is None or isinstance(function, str):
            function = (function or "identity").lower().replace(" ", "_")
            if function == "softmax":
                raise ValueError(
                    "Leave softmax out: nn.cross_entropy applies it. For probabilities, call "
                    "tg.softmax(model(X)), or pass the function tg.softmax as a layer."
                )
        if not callable(function) and not (isinstance(function, str) and function in ACTIVATIONS):
            raise ValueError(
                f"Unknown activation {function!r}. Pass a function, or one of: "
                f"{', '.join(ACTIVATIONS)}."
            )
        self.function = function  # A name where there is one, so that models can be pickled.
        self.label = ""  # For its output. A Sequential sets it to a1, a2 and so on.

    @property
    def init(self) -> str:
        """The initialisation that suits the weights before this activation."""
        return ACTIVATIONS[self.function][1] if isinstance(self.function, str) else "glorot"

    def forward(self, x: Any) -> Any:
        function = self.function
        if type(x) is Value and type(function) is str and function != "identity":
            a = getattr(x, function)()  # The shortest way to a new node, which scalars notice.
            a.label = self.label
            return a
        if isinstance(function, str):
            a = ACTIVATIONS[function][0](x)
        else:  # A user's function may take several steps, and pictures need to know which.
            start = next_birth()
            a = mark(function(x), (self, (x,), {}), start)
        if self.label and isinstance(a, Value) and not a.label:
            a.label = self.label
        return a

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
