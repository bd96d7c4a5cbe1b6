"""The operators, methods and NumPy functions of an array, each as a call of primitives."""

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Self, TypeAlias, TypeVar

import numpy as np

from tinygrad_edu.engine.node import next_birth
from tinygrad_edu.engine.scopes import mark
from tinygrad_edu.ops import elementwise, piecewise, probabilities, reductions, shapes, special
from tinygrad_edu.ops.arrays import PRECISIONS
from tinygrad_edu.ops.indexing import index
from tinygrad_edu.ops.linalg import matmul
from tinygrad_edu.ops.numpy_names import call_numpy
from tinygrad_edu.ops.op import Data, Tracer
from tinygrad_edu.ops.shapes import Axis, Shape

# An Op returns whatever kind of data it is given.
# mypy: disable-error-code="no-any-return"

T = TypeVar("T")
Operator: TypeAlias = Callable[[T, Data], T]


def _both_ways(function: Callable[..., Data]) -> tuple[Operator[Any], Operator[Any]]:
    """The methods for `self + other` and for `other + self`, or their like."""
    return (lambda self, other: function(self, other)), (lambda self, other: function(other, self))


class ArrayTracer(Tracer):
    """A tracer that acts as an array. A subclass supplies `apply`, `shape` and `dtype`."""

    __slots__ = ()

    if TYPE_CHECKING:  # A subclass may have them as attributes or as properties.

        @property
        def shape(self) -> Shape: ...
        @property
        def dtype(self) -> np.dtype[Any]: ...

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of entries."""
        return math.prod(self.shape)

    def describe(self, capital: bool = True) -> str:
        """How errors speak of it."""
        return "This" if capital else "this"

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        if method == "__call__":
            return call_numpy(ufunc, args, kwargs)
        return self.__array_function__(getattr(ufunc, method), (), args, kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        start = next_birth()  # A picture shows the steps that make up the function as one box.
        return mark(call_numpy(function, args, kwargs), (function, args, kwargs), start)

    __pandas_priority__ = 5000  # Above a DataFrame's, so that `frame * w` comes here.

    # Operators

    __add__, __radd__ = _both_ways(elementwise.add)
    __sub__, __rsub__ = _both_ways(elementwise.subtract)
    __mul__, __rmul__ = _both_ways(elementwise.multiply)
    __truediv__, __rtruediv__ = _both_ways(elementwise.divide)
    __floordiv__, __rfloordiv__ = _both_ways(piecewise.floor_divide)
    __mod__, __rmod__ = _both_ways(piecewise.remainder)
    __matmul__, __rmatmul__ = _both_ways(matmul)
    __pow__, __rpow__ = _both_ways(elementwise.power)

    def __xor__(self, other: object) -> Any:
        raise TypeError("A power is written **, not ^.")

    def __neg__(self) -> Self:
        return elementwise.negative(self)

    def __pos__(self) -> Self:
        return self

    def abs(self) -> Self:
        return piecewise.absolute(self)

    __abs__ = abs

    # Comparisons give plain booleans.

    def __lt__(self, other: Data) -> Any:
        return piecewise.less(self, other)

    def __le__(self, other: Data) -> Any:
        return piecewise.less_equal(self, other)

    def __gt__(self, other: Data) -> Any:
        return piecewise.greater(self, other)

    def __ge__(self, other: Data) -> Any:
        return piecewise.greater_equal(self, other)

    def __eq__(self, other: object) -> Any:
        return piecewise.equal(self, other) if _is_numeric(other) else NotImplemented

    def __ne__(self, other: object) -> Any:
        return piecewise.not_equal(self, other) if _is_numeric(other) else NotImplemented

    __hash__ = object.__hash__  # Equal numbers are still different variables.

    # Indexing

    def __getitem__(self, key: Any) -> Self:
        return index(self, key)

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError(f"{self.describe()} is a scalar, which has no length and no rows.")
        return self.shape[0]

    def __iter__(self) -> Iterator[Self]:
        return (self[i] for i in range(len(self)))

    # Functions of each entry

    def exp(self) -> Self:
        return elementwise.exp(self)

    def log(self) -> Self:
        return elementwise.log(self)

    def sqrt(self) -> Self:
        return elementwise.sqrt(self)

    def sin(self) -> Self:
        return elementwise.sin(self)

    def cos(self) -> Self:
        return elementwise.cos(self)

    def tanh(self) -> Self:
        return elementwise.tanh(self)

    def sigmoid(self) -> Self:
        return elementwise.sigmoid(self)

    def softplus(self) -> Self:
        return elementwise.softplus(self)

    def gelu(self) -> Self:
        return special.gelu(self)

    def sign(self) -> Self:
        return piecewise.sign(self)

    def relu(self) -> Self:
        return piecewise.relu(self)

    def leaky_relu(self, alpha: Data = 0.01) -> Self:
        return piecewise.leaky_relu_op(self, alpha)

    def clip(self, min: Data = None, max: Data = None) -> Self:
        return piecewise.clip(self, min, max)

    # Reductions over one axis, several, or by default all

    def sum(self, axis: Axis = None, *, keepdims: bool = False) -> Self:
        return reductions.sum(self, axis, keepdims=keepdims)

    def mean(self, axis: Axis = None, *, keepdims: bool = False) -> Self:
        return reductions.mean(self, axis, keepdims=keepdims)

    def max(self, axis: Axis = None, *, keepdims: bool = False) -> Self:
        return reductions.max(self, axis, keepdims=keepdims)

    def min(self, axis: Axis = None, *, keepdims: bool = False) -> Self:
        return reductions.min(self, axis, keepdims=keepdims)

    def prod(self, axis: Axis = None, *, keepdims: bool = False) -> Self:
        return reductions.prod(self, axis, keepdims=keepdims)

    def var(self, axis: Axis = None, *, ddof: float = 0, keepdims: bool = False) -> Self:
        return np.var(self, axis=axis, ddof=ddof, keepdims=keepdims)  # type: ignore[call-overload]

    def std(self, axis: Axis = None, *, ddof: float = 0, keepdims: bool = False) -> Self:
        return np.std(self, axis=axis, ddof=ddof, keepdims=keepdims)  # type: ignore[call-overload]

    def logsumexp(self, axis: Axis = None, *, keepdims: bool = False) -> Self:
        return probabilities.logsumexp(self, axis, keepdims=keepdims)

    def softmax(self, axis: Axis = -1) -> Self:
        return probabilities.softmax(self, axis)

    def log_softmax(self, axis: Axis = -1) -> Self:
        return probabilities.log_softmax(self, axis)

    def argmax(self, axis: int | None = None, *, keepdims: bool = False) -> Any:
        """The position of the largest entry, or with `axis=1` of each row's, as plain integers.

        >>> Value([[1, 9], [7, 4]]).argmax(axis=1).tolist()
        [1, 0]
        """
        return call_numpy(np.argmax, (self, axis), {"keepdims": keepdims})

    def argmin(self, axis: int | None = None, *, keepdims: bool = False) -> Any:
        """The position of the smallest entry, or with `axis=1` of each row's, as plain integers.

        >>> Value([[1, 9], [7, 4]]).argmin(axis=1).tolist()
        [0, 1]
        """
        return call_numpy(np.argmin, (self, axis), {"keepdims": keepdims})

    def dot(self, other: Data) -> Self:
        """The dot product of two vectors, or the product of matrices, as `np.dot` gives it.

        >>> Value([1, 2]).dot([3, 4]).data
        11.0
        """
        return call_numpy(np.dot, (self, other), {})

    # Shapes

    def reshape(self, *shape: Any) -> Self:
        return shapes.reshape(self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Any) -> Self:
        """The axes in the given order, or reversed."""
        is_pair = len(axes) == self.ndim == 2
        if is_pair and axes in ((0, 1), (-2, -1)):  # PyTorch would exchange them.
            raise ValueError(
                f"transpose{axes} gives the order of the axes, and so would leave this matrix as "
                "it is. To exchange them, write x.T."
            )
        return shapes.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    @property
    def T(self) -> Self:
        """The transpose: the rows become columns. More than two axes are reversed.

        >>> Value([[1, 2]]).T.tolist()
        [[1.0], [2.0]]
        """
        return shapes.transpose(self)

    def swapaxes(self, axis1: int = -1, axis2: int = -2) -> Self:
        """Two axes exchanged: by default the last two, which transposes each matrix of a batch.

        >>> Value(np.ones((5, 2, 3))).swapaxes().shape
        (5, 3, 2)
        """
        return shapes.swapaxes(self, axis1, axis2)

    mT = property(swapaxes)

    def squeeze(self, axis: Axis = None) -> Self:
        return shapes.squeeze(self, axis)

    def ravel(self) -> Self:
        """All entries in one row.

        >>> Value([[1, 2], [3, 4]]).ravel()
        Value(data=[1. 2. 3. 4.])
        """
        return shapes.reshape(self, -1)

    flatten = ravel

    def copy(self) -> Self:
        """The same numbers in a new Value, through which the gradient still flows.

        >>> tg.grad(lambda x: x * x.copy())(3.0)
        6.0
        """
        return elementwise.identity(self)

    def astype(self, dtype: Any) -> Self:
        """The same numbers as float32 or float64.

        >>> Value([1, 2]).astype(np.float32).dtype
        dtype('float32')
        """
        if np.dtype(dtype) not in PRECISIONS:
            raise TypeError(f"A Value is float32 or float64. For {np.dtype(dtype)}, convert .data.")
        return shapes.cast(self, dtype=np.dtype(dtype))


# A method that is also a function in one of these modules has that function's docstring.
for _module in (elementwise, piecewise, probabilities, reductions, shapes, special):
    for _name, _method in vars(ArrayTracer).items():
        if callable(_method) and not _method.__doc__ and _name in vars(_module):
            _method.__doc__ = vars(_module)[_name].__doc__
ArrayTracer.abs.__doc__ = piecewise.absolute.__doc__


def _is_numeric(other: object) -> bool:
    """Whether == should compare numbers. `value == None` is simply False."""
    return isinstance(other, (Tracer, int, float, np.ndarray, np.number, np.bool_, list, tuple))
