"""Layers on tensors: z = W a + b, then a = σ(z)."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from tinygrad_edu.advice import explains_keywords
from tinygrad_edu.engine import Value
from tinygrad_edu.engine.spellings import with_pytorch_keywords
from tinygrad_edu.memory import require_memory
from tinygrad_edu.nn.activations import Activation, ActivationLike, for_each_layer
from tinygrad_edu.nn.calls import current_call, interceptors
from tinygrad_edu.nn.module import Module, Numbered, number_layers
from tinygrad_edu.ops.arrays import PRECISIONS, Array, whole_number
from tinygrad_edu.ops.linalg import linear
from tinygrad_edu.ops.shapes import Shape, operand_like
from tinygrad_edu.randomness import generator, weight_generator

COPIES = 3  # Of a layer's weights: the old ones, their gradient and the new ones.


def precision(dtype: Any) -> np.dtype[Any]:
    """A dtype that the user gave, checked."""
    checked: np.dtype[Any] = np.dtype(dtype)
    if checked not in PRECISIONS:
        raise TypeError(f"dtype must be np.float64 or np.float32, not {checked}.")
    return checked


def initial_variance(init: str, n_in: int, n_out: int) -> float:
    """The variance of the weights, for neurons with so many inputs and outputs."""
    if init not in ("glorot", "he"):
        raise ValueError(f'init must be "glorot" or "he", not {init!r}.')
    return 2 / (n_in + n_out) if init == "glorot" else 2 / n_in


def initial_weights(shape: Shape, variance: float, dtype: Any, seed: Any) -> Array:
    """Normal draws for a layer, unless it is too large to train."""
    _require_room(math.prod(shape))
    weights = weight_generator(seed).normal(0, math.sqrt(variance), shape)
    return weights.astype(precision(dtype), copy=False)


def _require_room(count: int) -> None:
    require_memory(8 * count, f"A model with {count:,} weights", "Use smaller sizes.", COPIES)


class Weighted(Numbered):
    """A layer with a weight W, and perhaps a bias b."""

    weight: Value
    bias: Any

    def set_number(self, number: int) -> None:
        self.number = number
        for parameter in self.weight, self.bias:
            if parameter is not None and parameter.label in ("W", "b"):
                parameter.label += str(number)

    def __setattr__(self, name: str, new: Any) -> None:
        old = vars(self).get(name)
        fits = isinstance(new, Value) and new.shape == getattr(old, "shape", None)
        if isinstance(old, Value) and not fits and not (name == "bias" and new is None):
            raise TypeError(
                f"The {name} of {self!r} must be a Value of shape {old.shape}. "
                f"To set its numbers, assign to .{name}.data."
            )
        super().__setattr__(name, new)


class Linear(Weighted, one_step=True):
    """z = W x + b, for one sample or for a batch of rows.

    `.weight` has shape (n_out, n_in), and `.bias` starts at zero. The weights are drawn so that
    signals keep their size from layer to layer: `init="glorot"` suits an activation that is nearly
    linear around 0, and "he" makes up for the half that ReLU silences. `seed` is a number, a NumPy
    generator, or None for the package's stream. With `bias=False`, `.bias` is None.

    >>> nn.Linear(3, 2)(np.ones((10, 3))).shape  # 10 samples, with 3 inputs and then 2 outputs.
    (10, 2)
    """

    must_match = ("weight", "bias")

    @with_pytorch_keywords
    @explains_keywords
    def __init__(
        self,
        n_in: int,
        n_out: int,
        bias: bool = True,
        *,
        init: str = "glorot",
        dtype: Any = np.float64,
        seed: Any = None,
    ) -> None:
        shape = whole_number("A layer's width", n_out), whole_number("A layer's width", n_in)
        variance = initial_variance(init, n_in, n_out)
        self.weight = Value(initial_weights(shape, variance, dtype, seed), label="W")
        self.bias = Value(np.zeros(n_out, dtype), label="b") if bias else None

    def forward(self, x: Any) -> Value:
        weight = self.weight.array
        if type(x) is not Value:
            x = operand_like(x, weight.dtype)
        shape = x.array.shape if type(x) is Value else x.shape
        if not shape or shape[-1] != weight.shape[1]:
            raise self._wrong_width(shape)
        bias = np.zeros(len(weight), weight.dtype) if self.bias is None else self.bias
        z: Value = self.weight.apply(linear, (x, self.weight, bias), {})  # linear(x, W, b)
        z.label = f"z{self.number or ''}"
        return z

    def _wrong_width(self, shape: tuple[int, ...]) -> ValueError:
        name = f"Layer {self.number}, {self!r}," if self.number else repr(self)
        n_in = self.weight.shape[1]
        if (self.number or 1) > 1:
            cure = "Make its n_in equal to the n_out of the layer before."
        elif n_in == 1 and len(shape) < 2:
            cure = "For samples of one feature each, pass np.reshape(x, (-1, 1))."
        else:
            cure = "Pass one sample in each row, or change the layer's n_in."
        got = f"{shape[-1]} (shape {shape})" if shape else "a scalar"
        return ValueError(f"{name} expects {n_in} input(s) for each sample but got {got}. {cure}")

    def __repr__(self) -> str:
        n_out, n_in = self.weight.shape
        return f"Linear({n_in}, {n_out}{', bias=False' * (self.bias is None)})"


def _as_layer(layer: Any) -> Module:
    return layer if isinstance(layer, Module) else Activation(layer)


class Sequential(Module):
    """Layers applied in turn. Each is a Module, a function or the name of an activation.

    It numbers its Linear layers, so that their Values are labelled W1, b1, z1, a1 and so on.

    >>> nn.Sequential(nn.Linear(3, 8), "relu", nn.Linear(8, 2))(np.ones((10, 3))).shape
    (10, 2)
    """

    def __init__(self, *layers: Any) -> None:
        if len(layers) == 1 and isinstance(layers[0], list | tuple):
            layers = tuple(layers[0])
        self.layers: list[Any] = []
        self.extend(layers)

    def extend(self, layers: Iterable[Any]) -> None:
        """Add these layers at the end."""
        self.layers += map(_as_layer, layers)
        self._label()

    def append(self, layer: Any) -> None:
        """Add one layer at the end."""
        self.extend([layer])

    def __setitem__(self, position: int, layer: Any) -> None:
        self.layers[position] = _as_layer(layer)
        self._label()

    def _label(self) -> None:
        number_layers(self.layers)
        for before, layer in itertools.pairwise(self.layers):
            if isinstance(before, Linear) and isinstance(layer, Activation):
                layer.label = f"a{before.number}"

    def outputs(self, x: Any) -> list[Any]:
        """Each layer's output. After a backward pass, a Linear layer's has δ as its `.grad`."""
        self._notes.require_columns(x)
        return [x := layer(x) for layer in self.layers]

    def forward(self, x: Any) -> Any:
        if current_call() is None:  # For those who call forward by its name.
            return self(x)
        is_watched = interceptors()
        for layer in self.layers:
            # A routine call of these two is just `forward`, and going there at once saves a tenth.
            is_plain = type(layer) in (Linear, Activation) and layer._notes.is_routine  # noqa: SLF001
            x = layer.forward(x) if is_plain and not is_watched else layer(x)
        return x

    def __getitem__(self, position: int | slice) -> Any:
        layers = self.layers[position]
        return Sequential(layers) if isinstance(position, slice) else layers

    def __len__(self) -> int:
        return len(self.layers)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.layers)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.layers))})"


class MLP(Sequential):
    """A multilayer perceptron. `sizes` lists the inputs, then the width of each layer.

    `activation` is a name, a function, or a list with one for each hidden layer. `output` is the
    last layer's activation, and None gives logits. `seed` is as for `Linear`.

    >>> nn.MLP([2, 16, 3])
    MLP(Linear(2, 16), Activation('tanh'), Linear(16, 3))
    """

    def __init__(
        self,
        sizes: Sequence[int],
        activation: ActivationLike | Sequence[ActivationLike] = "tanh",
        output: ActivationLike = None,
        dtype: Any = np.float64,
        seed: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        if np.ndim(sizes) != 1 or len(sizes) < 2:
            raise ValueError(
                f"sizes must list the inputs and then each layer's width, as in MLP([2, 16, 3]), "
                f"not {sizes!r}. For micrograd's MLP(2, [16, 3]), use nn.scalar.MLP."
            )
        widths = [whole_number("A layer's width", width) for width in sizes]
        _require_room(sum(map(math.prod, itertools.pairwise(widths))))
        rng = generator(seed)
        activations = map(Activation, for_each_layer(activation, output, len(sizes) - 1))
        layers: list[Module] = []
        for (n_in, n_out), after in zip(itertools.pairwise(sizes), activations, strict=True):
            layers += [Linear(n_in, n_out, bias, init=after.init, dtype=dtype, seed=rng), after]
        super().__init__(*(layers[:-1] if output is None else layers))
