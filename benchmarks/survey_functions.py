"""The rarer functions, both passes beside PyTorch's, with NumPy's forward pass as the floor."""

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch.nn import functional

from benchmarks.survey_primitives import COLUMNS, ROWS, SQUARE, TORCH_SQUARE, compare
from tinygrad_edu import nn


def either(function):
    """A case that is written once, for the library `lib`."""
    return lambda x: function(np, x), lambda x: function(torch, x)


def entrywise(name):
    """On numbers between 0.2 and 0.8, which are in every domain."""
    return lambda unit: getattr(np, name)(unit), getattr(torch, name)


def on_pairs(name):
    return lambda x, y: getattr(np, name)(x, y), getattr(torch, name)


def on_matrices(function):
    """On a batch of 8 × 8 matrices that are near the identity."""
    return (
        lambda x: function(np, x.reshape(-1, 8, 8) / 20 + np.eye(8)),
        lambda x: function(torch, x.reshape(-1, 8, 8) / 20 + torch.eye(8)),
    )


LAYER_NORM = nn.LayerNorm(COLUMNS)
LAYER_NORM.weight.requires_grad = LAYER_NORM.bias.requires_grad = False
SPECIAL = "cos tan arcsin arccos arctan sinh cosh arcsinh arctanh log1p expm1 log2 log10 negative"
CASES = {
    **{name: entrywise(name) for name in SPECIAL.split()},
    **{name: on_pairs(name) for name in ["minimum", "logaddexp", "hypot", "arctan2"]},
    "min": either(lambda lib, x: lib.amin(x, 1)),
    "cumprod": either(lambda lib, x: lib.cumprod(x, 1)),
    "diff": either(lambda lib, x: lib.diff(x)),
    "trapezoid": either(lambda lib, x: lib.trapezoid(x)),
    "flip": either(lambda lib, x: lib.flip(x, (1,))),
    "roll": either(lambda lib, x: lib.roll(x, 3, 1)),
    "tile": either(lambda lib, x: lib.tile(x, (2, 1))),
    "tril": either(lambda lib, x: lib.tril(x)),
    "diagonal": either(lambda lib, x: lib.diagonal(x)),
    "tensordot": either(lambda lib, x: lib.tensordot(x, x, ([0], [0]))),
    "sort": (lambda x: np.sort(x), lambda x: x.sort().values),
    "split": (lambda x: np.split(x, 4, 1)[1], lambda x: x.chunk(4, 1)[1]),
    "pad": (lambda x: np.pad(x, 1), lambda x: functional.pad(x, (1, 1, 1, 1))),
    "sliding_window_view": (lambda x: sliding_window_view(x, 3, 1), lambda x: x.unfold(1, 3, 1)),
    "convolve": (
        lambda x: np.convolve(x.ravel(), SQUARE[0, :5], "valid"),
        lambda x: functional.conv1d(x.view(1, -1), TORCH_SQUARE[0, :5].flip(0).view(1, 1, 5))[0],
    ),
    "inv": on_matrices(lambda lib, a: lib.linalg.inv(a)),
    "det": on_matrices(lambda lib, a: lib.linalg.det(a)),
    "slogdet": on_matrices(lambda lib, a: lib.linalg.slogdet(a)[1]),
    "cholesky": on_matrices(lambda lib, a: lib.linalg.cholesky(a @ a.mT)),
    "matrix_power": on_matrices(lambda lib, a: lib.linalg.matrix_power(a, 5)),
    "LayerNorm": (lambda x: LAYER_NORM(x), lambda x: functional.layer_norm(x, (COLUMNS,))),
}


def report():
    cases = {name: (ours, theirs, ours, None) for name, (ours, theirs) in CASES.items()}
    compare(f"Rarer functions in µs, on {ROWS[0]} → {ROWS[1]} rows", cases, "NumPy, forward")
