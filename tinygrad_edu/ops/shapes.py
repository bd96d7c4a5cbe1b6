"""Primitives that move entries about. The rule of each one moves the gradient back."""

import functools
import itertools
import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy import ndarray
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from tinygrad_edu.core import rules
from tinygrad_edu.ops.arrays import as_floats, real_array
from tinygrad_edu.ops.kernels import summed
from tinygrad_edu.ops.op import Data, Op, Tracer, VariadicOp

Axis: TypeAlias = int | Sequence[int] | None
Shape: TypeAlias = tuple[int, ...]
WHOLE = (slice(None),)


def operand(x: Data) -> Data:
    """A Value as it is, a list that holds Values stacked into one, anything else as an array."""
    if isinstance(x, Tracer):
        return x
    if type(x) is not ndarray and _holds_values(x):
        return stack(x)
    return real_array(x, "An operand")


def float_operand(x: Data) -> Data:
    """`operand`, with integers and booleans as float64."""
    x = operand(x)
    if isinstance(x, Tracer):
        return x if x.dtype.kind == "f" else x.astype(float)  # type: ignore[attr-defined]
    return as_floats(x)


def operand_like(x: Data, dtype: np.dtype[Any]) -> Data:
    """`operand`, with plain data in the precision of a layer's weights."""
    if type(x) is ndarray and x.dtype is dtype:
        return x
    x = operand(x)
    return x if isinstance(x, Tracer) and x.level == 0 else x.astype(dtype, copy=False)


def _holds_values(x: Data) -> bool:
    return isinstance(x, Tracer) or (isinstance(x, list | tuple) and any(map(_holds_values, x)))


def axes_of(x: Data, axis: Axis) -> Shape:
    """`axis` as a tuple of non-negative numbers. None stands for all axes."""
    if type(axis) is int:  # The usual case, in a tenth of the time.
        return (normalize_axis_index(axis, x.ndim),)
    if type(axis) is tuple and set(map(type, axis)) == {int}:
        return _known_axes(axis, x.ndim)
    return tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)


_known_axes = functools.lru_cache(maxsize=256)(normalize_axis_tuple)


def _as_shape(shape: Data) -> Shape:
    return tuple(
        map(operator.index, shape if type(shape) is tuple or np.iterable(shape) else [shape])
    )


reshape_op = Op.of(rules.reshape, routing=True)
transpose_op = Op.of(rules.transpose, routing=True)
cast = Op(
    "astype", lambda x, dtype: x.astype(dtype), lambda grad, out, x, dtype: grad, elementwise=True
)


def reshape(x: Data, shape: int | Sequence[int]) -> Data:
    """The same entries in another shape. One size may be -1, for whatever is left.

    >>> Value([1, 2, 3, 4]).reshape(2, -1).tolist()  # Or tg.reshape(x, (2, -1)).
    [[1.0, 2.0], [3.0, 4.0]]
    """
    return reshape_op(operand(x), shape=_as_shape(shape))


def transpose(x: Data, axes: Sequence[int] | None = None) -> Data:
    """Put the axes in the order `axes`. By default they are reversed, so rows become columns.

    >>> tg.transpose(Value([[1, 2]])).tolist()
    [[1.0], [2.0]]
    """
    x = operand(x)
    order = axes_of(x, None)[::-1] if axes is None else axes_of(x, axes)
    if len(order) != x.ndim:
        raise ValueError(
            f"transpose takes the new order of all {x.ndim} axes of shape {x.shape}, not {axes}. "
            "To exchange two axes, write x.swapaxes(i, j)."
        )
    return transpose_op(x, axes=order)


def swapaxes(x: Data, axis1: int = -1, axis2: int = -2) -> Data:
    """Exchange two axes. By default this transposes each matrix of a batch."""
    axes = list(range(x.ndim))
    axes[axis1], axes[axis2] = axes[axis2], axes[axis1]
    return transpose_op(x, axes=tuple(axes))


def blank(shape: Shape) -> Data:
    """An array that takes no memory, on which NumPy can work out a new shape."""
    return np.broadcast_to(False, shape)


def squeeze(x: Data, axis: Axis = None) -> Data:
    """Drop the axes of size 1: those that `axis` names, or by default all.

    >>> Value([[1], [2]]).squeeze()  # Or tg.squeeze(x).
    Value(data=[1. 2.])
    """
    x = operand(x)
    return reshape(x, blank(x.shape).squeeze(None if axis is None else axes_of(x, axis)).shape)


def _broadcast(x: Data, shape: Shape) -> Data:
    out = np.empty(shape, x.dtype)
    out[...] = x
    return out


@functools.lru_cache(maxsize=1024)
def copied_axes(small: Shape, large: Shape) -> Shape | None:
    """The axes along which broadcasting from `small` to `large` copies, or None if it cannot."""
    added = len(large) - len(small)
    if added < 0 or any(s not in (1, n) for s, n in zip(small, large[added:], strict=True)):
        return None
    return (*range(added), *(axis for axis, size in enumerate(small, added) if size == 1))


def _unbroadcast(x: Data, shape: Shape) -> Data:
    return summed(x, copied_axes(shape, x.shape), keepdims=True).reshape(shape)


# Each undoes the other: an entry that was copied receives the sum of its copies' gradients.
broadcast: Op = Op("broadcast", _broadcast, lambda grad, out, x, shape: grad, routing=True)
unbroadcast = Op(
    "unbroadcast",
    _unbroadcast,
    lambda grad, out, x, shape: broadcast(grad, shape=x.shape),
    routing=True,
)


def broadcast_to(x: Data, shape: int | Sequence[int]) -> Data:
    """Repeat x until it has the given shape."""
    return broadcast(x, shape=np.broadcast_to(blank(x.shape), _as_shape(shape)).shape)


def along(axis: int, key: int | slice) -> tuple[int | slice, ...]:
    """The index that applies `key` to one non-negative axis."""
    return (*WHOLE * axis, key)


def _stack(*pieces: Data, axis: int) -> Data:
    return np.stack(pieces, axis, dtype=np.result_type(*pieces))  # Python numbers keep float32.


stack_op = VariadicOp(
    "stack", _stack, lambda i, grad, out, pieces, axis: grad[along(axis, i)], routing=True
)
concatenate_op = VariadicOp(
    "concatenate",
    lambda *pieces, axis, edges: np.concatenate(pieces, axis),
    lambda i, grad, out, pieces, axis, edges: grad[along(axis, slice(edges[i], edges[i + 1]))],
    routing=True,
)


def stack(values: Iterable[Data], axis: int = 0) -> Data:
    """Join Values of one shape along a new axis. This is how a list of Values becomes one.

    >>> tg.stack([Value([1, 2]), Value([3, 4])]).tolist()
    [[1.0, 2.0], [3.0, 4.0]]
    """
    pieces = [piece if type(piece) in (int, float) else operand(piece) for piece in values]
    if not pieces:
        raise ValueError("There is nothing to stack. Pass at least one Value.")
    return stack_op(*pieces, axis=normalize_axis_index(axis, np.ndim(pieces[0]) + 1))


def concatenate(values: Iterable[Data], axis: int | None = 0) -> Data:
    """Join Values along an existing axis: 0 adds rows, 1 adds columns, and None flattens first.

    >>> tg.concatenate([Value([1, 2]), Value([3])])
    Value(data=[1. 2. 3.])
    """
    pieces = list(map(operand, values)) if axis is not None else [reshape(x, -1) for x in values]
    sizes = [piece.shape for piece in pieces]
    if len(set(map(len, sizes))) != 1 or not sizes[0]:
        raise ValueError(
            f"Cannot concatenate shapes {sizes[:10]}. The pieces need "
            "the same number of axes, and at least one. To join scalars, use tg.stack."
        )
    axis = normalize_axis_index(axis or 0, len(sizes[0]))
    edges = (0, *itertools.accumulate([size[axis] for size in sizes]))
    return concatenate_op(*pieces, axis=axis, edges=edges)


def flatten(x: Data, start: int, end: int) -> Data:
    """With the axes from `start` to `end` joined into one."""
    x = x if x.ndim else reshape(x, 1)
    (first,), (last,) = axes_of(x, start), axes_of(x, end)
    if first > last:
        raise ValueError(f"Axis {end} comes before axis {start} in shape {x.shape}. Swap the two.")
    return reshape(
        x, (*x.shape[:first], math.prod(x.shape[first : last + 1]), *x.shape[last + 1 :])
    )
