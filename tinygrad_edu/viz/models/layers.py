"""Read a model as a chain of layers a = σ(W x + b), if it is one."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tinygrad_edu import nn
from tinygrad_edu.engine import Value
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.viz.models.parts import Part, parameters_of, works_as
from tinygrad_edu.viz.style import name_of

NORMS = nn.LayerNorm, nn.BatchNorm1d  # They have parameters, but count as functions.


@dataclass
class Layer:
    """One layer's numbers and names. `functions` are those that follow z = W x + b, in turn."""

    number: int
    weight: Array
    bias: Array
    weight_name: str
    bias_name: str  # Empty if it has no bias.
    parameters: list[Value]
    functions: list[str] = field(default_factory=list)
    is_entrywise: bool = True  # Whether those functions are known to treat each neuron alone.

    @property
    def activation(self) -> str:
        return ", then ".join(self.functions)

    @property
    def bad_count(self) -> int:
        return sum(int(np.sum(~np.isfinite(array))) for array in (self.weight, self.bias))


def read_layers(model: Part) -> tuple[list[Layer], list[str]]:
    """The layers, and notes on whatever a picture of them leaves out. Any other model has none."""
    layers: list[Layer] = []
    first: list[str] = []
    unknown: list[str] = []
    for part in _steps(model):
        if isinstance(part, list) or works_as(part, nn.Linear):
            layers.append(_layer(part, len(layers) + 1))
        elif parameters_of(part) and not any(works_as(part, kind) for kind in NORMS):
            return [], []
        elif part != "identity":
            name = name_of(part)
            (layers[-1].functions if layers else first).append(name)
            if layers and not _is_entrywise(part):
                layers[-1].is_entrywise = False
                unknown.append(name)
    for before, layer in itertools.pairwise(layers):
        if len(before.bias) != layer.weight.shape[1]:
            if not before.is_entrywise:  # A function between them may change the width.
                return [], []
            raise ValueError(
                f"Layer {before.number} has {len(before.bias)} neuron(s) but layer {layer.number} "
                f"takes {layer.weight.shape[1]} input(s). Make them equal."
            )
    notes = [f"Not drawn: the input first goes through {', then '.join(first)}."] if first else []
    if unknown:
        notes.append(f"Not drawn: any mixing of neurons by {', '.join(dict.fromkeys(unknown))}.")
    if spoiled := [layer.number for layer in layers if layer.bad_count]:  # Perhaps in a fold.
        others = f" and {len(spoiled) - 1} more" if spoiled[1:] else ""
        notes.append(f"NaN or inf in layer {spoiled[0]}{others}.")
    return layers, notes


def _steps(part: Part) -> Iterator[Any]:
    """In the order of the forward pass: layers, lists of scalar Neurons, and functions."""
    neurons = part.thing.neurons if works_as(part.thing, nn.scalar.Layer) else [part.thing]
    if part.is_chain:
        for inner in part.inside:
            yield from _steps(inner)
    elif all(works_as(neuron, nn.scalar.Neuron) for neuron in neurons):
        yield neurons
        functions = list(dict.fromkeys(neuron.activation.function for neuron in neurons))
        yield functions[0] if len(functions) == 1 else " or ".join(map(name_of, functions))
    else:
        yield part.thing


def _layer(part: nn.Linear | list[nn.scalar.Neuron], number: int) -> Layer:
    names = f"W{number}", f"b{number}"
    if isinstance(part, list):
        weight = np.array([[w.item() for w in neuron.w] for neuron in part])
        bias = np.array([neuron.b.item() for neuron in part])
        return Layer(number, weight, bias, *names, [p for n in part for p in (*n.w, n.b)])
    w, b = part.weight, part.bias
    if b is None:
        return Layer(number, w.read(), np.zeros(len(w)), str(w.label or names[0]), "", [w])
    names = str(w.label or names[0]), str(b.label or names[1])
    return Layer(number, w.read(), b.read(), *names, [w, b])


def _is_entrywise(function: Any) -> bool:
    is_known = isinstance(function, str | np.ufunc | nn.Dropout)
    return is_known or getattr(function, "elementwise", False)


def shown(count: int, most: int) -> list[int | None]:
    """The indices to draw in `most` places: all, or the first and last with None between them."""
    if count <= most:
        return list(range(count))
    return [*range(most // 2), None, *range(count - (most - 1) // 2, count)]
