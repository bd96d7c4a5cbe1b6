"""A model is judged on data that it was not trained on."""

from typing import Any

import numpy as np

from tinygrad_edu.nn.tables import refuse_false_features
from tinygrad_edu.ops.arrays import Array


def train_test_split(
    X: Any, y: Any, test_size: float = 0.2, seed: Any = 0
) -> tuple[Array, Array, Array, Array]:
    """Shuffle the rows and hold out the share `test_size` of them.

    Returns `X_train, X_test, y_train, y_test`, in scikit-learn's order.
    """
    refuse_false_features(X, y)  # Now, while the columns still have names.
    X, y = np.asarray(X), np.asarray(y)
    if len(X) != len(y):
        raise ValueError(f"X has {len(X)} rows but y has {len(y)}. Give one target for each row.")
    held_out = round(test_size * len(X))
    if not 0 < held_out < len(X):
        raise ValueError(
            f"test_size={test_size} of {len(X)} rows leaves one part empty. "
            "It is a share between 0 and 1, such as 0.2."
        )
    test, train = np.split(np.random.default_rng(seed).permutation(len(X)), [held_out])
    return X[train], X[test], y[train], y[test]
