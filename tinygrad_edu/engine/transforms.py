"""Derivatives as functions: grad, jacobian and hessian. They nest, and never touch `.grad`."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from tinygrad_edu.engine.backward import backprop
from tinygrad_edu.engine.forward import result
from tinygrad_edu.engine.graph import backward_order, parents_in
from tinygrad_edu.engine.mode import is_recording, recording
from tinygrad_edu.engine.node import Node
from tinygrad_edu.engine.value import Value
from tinygrad_edu.ops.arrays import float_array
from tinygrad_edu.ops.elementwise import identity
from tinygrad_edu.ops.op import Data
from tinygrad_edu.ops.shapes import operand, stack

Function: TypeAlias = Callable[..., Any]
Argnums: TypeAlias = int | Sequence[int]


class Trace:
    """One recorded call of f, which can be walked backwards from any seed."""

    def __init__(
        self, f: Function, argnums: Argnums, args: Sequence[Any], kwargs: dict[str, Any]
    ) -> None:
        self.several = isinstance(argnums, Sequence)
        positions = _positions(argnums, len(args))
        with recording(True):
            fresh = {i: _variable(args[i]) for i in positions}
            out = as_output(f(*(fresh.get(i, arg) for i, arg in enumerate(args)), **kwargs))
        self.variables = [fresh[i] for i in positions]
        self.out: Value = out if isinstance(out, Value) else Value(out, requires_grad=False)

        # Whatever is older than the variables belongs to the caller, who may differentiate our
        # result in turn. Only then is it worth recording the backward pass.
        start = min(variable._birth for variable in self.variables)
        nodes = backward_order(self.out, born_since=start)
        edge = {self.out, *parents_in(nodes)}
        self.nested = is_recording() and any(n._requires_grad and n._birth < start for n in edge)
        self.gives_values = self.nested or any(isinstance(args[i], Value) for i in positions)

        self.affected: set[Node] = set(self.variables)
        self.order: list[Node] = []
        for node in reversed(nodes):
            if not self.affected.isdisjoint(node._parents):
                self.affected.add(node)
                self.order.append(node)
        self.order.reverse()

    def gradients(self, seed: Data) -> list[Data]:
        """For each variable, the gradient of sum(seed * out)."""
        operands = _as_values if self.nested else None
        grads = backprop(self.out, seed, self.order, self.affected, operands)
        return [grads[v] if v in grads else np.zeros(v.shape, v.dtype) for v in self.variables]

    def export(self, data: Data) -> Any:
        """A result as the caller expects it: a Value, or plain data that is the caller's own."""
        if isinstance(data, Value):
            if self.nested:
                return data
            data = data._data
        if self.gives_values:
            return Value(data, requires_grad=False)
        return float(data) if data.ndim == 0 and data.dtype == np.float64 else float_array(data)

    def export_each(self, results: list[Data]) -> Any:
        """One result for each variable, as a tuple if `argnums` was a sequence."""
        return tuple(map(self.export, results)) if self.several else self.export(results[0])


def as_output(returned: Any) -> Data:
    """What a user's function returned, as one Value or one array."""
    if returned is None:
        raise TypeError("The function returned None. Is a `return` missing?")
    return operand(returned)


def _positions(argnums: Argnums, count: int) -> list[int]:
    positions = list(argnums) if isinstance(argnums, Sequence) else [argnums]
    if not positions or not all(-count <= i < count for i in positions):
        raise ValueError(
            f"argnums={argnums} does not fit a call with {count} positional argument(s). "
            "Count from 0, and pass the arguments to differentiate by position."
        )
    return [i % count for i in positions]


def _variable(arg: Any) -> Value:
    """A new node for an argument, so that it is not confused with other uses of the same Value."""
    if isinstance(arg, list | tuple):
        try:
            arg = operand(arg)
        except ValueError as error:
            error.add_note("Pass arrays of different shapes apart, and list them in argnums.")
            raise
    return identity(arg) if isinstance(arg, Value) and arg.requires_grad else Value(arg)


def _as_values(node: Node) -> tuple[Data, tuple[Data, ...]]:
    """A node's output and inputs as Values, at the numbers that they had in the forward pass."""

    def as_it_was(parent: Node, data: Data) -> Data:
        if not parent._requires_grad:
            return data
        if parent._data is data and parent._lent_data is None:
            return parent
        return result(Value, data, identity, ((parent,), (data,), {}))

    parents, inputs, _ = node._origin()
    return as_it_was(node, node._data), tuple(map(as_it_was, parents, inputs))


def value_and_grad(f: Function, argnums: Argnums = 0) -> Function:
    """The function that gives both f's value and its gradient, from one forward pass."""

    def value_and_gradient(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        trace = Trace(f, argnums, args, kwargs)
        if trace.out.size != 1:
            raise ValueError(
                f"A gradient is of one number, but the function returned shape {trace.out.shape}. "
                "Reduce the result with .sum(), or use tg.jacobian."
            )
        seed = np.ones_like(trace.out._data)[()]
        return trace.export(trace.out), trace.export_each(trace.gradients(seed))

    return value_and_gradient


def grad(f: Function, argnums: Argnums = 0) -> Function:
    """The gradient of a scalar function by the argument at `argnums`, or by a tuple of them.

    Plain input gives plain output, unless the result depends on a Value from outside f.

    >>> grad(lambda x: x**3)(2.0), grad(grad(lambda x: x**3))(5.0)
    (12.0, 30.0)
    """
    both = value_and_grad(f, argnums)
    return lambda *args, **kwargs: both(*args, **kwargs)[1]


def jacobian(f: Function, argnums: Argnums = 0) -> Function:
    """Each output's derivative by each input, of shape `output.shape + input.shape`.

    It takes one backward pass for each entry of the output.
    """

    def derivatives(*args: Any, **kwargs: Any) -> Any:
        trace = Trace(f, argnums, args, kwargs)
        out, rows = trace.out, []
        for entry in np.ndindex(out.shape):
            seed = np.zeros(out.shape, out.dtype)
            seed[entry] = 1
            rows.append(trace.gradients(seed[()]))
        blocks = [
            stack([row[i] for row in rows]) if rows else np.zeros(0, variable.dtype)
            for i, variable in enumerate(trace.variables)
        ]
        shapes = [out.shape + variable.shape for variable in trace.variables]
        return trace.export_each([b.reshape(s) for b, s in zip(blocks, shapes, strict=True)])

    return derivatives


def hessian(f: Function, argnums: Argnums = 0) -> Function:
    """The second derivatives of a scalar function: the Jacobian of its gradient.

    For a tuple of `argnums`, the result is a tuple of tuples of blocks.
    """
    if not isinstance(argnums, Sequence):
        return jacobian(grad(f, argnums), argnums)
    rows = [jacobian(grad(f, i), argnums) for i in argnums]
    return lambda *args, **kwargs: tuple(row(*args, **kwargs) for row in rows)
