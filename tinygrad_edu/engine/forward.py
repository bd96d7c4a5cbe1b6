"""The forward pass: compute a primitive, and remember how, so that it can be walked backwards."""

import copy
from typing import Any, TypeVar

import numpy as np

from tinygrad_edu.engine.mode import mode
from tinygrad_edu.engine.node import CONSTANT, Node, next_birth, seal
from tinygrad_edu.ops.arrays import FLOAT32, FLOAT64, float_array, real_array
from tinygrad_edu.ops.indexing import gather
from tinygrad_edu.ops.op import Data, Op

N = TypeVar("N", bound=Node)
SCALARS = frozenset([np.float64, float, int])
_allocate = object.__new__


def result(
    cls: type[N],
    data: Data,
    op: Op,
    parents: tuple[Node, ...],
    inputs: tuple[Data, ...],
    params: dict[str, Any] | None,
) -> N:
    """A node that `op` made. It points to its parents and nothing points back: no cycles."""
    node = _allocate(cls)
    node._data = data
    node._op = op
    node._parents = parents
    node._inputs = inputs
    node._params = params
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
                if not op.has_rule(position):
                    raise _no_rule(op, arg, position)
        else:
            parents.append(CONSTANT)
            inputs.append(_constant(arg, op.has_rule(position), args))
    if params:
        params = {name: _setting(op, name, setting) for name, setting in params.items()}

    try:
        out = op.forward(*inputs, **params)
    except Exception as error:
        error.add_note(f"This happened in {op.name} of {', '.join(map(_describe, args[:5]))}.")
        raise
    if not op.rules:
        return _plain(op, out)
    if type(out) is not np.float64:
        is_usable = type(out) is np.ndarray and out.dtype in (FLOAT64, FLOAT32)
        # A view of anything writable, such as a loan, could change behind the graph's back.
        if not is_usable or (out.base is not None and out.flags.writeable):
            out = float_array(out, f"The result of {op.name}")
        out = seal(out)

    if needs_grad and mode.recording:
        return result(cls, out, op, tuple(parents), tuple(inputs), params)
    return cls._constant(out)


def record_pair(cls: type[N], op: Op, a: Data, b: Data) -> N:
    """`record` for an operator, with a short cut for two scalars: they need no guarding."""
    left, x = (a, a._data) if type(a) is cls else (CONSTANT, a)
    right, y = (b, b._data) if type(b) is cls else (CONSTANT, b)
    if (
        type(x) in SCALARS
        and type(y) in SCALARS
        and (left._requires_grad or right._requires_grad)
        and mode.recording
    ):
        return result(cls, op.forward(x, y), op, (left, right), (x, y), None)
    return record(cls, op, (a, b), {})  # type: ignore[no-any-return]


def record_single(cls: type[N], op: Op, a: N) -> N:
    """`record` for a function of one Value, with the same short cut."""
    x = a._data
    if type(x) is np.float64 and a._requires_grad and mode.recording:
        return result(cls, op.forward(x), op, (a,), (x,), None)
    return record(cls, op, (a,), {})  # type: ignore[no-any-return]


def _read(node: Node, op: Op) -> Data:
    # Indexing reads a few entries and its rule only the shape, so it can use the loan as it is.
    # Comparing the whole array each time would make x[i] in a loop quadratic.
    return node._lent_data if op is gather and node._op is None else node._current_data()


def _constant(arg: Any, is_number: bool, args: tuple[Data, ...]) -> Data:
    """A private copy of a raw argument. Masks, indices and labels keep their dtype."""
    if type(arg) in (int, float):
        return arg
    array = real_array(arg, "A constant")
    has_precision = array.dtype in (FLOAT64, FLOAT32) and not isinstance(arg, list | tuple)
    if is_number and not has_precision:
        return seal(array.astype(next(a.dtype for a in args if isinstance(a, Node))))
    return seal(array.copy("K"))


def _setting(op: Op, name: str, setting: Any) -> Any:
    if isinstance(setting, Node):
        raise TypeError(
            f"{op.name} got a Value as {name}=, which has no rule. Pass it by position."
        )
    return copy.deepcopy(setting) if isinstance(setting, np.ndarray | list) else setting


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
