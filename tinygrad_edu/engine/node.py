"""What a Value stores, and the guards that keep its gradient from being silently wrong.

The arrays in the graph are private and never change. `.data` and `.grad` lend out a copy, which
the user may write to at any time. Before the engine reads the Value again it compares the loan
with its own array, and if they differ it takes a fresh copy. So recorded graphs keep their forward
values, and training that never looks at `.data` copies nothing.
"""

import itertools
from collections.abc import Callable
from typing import Any, Self, TypeAlias

import numpy as np

from tinygrad_edu.engine.mode import is_recording
from tinygrad_edu.ops.arrays import Array, float_array, real_array
from tinygrad_edu.ops.op import Data, Op, Recorder
from tinygrad_edu.ops.shapes import Shape

Step: TypeAlias = tuple[tuple["Node", ...], tuple[Data, ...], dict[str, Any]]
# Gives the output and the inputs of a node, in the form that the rules are to run on.
Operands: TypeAlias = Callable[["Node"], tuple[Data, tuple[Data, ...]]]

# Every node takes the next number, so a node is always younger than its parents.
next_birth = itertools.count().__next__


def seal(array: Data) -> Data:
    """The form that the graph keeps: a NumPy scalar or a read-only array."""
    if array.ndim == 0:
        return array[()]
    array.setflags(False)
    return array


def _differ(loan: Array, own: Data) -> bool:
    # We compare bits, since a NaN differs from itself. For small arrays, as bytes is quickest.
    if own.size < 10_000:
        return bool(loan.tobytes() != own.tobytes())
    bits = f"i{own.itemsize}"
    return bool((loan.view(bits) != own.view(bits)).any())


class Node(Recorder):
    """The storage half of `Value`."""

    __slots__ = (
        "__weakref__",
        "_a",
        "_b",
        "_birth",
        "_data",
        "_grad",
        "_grad_taken_at",
        "_is_parameter",
        "_lent_data",
        "_lent_grad",
        "_op",
        "_requires_grad",
        "_step",
        "_x",
        "_y",
        "label",
    )

    # A result of one or two scalars has no `_step`. It holds its parents a and b, and their numbers
    # x and y, itself: in a large graph, the garbage collector's visits to tuples double the time.
    _a: "Node"
    _b: "Node | None"
    _x: Data
    _y: Data

    def __init__(self, data: Any, *, label: str = "", requires_grad: bool = True) -> None:
        self._data: Data = np.float64(data) if isinstance(data, float) else seal(float_array(data))
        self._grad: Data = None  # None stands for zeros.
        self._op: Op | None = None
        self._step: Step | None = ((), (), {})
        self._birth = next_birth()
        self._requires_grad = self._is_parameter = requires_grad
        self._lent_data: Array | None = None
        self._lent_grad: Array | None = None
        self._grad_taken_at: Data = None  # On a leaf: the data that its gradient belongs to.
        self.label = label

    @property
    def data(self) -> Any:
        """The numbers: a float for a float64 scalar, else an array. A leaf's can be changed."""
        if type(self._data) is np.float64:
            return float(self._data)
        if self._lent_data is None:
            self._lent_data = np.array(self._data)
        return self._lent_data

    @data.setter
    def data(self, new: Any) -> None:
        if self._op is not None:
            self._refuse_change()
        if type(new) is float and type(self._data) is np.float64:
            self._data = np.float64(new)
            return
        keeps_loan = new is self._lent_data  # As in `w.data -= step`.
        self._replace_data(self._conform(new, "data"))
        if keeps_loan:
            self._lent_data = new

    @property
    def grad(self) -> Any:
        """The gradient, with the shape and dtype of `.data`. Zero before any backward pass."""
        if type(self._data) is np.float64:
            return 0.0 if self._grad is None else float(self._grad)
        if self._lent_grad is None:
            self._lent_grad = np.array(self._grad_or_zeros())
        return self._lent_grad

    @grad.setter
    def grad(self, new: Any) -> None:
        if new is None or (type(new) in (int, float) and new == 0):
            self.zero_grad()
        else:
            self._grad, self._grad_taken_at = self._conform(new, "grad"), self._current_data()
            self._lent_grad = new if new is self._lent_grad else None

    def zero_grad(self) -> None:
        """Reset the gradient to zero."""
        self._grad = self._lent_grad = self._grad_taken_at = None

    @property
    def requires_grad(self) -> bool:
        """Whether gradients flow to this Value. Set it to False to freeze a parameter."""
        return self._requires_grad

    @requires_grad.setter
    def requires_grad(self, required: bool) -> None:
        if self._op is not None:
            raise ValueError(f"{self._name()} is not a leaf. To cut the graph, use .detach().")
        if required and not self._requires_grad:
            self._birth = next_birth()  # Graphs from before now have not recorded all its uses.
        self._requires_grad = required
        self._is_parameter = self._is_parameter or required

    @property
    def op(self) -> Op | None:
        """The primitive that made this Value, or None for a leaf."""
        return self._op

    @property
    def shape(self) -> Shape:
        """The size along each axis."""
        return self._data.shape  # type: ignore[no-any-return]

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return self._data.ndim  # type: ignore[no-any-return]

    @property
    def size(self) -> int:
        """The number of entries."""
        return self._data.size  # type: ignore[no-any-return]

    @property
    def dtype(self) -> np.dtype[Any]:
        """float64 or float32."""
        return self._data.dtype  # type: ignore[no-any-return]

    # What the engine reads and writes.

    def _origin(self) -> Step:
        """The parents, their data at the time of the forward pass, and the primitive's settings."""
        if self._step is not None:
            return self._step
        if self._b is None:
            return (self._a,), (self._x,), {}
        return (self._a, self._b), (self._x, self._y), {}

    @property
    def _parents(self) -> tuple["Node", ...]:
        return self._origin()[0]

    def _current_data(self) -> Data:
        """The private data, brought up to date with any writes to the loan."""
        if self._lent_data is not None and _differ(self._lent_data, self._data):
            if self._op is not None:
                self._refuse_change()
            self._current_grad()  # If both loans were written to, assume that .data came last.
            self._data = seal(self._lent_data.copy())
        return self._data

    def _current_grad(self) -> Data:
        """The private gradient or None, brought up to date with any writes to the loan."""
        if self._lent_grad is not None and _differ(self._lent_grad, self._grad_or_zeros()):
            self._grad = seal(self._lent_grad.copy())
            self._grad_taken_at = self._data
        return self._grad

    def _grad_or_zeros(self) -> Data:
        return np.zeros_like(self._data) if self._grad is None else self._grad

    def _replace_data(self, sealed: Data) -> None:
        if self._lent_grad is not None:
            self._current_grad()  # Writes to .grad until now belong to the old data.
        self._data, self._lent_data = sealed, None

    def _grad_plus(self, contribution: Data) -> Data:
        """A leaf's gradient after one more backward pass, unless zero_grad was forgotten."""
        data = self._data if self._lent_data is None else self._current_data()
        old = self._grad if self._lent_grad is None else self._current_grad()
        if old is None:
            return contribution
        if self._grad_taken_at is not data and old.any():
            raise RuntimeError(
                f"{self._name()} has changed since its gradient was computed, and backward() "
                "would add to that old gradient. Call zero_grad() before backward()."
            )
        return old + contribution

    def _conform(self, new: Any, field: str) -> Data:
        """A private copy of `new` in this Value's shape and dtype. One number fills every entry."""
        own = self._data
        if type(new) is np.ndarray and new.dtype is own.dtype and new.shape == own.shape:
            return seal(new.copy())
        what = f"The .{field} of {self._name(capital=False)}"
        array = new._current_data() if isinstance(new, Node) else real_array(new, what)
        if array.ndim and array.shape != self.shape:
            raise ValueError(
                f"{what} has shape {self.shape} and cannot take shape {array.shape}. "
                "Reshape the new numbers, or make a new Value."
            )
        return seal(np.full(self.shape, array, self.dtype))

    def _refuse_update(self) -> None:
        if self._op is None and self._grad is not None and not is_recording():
            raise RuntimeError(
                f"`-=` and `+=` make a new Value, and would leave {self._name(capital=False)} as "
                "it is. To update a parameter, write `w.data -= lr * w.grad`."
            )

    def _refuse_change(self) -> None:
        self._lent_data = None
        raise ValueError(
            f"{self._name()} is not a leaf, so changing its .data would make its gradient wrong. "
            "Change a copy (.data.copy()), or compute the change with operations such as tg.where."
        )

    def _name(self, capital: bool = True) -> str:
        """How errors speak of this Value."""
        if self.label:
            return str(self.label)
        name = f"the result of {self._op.name}" if self._op else "an unlabelled Value"
        return name[0].upper() + name[1:] if capital else name

    # Ways out of the graph. Those that would drop a gradient unnoticed are closed.

    def item(self) -> float:
        """The one entry as a float."""
        if self.size != 1:
            raise ValueError(f"{self._name()} has shape {self.shape}, not one entry. Use .data.")
        return float(self._current_data().item())

    def _refuse_conversion(self, target: str) -> None:
        if self._requires_grad:
            raise TypeError(
                f"{self._name()} needs a gradient, and turning it into {target} would lose that. "
                "Use .item() or .data to get the numbers, tg.exp in place of math.exp and the "
                "like, or tg.stack to join a list of Values. For `table @ v` or `array.dot(v)`, "
                "write `np.asarray(table) @ v`."
            )

    def __float__(self) -> float:
        self._refuse_conversion("a float")
        return self.item()

    def __int__(self) -> int:
        return int(float(self))

    def __bool__(self) -> bool:
        return bool(self._current_data())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        self._refuse_conversion("an array")
        return np.array(self._current_data(), dtype)

    def __format__(self, spec: str) -> str:
        if not spec:
            return repr(self)
        formatter: Any = {"float_kind": lambda entry: format(entry, spec)}
        return np.array2string(np.asarray(self._current_data()), formatter=formatter)

    def __repr__(self) -> str:
        grad = self._current_grad()
        fields = [f"data={self._current_data()!s}"]
        if self._requires_grad and (self.ndim == 0 or grad is not None):
            fields.append(f"grad={self._grad_or_zeros()!s}")
        if self.label:
            fields.append(f"label={self.label!r}")
        separator = ", " if self.ndim < 2 else ",\n"
        return f"{type(self).__name__}({separator.join(fields)})"

    # A copy is a leaf with the same numbers, label and gradient. It leaves the graph behind.

    def __getstate__(self) -> dict[str, Any]:
        grad, data = self._current_grad(), self._current_data()
        return {
            "data": data,
            "grad": grad,
            "label": self.label,
            "requires_grad": self._requires_grad,
            "is_parameter": self._op is None and self._is_parameter,
            "attributes": getattr(self, "__dict__", {}),  # A subclass may have some.
            "stale": self._op is None and self._grad_taken_at is not data,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        Node.__init__(self, state["data"], label=state["label"])
        self._requires_grad, self._is_parameter = state["requires_grad"], state["is_parameter"]
        self.grad = state["grad"]
        getattr(self, "__dict__", {}).update(state["attributes"])
        if state["stale"]:
            self._grad_taken_at = None

    @classmethod
    def _constant(cls, sealed: Data) -> Self:
        """A constant around data that is private already, and so needs no copy."""
        node = object.__new__(cls)
        node._data, node._step, node._birth, node.label = sealed, ((), (), {}), next_birth(), ""
        node._op = node._grad = node._grad_taken_at = node._lent_data = node._lent_grad = None
        node._requires_grad = node._is_parameter = False
        return node


# Stands in the place of every parent that is a raw number or array, which saves making a node.
CONSTANT = Node(0.0, requires_grad=False)
