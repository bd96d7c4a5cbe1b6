"""Layer normalisation."""

import numpy as np
import pytest

from tests.helpers import close
from tinygrad_edu import nn


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_each_row_is_normalised_then_scaled_and_shifted(dtype):
    norm = nn.LayerNorm(2, dtype=dtype)
    norm.weight.data, norm.bias.data = [2, 3], [10, 20]
    out = norm([[1.0, 5.0], [7.0, 7.0]])
    assert out.dtype == dtype
    close(out.data, [[8, 23], [10, 20]], rtol=1e-5)


def test_a_width_of_one_is_not_broadcast():
    with pytest.raises(ValueError, match=r"LayerNorm\(2\) got shape \(2, 1\)"):
        nn.LayerNorm(2)([[1.0], [2.0]])
