"""Networks with one scalar Value for each weight, in micrograd's manner.

Every product and every sum is a node of its own, which is slow but hides nothing. The weights come
from Python's `random` module, unless `tg.seed` or `seed=` is used. Each Value is labelled as in the
matching tensor: neuron 2 of layer 1 has W1[2,0], W1[2,1] and so on, b1[2], z1[2] and a1[2].
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.nn.activations import Activation, ActivationLike, for_each_layer
from tinygrad_edu.nn.module import Module, Numbered, number_layers
from tinygrad_edu.ops.arrays import whole_number
from tinygrad_edu.randomness import scalar_generator

__all__ = ["MLP", "Layer", "Module", "Neuron"]


MOST_WEIGHTS = 2_000_000  # About 1 GB, and seconds for each sample.


def _require_few(weights: int) -> None:
    if weights > MOST_WEIGHTS:
        raise MemoryError(
            f"That would be {weights:,} weights with a Value each, and the limit is "
            f"{MOST_WEIGHTS:,}. Use smaller sizes, or nn.MLP, which has one Value for each matrix."
        )


def _as_list(x: Any) -> list[Any]:
    """One sample as a list. A bare Value counts too: a layer of one neuron returns that."""
    if isinstance(x, np.ndarray):
        x = x.tolist()  # Python's numbers are the quickest to compute with.
    return x if type(x) is list else list(x) if np.iterable(x) else [x]


class Neuron(Module):
    """activation(w·x + b), with random weights `.w` and a bias `.b`. `nonlin=False` gives w·x + b.

    >>> len(nn.scalar.Neuron(2).parameters())  # Two weights and the bias.
    3
    """

    _z_label = "z"

    def __init__(
        self,
        n_in: int,
        nonlin: bool = True,
        *,
        activation: ActivationLike = "relu",
        seed: Any = None,
    ) -> None:
        _require_few(whole_number("n_in", n_in) + 1)
        rng = scalar_generator(seed)
        self.w = [Value(rng.uniform(-1, 1), label=f"w[{j}]") for j in range(n_in)]
        self.b = Value(0.0, label="b")
        self.activation = Activation(activation if nonlin else None)
        self.activation.label = "a"

    def place(self, layer: int | None, row: int) -> None:
        """Label the Values after this neuron's place, once, so that `forward` builds no text."""
        number = layer or ""
        for j, weight in enumerate(self.w):
            if weight.label in ("", f"w[{j}]", f"W[{row},{j}]"):  # Else the user chose it.
                weight.label = f"W{number}[{row},{j}]"
        if self.b.label in ("", "b", f"b[{row}]"):
            self.b.label = f"b{number}[{row}]"
        self._z_label, self.activation.label = f"z{number}[{row}]", f"a{number}[{row}]"

    def forward(self, x: Sequence[Any]) -> Any:
        if len(x) != len(self.w):  # zip would silently drop the rest.
            raise ValueError(
                f"{self!r} expects {len(self.w)} input(s) but got {len(x)}. "
                "Pass one number for each weight."
            )
        z = self.b
        for weight, number in zip(self.w, x):  # noqa: B905
            z = z + weight * number
        z.label = self._z_label
        return self.activation.forward(z)

    def __repr__(self) -> str:
        return f"Neuron({len(self.w)}, activation={self.activation.function!r})"


class Layer(Numbered):
    """`n_out` Neurons that read the same inputs. It returns a list, or a bare Value for one.

    >>> len(nn.scalar.Layer(2, 3)([1.0, -2.0]))
    3
    """

    def __init__(self, n_in: int, n_out: int, *, seed: Any = None, **neuron_options: Any) -> None:
        _require_few((whole_number("n_in", n_in) + 1) * whole_number("n_out", n_out))
        rng = scalar_generator(seed)
        self.neurons = [Neuron(n_in, seed=rng, **neuron_options) for _ in range(n_out)]
        self.set_number(None)

    def set_number(self, number: int | None) -> None:
        self.number = number
        for row, neuron in enumerate(self.neurons):
            neuron.place(number, row)

    def forward(self, x: Any) -> Any:
        x = _as_list(x)
        n_in = len(self.neurons[0].w)
        if len(x) != n_in:
            raise ValueError(
                f"{self!r} expects {n_in} input(s) but got {len(x)}. Pass one sample, as a list."
            )
        outputs = [neuron.forward(x) for neuron in self.neurons]
        return outputs[0] if len(outputs) == 1 else outputs

    def __repr__(self) -> str:
        return f"Layer({len(self.neurons[0].w)}, {len(self.neurons)})"


class MLP(Module):
    """Layers of the given `widths`. The options are those of `nn.MLP`, but ReLU is the default.

    It takes one sample. Given a 2-D array, it returns a list with the outputs for each row.

    >>> model = nn.scalar.MLP(2, [4, 1], seed=0)
    >>> len(model.parameters()), type(model([1.0, -2.0])).__name__
    (17, 'Value')
    """

    def __init__(
        self,
        n_in: int,
        widths: Sequence[int],
        activation: ActivationLike | Sequence[ActivationLike] = "relu",
        output: ActivationLike = None,
        seed: Any = None,
    ) -> None:
        if np.ndim(widths) != 1 or len(widths) == 0:
            raise ValueError(f"widths must be a list, as in MLP(2, [16, 1]), not {widths!r}.")
        sizes = [whole_number("A layer's width", width) for width in (n_in, *widths)]
        _require_few(sum((before + 1) * width for before, width in itertools.pairwise(sizes)))
        rng, activations = scalar_generator(seed), for_each_layer(activation, output, len(widths))
        self.layers = [
            Layer(*pair, activation=after, seed=rng)
            for pair, after in zip(itertools.pairwise(sizes), activations, strict=True)
        ]
        number_layers(self.layers)

    def forward(self, x: Any) -> Any:
        if getattr(x, "ndim", 1) == 2:
            return [self.forward(row) for row in x]
        for layer in self.layers:
            x = layer.forward(x)
        return x

    def __repr__(self) -> str:
        return f"MLP({', '.join(map(repr, self.layers))})"
