"""The table of learned vectors."""

import numpy as np
import pytest

from tests.helpers import close
from tinygrad_edu import Value, nn


def test_a_row_gets_the_gradient_of_each_use():
    table = nn.Embedding(3, 2, dtype=np.float32, seed=0)
    out = table([[2, 0], [2, 2]])
    out.sum().backward()
    assert out.dtype == np.float32
    close(out.data[0], table.weight.data[[2, 0]])
    close(table.weight.grad, [[1, 1], [0, 0], [3, 3]])


@pytest.mark.parametrize(
    "tokens, error, words",
    [
        ([0, -1], IndexError, "0 to 2, but got -1 to 0"),
        (3, IndexError, "0 to 2, but got 3"),
        ([1.0], TypeError, "astype"),
        ([True, False, True], TypeError, "not bool"),
        (Value([1]), TypeError, "do not wrap"),
    ],
)
def test_what_is_no_token_is_refused(tokens, error, words):
    with pytest.raises(error, match=words):
        nn.Embedding(3, 2, seed=0)(tokens)
