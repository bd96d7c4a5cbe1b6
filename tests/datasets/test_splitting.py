import numpy as np
import pytest

from tests.helpers import close
from tinygrad_edu import datasets


def test_a_split_keeps_rows_together_and_loses_none():
    X_train, X_test, y_train, y_test = datasets.train_test_split(np.arange(10) * 2, range(10), 0.3)
    assert len(y_test) == 3 and sorted([*y_train, *y_test]) == list(range(10))
    assert list(y_train) != sorted(y_train)
    close([*X_train, *X_test], [*y_train * 2, *y_test * 2])
    for y, share in (range(9), 0.3), (range(10), 20):
        with pytest.raises(ValueError, match="rows"):
            datasets.train_test_split(range(10), y, share)
