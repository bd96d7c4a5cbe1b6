"""A table of learned vectors."""

from typing import Any

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.engine.spellings import with_pytorch_keywords
from tinygrad_edu.nn.layers import initial_weights
from tinygrad_edu.nn.module import Module
from tinygrad_edu.ops.arrays import whole_number
from tinygrad_edu.ops.shapes import operand


class Embedding(Module):
    """One learned vector for each of `count` tokens, as the rows of `.weight`.

    The rows start as standard normal draws. `seed` is as for `Linear`.

    >>> nn.Embedding(27, 8)([[0, 5, 5]]).shape
    (1, 3, 8)
    """

    must_match = ("weight",)

    @with_pytorch_keywords
    def __init__(
        self, count: int, width: int, *, dtype: Any = np.float64, seed: Any = None
    ) -> None:
        shape = whole_number("The number of tokens", count), whole_number("The width", width)
        self.weight = Value(initial_weights(shape, 1, dtype, seed))

    def forward(self, tokens: Any) -> Value:
        tokens, count = operand(tokens), len(self.weight)
        if tokens.dtype.kind not in "iu":
            raise TypeError(
                f"{self!r} takes tokens as plain integers, not {tokens.dtype}. "
                "Convert them with .astype(int), and do not wrap them in a Value."
            )
        # As an index, -1 would silently share the last token's row.
        if np.count_nonzero((tokens < 0) | (tokens >= count)):
            raise IndexError(
                f"{self!r} has rows for tokens 0 to {count - 1}, but got {tokens.min()} to "
                f"{tokens.max()}. Number the tokens from 0, and give the table a row for each."
            )
        return self.weight[tokens]

    def __repr__(self) -> str:
        return f"Embedding{self.weight.shape}"
