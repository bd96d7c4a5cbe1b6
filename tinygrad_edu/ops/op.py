"""The core's Op, with traits that describe it to the engine, and with guards for users' own."""

import sys
from collections.abc import Callable, Container
from typing import Any, Self

import numpy as np
from numpy import ndarray

from tinygrad_edu.core import op as core
from tinygrad_edu.core.op import Data, Rule, Settings
from tinygrad_edu.ops.arrays import as_floats, seal

__all__ = [
    "Data",
    "Op",
    "ResidualOp",
    "Rule",
    "SavedInputs",
    "Settings",
    "Tracer",
    "VariadicOp",
    "highest",
]

IN_A_RULE = "This happened in a rule of {}: rule(grad, out, *inputs)."


class Tracer:
    """An argument that takes over the call of an Op. Of several, that of the highest level does.

    A Value has level 0. A tracer that holds other tracers needs a higher level than theirs.
    """

    __slots__ = ()
    level: float = 1

    def apply(self, op: "Op", args: tuple[Data, ...], settings: Settings) -> Data:
        """What `op(*args, **settings)` gives."""
        raise NotImplementedError


def highest(args: tuple[Data, ...]) -> Tracer:
    """The tracer that takes a call with these arguments."""
    top = None
    for arg in args:
        if isinstance(arg, Tracer) and (top is None or arg.level > top.level):
            top = arg
    assert top is not None
    return top


class Op(core.Op):
    """An operation of your own, with its derivative: `Op(name, forward, *rules)`.

    `forward(*inputs, **settings)` computes on NumPy data. Each input has a rule,
    `rule(grad, out, *inputs, **settings)`, that is one step of the chain rule: from `grad`, the
    gradient of the output, it gives that input's share. An input with no derivative, such as a
    mask, has `None`. Arrays go by position and settings by keyword.

    A rule need not undo broadcasting. If it sticks to operators and to `tg.` or `np.` functions,
    and has no `if` on data, it also runs on Values, which gives forward mode and derivatives of
    every order.

    Three optional flags speed up forward mode. With either of the first two, an entry that
    `tg.where` discards gets gradient 0, never NaN. `elementwise`: each entry of the output depends
    only on the matching entries of the inputs (the default for a NumPy ufunc). `routing`: entries
    are only moved, copied or added up. `linear`: it is linear in each input while the others stay,
    like a product.

    >>> cube = tg.Op("cube", lambda x: x**3, lambda g, out, x: g * 3 * x**2, elementwise=True)
    >>> tg.grad(cube)(2.0), tg.grad(tg.grad(cube))(1.0)
    (12.0, 6.0)
    """

    def __init__(
        self,
        name: str,
        forward: Callable[..., Data],
        *rules: Rule | None,
        elementwise: bool = False,
        routing: bool = False,
        linear: bool = False,
        doc: str | None = None,
    ) -> None:
        if not isinstance(name, str) or not all(
            callable(f) for f in (forward, *filter(None, rules))
        ):
            raise TypeError("An Op takes a name, a forward function, then one rule for each input.")
        super().__init__(name, forward, *rules)
        self.differentiable: Container[int] = {i for i, rule in enumerate(rules) if rule}
        self.elementwise = elementwise or (isinstance(forward, np.ufunc) and not forward.signature)
        self.routing, self.linear = routing, linear
        self.__doc__ = doc or f"The primitive {name}, on Values and on plain data."

    @classmethod
    def of(cls, op: core.Op, **traits: Any) -> Self:
        """One of the core's operations, with its traits."""
        return cls(op.name, op.forward, *op.rules, **traits)

    def __call__(self, *args: Data, **settings: Any) -> Data:
        for arg in args:
            if isinstance(arg, Tracer):  # A Value hands over by itself, if it meets a higher one.
                return (highest(args) if arg.level else arg).apply(self, args, settings)
        if self.elementwise:
            return self.forward(*map(as_floats, args), **settings)
        return self.forward(*args, **settings)

    def vjp(
        self, position: int, grad: Data, out: Data, inputs: tuple[Data, ...], settings: Settings
    ) -> Data:
        if type(grad) is ndarray:
            seal(grad)  # Several nodes may share this array, so no rule may write to it.
        try:
            return core.Op.vjp(self, position, grad, out, inputs, settings)
        except Exception as error:
            error.add_note(IN_A_RULE.format(self.name))
            raise


class VariadicOp(Op):
    """A primitive of any number of inputs, with one `rule(position, grad, out, inputs)` for all."""

    def __init__(self, name: str, forward: Callable[..., Data], rule: Rule, **traits: Any) -> None:
        super().__init__(name, forward, rule, **traits)
        self.differentiable = range(sys.maxsize)

    def vjp(
        self, position: int, grad: Data, out: Data, inputs: tuple[Data, ...], settings: Settings
    ) -> Data:
        return self.rules[0](position, grad, out, inputs, **settings)  # type: ignore[misc]


class SavedInputs(tuple[Data, ...]):
    """A node's inputs, with the residuals that the forward pass got from those very numbers."""

    residuals: tuple[Data, ...]


class ResidualOp(Op):
    """A primitive whose rules reuse what its forward pass has computed on the way: its residuals.

    `saving(*inputs)` gives `(out, *residuals)` from plain data, and the engine keeps them on the
    node. It may leave them out. `residuals(*inputs)` gives them again, from any kind of data, for
    when a rule runs on Values. A rule is `rule(grad, out, *inputs, *residuals)`.
    """

    def __init__(
        self,
        name: str,
        saving: Callable[..., tuple[Data, ...]],
        residuals: Callable[..., tuple[Data, ...]],
        *rules: Rule | None,
        **traits: Any,
    ) -> None:
        super().__init__(name, lambda *a, **settings: saving(*a, **settings)[0], *rules, **traits)
        self.saving, self.residuals = saving, residuals

    def vjp(
        self, position: int, grad: Data, out: Data, inputs: tuple[Data, ...], settings: Settings
    ) -> Data:
        saved = inputs.residuals if type(inputs) is SavedInputs else ()
        inputs = (*inputs, *(saved or self.residuals(*inputs, **settings)))
        return Op.vjp(self, position, grad, out, inputs, settings)
