import numpy as np
import pytest

from tests.helpers import close
from tinygrad_edu.check import finite_differences


def test_the_error_falls_with_the_square_of_the_step():
    coarse, fine = (finite_differences(np.exp, 0.0, step) - 1 for step in (1e-2, 1e-3))
    close(coarse / fine, 100, rtol=1e-3)


def test_bad_input():
    with pytest.raises(ValueError, match="one number"):
        finite_differences(np.exp, [1.0, 2.0])
    with pytest.raises(ValueError, match="larger"):
        finite_differences(np.sin, 1e20)
