"""Call the user's functions at any point, whether they are written on arrays or on Values."""

import copy
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any, TypeAlias, TypeVar

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.engine.backward import backprop
from tinygrad_edu.engine.graph import backward_order, parents_in
from tinygrad_edu.engine.mode import recording
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.state.code import is_users
from tinygrad_edu.tables import numbers
from tinygrad_edu.transforms import Function, as_output, differentiating

T = TypeVar("T")
Point: TypeAlias = list[Array]


class CannotTell(ValueError):
    """A check can give no verdict. The message says why, and what would help."""


def on_arrays_or_values(f: Function, point: Point) -> tuple[Any, bool]:
    """f's result on copies of the arrays or, failing that, on Values; and whether arrays did."""
    try:
        return _on_arrays(f, point), True
    except (AttributeError, TypeError):
        with suppress(AttributeError, TypeError), recording(True):
            return f(*map(Value.argument, point)), False
        raise


def attempt(function: Callable[..., T], *args: Any) -> T | None:
    """The result of a function of the user's, on inputs that we chose. It may refuse those."""
    try:
        return function(*args)
    except Exception:
        return None


def replaced(inputs: Sequence[Any], position: int, new: Any) -> list[Any]:
    """The inputs, with `new` in place of the one at `position`."""
    return [*inputs[:position], new, *inputs[position + 1 :]]


def _on_arrays(f: Function, point: Point) -> Any:
    return f(*[x.copy() if x.ndim else x[()] for x in point])


class Subject:
    """The function under test, as a function of a flat list of arrays."""

    def __init__(
        self,
        f: Function,
        inputs: Sequence[Any],
        names: list[str],
        grad: Callable[..., Point] | None = None,
        in_place: bool = False,
    ) -> None:
        """`grad` is a hand-written gradient. With one, the engine need not be able to follow f.

        With `in_place`, f is known to reach its inputs from outside, as a model its parameters.
        """
        self.f, self.grad, self.names = f, grad, names
        point = self.point = [
            numbers(x, f"The input {name.removeprefix('input ')}").astype(float)
            for x, name in zip(inputs, names, strict=True)
        ]
        self.rounding: Point = []  # How far rounding may throw off each entry that `grad` gives.
        # For finding results in a recording: the new weights, if `grad` reads them off a step, and
        # f as a sum of the student's own results, each with its factors.
        self.stepped: Point = []
        self.summands: Callable[[Point], list[Any]] = lambda p: [
            (out := self(p), np.ones(out.shape))
        ]
        self.words = "f"  # What a report calls it.
        self.own = {i: x for i, x in enumerate(inputs) if isinstance(x, Value) and x.op is None}
        self.takes_arrays = False
        if in_place:
            return
        with differentiating(), self._own_at(point):
            out, self.takes_arrays = on_arrays_or_values(f, point) if grad else (None, False)
            out = as_output(out if grad else f(*map(Value.argument, point)))
        if not isinstance(out, Value):
            self.own = {}
            return
        if out.dtype == np.float32:  # A float32 model converts arrays, but not Values.
            self.takes_arrays = False
        # The graph shows which inputs f has reached from outside. Then those themselves must move.
        used = {out, *parents_in(backward_order(out))}
        self.own = {i: leaf for i, leaf in self.own.items() if leaf in used}

    def at(self, point: Point) -> "Subject":
        """The same, to be checked at another point."""
        moved = copy.copy(self)
        moved.point = point
        return moved

    def may_be_wrong(self) -> bool:
        """Whether the gradient is hand-written, or goes through a rule of the user's."""
        if self.grad:
            return True
        with self.recorded(self.point) as (_, out):
            ops = {node.primitive for node in backward_order(out)} if isinstance(out, Value) else ()
        return any(inspect.isfunction(r) and is_users(r) for op in ops for r in op.rules)

    def _own_at(self, point: Point) -> AbstractContextManager[Any]:
        return self._values_at(point, requires_grad=True) if self.own else nullcontext()

    @contextmanager
    def _values_at(self, point: Point, requires_grad: bool) -> Iterator[list[Value]]:
        before = [(leaf, leaf.saved()) for leaf in self.own.values()]
        try:
            for i, leaf in self.own.items():
                leaf.write(point[i].copy())
                leaf.requires_grad = requires_grad  # A frozen parameter is checked too.
                leaf.zero_grad()  # The user's functions may call backward().
            make = Value.argument if requires_grad else lambda x: Value(x, requires_grad=False)
            yield [self.own[i] if i in self.own else make(x) for i, x in enumerate(point)]
        finally:
            for leaf, state in before:
                leaf.restore(state)

    def __call__(self, point: Point) -> Array:
        if self.takes_arrays and not self.own:
            out = _on_arrays(self.f, point)
            return np.asarray(out) if type(out) is np.float64 else numbers(as_output(out))
        with self._values_at(point, requires_grad=False) as values:
            return numbers(as_output(self.f(*values)))

    @contextmanager
    def recorded(self, point: Point, may_fail: bool = False) -> Iterator[tuple[list[Value], Any]]:
        """The inputs as Values, and f's result on them. The graph is valid inside the block.

        With `may_fail`, the result is None if f is written for arrays alone.
        """
        with differentiating(), self._values_at(point, requires_grad=True) as values:
            out = attempt(self.f, *values) if may_fail else self.f(*values)
            yield values, None if out is None and may_fail else as_output(out)

    def claims(self, point: Point) -> Point:
        """What the hand-written gradient gives, while f's own Values are at `point` too."""
        assert self.grad
        with self._own_at(point):
            claims: Point = on_arrays_or_values(self.grad, point)[0]
            return claims

    def gradients(self, seeds: list[Array], point: Point | None = None) -> list[Point]:
        """The engine's gradients by the inputs, for each upstream gradient. No `.grad` changes."""
        with self.recorded(point or self.point) as (values, out):
            if not isinstance(out, Value):
                out = Value(out)
            order = backward_order(out)
            passes = [backprop(out, seed.astype(out.dtype)[()], order=order) for seed in seeds]
            return [[np.array(grads.get(v, np.zeros(v.shape))) for v in values] for grads in passes]
