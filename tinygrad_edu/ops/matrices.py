"""Functions of a square matrix, or of each in a batch. A Gaussian's likelihood needs them."""

import operator
from typing import NamedTuple

import numpy as np

from tinygrad_edu.ops.linalg import inv, solving
from tinygrad_edu.ops.op import Data, Op
from tinygrad_edu.ops.shapes import broadcast_to, swapaxes


def _log_det_rule(grad: Data, out: Data, a: Data) -> Data:
    return grad[..., None, None] * swapaxes(inv(a))


log_det = Op("logabsdet", lambda a: np.linalg.slogdet(a).logabsdet, _log_det_rule)
det = Op("det", np.linalg.det, lambda grad, out, a: _log_det_rule(grad * out, out, a))
det_sign = Op("det_sign", lambda a: np.linalg.slogdet(a).sign.astype(np.int8))


class SignAndLog(NamedTuple):
    """A determinant as sign * exp(logabsdet). The sign has no slope, and is plain data."""

    sign: Data
    logabsdet: Data


def slogdet(a: Data) -> SignAndLog:
    """The determinant in a form that cannot overflow."""
    return SignAndLog(det_sign(a), log_det(a))


def _cholesky_rule(grad: Data, L: Data, a: Data) -> Data:
    # From a = L Lᵀ follows dL = L (lower ⊙ L⁻¹ da L⁻ᵀ). This is that map, transposed.
    n = a.shape[-1]
    lower = np.tri(n, dtype=a.dtype) - np.eye(n, dtype=a.dtype) / 2
    upper_factor = swapaxes(L)
    half = solving(upper_factor, swapaxes(solving(upper_factor, lower * (upper_factor @ grad))))
    return lower * (half + swapaxes(half))  # NumPy reads only the lower triangle of a.


cholesky = Op("cholesky", np.linalg.cholesky, _cholesky_rule)


def matrix_power(a: Data, n: int) -> Data:
    """a @ a @ ... with n factors, by repeated squaring."""
    if operator.index(n) < 0:
        return matrix_power(inv(a), -n)
    if n == 0:
        return broadcast_to(np.eye(a.shape[-1], dtype=a.dtype), a.shape)
    if n == 1:
        return a
    root = matrix_power(a, n // 2)
    return root @ root @ a if n % 2 else root @ root
