"""The forward pass: compute a primitive, and remember how, so that it can be walked backwards."""

from typing import Any, TypeVar

import numpy as np

from tinygrad_edu.engine.mode import is_recording
from tinygrad_edu.engine.node import CONSTANT, Node, Step, next_birth, seal
from tinygrad_edu.ops.arrays import PRECISIONS, float_array, real_array
from tinygrad_edu.ops.indexing import gather
from tinygrad_edu.ops.op import Data, Op

N = TypeVar("N", bound=Node)
CHANGEABLE = (Node, np.ndarray, list, dict, tuple)
FIXED = frozenset([int, slice, str])
_allocate = object.__new__


def result(
    cls: type[N],
    data: Data,
    op: Op,
    step: Step | None,
    a: Any = None,
    x: Data = None,
    b: Any = None,
    y: Data = None,
) -> N:
    """A node that `op` made. It points to its parents and nothing points back: no cycles."""
    node = _allocate(cls)
    node._data = data
    node._op = op
    node._step = step
    node._a, node._x = a, x
    node._b, node._y = b, y
    node._birth = next_birth()
    node._requires_grad = True
    node._grad = node._lent_data = node._lent_grad = None
    node.label = ""
    return node


def record(cls: type[N], op: Op, args: tuple[Data, ...], params: dict[str, Any]) -> Any:
    """Apply `op` to Values and constants."""
    parents, inputs, needs_grad = [], [], False
    for position, arg in enumerate(args):
        if isinstance(arg, Node):
            parents.append(arg)
            inputs.append(arg._data if arg._lent_data is None else _read(arg, op))
            if arg._requires_grad and op.rules:
                needs_grad = True
                if position not in op.differentiable:
                    raise _no_rule(op, arg, position)
        else:
            parents.append(CONSTANT)
            inputs.append(_constant(arg, position in op.differentiable, args))
    for name in params:
        if isinstance(params[name], CHANGEABLE):
            params[name] = _setting(op, name, params[name])

    try:
        out = op.forward(*inputs, **params)
    except Exception as error:
        error.add_note(f"This happened in {op.name} of {', '.join(map(_describe, args[:5]))}.")
        raise
    if not op.rules:
        return _plain(op, out)
    if type(out) is not np.float64:
        is_usable = type(out) is np.ndarray and out.dtype in PRECISIONS
        # A view of anything writable, such as a loan, could change behind the graph's back.
        if not is_usable or (out.base is not None and out.flags.writeable):
            out = float_array(out, f"The result of {op.name}")
        out = seal(out)

    if needs_grad and is_recording():
        return result(cls, out, op, (tuple(parents), tuple(inputs), params))
    return cls._constant(out)


def _read(node: Node, op: Op) -> Data:
    # Indexing reads a few entries and its rule only the shape, so it can use the loan as it is.
    # Comparing the whole array each time would make x[i] in a loop quadratic.
    if op is gather:
        return node._lent_data if node._op is None else node._data
    return node._current_data()


def _constant(arg: Any, is_number: bool, args: tuple[Data, ...]) -> Data:
    """A private copy of a raw argument. Masks, indices and labels keep their dtype."""
    if type(arg) in (int, float):
        return arg
    array = real_array(arg, "A constant")
    if is_number and (array.dtype not in PRECISIONS or isinstance(arg, (list, tuple))):
        return seal(array.astype(next(a.dtype for a in args if isinstance(a, Node))))
    return seal(array.copy("K"))


def _setting(op: Op, name: str, setting: Any) -> Any:
    """A private copy of a keyword argument."""
    if type(setting) is tuple and FIXED.issuperset(map(type, setting)):  # Axes, shapes and keys.
        return setting
    if isinstance(setting, Node):
        raise TypeError(
            f"{op.name} got a Value as {name}=, which has no rule. Pass it by position."
        )
    if isinstance(setting, dict):
        return {key: _setting(op, key, part) for key, part in setting.items()}
    if type(setting) in (list, tuple) and any(isinstance(part, CHANGEABLE) for part in setting):
        return type(setting)(_setting(op, name, part) for part in setting)
    return setting.copy() if isinstance(setting, (np.ndarray, list)) else setting


def _plain(op: Op, out: Any) -> Any:
    """The result of a primitive that has no rules, such as a comparison."""
    if np.asarray(out).dtype.kind == "f":
        raise TypeError(f"{op.name} has no derivative rule. Give tg.Op one for each input.")
    return out.item() if isinstance(out, np.generic) else out


def _no_rule(op: Op, arg: Node, position: int) -> TypeError:
    return TypeError(
        f"{arg._name()} needs a gradient, but {op.name} has no rule for its input {position + 1}. "
        "Give tg.Op one rule for each input, or pass .data."
    )


def _describe(arg: Data) -> str:
    name = arg._name(capital=False) if isinstance(arg, Node) else "a constant"
    return f"{name} with shape {np.shape(arg)}"
