"""Value: a number or an array that remembers how it was computed."""

from __future__ import annotations

import sys
from typing import Any, ClassVar, Never, Self

import numpy as np

from tinygrad_edu.advice import ON_VALUE, explains, no_keyword
from tinygrad_edu.engine.backward import backward
from tinygrad_edu.engine.forward import record
from tinygrad_edu.engine.freeing import free_in_a_loop
from tinygrad_edu.engine.mode import current_mode, is_recording
from tinygrad_edu.engine.operators import binary, unary
from tinygrad_edu.engine.spellings import Spellings
from tinygrad_edu.engine.storage import MIXED, Storage, newest_parameter
from tinygrad_edu.engine.tracer import ArrayTracer
from tinygrad_edu.engine.updates import assign, in_place
from tinygrad_edu.ops import elementwise, piecewise
from tinygrad_edu.ops.arrays import Array, float_array, seal
from tinygrad_edu.ops.op import Data
from tinygrad_edu.ops.scipy_names import refuse_in_scipy
from tinygrad_edu.printing import allow_symbols

_to_the_power, _ = binary(elementwise.fixed_power)


@explains(ON_VALUE)
class Value(Storage, Spellings):
    """A number or an array that records the operations done on it, so as to give derivatives.

    `Value(data)` copies a number, a nested list or an array, as float64 (float32 stays float32).
    Such a Value is a leaf, and one that a recorded operation made is a result. Plain numbers and
    arrays beside a Value are constants, and so is a Value with `requires_grad=False`.

    >>> a, b = Value(2.0), Value(-3.0)
    >>> loss = a * b + a**2
    >>> loss.backward()
    >>> a.grad, b.grad
    (1.0, 2.0)
    """

    __slots__ = ()
    _result_class: ClassVar[type[Value]]  # Value, also for a subclass.

    def __init__(self, data: Any, *, label: str = "", requires_grad: bool = True) -> None:
        tracer = current_mode().tracer
        source = tracer.source(data) if tracer else None
        if source is not None:
            data = source.array
        array = np.float64(data) if isinstance(data, float) else seal(float_array(data))
        self._start_leaf(array, "parameter" if requires_grad else "input", requires_grad)
        self.label = label
        if requires_grad:
            newest_parameter[0] = self.birth
        if source is not None:  # A compiled function must know where the numbers come from.
            self._op, self._parents, self._inputs = elementwise.identity, (source,), (array,)

    @classmethod
    def argument(cls, data: Any) -> Self:
        """A leaf that a function gets in place of an array, to be differentiated by it."""
        leaf = cls(data)
        leaf._role = "argument"
        return leaf

    apply = record

    def backward(self, seed: Any = None, **unknown: Never) -> None:
        """Compute the derivative of this Value by each Value that led to it, into their `.grad`.

        A leaf (a Value that you made) adds it to what its `.grad` held, until `zero_grad()`. On a
        Value of several entries, pass the upstream gradient: the loss's derivative by each entry.

        >>> x = Value(3.0)
        >>> (x * x).backward()
        >>> x.grad
        6.0
        """
        for keyword in unknown:
            raise no_keyword("Value.backward", keyword)
        if tracer := current_mode().tracer:
            tracer.touch_grad()
        if self._ties is not None and self._ties.on_read:
            self._begin_read()  # This counts as reading it.
        backward(self, seed)

    def named(self, label: str) -> Self:
        """This same Value, with a label that pictures, explanations and errors will use.

        >>> (Value(2.0) * 3).named("z")
        Value(data=6.0, grad=0.0, label='z')
        """
        self.label = label
        return self

    def detach(self) -> Value:
        """The same numbers as a constant, through which no gradient flows.

        >>> tg.grad(lambda x: x * x.detach())(3.0)  # Only the first factor counts.
        3.0
        """
        if current_mode().tracer:
            return Value(self.read(), requires_grad=False)
        return Value.constant(self.read())

    # The commonest operations take a short cut.

    __add__, __radd__ = binary(elementwise.add)
    __sub__, __rsub__ = binary(elementwise.subtract)
    __mul__, __rmul__ = binary(elementwise.multiply)
    __truediv__, __rtruediv__ = binary(elementwise.divide)
    __neg__ = unary(elementwise.negative, ArrayTracer.__neg__)
    abs = __abs__ = unary(piecewise.absolute, ArrayTracer.abs)
    exp = unary(elementwise.exp, ArrayTracer.exp)
    log = unary(elementwise.log, ArrayTracer.log)
    sqrt = unary(elementwise.sqrt, ArrayTracer.sqrt)
    sin = unary(elementwise.sin, ArrayTracer.sin)
    cos = unary(elementwise.cos, ArrayTracer.cos)
    tanh = unary(elementwise.tanh, ArrayTracer.tanh)
    sigmoid = unary(elementwise.sigmoid, ArrayTracer.sigmoid)
    softplus = unary(elementwise.softplus, ArrayTracer.softplus)
    relu = unary(piecewise.relu, ArrayTracer.relu)

    def __pow__(self, other: Data) -> Value:
        if type(other) in (int, float):
            return _to_the_power(self, other)
        return elementwise.power(self, other)  # type: ignore[no-any-return]

    # updates.py has the rules for changes in place.

    __iadd__ = in_place("+", __add__)
    __isub__ = in_place("-", __sub__)
    __imul__ = in_place("*", __mul__)
    __itruediv__ = in_place("/", __truediv__)
    __ifloordiv__ = in_place("//", ArrayTracer.__floordiv__)
    __imod__ = in_place("%", ArrayTracer.__mod__)
    __imatmul__ = in_place("@", ArrayTracer.__matmul__)
    __ipow__ = in_place("**", __pow__)
    __setitem__ = assign

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        if "out" in kwargs:  # As in `array += value`, which is fine where no gradient can be lost.
            values = [arg for arg in args if isinstance(arg, Value)]
            loses_gradient = is_recording() and any(value._requires_grad for value in values)
            if not (loses_gradient or any(isinstance(out, Value) for out in kwargs["out"])):
                numbers = [arg.read() if isinstance(arg, Value) else arg for arg in args]
                return getattr(ufunc, method)(*numbers, **kwargs)
        return ArrayTracer.__array_ufunc__(self, ufunc, method, *args, **kwargs)

    # Ways out of the graph. Those that would drop a gradient unnoticed are closed.

    def item(self) -> float:
        """The number in a Value that has just one entry, as a plain float.

        >>> Value([[2.5]]).item()
        2.5
        """
        if self.array.size != 1:
            raise ValueError(f"{self.describe()} has shape {self.shape}, not one entry. Use .data.")
        numbers = self.read()
        return float(numbers) if type(numbers) is np.float64 else numbers.item()

    def _refuse_conversion(self, target: str) -> None:
        if self._requires_grad:
            refuse_in_scipy()
            raise TypeError(
                f"{self.describe()} needs a gradient, and turning it into {target} would lose "
                "that. Use .item() or .data to get the numbers, tg.exp in place of math.exp and "
                "the like, or tg.stack to join a list of Values. For `table @ v` or "
                "`array.dot(v)`, write `np.asarray(table) @ v`."
            )

    def __float__(self) -> float:
        self._refuse_conversion("a float")
        return float(self.item())

    def __int__(self) -> int:
        return int(float(self))

    def __bool__(self) -> bool:
        return bool(self.read())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        self._refuse_conversion("an array")
        return np.array(self.read(), dtype)

    def __format__(self, spec: str) -> str:
        if not spec:
            return repr(self)
        formatter: Any = {"float_kind": lambda entry: format(entry, spec)}
        return np.array2string(np.asarray(self.read()), formatter=formatter)

    def __repr__(self) -> str:
        grad = self._settle_grad()
        fields = [f"data={self.read()!s}"]
        if self._requires_grad and (self.ndim == 0 or grad is not None):
            fields.append(f"grad={0.0 if grad is None else grad!s}")
        if self.label:
            allow_symbols()
            fields.append(f"label={self.label!r}")
        separator = ", " if self.ndim < 2 else ",\n"
        return f"{type(self).__name__}({separator.join(fields)})"

    if sys.platform == "emscripten":
        __del__ = free_in_a_loop

    # A copy is a leaf with the same numbers, label and gradient. It leaves the graph behind.

    def __getstate__(self) -> dict[str, Any]:
        data, grad = self.read(), self._settle_grad()
        return {
            "data": data,
            "grad": grad,
            "label": self.label,
            "requires_grad": self._requires_grad,
            "is_parameter": self.is_parameter,
            "attributes": getattr(self, "__dict__", {}),  # A subclass may have some.
            "stale": self._op is None and self._grad_taken_at is not data,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        Value.__init__(
            self, state["data"], label=state["label"], requires_grad=state["is_parameter"]
        )
        self._requires_grad = state["requires_grad"]
        if (grad := state["grad"]) is not None:
            self.write_grad(MIXED if isinstance(grad, str) else self.conform(grad, "grad"))
        getattr(self, "__dict__", {}).update(state["attributes"])
        if state["stale"]:
            self._grad_taken_at = None


Value._result_class = Value
