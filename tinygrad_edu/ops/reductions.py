"""Sums, extremes, products and spreads over axes."""

import math

import numpy as np

from tinygrad_edu.ops.arrays import as_floats
from tinygrad_edu.ops.docstrings import over_axes
from tinygrad_edu.ops.kernels import raised, running_sums, summed
from tinygrad_edu.ops.op import Data, Op
from tinygrad_edu.ops.piecewise import gate, signum, where
from tinygrad_edu.ops.shapes import (
    Axis,
    Shape,
    along,
    axes_of,
    broadcast,
    concatenate,
    operand,
    reshape,
)
from tinygrad_edu.ops.special import direction


def reduce(op: Op, x: Data, axis: Axis, keepdims: bool) -> Data:
    """Apply a reducing primitive, whose rule can then rely on a tuple of non-negative axes."""
    x = operand(x)
    return op(x, axis=axes_of(x, axis), keepdims=keepdims)


def restore(reduced: Data, x: Data, axis: Shape) -> Data:
    """Put the reduced axes back with size 1, so that the result lines up with x."""
    if reduced.ndim in (0, x.ndim):
        return reduced
    return reduced.reshape([1 if i in axis else size for i, size in enumerate(x.shape)])


def _count(x: Data, axis: Shape) -> int:
    return math.prod([x.shape[i] for i in axis])


def _sum_rule(grad: Data, out: Data, x: Data, axis: Shape, keepdims: bool) -> Data:
    return broadcast(restore(grad, x, axis), shape=x.shape)


def _mean(x: Data, axis: Shape, keepdims: bool) -> Data:
    return sum_op(x, axis=axis, keepdims=keepdims) / _count(x, axis)


def _mean_rule(grad: Data, out: Data, x: Data, axis: Shape, keepdims: bool) -> Data:
    return _sum_rule(grad / _count(x, axis), out, x, axis, keepdims)


def _extreme_rule(grad: Data, out: Data, x: Data, axis: Shape, keepdims: bool) -> Data:
    winners = x == restore(out, x, axis)
    ties = np.sum(winners, axis, dtype=x.dtype, keepdims=True)
    return gate(restore(grad, x, axis), winners) / ties


def _prod_rule(grad: Data, out: Data, x: Data, axis: Shape, keepdims: bool) -> Data:
    # The slope is the product of all other entries. out / x would fail at a zero, so each entry
    # gets the product of those before it times the product of those after it.
    order = [i for i in range(x.ndim) if i not in axis] + list(axis)
    moved = x.transpose(order)
    rows = moved.reshape((*moved.shape[: x.ndim - len(axis)], _count(x, axis)))
    one = np.ones((*rows.shape[:-1], 1), x.dtype)
    before = cumprod(concatenate([one, rows], -1), -1)[..., :-1]
    after = cumprod(concatenate([one, rows[..., ::-1]], -1), -1)[..., -2::-1]
    others = (before * after).reshape(moved.shape) if rows.shape[-1] else moved
    return restore(grad, x, axis) * others.transpose([order.index(i) for i in range(x.ndim)])


def _norm(x: Data, axis: Shape, keepdims: bool, ord: float = 2) -> Data:
    with np.errstate(all="ignore"):  # If a power overflows or vanishes, that shows in the sum.
        powers = sum_op(x * x if ord == 2 else raised(abs(x), ord), axis=axis, keepdims=keepdims)
        if x.dtype.kind == "f" and ((powers > 1e-24) & (powers < math.inf)).all():
            return powers ** (1 / ord)
        # In units of the entry that counts most, the largest power is 1.
        sizes = np.abs(as_floats(x))
        extreme, initial = (np.max, 0) if ord > 0 else (np.min, math.inf)
        unit = extreme(sizes, axis, keepdims=True, initial=initial)
        ratios = np.where(sizes == unit, 1, sizes / unit)  # Also for 0 / 0 and inf / inf.
        out = unit * np.sum(ratios**ord, axis, keepdims=True) ** (1 / ord)
    return out if keepdims else out.squeeze(axis)


def _norm_rule(grad: Data, out: Data, x: Data, axis: Shape, keepdims: bool, ord: float = 2) -> Data:
    length = restore(out, x, axis)
    slope = direction(x, length)
    if ord != 2:
        is_flat = (x == 0) | (length == 0)  # Below order 1, the power would be infinite there.
        slope = gate(signum(x), length != 0) * where(is_flat, 1, abs(slope)) ** (ord - 1)
    return restore(grad, x, axis) * slope


sum_op = Op("sum", summed, _sum_rule, routing=True)
max_op = Op("max", np.maximum.reduce, _extreme_rule)
min_op = Op("min", np.minimum.reduce, _extreme_rule)
prod_op = Op("prod", np.multiply.reduce, _prod_rule)
mean_op = Op("mean", _mean, _mean_rule, routing=True)
norm_op = Op("norm", _norm, _norm_rule)


@over_axes(rows=[3.0, 10.0])
def sum(x: Data, axis: Axis = None, *, keepdims: bool = False) -> Data:
    """The sum of the entries. Each has slope 1."""
    return reduce(sum_op, x, axis, keepdims)


@over_axes(rows=[1.5, 5.0])
def mean(x: Data, axis: Axis = None, *, keepdims: bool = False) -> Data:
    """The mean of n entries. Each has slope 1/n."""
    return reduce(mean_op, x, axis, keepdims)


@over_axes(rows=[2.0, 7.0])
def max(x: Data, axis: Axis = None, *, keepdims: bool = False) -> Data:
    """The largest entry, which alone gets the gradient. Tied entries share it equally."""
    return reduce(max_op, x, axis, keepdims)


@over_axes(rows=[1.0, 3.0])
def min(x: Data, axis: Axis = None, *, keepdims: bool = False) -> Data:
    """The smallest entry, which alone gets the gradient. Tied entries share it equally."""
    return reduce(min_op, x, axis, keepdims)


@over_axes(rows=[2.0, 21.0])
def prod(x: Data, axis: Axis = None, *, keepdims: bool = False) -> Data:
    """The product of the entries."""
    return reduce(prod_op, x, axis, keepdims)


def _deviations(x: Data, axis: Axis, ddof: float) -> tuple[Data, float]:
    """x minus its mean, and the degrees of freedom. E[x²] - E[x]² would cancel far from 0."""
    x = operand(x)
    freedom = _count(x, axes_of(x, axis)) - ddof
    # The mean is rounded. Centring twice removes that error, so equal entries have no spread.
    centred = x - mean(x, axis, keepdims=True)
    return centred - mean(centred, axis, keepdims=True), freedom if freedom > 0 else 0


@over_axes(rows=[0.25, 4.0])
def var(x: Data, axis: Axis = None, *, ddof: float = 0, keepdims: bool = False) -> Data:
    """The variance of n entries: their squared distances from the mean, summed, over n - ddof."""
    deviations, freedom = _deviations(x, axis, ddof)
    return sum(deviations**2, axis, keepdims=keepdims) / freedom


@over_axes(rows=[0.5, 2.0])
def std(x: Data, axis: Axis = None, *, ddof: float = 0, keepdims: bool = False) -> Data:
    """The standard deviation: the root of `var`. Where all entries are equal, its slope is 0."""
    deviations, freedom = _deviations(x, axis, ddof)
    return reduce(norm_op, deviations, axis, keepdims) / math.sqrt(freedom)


def _cumsum_rule(grad: Data, out: Data, x: Data, axis: int) -> Data:
    backwards = along(axis, slice(None, None, -1))
    return cumsum_op(grad[backwards], axis=axis)[backwards]


cumsum_op: Op = Op("cumsum", running_sums, _cumsum_rule, routing=True)


def _one_axis(x: Data, axis: int | None) -> tuple[Data, int]:
    return (reshape(x, -1), 0) if axis is None else (x, axes_of(x, axis)[0])


def cumsum(x: Data, axis: int | None = None) -> Data:
    """Running sums along `axis`, or along the flattened entries."""
    x, axis = _one_axis(x, axis)
    return cumsum_op(x, axis=axis)


def cumprod(x: Data, axis: int | None = None) -> Data:
    """Running products, in log n rounds. Nothing is divided, so zeros are safe."""
    x, axis = _one_axis(x, axis)
    if type(x) is np.ndarray:  # There is nothing to record.
        return x.cumprod(axis)
    done = 1  # Each entry is the product of this many, up to and including itself.
    while done < x.shape[axis]:
        longer = x[along(axis, slice(done, None))] * x[along(axis, slice(-done))]
        x = concatenate([x[along(axis, slice(done))], longer], axis)
        done *= 2
    return x
