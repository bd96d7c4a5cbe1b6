"""The rows of a data set, a few at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tinygrad_edu.ops.arrays import Array, whole_number
from tinygrad_edu.randomness import generator
from tinygrad_edu.tables.cells import FOR_FEATURES
from tinygrad_edu.tables.checks import as_numbers
from tinygrad_edu.tables.columns import columns_of, refuse_false_features, require_same_rows


def batches(X: Any, y: Any, batch_size: int, shuffle: bool = True) -> Iterator[tuple[Array, Array]]:
    """One epoch of `(X, y)` batches, of which the last may be smaller.

    Each call shuffles the rows anew by the package's stream, as each epoch of `fit` does.

    >>> [y.tolist() for _, y in datasets.batches(np.eye(3), [0, 1, 2], 2, shuffle=False)]
    [[0, 1], [2]]
    """
    X, y = as_arrays(X, y)
    size = whole_number("batch_size", batch_size)
    order = shuffled(len(X)) if shuffle else np.arange(len(X))
    return ((X[rows], y[rows]) for rows in in_pieces(order, size))


def as_arrays(X: Any, y: Any) -> tuple[Array, Array]:
    """A pandas table becomes an array of numbers, in which a missing one is NaN."""
    refuse_false_features(X, y)  # Now, while the columns still have names.
    require_same_rows(X, y)
    return as_numbers(X, "X", FOR_FEATURES) if columns_of(X) else np.asarray(X), np.asarray(y)


def shuffled(rows: int, seed: Any = None) -> Array:
    """The numbers of so many rows, in a random order."""
    return generator(seed).permutation(rows)


def in_pieces(order: Array, size: int) -> Iterator[Array]:
    return (order[start : start + size] for start in range(0, len(order), size))
