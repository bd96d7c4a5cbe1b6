"""Backpropagation through an MLP as it is derived by hand: the four δ equations, in plain NumPy.

Nothing here comes from the engine, so the two cannot share a mistake. Samples are rows, which turns
the textbook's W a into a @ W.T.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tinygrad_edu.watching import note

Array: TypeAlias = np.ndarray[Any, Any]
Curve: TypeAlias = Callable[[Array], Array]


class LayerTrace(NamedTuple):
    """One layer's share of a forward and a backward pass."""

    z: Array
    a: Array
    delta: Array  # ∂L/∂z, with one row for each sample. Under a mean, it includes the 1/N.
    grad_weight: Array
    grad_bias: Array


def _sigmoid(z: Array) -> Any:
    return np.exp(-np.logaddexp(0, -z))


def _cdf(z: Array) -> Any:
    return np.vectorize(math.erfc)(-z / math.sqrt(2)) / 2


# σ and σ′.
ACTIVATIONS: dict[str | None, tuple[Curve, Curve]] = {
    None: (lambda z: z, np.ones_like),
    "identity": (lambda z: z, np.ones_like),
    "sign": (lambda z: np.where(z >= 0, 1.0, -1.0), np.zeros_like),
    "sigmoid": (_sigmoid, lambda z: _sigmoid(z) * _sigmoid(-z)),
    "tanh": (np.tanh, lambda z: 1 - np.tanh(z) ** 2),
    "relu": (lambda z: np.maximum(z, 0), lambda z: np.where(z > 0, 1.0, 0.0)),
    "leaky_relu": (lambda z: np.maximum(0.01 * z, z), lambda z: np.where(z > 0, 1.0, 0.01)),
    "softplus": (lambda z: np.logaddexp(0, z), _sigmoid),
    "gelu": (lambda z: z * _cdf(z), lambda z: _cdf(z) + z * np.exp(-z * z / 2) / math.tau**0.5),
}


def _softmax_minus_one_hot(a: Array, y: Array) -> Any:
    if not np.isin(y, np.arange(a.shape[-1])).all():
        raise ValueError(f"Class labels must be whole numbers from 0 to {a.shape[-1] - 1}.")
    softmax = np.exp(a - np.logaddexp.reduce(a, axis=-1, keepdims=True))
    return softmax - np.eye(a.shape[-1])[y.astype(int)]


# ∂L/∂a for the summed loss, and whether its mean is over all entries or over the samples.
LOSSES: dict[str, tuple[Callable[[Array, Array], Array], bool]] = {
    "half_squared_error": (lambda a, y: a - y, False),
    "mse_loss": (lambda a, y: 2 * (a - y), True),
    "cross_entropy": (_softmax_minus_one_hot, False),
    "binary_cross_entropy_with_logits": (lambda a, y: _sigmoid(a) - y, True),
}


def backprop_by_hand(
    parameters: Sequence[Any],
    activations: Sequence[str | tuple[Curve, Curve] | None],
    x: Any,
    y: Any,
    loss: str = "half_squared_error",
    reduction: str = "mean",
) -> list[LayerTrace]:
    """Each layer's z, a, δ and gradients, from the δ equations.

    `parameters` are the arrays W1, b1, W2, b2 and so on. Each layer has one activation: a name,
    None, or a pair of functions (σ, σ′). `x` is one sample or a batch of rows, and `loss` is the
    name of a loss in `nn`.

    >>> (layer,) = check.backprop_by_hand([[[2.0]], [1.0]], [None], x=[3.0], y=[5.0])
    >>> layer.z, layer.delta, layer.grad_weight
    (array([7.]), array([2.]), array([[6.]]))
    """
    note("backprop_by_hand")
    if len(parameters) != 2 * len(activations):
        raise ValueError(
            f"Got {len(parameters)} parameters and {len(activations)} activation(s). Each layer "
            "needs W, b and an activation, which is None for logits."
        )
    if reduction not in ("mean", "sum"):
        raise ValueError(f'reduction must be "mean" or "sum", not {reduction!r}.')
    W, b = ([np.asarray(p, float) for p in parameters[start::2]] for start in (0, 1))
    curves = [f if isinstance(f, tuple) else _look_up(ACTIVATIONS, f) for f in activations]
    loss_slope, mean_is_over_entries = _look_up(LOSSES, loss)

    # Forward: z = W a + b, a = σ(z). The input is a[0], so layer i reads a[i] and gives a[i + 1].
    a, z = [np.asarray(x, float)], []
    for i, (sigma, _) in enumerate(curves):
        if W[i].ndim != 2 or (a[i].shape[-1:], b[i].shape) != (W[i].shape[1:], W[i].shape[:1]):
            raise ValueError(
                f"In layer {i + 1}, W has shape {W[i].shape}, b {b[i].shape} and the input "
                f"{a[i].shape}. They need (n_out, n_in), (n_out,) and rows of n_in numbers."
            )
        z.append(a[i] @ W[i].T + b[i])
        a.append(sigma(z[i]))

    y = np.asarray(y, float)
    needed = a[-1].shape[:-1] if loss == "cross_entropy" else a[-1].shape
    if y.shape != needed:
        raise ValueError(f"y has shape {y.shape}, but {loss} needs shape {needed} here.")
    grad_a = loss_slope(a[-1], y)
    if reduction == "mean":
        grad_a = grad_a / (a[-1].size if mean_is_over_entries else len(np.atleast_2d(a[-1])))

    layers = []
    for i, (_, sigma_prime) in reversed(list(enumerate(curves))):
        delta = grad_a * sigma_prime(z[i])  # (1) in the last layer, (2) in the others
        grad_weight = np.atleast_2d(delta).T @ np.atleast_2d(a[i])  # (3), summed over the samples
        grad_bias = np.atleast_2d(delta).sum(axis=0)  # (4)
        grad_a = delta @ W[i]  # Wᵀδ, for (2) in the layer before
        layers.append(LayerTrace(z[i], a[i + 1], delta, grad_weight, grad_bias))
    return layers[::-1]


def _look_up(table: dict[Any, Any], name: Any) -> Any:
    if name not in table:
        raise ValueError(f"No formula for {name!r}. Use one of: {', '.join(map(repr, table))}.")
    return table[name]
