"""PyTorch's classes for what we write as names, functions and lists. Each is a line of ours."""

import functools
from collections.abc import Iterable
from typing import Any

from tinygrad_edu.advice import explains_keywords
from tinygrad_edu.engine import Value
from tinygrad_edu.nn import functional
from tinygrad_edu.nn.activations import Activation
from tinygrad_edu.nn.layers import Sequential
from tinygrad_edu.nn.module import Module
from tinygrad_edu.ops.docstrings import documented_like


def Parameter(data: Any, requires_grad: bool = True) -> Value:
    """A Value with these numbers. As an attribute of a Module, it is a parameter.

    >>> nn.Parameter(np.zeros(2))
    Value(data=[0. 0.])
    """
    parameter = Value(data.data if isinstance(data, Value) else data)
    parameter.requires_grad = requires_grad
    return parameter


class ModuleList(Sequential):
    """A list of layers, to loop over in your own `forward`. A plain list does as well.

    >>> len(nn.ModuleList([nn.Linear(2, 2), nn.Linear(2, 1)]).parameters())
    4
    """

    def __init__(self, modules: Iterable[Module] = ()) -> None:
        super().__init__(list(modules))

    def forward(self, x: Any) -> Any:
        raise TypeError("A ModuleList cannot be called. Loop over it, or use nn.Sequential.")


class _Named(Activation, one_step=True):
    """An activation that goes by the name of its class. `inplace` changes nothing."""

    def __init__(self, inplace: bool = False) -> None:
        ours = next(kind for kind in type(self).__mro__ if _Named in kind.__bases__)
        super().__init__(ours.__name__)

    def __repr__(self) -> str:
        settings = getattr(self.function, "keywords", {})
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in settings.items())})"

    def _with(self, function: Any, **settings: Any) -> None:
        Activation.__init__(self, functools.partial(function, **settings))


class Identity(_Named, one_step=True):
    """A layer that returns its input as it is.

    >>> nn.Identity()(Value([-2, 3]))
    Value(data=[-2.  3.])
    """


@documented_like(functional.relu, "nn.ReLU()")
class ReLU(_Named, one_step=True):
    """A layer that gives max(x, 0) for each entry."""


@documented_like(functional.tanh, "nn.Tanh()")
class Tanh(_Named, one_step=True):
    """A layer that gives the hyperbolic tangent of each entry."""


@documented_like(functional.sigmoid, "nn.Sigmoid()")
class Sigmoid(_Named, one_step=True):
    """A layer that gives 1 / (1 + exp(-x)) for each entry."""


class LeakyReLU(_Named, one_step=True):
    """A layer that gives x where it is positive, else `negative_slope` times x.

    >>> nn.LeakyReLU(0.1)(Value([-2, 3])).tolist()
    [-0.2, 3.0]
    """

    def __init__(self, negative_slope: float = 0.01, inplace: bool = False) -> None:
        self._with(functional.leaky_relu, negative_slope=negative_slope)


@documented_like(functional.gelu, "nn.GELU()")
class GELU(_Named, one_step=True):
    """`functional.gelu`, a smooth ReLU, as a layer."""

    def __init__(self, approximate: str = "none") -> None:
        if approximate == "none":
            super().__init__()
        else:
            self._with(functional.gelu, approximate=approximate)


@documented_like(functional.softmax, "nn.Softmax(dim=-1)")
class Softmax(_Named, one_step=True):
    """A layer that turns scores into probabilities, which add up to 1 along the axis `dim`."""

    def __init__(self, dim: int) -> None:
        self._with(functional.softmax, dim=dim)


@documented_like(functional.log_softmax, "nn.LogSoftmax(dim=-1)")
class LogSoftmax(_Named, one_step=True):
    """A layer that gives the logarithm of the softmax along the axis `dim`, for `NLLLoss`."""

    def __init__(self, dim: int) -> None:
        self._with(functional.log_softmax, dim=dim)


class _Loss(Module):
    """A loss function with its options."""

    function: Any

    @explains_keywords
    def __init__(self, *, reduction: str = "mean") -> None:
        self.options: dict[str, Any] = {"reduction": reduction}

    def forward(self, prediction: Any, target: Any) -> Any:
        return type(self).function(prediction, target, **self.options)


class _ClassLoss(_Loss):
    @explains_keywords
    def __init__(self, *, ignore_index: int = -100, reduction: str = "mean") -> None:
        self.options = {"ignore_index": ignore_index, "reduction": reduction}


@documented_like(functional.cross_entropy, "nn.CrossEntropyLoss()")
class CrossEntropyLoss(_ClassLoss):
    """`functional.cross_entropy`, the loss for classes, as an object to call."""

    function = functional.cross_entropy


@documented_like(functional.nll_loss, "nn.NLLLoss()")
class NLLLoss(_ClassLoss):
    """`functional.nll_loss`, of logarithms of probabilities, as an object to call."""

    function = functional.nll_loss


@documented_like(functional.mse_loss, "nn.MSELoss()")
class MSELoss(_Loss):
    """`mse_loss`, the mean of all squared errors, as an object to call."""

    function = functional.mse_loss


@documented_like(functional.binary_cross_entropy, "nn.BCELoss()")
class BCELoss(_Loss):
    """`functional.binary_cross_entropy`, of probabilities, as an object to call."""

    function = functional.binary_cross_entropy


@documented_like(functional.binary_cross_entropy_with_logits, "nn.BCEWithLogitsLoss()")
class BCEWithLogitsLoss(_Loss):
    """`binary_cross_entropy_with_logits`, the loss for yes or no, as an object to call."""

    function = functional.binary_cross_entropy_with_logits
