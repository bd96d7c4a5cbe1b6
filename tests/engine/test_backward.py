"""Walking the graph."""

import tracemalloc

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.helpers import close, gradient
from tinygrad_edu import Value


def test_deep_graph():
    x = tg.Value(3.0)
    y = x
    for _ in range(20_000):
        y = y * 1.0001
    y.backward()
    close(x.grad, 1.0001**20_000)
    del y  # Freeing the chain must not overflow the stack either.


def test_shared_subexpressions():
    # 2**60 paths lead back to x, so each node has to be visited once, not once a path.
    x = tg.Value(1.0)
    y = x
    for _ in range(60):
        y = y + y
    y.backward()
    close(x.grad, 2.0**60)
    # Equal numbers are still different variables.
    close(gradient(lambda a, b: a * a * b, 2.0, 2.0), [8.0, 4.0])


def test_repeated_backward():
    x = tg.Value(2.0)
    h = x * x
    y = h * 3.0 + 1.0
    y.backward()
    y.backward()
    close(x.grad, 24.0)  # A leaf adds up both passes.
    close(h.grad, 3.0)  # An intermediate holds the latest.


def test_two_outputs_share_a_trunk():
    x = tg.Value(3.0)
    h = x * x
    first, second = h * 2.0, h * 5.0
    first.backward()
    x.zero_grad()
    second.backward()
    close(x.grad, 30.0)


def test_seeds():
    x = tg.Value([1.0, 2.0, 3.0])
    y = x * x
    with pytest.raises(ValueError):
        y.backward()
    close(x.grad, [0.0, 0.0, 0.0])
    y.backward(np.array([1.0, 0.0, -2.0]))
    close(x.grad, [2.0, 0.0, -12.0])


def test_detach_and_constants():
    x = tg.Value(3.0)
    c = tg.Value(2.0, requires_grad=False)
    (c * x * (x * x).detach()).backward()
    close(x.grad, 18.0)


def test_baydin_table_3():
    x1, x2 = Value(2.0), Value(5.0)
    y = x1.log() + x1 * x2 - x2.sin()
    y.backward()
    close([y.data, x1.grad, x2.grad], [11.652, 5.5, 1.716], atol=5e-4)


def test_cs231n_neuron():
    w = Value([2.0, -3.0, -3.0])
    y = 1 / (1 + np.exp(-(w[0] * -1 + w[1] * -2 + w[2])))
    y.backward()
    close([y.data, *w.grad], [0.73, -0.20, -0.39, 0.20], atol=5e-3)


def test_bad_starts():
    x = Value([1.0, 2.0])
    with pytest.raises(ValueError, match=r"\(3,\).*\(2,\)"):
        x.backward([1.0, 2.0, 3.0])
    with pytest.raises(RuntimeError, match="no_grad"):
        x.detach().sum().backward()


def test_a_leaf_or_a_single_entry_can_be_the_root():
    x = Value([[3.0]])
    x.backward()
    (x * x).backward()
    close(x.grad, [[7.0]])


def test_indexing_mixes_with_other_uses():
    def f(x):
        h = x * 2
        return h[0] + (h + h).sum() + h[[0, 0]].sum() + (h + 1).sum() + x[1]

    close(gradient(f, [1.0, 1.0]), [12.0, 7.0])


def test_indexing_in_a_loop_keeps_no_copies():
    x = Value(np.ones(100_000))  # 0.8 MB
    x.data[0] = 2.0
    tracemalloc.start()
    entries = [x[i] for i in range(200)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400_000
    sum(entries).backward()
    assert x.grad.sum() == 200
