"""A Value's `.data` and `.grad`, with two guards.

**The graph keeps its numbers.** The core copies every input of every operation for that. We seal
the arrays instead, and `.data` and `.grad` lend out a copy that the user may write to at any time.
Before the Value is read again we *settle* the loan: compare the copy with what was lent, and take
over any change. So training that never looks at `.data` copies nothing. In `w.data -= step`, the
getter lends a copy, NumPy changes that, and the setter seals a copy of it as w's new array.

**A gradient belongs to one set of weights.** A leaf adds up the gradients of several passes. If it
has changed between two of them, `zero_grad` was forgotten and the sum means nothing. That harms
nobody until the sum is used, so it is marked MIXED, and reading it or stepping on it raises.
"""

from __future__ import annotations

from collections.abc import Iterable
from operator import attrgetter
from typing import Any

import numpy as np
from numpy import float64, ndarray

from tinygrad_edu.engine.mode import current_mode
from tinygrad_edu.engine.node import Node, next_birth
from tinygrad_edu.engine.ties import Objection, Owner, Ties, differ
from tinygrad_edu.ops.arrays import Array, real_array, seal
from tinygrad_edu.ops.op import Data

MIXED = "mixed"
NO_WEIGHT = (
    "This Value is no longer the weight, and gets no gradient: `-=` or its like made it under "
    "no_grad, with a Value on the right. To update a weight, put plain numbers there, as in "
    "`w -= lr * (w.grad + decay * w.data)`."
)
newest_parameter = [0]  # Its birth. While that stays, nobody need search for new ones.


class Storage(Node):
    """A node whose numbers, if it is a leaf, and whose gradient can change."""

    __slots__ = ()

    # What users read and write.

    @property
    def data(self) -> Any:
        """The numbers: a float for one float64, else an array. Assign to it to change a weight.

        >>> (Value(2.0) * 3).data
        6.0
        """
        if (tracer := current_mode().tracer) and (stand_in := tracer.read(self)) is not None:
            return stand_in
        if self._ties is not None and (copy := self._begin_read()) is not None:
            return copy
        array = self.array
        if type(array) is float64:
            return float(array)
        copy = np.array(array)
        self._reclaim().data = copy, array
        return copy

    @data.setter
    def data(self, new: Any) -> None:
        if self._op is not None or (self._ties and self._ties.objections):
            self._allow_change()
        if not self._requires_grad and self._role == "update":
            raise RuntimeError(NO_WEIGHT)
        if tracer := current_mode().tracer:
            tracer.write(self, new)
        elif type(new) is float and type(self.array) is float64 and self._ties is None:
            self.array = np.float64(new)
        else:
            array, ties = self.conform(new, "data"), self._reclaim()
            self._settle_grad()  # Writes to .grad until now belong to the old numbers.
            self.array = array
            if ties.data and new is ties.data[0]:  # As in `w.data -= step`. The loan goes on.
                ties.data = new, array
            else:
                ties.data = None
                self._untie_if_empty(ties)

    @property
    def grad(self) -> Any:
        """The derivative of the loss by each entry, once `loss.backward()` has run. Until then, 0.

        >>> x = Value([1.0, 3.0])
        >>> (x**2).sum().backward()
        >>> x.grad
        array([2., 6.])
        """
        if tracer := current_mode().tracer:
            tracer.touch_grad()
        if self._ties is not None and (loan := self._reclaim().grad):
            return loan[0]
        grad = self._grad
        if grad is MIXED:
            raise self._forgotten_zero_grad()
        if not self._requires_grad and self._op is None and self._role == "update":
            raise RuntimeError(NO_WEIGHT)
        if type(self.array) is float64:
            return 0.0 if grad is None else float(grad)
        original = np.zeros_like(self.array) if grad is None else grad
        copy, ties = np.array(original), self._reclaim()
        ties.grad = (copy, original) if self._grad is grad else None  # Else a thread came between.
        return copy

    @grad.setter
    def grad(self, new: Any) -> None:
        if tracer := current_mode().tracer:
            tracer.touch_grad()
        if new is None or (type(new) in (int, float) and new == 0):
            return self.zero_grad()
        loan, grad = self._ties and self._ties.grad, self.conform(new, "grad")
        self.read()
        self.write_grad(grad)
        if loan and new is loan[0]:  # As in `w.grad *= 0.5`.
            self._reclaim().grad = new, grad

    def zero_grad(self) -> None:
        """Reset `.grad` to zero, so that the next `backward()` does not add to an old gradient.

        >>> x = Value(3.0)
        >>> (x * x).backward()
        >>> x.zero_grad()
        >>> x.grad
        0.0
        """
        if self._ties is None and self._op is None:
            self._grad = None
        elif self._op is None or self._grad is None:
            self.write_grad(None)
        else:  # On a result, None would mean that no backward pass has been through it.
            self.write_grad(seal(np.zeros_like(self.array)))

    def _set_requires_grad(self, required: bool) -> None:
        if self._op is not None:
            raise ValueError(f"{self.describe()} is not a leaf. To cut the graph, use .detach().")
        self._untie_if_empty(self._reclaim())  # A compiled step must notice the change.
        if required and not self._requires_grad:
            self.birth = next_birth()  # Graphs from before now have not recorded all its uses.
            self._role, newest_parameter[0] = "parameter", self.birth
        self._requires_grad = required

    requires_grad: bool = property(  # type: ignore[assignment]
        attrgetter("_requires_grad"),
        _set_requires_grad,
        doc="Whether gradients flow to this Value. Set it to False to freeze a parameter.",
    )

    # What the package reads and writes: sealed arrays, which are never copied.

    def read(self) -> Data:
        """The numbers as they are now, with any changes that were made through `.data`."""
        if (tracer := current_mode().tracer) and (stand_in := tracer.read(self)) is not None:
            return stand_in
        return self.array if self._ties is None else self._settle_data()

    def read_grad(self) -> Data:
        """The gradient as it is now, or None if there is none."""
        if (grad := self._settle_grad()) is MIXED:
            raise self._forgotten_zero_grad()
        return grad

    @property
    def has_gradient(self) -> bool:
        """Whether it has got a gradient since `zero_grad`."""
        return self._settle_grad() is not None

    def write(self, array: Data) -> None:
        """Give a leaf new numbers, of its shape and dtype. The array must never change again."""
        if self._ties is not None:
            self._settle_grad()  # Writes to .grad until now belong to the old numbers.
            ties = self._reclaim()
            if loan := ties.data:
                loan[0].flags.writeable = False  # Or a change to it would go nowhere, unnoticed.
            ties.data = None
            self._untie_if_empty(ties)
        self.array = seal(array)

    def write_grad(self, array: Data) -> None:
        """Give it a new gradient, or with None reset it."""
        if self._ties is not None:
            ties = self._reclaim()
            ties.grad = None
            if array is None and self._op is None:
                ties.objections = frozenset()
            self._untie_if_empty(ties)
        self._grad, self._grad_taken_at = array, self.array

    def grad_plus(self, share: Data) -> Data:
        """A leaf's gradient after one more backward pass. It may be MIXED."""
        if self._ties is not None:
            self._settle_data()
            self._settle_grad()
        if (old := self._grad) is None:
            return share
        then, now = self._grad_taken_at, self.array
        has_changed = then is not now and (then is None or differ(then, now))
        return MIXED if old is MIXED or (has_changed and old.any()) else old + share

    def conform(self, new: Any, field: str) -> Data:
        """A sealed copy of `new` in this Value's shape and dtype. One number fills every entry."""
        own = self.array
        if type(new) is ndarray and new.dtype is own.dtype and new.shape == own.shape:
            return seal(new.copy())
        what = f"The .{field} of {self.describe(capital=False)}"
        array: Array = new.read() if isinstance(new, Storage) else real_array(new, what)
        if array.ndim and array.shape != self.shape:
            raise ValueError(
                f"{what} has shape {self.shape} and cannot take shape {array.shape}. "
                "Reshape the new numbers, or make a new Value."
            )
        return seal(np.full(self.shape, array, self.dtype))

    def saved(self) -> tuple[Any, ...]:
        """All that can change about a leaf, for `restore`. The numbers come first."""
        tied = None
        if self._ties is not None:
            self._settle_data()
            self._settle_grad()
            tied = self._ties and (self._ties.data, self._ties.grad, self._ties.objections)
        grad, taken_at = self._grad, self._grad_taken_at
        return self.array, grad, taken_at, self._requires_grad, self._role, self.birth, tied

    def restore(self, saved: tuple[Any, ...]) -> None:
        """Be again as when `saved` was called. Arrays that were lent then are tied to it again."""
        array, grad, taken_at, self._requires_grad, self._role, self.birth, tied = saved
        if self._ties is not None:
            self._ties.on_read = None  # What was made from it since has been dropped on purpose.
            self.write(array)
            self.write_grad(None)
        self.array, self._grad, self._grad_taken_at = array, grad, taken_at
        if tied:
            ties = self._reclaim()
            ties.data, ties.grad, ties.objections = tied
            for copy, original in filter(None, [ties.data, ties.grad]):
                copy.flags.writeable = True
                copy[...] = original

    # Ties

    def hand_to(self, owner: Owner | None) -> None:
        """Declare who holds the latest numbers. Any use of the Value makes it `release` them."""
        ties = self._make_ties()
        ties.owner = owner
        self._untie_if_empty(ties)

    def add_objections(self, objections: Iterable[Objection]) -> None:
        """Have these heard before a step that follows a gradient through this Value."""
        self._make_ties().objections |= frozenset(objections)

    @property
    def is_lent(self) -> bool:
        """Whether the user holds an array through which it could change unseen."""
        return (ties := self._ties) is not None and bool(ties.data or ties.grad)

    def _make_ties(self) -> Ties:
        """Its ties, which are empty if it had none."""
        if (ties := self._ties) is None:
            fresh = Ties()
            ties = self._ties = self._ties or fresh  # No call, so no thread can come between.
        return ties

    def _reclaim(self) -> Ties:
        """Have any owner give the numbers back, and return the ties."""
        if (ties := self._ties) is not None:
            if (owner := ties.owner) is None:
                return ties
            owner.release()
        return self._make_ties()

    def _untie_if_empty(self, ties: Ties) -> None:
        if ties.is_empty() and self._ties is ties:
            self._ties = None

    def _begin_read(self) -> Array | None:
        """Call any `on_read`, and return the copy that `.data` has lent out, if there is one."""
        ties = self._reclaim()
        if on_read := ties.on_read:
            ties.on_read = None
            on_read()
        # Another thread may have written new numbers while this copy was being made.
        copy, original = ties.data or (None, None)
        if original is self.array:
            return copy
        self._untie_if_empty(ties)
        return None

    def _settle_data(self) -> Data:
        array, copy = self.array, self._begin_read()
        if copy is not None and array is self.array and differ(copy, array):
            self._allow_change()
            self._settle_grad()  # If both loans were written to, assume that .data came last.
            self.array = seal(copy.copy())
            self._reclaim().data = copy, self.array
        return self.array

    def _settle_grad(self) -> Data:
        ties = self._ties and self._reclaim()
        if ties and (loan := ties.grad) and differ(loan[0], loan[1]):
            self._grad, self._grad_taken_at = seal(loan[0].copy()), self.array
            ties.grad = loan[0], self._grad
        return self._grad

    def _allow_change(self) -> None:
        """Raise unless the user may change the numbers."""
        ties = self._reclaim()
        loan, ties.data = ties.data, None  # After an error, what was written to it is forgotten.
        if self._op is not None:
            raise ValueError(
                f"{self.describe()} is not a leaf, so changing its .data would make its gradient "
                "wrong. Change a copy (.data.copy()), or compute the change with operations such "
                "as tg.where."
            )
        for objection in ties.objections:
            objection()
        ties.data = loan

    def _forgotten_zero_grad(self) -> RuntimeError:
        return RuntimeError(
            f"{self.describe()} has changed between two calls of backward(), so its gradient is a "
            "sum for old and new weights, and means nothing. Call zero_grad() before backward()."
        )


# An optimizer reads and writes every parameter in every step, so it does all in one call.


def read_for_step(leaves: Iterable[Storage]) -> tuple[list[Data], list[Data]]:
    """Each leaf's numbers and gradient, unless one objects. A frozen leaf has no gradient."""
    arrays, grads, is_plain = [], [], current_mode().tracer is None
    for leaf in leaves:
        array, grad = leaf.array, leaf._grad
        if not leaf._requires_grad:
            array, grad = leaf.read(), None
        elif leaf._ties is not None or grad is MIXED or not is_plain:
            array, grad = leaf.read(), leaf.read_grad()
            for objection in leaf._ties.objections if leaf._ties else ():
                objection()
        arrays.append(array)
        grads.append(grad)
    return arrays, grads


def write_all(leaves: Iterable[Storage], arrays: Iterable[Data]) -> None:
    """`write(array)` for each leaf that gets another array than it has."""
    for leaf, array in zip(leaves, arrays):  # noqa: B905
        if array is leaf.array:
            continue
        if leaf._ties is None and type(array) is ndarray and array.ndim:
            array.setflags(False)  # type: ignore[call-arg]
            leaf.array = array
        else:
            leaf.write(array)


def zero_all(leaves: Iterable[Storage]) -> None:
    """`zero_grad()` for each leaf."""
    for leaf in leaves:
        if leaf._ties is None:
            leaf._grad = None
        else:
            leaf.zero_grad()
