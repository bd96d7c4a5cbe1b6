"""A first layer that puts the columns of a table on one scale."""

from typing import Any

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.nn.layers import precision
from tinygrad_edu.nn.module import Module
from tinygrad_edu.nn.notes import notes_of
from tinygrad_edu.ops.shapes import operand
from tinygrad_edu.tables.checks import features
from tinygrad_edu.tables.columns import columns_of


class Standardize(Module):
    """(x - mean) / spread for each column, with the figures of the training inputs X.

    They are saved with the model. To load them, pass the number of columns in place of X.

    >>> nn.Standardize([[1, 5], [3, 5]])([[4, 5]]).data.tolist()
    [[2.0, 0.0]]
    """

    must_match = ("mean.shape",)

    def __init__(self, X: Any, *, dtype: Any = np.float64) -> None:
        rows = np.zeros((1, X)) if isinstance(X, int) else features(X).astype(float)
        # A constant column has no spread to divide by, though rounding may give it a tiny one.
        varies = np.ptp(rows, axis=0) > 1e-14 * abs(rows).max(axis=0)
        spread = np.where(varies, rows.std(axis=0), 1)
        self.mean = Value(rows.mean(axis=0).astype(precision(dtype)), requires_grad=False)
        self.spread = Value(spread.astype(dtype), requires_grad=False)
        notes_of(self).columns = columns_of(X)

    def forward(self, x: Any) -> Any:
        x, shape = operand(x), self.mean.shape
        if x.shape[x.ndim - len(shape) :] != shape:
            raise ValueError(
                f"{self!r} got shape {x.shape}. Pass the columns that it was made for."
            )
        x = x if isinstance(x, Value) else x.astype(self.mean.dtype, copy=False)
        return (x - self.mean) / self.spread

    def __repr__(self) -> str:
        return f"Standardize({self.mean.size})"
