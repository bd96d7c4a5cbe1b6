"""A forward function's intermediate values, and the true gradient by each."""

import inspect
import sys
from collections.abc import Mapping, Sequence
from types import FrameType
from typing import Any

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.engine.backward import backprop
from tinygrad_edu.engine.graph import backward_order, reached_from
from tinygrad_edu.engine.mode import recording
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.transforms import Function


class Steps:
    """One forward and backward pass. `.true` has the gradient by each name, in their order.

    A name is an input's, or else a label, or else that of a variable when the function returns.
    """

    def __init__(self, forward: Function, given: Mapping[str, Any], names: Sequence[str]) -> None:
        self.forward, self.given = forward, given
        self.inputs = {n: Value(x, label=n) for n, x in given.items() if _is_real(x)}
        with recording(True):
            loss, variables = _with_variables(forward, [*{**given, **self.inputs}.values()])
        if not (isinstance(loss, Value) and loss.size == 1):
            raise ValueError(f"{forward.__name__} must return one number, made of its inputs.")
        order = backward_order(loss)
        labels = [node.label for node in order]
        known = {name: x for name, x in variables.items() if isinstance(x, Value)}
        known |= {node.label: node for node in order if node.label} | self.inputs
        for name in names:
            if name not in known:
                raise ValueError(
                    f"{forward.__name__} computes no {name}. by= must choose from these inputs, "
                    f"labels and variables: {', '.join(known)}."
                )
            if labels.count(name) > 1:
                raise ValueError(f"Several Values are named {name}. Number them, as {name}1.")
        self._values = {name: known[name] for name in names}
        self._grads = backprop(loss, np.ones(loss.shape)[()])
        self.true = {name: _gradient(self._grads, x) for name, x in self._values.items()}

    @property
    def backwards(self) -> list[str]:
        """The names in the order of the backward pass. The inputs come last."""
        births = {n: 0 if n in self.inputs else x.birth for n, x in self._values.items()}
        return sorted(births, key=lambda name: -births[name])

    def inputs_behind(self, name: str) -> list[str]:
        """The inputs that this value depends on."""
        reached = reached_from(self._values[name])
        return [each for each, x in self.inputs.items() if x in reached]

    def loss_at(self, moved: Mapping[str, Any]) -> Any:
        """The loss, with some inputs replaced."""
        values = {n: x if isinstance(x, Value) else Value(x) for n, x in moved.items()}
        return self.forward(*{**self.given, **self.inputs, **values}.values())

    def carried_back(self, name: str, gradient: Array, inputs: list[str]) -> tuple[Array, ...]:
        """The gradients by the inputs, if the one by `name` is this and all else is done right."""
        errors = backprop(self._values[name], (gradient - self.true[name])[()])
        leaves = [self.inputs[each] for each in inputs]
        return tuple(_gradient(self._grads, leaf) + _gradient(errors, leaf) for leaf in leaves)


def _is_real(thing: Any) -> bool:
    return isinstance(thing, np.ndarray | float) and np.asarray(thing).dtype.kind == "f"


def _gradient(grads: Mapping[Any, Any], value: Value) -> Array:
    return np.array(grads.get(value, np.zeros(value.shape)))


def _with_variables(function: Function, inputs: list[Any]) -> tuple[Any, dict[str, Any]]:
    """What the function returns, and its own variables at that moment."""
    variables: dict[str, Any] = {}
    code = getattr(inspect.unwrap(function), "__code__", None)

    def watch(frame: FrameType, event: str, result: Any) -> None:
        if event == "return" and frame.f_code is code:
            variables.update(frame.f_locals)

    before = sys.getprofile()
    sys.setprofile(watch)
    try:
        return function(*inputs), variables
    finally:
        sys.setprofile(before)
