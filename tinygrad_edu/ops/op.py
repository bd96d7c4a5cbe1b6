"""A primitive: one forward function, and one derivative rule for each input."""

import sys
from collections.abc import Callable, Container
from typing import Any, TypeAlias

import numpy as np

from tinygrad_edu.ops.arrays import as_floats

# A number, an array or a Value. Rules are written once and run on all three.
Data: TypeAlias = Any
Rule: TypeAlias = Callable[..., Data]


class Recorder:
    """An argument that takes over the call of an Op in order to record it. Value is one."""

    __slots__ = ()

    def _record(self, op: "Op", args: tuple[Data, ...], params: dict[str, Any]) -> Data:
        raise NotImplementedError


class Op:
    """A primitive operation: `Op(name, forward, *rules)`.

    `forward(*inputs, **params)` computes on NumPy data. Each input has a rule,
    `rule(grad, out, *inputs, **params)`, that is one step of the chain rule: from the gradient
    at the output it gives that input's share. An input with no derivative, such as a mask, has
    `None`. Arrays go by position and settings by keyword.

    A rule need not undo broadcasting. If it sticks to operators and to `tg.` or `np.` functions,
    and has no `if` on data, it also runs on Values, which gives derivatives of every order.

    >>> import tinygrad_edu as tg
    >>> cube = tg.Op("cube", lambda x: x**3, lambda g, out, x: g * 3 * x**2, elementwise=True)
    >>> tg.grad(cube)(2.0), tg.grad(tg.grad(cube))(1.0)
    (12.0, 6.0)

    Two flags let `where` shield the branch it did not select. `elementwise`: each entry of the
    output depends only on the matching entries of the inputs (the default for a NumPy ufunc).
    `routing`: entries are only moved, copied or added up.
    """

    def __init__(
        self,
        name: str,
        forward: Callable[..., Data],
        *rules: Rule | None,
        elementwise: bool = False,
        routing: bool = False,
        doc: str | None = None,
    ) -> None:
        if not isinstance(name, str) or not all(
            callable(f) for f in (forward, *filter(None, rules))
        ):
            raise TypeError("An Op takes a name, a forward function, then one rule for each input.")
        self.name = name
        self.forward = forward
        self.rules = rules
        self.differentiable: Container[int] = {i for i, rule in enumerate(rules) if rule}
        self.elementwise = elementwise or (isinstance(forward, np.ufunc) and not forward.signature)
        self.routing = routing
        self.__doc__ = doc or f"The primitive {name}, on Values and on plain data."

    def __call__(self, *args: Data, **params: Any) -> Data:
        for arg in args:
            if isinstance(arg, Recorder):
                return arg._record(self, args, params)
        if self.elementwise:
            return self.forward(*map(as_floats, args), **params)
        return self.forward(*args, **params)

    def contribution(
        self, position: int, grad: Data, out: Data, inputs: tuple[Data, ...], params: dict[str, Any]
    ) -> Data:
        """The share of `grad` that flows to the input at `position`."""
        try:
            return self.rules[position](grad, out, *inputs, **params)  # type: ignore[misc]
        except Exception as error:
            error.add_note(f"This happened in a rule of {self.name}: rule(grad, out, *inputs).")
            raise

    def __repr__(self) -> str:
        return f"Op({self.name!r})"


class VariadicOp(Op):
    """A primitive of any number of inputs, with one `rule(position, grad, out, inputs)` for all."""

    def __init__(
        self, name: str, forward: Callable[..., Data], rule: Rule, *, routing: bool = False
    ) -> None:
        super().__init__(name, forward, rule, routing=routing)
        self.differentiable = range(sys.maxsize)

    def contribution(
        self, position: int, grad: Data, out: Data, inputs: tuple[Data, ...], params: dict[str, Any]
    ) -> Data:
        return self.rules[0](position, grad, out, inputs, **params)  # type: ignore[misc]
