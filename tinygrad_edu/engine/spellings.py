"""PyTorch's spellings of what a Value can do. Each is a line of ours, with PyTorch's meaning.

A name that NumPy has too keeps NumPy's meaning, except in a call that NumPy would reject.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from tinygrad_edu.engine.tracer import ArrayTracer
from tinygrad_edu.ops import piecewise, shapes
from tinygrad_edu.ops.op import Data

# mypy: disable-error-code="no-any-return"

F = TypeVar("F", bound=Callable[..., Any])
KEYWORDS = {
    "dim": "axis",
    "keepdim": "keepdims",
    "correction": "ddof",
    "unbiased": "ddof",
    "kernel_size": "size",
    "in_features": "n_in",
    "out_features": "n_out",
    "num_embeddings": "count",
    "embedding_dim": "width",
    "normalized_shape": "width",
    "params": "parameters",
}


class Extremes(NamedTuple):
    """What `x.max(dim=1)` gives in PyTorch."""

    values: Any
    indices: Any


def _with_indices(find: Any, extreme: Any, x: Any, axis: Any = None, keepdims: bool = False) -> Any:
    """Of several equal entries, the first gets all of the gradient."""
    if axis is None:
        return extreme(x, keepdims=keepdims)
    at = find(x, axis, keepdims=True)
    both = np.take_along_axis(x, at, axis), at
    return Extremes(*(part if keepdims else part.squeeze(axis) for part in both))


def _unbiased(spread: Any, *args: Any, ddof: float = 1, **others: Any) -> Any:
    return spread(*args, ddof=float(ddof), **others)


# The functions that do something else when they are called with PyTorch's keywords.
MEANINGS: dict[str, Callable[..., Any]] = {
    "max": functools.partial(_with_indices, np.argmax),
    "min": functools.partial(_with_indices, np.argmin),
    "var": _unbiased,
    "std": _unbiased,
    "squeeze": lambda squeeze, x, axis: squeeze(x, axis) if x.shape[axis] == 1 else x,
}


def with_pytorch_keywords(function: F) -> F:
    """The same function, which also takes `dim=` and the others of KEYWORDS."""
    meaning = MEANINGS.get(function.__name__)
    translated = functools.partial(meaning, function) if meaning else function

    @functools.wraps(function)
    def either(*args: Any, **kwargs: Any) -> Any:
        if not kwargs or KEYWORDS.keys().isdisjoint(kwargs):
            return function(*args, **kwargs)
        ours = {KEYWORDS.get(name, name): given for name, given in kwargs.items()}
        if len(ours) < len(kwargs):
            raise TypeError(
                f"{function.__name__}() got {', '.join(kwargs)}, and two mean the same."
            )
        return translated(*args, **ours)

    return either  # type: ignore[return-value]


def _given(sizes: tuple[Any, ...]) -> tuple[int, ...]:
    """`f(2, 3)` and `f((2, 3))` are the same."""
    return tuple(sizes[0]) if len(sizes) == 1 and np.ndim(sizes[0]) else sizes


class Spellings(ArrayTracer):
    """The methods of Value that have PyTorch's names."""

    __slots__ = ()

    view = ArrayTracer.reshape
    clone = ArrayTracer.copy
    clamp = ArrayTracer.clip

    sum = with_pytorch_keywords(ArrayTracer.sum)
    mean = with_pytorch_keywords(ArrayTracer.mean)
    max = with_pytorch_keywords(ArrayTracer.max)
    min = with_pytorch_keywords(ArrayTracer.min)
    prod = with_pytorch_keywords(ArrayTracer.prod)
    var = with_pytorch_keywords(ArrayTracer.var)
    std = with_pytorch_keywords(ArrayTracer.std)
    logsumexp = with_pytorch_keywords(ArrayTracer.logsumexp)
    softmax = with_pytorch_keywords(ArrayTracer.softmax)
    log_softmax = with_pytorch_keywords(ArrayTracer.log_softmax)
    argmax = with_pytorch_keywords(ArrayTracer.argmax)
    argmin = with_pytorch_keywords(ArrayTracer.argmin)
    squeeze = with_pytorch_keywords(ArrayTracer.squeeze)

    def unsqueeze(self, dim: int) -> Self:
        """The same entries, with a new axis of size 1 at position `dim`.

        >>> Value([1, 2, 3]).unsqueeze(1).shape
        (3, 1)
        """
        return np.expand_dims(self, dim)  # type: ignore[call-overload]

    def permute(self, *dims: Any) -> Self:
        """The axes in the given order.

        >>> Value(np.ones((5, 6, 7))).permute(2, 0, 1).shape
        (7, 5, 6)
        """
        return shapes.transpose(self, _given(dims))

    def t(self) -> Self:
        """The transpose of a matrix.

        >>> Value([[1, 2]]).t().tolist()
        [[1.0], [2.0]]
        """
        if self.ndim > 2:
            raise ValueError(f"t() is for a matrix, not shape {self.shape}. Write x.mT.")
        return self.T

    def expand(self, *sizes: Any) -> Self:
        """Repeat the entries along new axes, or axes of size 1, to these sizes. -1 keeps a size.

        >>> Value([1, 2]).expand(2, -1).tolist()
        [[1.0, 2.0], [1.0, 2.0]]
        """
        sizes = _given(sizes)
        shape = [self.shape[i] if n == -1 else n for i, n in enumerate(sizes, -len(sizes))]
        return np.broadcast_to(self, tuple(shape))  # type: ignore[call-overload]

    def chunk(self, chunks: int, dim: int = 0) -> tuple[Self, ...]:
        """At most `chunks` pieces along the axis `dim`, of which only the last may be smaller.

        >>> Value([1, 2, 3]).chunk(2)
        (Value(data=[1. 2.]), Value(data=[3.]))
        """
        size = math.ceil(self.shape[dim] / chunks)
        return self.split(size, dim)

    def split(self, size: Any, dim: int = 0) -> tuple[Self, ...]:
        """Pieces of this size, or of these sizes, along the axis `dim`.

        >>> Value([1, 2, 3]).split([1, 2])
        (Value(data=[1.]), Value(data=[2. 3.]))
        """
        cuts = np.cumsum(size)[:-1] if np.ndim(size) else np.arange(size, self.shape[dim], size)
        return tuple(np.split(self, cuts.tolist(), dim))  # type: ignore[call-overload]

    def gather(self, dim: int, index: Data) -> Self:
        """Pick entries along the axis `dim`. With `dim=1`, `out[i, j]` is `x[i, index[i, j]]`.

        >>> Value([[1, 2], [3, 4]]).gather(1, [[1], [0]]).tolist()
        [[2.0], [3.0]]
        """
        key: list[Any] = list(np.indices(np.shape(index), sparse=True))
        if len(key) != self.ndim:
            raise ValueError(f"gather needs an index with {self.ndim} axes, as in y[:, None].")
        key[dim] = index
        return self[tuple(key)]

    def masked_fill(self, mask: Data, value: Data) -> Self:
        """`value` where the mask is true, and the entry elsewhere.

        >>> Value([1, 2]).masked_fill([True, False], 9.0)
        Value(data=[9. 2.])
        """
        return piecewise.where(mask, value, self)

    def pow(self, exponent: Data) -> Self:
        """Each entry to a power: `x ** exponent`.

        >>> Value([2, 3]).pow(3)
        Value(data=[ 8. 27.])
        """
        return self**exponent

    def square(self) -> Self:
        """The square of each entry: `x ** 2`.

        >>> Value([2, 3]).square()
        Value(data=[4. 9.])
        """
        return self**2

    def matmul(self, other: Data) -> Self:
        """The matrix product, `x @ other`.

        >>> Value([[1, 2], [3, 4]]).matmul([1, 1])
        Value(data=[3. 7.])
        """
        return self @ other

    mm = bmm = matmul

    def numel(self) -> int:
        """The number of entries."""
        return self.size

    def dim(self) -> int:
        """The number of axes."""
        return self.ndim

    def numpy(self) -> Any:
        """The numbers, as `.data` has them."""
        return np.asarray(self.data)  # type: ignore[attr-defined]

    def tolist(self) -> Any:
        """The numbers as a float, or as nested lists."""
        return self.numpy().tolist()

    def contiguous(self) -> Self:
        """The Value itself, since any layout can be reshaped."""
        return self

    def retain_grad(self) -> None:
        """Nothing, since every Value keeps its `.grad`."""

    def flatten(self, start_dim: int = 0, end_dim: int = -1) -> Self:
        """With the axes from `start_dim` to `end_dim` joined into one. By default, that is all.

        >>> Value(np.ones((5, 2, 3))).flatten(1).shape
        (5, 6)
        """
        return shapes.flatten(self, start_dim, end_dim)

    def transpose(self, *axes: Any) -> Self:
        """The axes in the given order, or reversed. Given two of more than two, it swaps them.

        >>> Value(np.ones((5, 6, 7))).transpose(0, 1).shape
        (6, 5, 7)
        """
        return self.swapaxes(*axes) if len(axes) == 2 < self.ndim else super().transpose(*axes)


# PyTorch has these as functions too, such as torch.flatten(x, 1).
_OF_VALUES = "argmax", "argmin", "chunk", "clamp", "flatten", "gather", "pow", "split", "unsqueeze"
FUNCTIONS = {name: getattr(Spellings, name) for name in _OF_VALUES}
FUNCTIONS |= {"abs": np.abs, "matmul": np.matmul, "tril": np.tril, "triu": np.triu}
