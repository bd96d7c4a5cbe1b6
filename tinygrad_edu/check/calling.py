"""Call the user's functions at any point, whether they are written on arrays or on Values."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.engine.backward import backprop
from tinygrad_edu.engine.graph import backward_order, parents_in
from tinygrad_edu.engine.mode import recording
from tinygrad_edu.engine.node import seal
from tinygrad_edu.engine.transforms import Function, as_output
from tinygrad_edu.nn.tables import numbers
from tinygrad_edu.ops.arrays import Array

Point: TypeAlias = list[Array]


def on_arrays_or_values(f: Function, point: Point) -> tuple[Any, bool]:
    """f's result on copies of the arrays or, failing that, on Values; and whether arrays did."""
    try:
        return _on_arrays(f, point), True
    except (AttributeError, TypeError):
        with suppress(AttributeError, TypeError), recording(True):
            return f(*map(Value, point)), False
        raise


def _on_arrays(f: Function, point: Point) -> Any:
    return f(*(x.copy()[()] for x in point))


class Subject:
    """The function under test."""

    def __init__(self, f: Function, inputs: Sequence[Any], point: Point, plain: bool) -> None:
        """With `plain`, f may be a function that the engine cannot follow."""
        self.f, self.point = f, point
        self.own = {i: x for i, x in enumerate(inputs) if isinstance(x, Value) and x.op is None}
        with recording(True), self._values_at(point, requires_grad=True):
            out, self.takes_arrays = on_arrays_or_values(f, point) if plain else (None, False)
            out = as_output(out if plain else f(*map(Value, point)))
        if not isinstance(out, Value):
            self.own = {}
            return
        if out.dtype == np.float32:  # A float32 model converts arrays, but not Values.
            self.takes_arrays = False
        # f may reach an input from outside, as a model does its parameters. Then that must move.
        used = {out, *parents_in(backward_order(out))}
        self.own = {i: leaf for i, leaf in self.own.items() if leaf in used}

    @contextmanager
    def _values_at(self, point: Point, requires_grad: bool) -> Iterator[list[Value]]:
        before = [(v, v._data, v._lent_data, v._requires_grad) for v in self.own.values()]
        try:
            for i, leaf in self.own.items():
                leaf._data, leaf._lent_data = seal(point[i].copy()), None
                leaf._requires_grad = requires_grad  # A frozen parameter is checked too.
            yield [
                self.own[i] if i in self.own else Value(x, requires_grad=requires_grad)
                for i, x in enumerate(point)
            ]
        finally:
            for leaf, data, loan, required in before:
                leaf._data, leaf._lent_data, leaf._requires_grad = data, loan, required

    def __call__(self, point: Point) -> Array:
        if self.takes_arrays and not self.own:
            return numbers(as_output(_on_arrays(self.f, point)))
        with self._values_at(point, requires_grad=False) as values:
            return numbers(as_output(self.f(*values)))

    @contextmanager
    def recorded(self, point: Point) -> Iterator[tuple[list[Value], Any]]:
        """The inputs as Values, and f's result on them. The graph is valid inside the block."""
        with recording(True), self._values_at(point, requires_grad=True) as values:
            yield values, as_output(self.f(*values))

    def beside(self, other: Function, point: Point) -> Any:
        """Another function of the same inputs, called while f's own Values are at `point`."""
        with self._values_at(point, requires_grad=True):
            return on_arrays_or_values(other, point)[0]

    def gradients(self, seeds: list[Array]) -> list[Point]:
        """The engine's gradients by the inputs, for each seed. No `.grad` is touched."""
        with self.recorded(self.point) as (values, out):
            if not isinstance(out, Value):
                out = Value(out)
            order = backward_order(out)
            passes = [backprop(out, seed.astype(out.dtype)[()], order) for seed in seeds]
            return [[np.array(grads.get(v, np.zeros(v.shape))) for v in values] for grads in passes]
