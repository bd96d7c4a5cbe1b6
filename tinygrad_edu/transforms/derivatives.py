"""grad, jvp, jacobian, hessian and hvp.

`argnums` picks the argument to differentiate by, or several as a tuple. Each may be an array, or
dicts, lists and tuples of arrays, and the derivatives come back in that structure.
"""

import itertools
from typing import Any

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.engine.mode import is_recording
from tinygrad_edu.memory import require_memory
from tinygrad_edu.ops.op import Data
from tinygrad_edu.ops.shapes import Shape, concatenate
from tinygrad_edu.transforms.calls import Argnums, Call, Function
from tinygrad_edu.transforms.forward import Pushforward
from tinygrad_edu.transforms.hessians import hessian_matrix, require_room
from tinygrad_edu.transforms.jacobians import jacobians
from tinygrad_edu.transforms.pullback import as_values


def value_and_grad(f: Function, argnums: Argnums = 0) -> Function:
    """Like `grad`, but the function returns both f's value and its gradient.

    >>> tg.value_and_grad(lambda x: x**2)(3.0)
    (9.0, 6.0)
    """
    _require_function(f)

    def value_and_gradient(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        call = Call(f, argnums, args, kwargs)
        call.require_one_number()
        gradients = call.gradients(None, call.operands)
        return call.export(call.out), call.like_arguments(map(call.export, gradients))

    return value_and_gradient


def grad(f: Function, argnums: Argnums = 0) -> Function:
    """The derivative of f, as a function. f must return one number.

    It is taken by f's first argument, or by the one at position `argnums`, or by a tuple of them.
    Plain input gives plain output, unless the result depends on a Value from outside f.

    >>> tg.grad(lambda x: x**3)(2.0), tg.grad(tg.grad(lambda x: x**3))(5.0)
    (12.0, 30.0)
    >>> tg.grad(lambda p: p["w"] * p["x"])({"w": 2.0, "x": 3.0})
    {'w': 3.0, 'x': 2.0}
    """
    both = value_and_grad(f, argnums)
    return lambda *args, **kwargs: both(*args, **kwargs)[1]


def jvp(f: Function, argnums: Argnums = 0) -> Function:
    """Forward mode: the Jacobian times a vector v, as `jvp(f)(*args, v)`.

    This is how fast f's output moves when its input moves along v. It takes one pass, however
    many outputs there are.

    >>> tg.jvp(lambda x: x**2)([1.0, 2.0, 3.0], [1.0, 0.0, 0.5]).tolist()
    [2.0, 0.0, 3.0]
    """
    _require_function(f)

    def product(*args: Any, **kwargs: Any) -> Any:
        call, directions = _call_with_vector("jvp", f, argnums, args, kwargs)
        seeds: dict[Any, Data] = {}
        for variable, v in zip(call.variables, directions, strict=True):
            seeds[variable] = seeds[variable] + v if variable in seeds else v
        tangents = Pushforward(call.order, call.operands).tangents(seeds)
        flat = tangents.get(call.out, np.zeros(call.out.shape, call.out.dtype)).reshape(-1)
        return call.like_output(lambda entries, shape: call.export(_part(flat, entries, shape)))

    return product


def hvp(f: Function, argnums: Argnums = 0) -> Function:
    """The Hessian times a vector v, as `hvp(f)(*args, v)`. It is the gradient of ∇f · v.

    The Hessian is never formed. For a tuple of `argnums`, v and the result are tuples.

    >>> tg.hvp(lambda x: (x**3).sum())([1.0, 2.0], [1.0, 0.5]).tolist()
    [6.0, 6.0]
    """
    _require_function(f)

    def product(*args: Any, **kwargs: Any) -> Any:
        call, directions = _call_with_vector("hvp", f, argnums, args, kwargs)
        call.require_one_number()
        products = call.of_gradient().gradients(concatenate(directions, None), call.operands)
        return call.like_arguments(map(call.export, products))

    return product


def jacobian(f: Function, argnums: Argnums = 0) -> Function:
    """The derivatives of f, as a function. Entry [i, j] is that of output i by input j.

    In general the shape is `output.shape + input.shape`. `argnums` is as in `grad`.

    >>> tg.jacobian(lambda v: v * v[0])([3.0, 2.0]).tolist()
    [[6.0, 0.0], [2.0, 3.0]]
    """
    _require_function(f)

    def derivatives(*args: Any, **kwargs: Any) -> Any:
        call = Call(f, argnums, args, kwargs)
        rows, columns = call.out.size, sum(variable.size for variable in call.variables)
        require_memory(
            rows * columns * call.out.dtype.itemsize,
            f"The Jacobian has {rows:,} × {columns:,} entries and",
            "Use tg.jvp or tg.grad for products with it.",
            copies=3,
        )
        matrices = jacobians(call, call.operands)
        return call.like_output(lambda entries, shape: _blocks(call, matrices, entries, shape))

    return derivatives


def hessian(f: Function, argnums: Argnums = 0) -> Function:
    """The second derivatives of f, as a function. Entry [i, j] is by inputs i and j.

    f must return one number. For a tuple of `argnums` (see `grad`), the result is a tuple of tuples
    of blocks. A Hessian that is too large for memory is refused with a MemoryError.

    >>> tg.hessian(lambda v: v[0] ** 2 * v[1])([3.0, 2.0]).tolist()
    [[4.0, 6.0], [6.0, 0.0]]
    """
    _require_function(f)

    def second_derivatives(*args: Any, **kwargs: Any) -> Any:
        call = Call(f, argnums, args, kwargs)
        call.require_one_number()
        edges = [0, *itertools.accumulate(variable.size for variable in call.variables)]
        require_room(edges[-1], max(v.dtype.itemsize for v in call.variables), copies=3)
        matrix, places = hessian_matrix(call, call.operands), list(map(slice, edges, edges[1:]))
        matrices = [matrix[:, place] for place in places] if len(places) > 1 else [matrix]
        return call.like_arguments(
            _blocks(call, matrices, place, variable.shape)
            for variable, place in zip(call.variables, places, strict=True)
        )

    return second_derivatives


def _blocks(call: Call, matrices: list[Data], rows: slice, shape: Shape) -> Any:
    """Some rows of each variable's matrix, in the variable's shape and dtype."""
    return call.like_arguments(
        call.export(_as_dtype(_part(matrix, rows, shape + variable.shape), variable))
        for matrix, variable in zip(matrices, call.variables, strict=True)
    )


def _part(x: Data, rows: slice, shape: Shape) -> Data:
    return (x if rows == slice(0, len(x)) else x[rows]).reshape(shape)


def _as_dtype(x: Data, variable: Value) -> Data:
    return x if x.dtype == variable.dtype else x.astype(variable.dtype)


def _call_with_vector(
    name: str, f: Function, argnums: Argnums, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Call, list[Data]]:
    if len(args) < 2:
        raise TypeError(f"Pass the vector after f's own arguments, as in tg.{name}(f)(x, v).")
    call = Call(f, argnums, args[:-1], kwargs)
    directions = list(map(_as_dtype, call.directions(args[-1]), call.variables))
    if is_recording() and any(isinstance(v, Value) and v.requires_grad for v in directions):
        call.is_nested, call.operands = True, as_values  # The caller may differentiate by v.
    return call, directions


def _require_function(f: Function) -> None:
    if not callable(f):
        raise TypeError(
            f"A gradient is taken of a function, as in tg.grad(f)(x), not of a {type(f).__name__}. "
            "For a result that you already have, call .backward() and read x.grad."
        )
