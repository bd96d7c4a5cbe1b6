"""A model is judged on data that it was not trained on."""

from typing import Any

import numpy as np

from tinygrad_edu.datasets.batching import as_arrays, shuffled
from tinygrad_edu.ops.arrays import Array


def train_test_split(
    X: Any, y: Any, test_size: float = 0.2, seed: Any = 0
) -> tuple[Array, Array, Array, Array]:
    """Shuffle the rows and hold out the share `test_size` of them.

    Returns `X_train, X_test, y_train, y_test`, in scikit-learn's order. A pandas table becomes an
    array of numbers, in which a missing one is NaN.

    >>> [len(part) for part in datasets.train_test_split(*datasets.moons(50))]
    [80, 20, 80, 20]
    """
    X, y = as_arrays(X, y)
    if not len(X):
        raise ValueError("X has no rows. After dropna(), one empty column is enough to cause that.")
    held_out = round(test_size * len(X))
    if not 0 < held_out < len(X):
        raise ValueError(
            f"test_size={test_size} of {len(X)} rows leaves one part empty. "
            "It is a share between 0 and 1, such as 0.2."
        )
    test, train = np.split(shuffled(len(X), seed), [held_out])
    return X[train], X[test], y[train], y[test]
