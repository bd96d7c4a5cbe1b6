"""What a model holds, under the keys that the equivalent PyTorch model has in its `state_dict`."""

import weakref
from dataclasses import dataclass
from enum import Enum
from operator import attrgetter
from typing import Any

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.nn import scalar
from tinygrad_edu.nn.activations import ACTIVATIONS, Activation
from tinygrad_edu.nn.convolution import Conv2d
from tinygrad_edu.nn.layers import Sequential
from tinygrad_edu.nn.module import Module
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.ops.shapes import Shape
from tinygrad_edu.state import walk
from tinygrad_edu.state.walk import Keys, Parts, has_attributes, held_by, is_parameter, parts_of

# The attributes that say nothing of what a Module computes, and so are never saved or compared.
BOOKKEEPING = {
    Module: ("_notes", "_mode", "training", "number", "not_saved", "must_match"),
    Activation: ("label",),
    scalar.Neuron: ("_z_label",),
}


@dataclass
class Tensor(walk.Tool):
    """One array of a file: a single Value, or in a scalar network one Value for each entry."""

    values: list[Value]
    shape: Shape

    def gather(self) -> Array:
        """The numbers, as one array."""
        return np.reshape([value.read() for value in self.values], self.shape)

    def scatter(self, array: Array) -> list[tuple[Value, Array]]:
        """Each Value with its part of `array`."""
        parts = array.reshape(len(self.values), *self.values[0].shape)
        return list(zip(self.values, parts, strict=True))


class Contents:
    """A model's weights, Modules and functions by their keys. A shared part has several keys."""

    def __init__(self, model: Module) -> None:
        self.weights: dict[str, Tensor] = {}
        self.buffers: dict[str, Any] = {}  # PyTorch's word for a Module's arrays and other Values.
        self.modules: dict[str, Module] = {}
        self.functions: dict[str, Any] = {}  # All that can be called and has no weights.
        self._seen: set[int] = set()
        self._weightless: set[int] = set()
        places = walk.walk(model, stop=self._is_done, parts=parts_in_pytorch, repeat=True)
        holders = {type(part) for _, _, part in places if has_attributes(part)}
        self.classes = {kind.__name__: kind for kind in holders if not issubclass(kind, Module)}
        self.packages = set(map(walk.package_of, holders))
        # The walk passes over an object that holds the model, such as a trainer.
        near = (x for _, _, part in places for _, x in parts_in_pytorch(part) if has_attributes(x))
        self.passed_over = set(map(id, near)) - {id(part) for _, _, part in places}
        in_helper: dict[Keys, bool] = {}
        for keys, holder, part in places:
            is_inside = has_attributes(part) or in_helper.get(keys[:-1], False)
            in_helper[keys] = is_inside and not isinstance(part, Module)
            is_declared = bool(keys) and keys[-1] in getattr(type(holder), "must_match", ())
            self._add(joined(*keys), part, is_declared, in_helper[keys])
        weighted = {key[:i] for key in self.weights for i in range(len(key)) if key[i] == "."}
        for key in weighted | {""}:
            self.functions.pop(key, None)

    def keys_of_weights(self) -> dict[Value, str]:
        """The first key of each. In a scalar network, it ends with the position in its array."""
        keys: dict[Value, str] = {}
        for key, tensor in self.weights.items():
            for i, value in enumerate(tensor.values):
                keys.setdefault(value, f"{key}[{i}]" if len(tensor.values) > 1 else key)
        return keys

    def _is_done(self, part: Any) -> bool:
        """Only weights need each of their keys, and a web of objects has countless ways through."""
        if not has_attributes(part) or isinstance(part, Module):
            return False
        if id(part) in self._seen and id(part) not in self._weightless:
            inside = held_by(part)
            self._weightless.update(() if any(map(is_parameter, inside)) else map(id, inside))
        is_done = id(part) in self._seen and id(part) in self._weightless
        self._seen.add(id(part))
        return is_done

    def _add(self, key: str, part: Any, is_declared: bool, in_helper: bool) -> None:
        if isinstance(part, set | frozenset) and any(map(is_parameter, held_by(part))):
            raise ValueError(
                f"{key} is a set, which has no order, so the weights in it have no lasting keys. "
                "Keep them in a list or a dict."
            )
        if is_parameter(part) or isinstance(part, Tensor) or (is_declared and type(part) is Value):
            if key in self.weights:
                raise ValueError(f"Two weights have the key {key}. Give one another name.")
            self.weights[key] = part if isinstance(part, Tensor) else Tensor([part], part.shape)
        elif isinstance(part, Value | np.ndarray):
            if not in_helper:
                self.buffers[key] = part
        elif is_function(part):
            self.functions[key] = part
            if isinstance(part, Module):
                self.modules[key] = part


def joined(*keys: Any) -> str:
    """The key in a file, such as "blocks.0.weight". The name "" adds nothing to it."""
    return ".".join(filter(None, map(str, keys)))


def name_of(thing: Any) -> str:
    """The name of a function, or else of its class."""
    for name, (function, _) in ACTIVATIONS.items():
        if thing is function:
            return name
    return str(getattr(thing if callable(thing) else None, "__name__", type(thing).__name__))


def is_surroundings(thing: Any) -> bool:
    """Whether it is a file, a logger, an optimizer or the like, which files leave alone."""
    is_tool = isinstance(thing, (walk.Tool, weakref.ref, *walk.GENERATORS))
    kind: type = type(thing)
    return is_tool or walk.is_outside(kind)


def is_function(thing: Any) -> bool:
    """Whether it can be called on data, as a function or a layer can."""
    return callable(thing) and not (isinstance(thing, type | Enum) or is_surroundings(thing))


def parts_in_pytorch(thing: Any) -> Parts:
    """The parts that a file covers, by the names that PyTorch would give them."""
    if isinstance(thing, set | frozenset):
        return enumerate(sorted(thing, key=name_of))
    if not has_attributes(thing):
        return parts_of(thing)
    skipped = left_out(thing)
    parts = {name: part for name, part in parts_of(thing) if name not in skipped}
    if isinstance(thing, Sequential):
        parts[""] = parts.pop("layers")
    elif isinstance(thing, Activation):
        function = parts.pop("function")  # It may be a Module with weights.
        parts[""] = ACTIVATIONS[function][0] if isinstance(function, str) else function
    elif isinstance(thing, scalar.MLP):  # As in nn.MLP, so that the two can swap files.
        for i, layer in enumerate(parts.pop("layers")):
            parts[2 * i], parts[2 * i + 1] = _as_linear(layer.neurons), layer.neurons[0].activation
    elif isinstance(thing, scalar.Layer):
        parts.update(_as_linear(parts.pop("neurons")), activation=thing.neurons[0].activation)
    elif isinstance(thing, scalar.Neuron):
        del parts["w"], parts["b"]
        parts.update(_as_linear([thing]))
    return () if isinstance(thing, Enum) else parts.items()


def _as_linear(neurons: list[scalar.Neuron]) -> dict[str, Tensor]:
    rows, columns = len(neurons), len(neurons[0].w)
    return {
        "weight": Tensor([w for neuron in neurons for w in neuron.w], (rows, columns)),
        "bias": Tensor([neuron.b for neuron in neurons], (rows,)),
    }


def left_out(thing: Any) -> set[str]:
    """The names of the attributes that files do not cover."""
    ours = (names for kind, names in BOOKKEEPING.items() if isinstance(thing, kind))
    return set(getattr(type(thing), "not_saved", ())).union(*ours)


def settings_of(layer: Module) -> dict[str, str]:
    """The kind of layer and what its class lists in `must_match`, in one spelling for a meaning."""
    kind = next((kind for kind in type(layer).__mro__ if "must_match" in vars(kind)), None)
    if kind is None:
        return {}
    settings = {name: attrgetter(name)(layer) for name in vars(kind)["must_match"]}
    if isinstance(layer, Conv2d) and isinstance(layer.padding, str):
        reach = (np.array(layer.weight.shape[2:]) - 1) * layer.dilation
        settings["padding"] = reach / 2 if layer.padding == "same" else (0, 0)
    plain = {name: x for name, x in settings.items() if not isinstance(x, Value)}
    return {"kind": kind.__name__} | {name: _spelled(x) for name, x in plain.items()}


def _spelled(setting: Any) -> str:
    numbers = np.ravel(setting).tolist()
    return ", ".join(f"{x:.12g}" if isinstance(x, float) else str(x) for x in numbers)
