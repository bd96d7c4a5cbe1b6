"""Forward computations that NumPy is slow or unsafe at when they are written the obvious way.

The quick routes are for plain arrays. Values and the compiler's stand-ins take the obvious one.
"""

import math
from typing import Any

import numpy as np

from tinygrad_edu.ops.arrays import Array

MANY = 500  # With fewer entries, a further call into NumPy costs more than a quick route saves.


def _is_large(x: Any) -> bool:
    return type(x) is np.ndarray and x.size >= MANY and x.dtype.kind == "f"


def limited(extreme: np.ufunc, x: Any, bound: Any) -> Any:
    """np.maximum(x, bound) or np.minimum, which are three times as fast on two whole arrays."""
    if not (_is_large(x) and type(bound) in (int, float)):
        return extreme(x, bound)
    out = np.empty_like(x)
    out.fill(bound)
    return extreme(x, out, out=out)


def raised(x: Any, n: Any) -> Any:
    """x ** n. For a negative x, NumPy's power takes as long as a hundred multiplications."""
    if type(x) is not np.ndarray or x.dtype.kind != "f" or type(n) is not int or not 1 <= n <= 8:
        return x**n
    product = x if n == 1 else x * x  # The slope of a square needs x ** 1, and no copy.
    for _ in range(n - 2):
        product *= x
    return product


def logistic(x: Any) -> Any:
    """1 / (1 + exp(-x)). From 40 on that rounds to 1, and so exp need never overflow."""
    odds = np.exp(limited(np.minimum, x, 40.0))
    odds /= 1.0 + odds
    return odds


def softplus_excess(x: Any) -> Any:
    """How far log(1 + exp(x)) lies above max(x, 0). It is at most log 2, and cannot overflow."""
    return np.log1p(np.exp(-np.abs(x)))


def smooth_ramp(x: Any) -> Any:
    """log(1 + exp(x))."""
    return limited(np.maximum, x, 0.0) + softplus_excess(x)


def add_rows(total: Array, rows: Array, values: Any) -> None:
    """np.add.at(total, rows, values), which is six times as fast if all three are vectors."""
    if total.flags.c_contiguous and _is_large(values):
        if total.ndim > 1:
            width = math.prod(total.shape[1:])
            rows = rows.astype(np.intp).reshape(-1, 1) * width + np.arange(width)
        total, rows, values = total.reshape(-1), rows.reshape(-1), values.reshape(-1)
    np.add.at(total, rows, values)
