"""Many picks from one tensor, under higher derivatives."""

import tracemalloc

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.helpers import close
from tinygrad_edu.engine import picks

X = np.random.default_rng(0).normal(size=(5, 4))
KEYS = [0, -1, (1, 2), np.s_[1:4, ::-2], [0, 0, 3], X > 0, (None, ..., 1), np.s_[:0], ([1, 1], 2)]


def mixed(x):
    y = tg.sin(x)
    picked = sum((x[key] ** 2 * y[key]).sum() for key in 3 * KEYS)
    return picked + (x * y).sum() + tg.where(X[0] > 0, x[0] * y[1], 0).sum()


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    "derivative",
    [
        tg.hessian(mixed),
        tg.jacobian(tg.grad(mixed)),
        tg.grad(lambda x: tg.hvp(mixed)(x, X).sum()),
    ],
)
def test_one_scatter_gives_what_the_rule_gives(derivative, dtype, monkeypatch):
    together = derivative(X.astype(dtype))
    monkeypatch.setattr(picks, "FEW", 10**9)
    np.testing.assert_allclose(together, derivative(X.astype(dtype)), 0, 1e3 * np.finfo(dtype).eps)
    assert together.dtype == dtype


def test_memory_grows_with_the_tensor_and_not_with_its_square():
    x = np.ones((300, 100))
    tracemalloc.start()
    product = tg.hvp(lambda x: sum(row**3 for row in x).sum())(x, x)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    close(product, 6 * x)
    assert peak < 60 * x.nbytes
