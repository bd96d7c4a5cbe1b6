"""NumPy's functions keep their meaning on Values, and their gradients are right."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import tinygrad_edu as tg
from tests.helpers import close, generators
from tinygrad_edu import Value
from tinygrad_edu.ops.numpy_names import NUMPY_FUNCTIONS

X = np.random.default_rng(0).uniform(0.1, 0.9, (3, 4))
UFUNCS = [f for f in NUMPY_FUNCTIONS if isinstance(f, np.ufunc) and f is not np.matmul]
REDUCTIONS = [np.sum, np.mean, np.max, np.min, np.amax, np.amin, np.prod, np.var, np.std]
EXPRESSIONS = """
np.cumsum(x); np.cumsum(x, axis=-1); np.cumprod(x); np.cumprod(x - x[0, 1], 1)
np.var(x, 0, ddof=1); np.std(x, axis=-1, ddof=1); np.diff(x); np.diff(x, 2, axis=0)
np.reshape(x, (2, -1)); np.ravel(x); np.transpose(x[None], (2, 0, -2)); np.swapaxes(x[None], 0, -1)
np.squeeze(x[None, :, :1], -1); np.expand_dims(x, (0, -1)); np.moveaxis(x[None], 0, -1); np.copy(x)
np.atleast_1d(x[0, 0]); np.atleast_2d(x[0]); np.broadcast_to(x[:, None], (2, 3, 5, 4))
np.stack([x, X], -1); np.stack([x[0, 0], 2.0]); np.concatenate([x, X], None); np.append(x, 1.0)
np.hstack([x, x]); np.hstack([x[0], 1.0]); np.vstack([x, x[0]]); np.column_stack([x[:, 0], x])
np.flip(x); np.fliplr(x); np.flipud(x); np.roll(x, 2, 1); np.tile(x, (2, 2)); np.repeat(x, 2, 0)
np.take(x, [0, 0, 5]); np.take_along_axis(x, np.array([[1], [0], [1]]), 1); np.delete(x, 1, 0)
np.split(x, 2, axis=1)[1]; np.array_split(x, 2)[0]; np.sort(x); np.sort(x, 0); np.sort(x, None)
np.diagonal(x, 1); np.diag(x); np.diag(x[0], -1); np.tril(x); np.triu(x, 1); np.trace(x)
np.pad(x, 1); np.pad(x, ((0, 1), (2, 0)), mode='reflect')
np.where(x > 0.5, x, -x); np.where(X > 0.5, 1, x); np.where(x - 1, x, 2); np.where(x > 0.5)[1]
np.clip(x, 0.3, 0.6); np.clip(x, None, x[0]); np.clip(x, a_min=0.5, a_max=None); np.sign(x - x)
np.matmul(x, x.T); np.dot(x, x[0]); np.dot(x[0], x[1]); np.dot(2.0, x); np.dot(X.T, x)
np.inner(x, x); np.outer(x, x[0]); np.tensordot(x, x)
np.tensordot(x, x, ([0], [0])); np.tensordot(x, x, 0); np.einsum('ij,kj', x, x); np.einsum('ba', x)
np.einsum('...i,...i->...', x[:, None], x); np.einsum('i...', x); np.einsum('ii->i', x[:, :3])
np.einsum('ij, jk -> ik', x, X.T, optimize=True); np.einsum(',i', x[0, 0], x[1])
np.linalg.norm(x); np.linalg.norm(x, axis=-1, keepdims=True); np.linalg.norm(x, 'fro')
np.linalg.norm(x, 1); np.linalg.norm(x, -np.inf); np.linalg.norm(x[0], 1); np.linalg.norm(x, 3, 0)
np.linalg.norm(x[0], np.inf); np.linalg.solve(x[:, :3], x[:, 3]); np.linalg.solve(X[:, :3], x)
np.linalg.inv(x[:, :3]); np.shape(x); np.ndim(x); np.size(x, 1); np.argmax(x, axis=1); np.argmin(x)
np.argsort(x); np.nonzero(x)[0]; np.count_nonzero(x); np.any(x); np.all(x, 0); np.isclose(X, x + 1)
np.allclose(x, x, atol=0); np.array_equal(x, x); np.zeros_like(x); np.ones_like(x, dtype=int)
np.full_like(x, 3.0); np.empty_like(x).shape
np.linalg.det(x[:, :3]); np.linalg.slogdet(x[:, :3])[1]; int(np.linalg.slogdet(-x[:, 1:]).sign)
np.linalg.cholesky(x @ x.T + np.eye(3)); np.linalg.matrix_power(x[:, :3], 5); x[None].mT
np.linalg.matrix_power(x[:, 1:], -2); np.linalg.matrix_power(x[None, :, 1:], 0); x.swapaxes(0, 1)
np.matrix_transpose(x[None]); np.hsplit(x, 2)[1]; np.vsplit(x, 3)[2]; x.argmax(1, keepdims=True)
np.lib.stride_tricks.sliding_window_view(x, (2, 3)); np.pad(x, 1, constant_values=-3)
np.convolve(x[0], x[1, :3]); np.convolve([1, 2], x[0], 'same'); np.convolve(x[0], X[1], 'same')
np.convolve(x[0, :3], x[1], 'valid'); np.polyval(x[0], X); np.polyval([1, 2, 3], x); np.average(x)
np.average(x, 0, x[:, 0]); np.average(x, weights=x); np.average(x[None], (2, 1), X.T, keepdims=True)
np.trapezoid(x); np.trapezoid(x, x[:, 0], axis=0); np.trapezoid(x, X); np.trapezoid(x[0], dx=0.1)
np.add.outer(x, x[0]); np.subtract.outer([1, 2], x); np.multiply.outer(x[0], 2.0)
"""
EXPRESSIONS = EXPRESSIONS.strip().replace("\n", "; ").split("; ")


def same_as_numpy(f, x):
    got, want = f(Value(x)), f(x)
    if isinstance(got, Value):
        close(got.data, want, rtol=1e-11, atol=1e-14)
        report = tg.gradcheck(f, x)
        assert report, report
    else:
        np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize("ufunc", UFUNCS, ids=lambda f: f.__name__)
def test_ufuncs(ufunc):
    same_as_numpy(lambda x: ufunc(*[x, x[::-1, :1] + 0.05][: ufunc.nin]), X)
    same_as_numpy(lambda x: ufunc(*[0.7, x][-ufunc.nin :]), np.float64(0.3))


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_functions(expression):
    same_as_numpy(eval(f"lambda x: {expression}"), X)


@pytest.mark.parametrize("reduction", REDUCTIONS, ids=lambda f: f.__name__)
@settings(max_examples=25)
@given(st.data(), hnp.array_shapes(max_side=3), st.booleans(), generators)
def test_reductions_over_any_axes(reduction, data, shape, keepdims, rng):
    one_axis = st.integers(-len(shape), len(shape) - 1)
    axis = data.draw(st.none() | one_axis | hnp.valid_tuple_axes(len(shape)))
    same_as_numpy(lambda x: reduction(x, axis=axis, keepdims=keepdims), rng.normal(size=shape))


def test_every_listed_function_is_tested():
    untested = set(NUMPY_FUNCTIONS) - {*UFUNCS, *REDUCTIONS}
    assert not [f for f in untested if f".{f.__name__}(" not in " ".join(EXPRESSIONS)]


@pytest.mark.parametrize(
    "call, name",
    [
        (lambda x: np.cbrt(x), "np.cbrt"),
        (lambda x: np.median(x), "np.median"),
        (lambda x: np.linalg.eigvals(x), "np.linalg.eigvals"),
        (lambda x: np.linalg.norm(x, 2), "np.linalg.norm"),
        (lambda x: np.add.reduce(x), "np.add.reduce"),
        (lambda x: np.exp(x, where=X > 0), "np.exp"),
        (lambda x: np.add(X, x, out=X.copy()), "np.add"),
        (lambda x: np.sum(x, dtype=int), "np.sum"),
        (lambda x: np.pad(x, 1, mode="mean"), "np.pad"),
        (lambda x: np.pad(x, 1, constant_values=(3, 4)), "np.pad"),
        (lambda x: np.logaddexp.reduce(x), "Write tg.logsumexp"),
        (lambda x: np.frompyfunc(round, 1, 1)(x), "^round"),
        (lambda x: np.allclose(x, b=x), "by position"),
        (lambda x: np.full_like(x, x[0, 0]), "Value|result"),
    ],
)
def test_what_has_no_rule_is_refused_by_name(call, name):
    with pytest.raises(TypeError, match=name):
        call(Value(X))


def test_dot_with_a_stack_of_matrices():
    stack = np.stack([X.T, 2 * X.T])
    close(np.dot(Value(X), stack).data, np.einsum("ij,sjk->isk", X, stack))
