"""Indexing, broadcasting, axes and products."""

import numpy as np

from tests.helpers import close, gradient


def test_repeated_indices():
    weights = np.array([1.0, 10.0, 100.0, 1000.0])
    close(gradient(lambda x: (x[[0, 2, 0, -3]] * weights).sum(), np.ones(3)), [1101.0, 0.0, 10.0])


def test_slices_masks_and_empty_selections():
    close(gradient(lambda x: (x[::-2] * np.array([1.0, 2.0])).sum(), np.ones(4)), [0, 2, 0, 1])
    close(gradient(lambda x: (x[x > 0] ** 2).sum(), [-1.0, 2.0, 3.0]), [0.0, 4.0, 6.0])
    close(gradient(lambda x: x[x > 9].sum(), [1.0, 2.0]), [0.0, 0.0])


def test_broadcasting():
    column, row, scalar = gradient(
        lambda c, r, s: (c * r + s).sum(), [[1.0], [2.0], [3.0]], [10.0, 20.0, 30.0], 0.5
    )
    close(column, [[60.0], [60.0], [60.0]])
    close(row, [6.0, 6.0, 6.0])
    close(scalar, 9.0)


def test_reduction_axes():
    # On a square or a cube, restoring the wrong axis raises no shape error.
    w = np.array([1.0, 10.0])
    close(gradient(lambda x: (x.sum(axis=-1) * w).sum(), np.ones((2, 2))), [[1, 1], [10, 10]])
    got = gradient(lambda x: (x.mean(axis=(2, 0)) * w).sum(), np.ones((2, 2, 2)))
    close(got, [[[0.25, 0.25], [2.5, 2.5]]] * 2)


def test_matmul_with_vectors():
    m, v, w = np.array([[1.0, 2.0], [3.0, 4.0]]), np.array([5.0, 7.0]), np.array([1.0, 10.0])
    dm, dv = gradient(lambda m, v: ((m @ v) * w).sum(), m, v)
    close(dm, [[5.0, 7.0], [50.0, 70.0]])
    close(dv, [31.0, 42.0])
    close(gradient(lambda v: v @ v, v), [10.0, 14.0])


def test_batched_matmul():
    a = np.arange(12.0).reshape(2, 1, 2, 3)
    b = np.arange(18.0).reshape(3, 3, 2)
    w = np.arange(24.0).reshape(2, 3, 2, 2)
    da, db = gradient(lambda a, b: ((a @ b) * w).sum(), a, b)
    close(da, np.einsum("pqik,qjk->pij", w, b)[:, None])
    close(db, np.einsum("pqik,pij->qjk", w, a[:, 0]))


def test_axis_permutations():
    # A 3-cycle is not its own inverse, and -1 sorts before 0.
    w = np.arange(8.0).reshape(2, 2, 2)
    got = gradient(lambda x: (x.transpose((-1, 0, 1)) * w).sum(), np.ones((2, 2, 2)))
    close(got, w.transpose(1, 2, 0))


def test_joining_and_running_sums():
    w = np.array([[1.0, 2.0, 4.0, 8.0, 16.0]])
    got = gradient(
        lambda x: (np.concatenate([x, np.zeros((1, 1)), x], axis=-1) * w).sum(), [[1.0, 1.0]]
    )
    close(got, [[9.0, 18.0]])
    close(gradient(lambda x: np.cumsum(x, axis=0).sum(), np.ones((3, 2))), [[3, 3], [2, 2], [1, 1]])


def test_einsum():
    close(gradient(lambda m: np.einsum("ii->", m), np.ones((2, 2))), np.eye(2))
    # j belongs to one operand only and is summed away.
    dm, dv = gradient(lambda m, v: np.einsum("ij,i->", m, v), [[1.0, 2.0], [3.0, 4.0]], [5.0, 6.0])
    close(dm, [[5.0, 5.0], [6.0, 6.0]])
    close(dv, [3.0, 7.0])
