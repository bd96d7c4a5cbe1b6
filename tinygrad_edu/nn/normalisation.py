"""Layers that keep signals at one size, however deep the network.

Both bring their input to mean 0 and variance 1, then scale it by `.weight` and add `.bias`. `eps`
is added to the variance, so that equal entries do not divide by zero. They draw nothing at random,
and take `seed` only to be like the other layers.
"""

from typing import Any

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.engine.spellings import with_pytorch_keywords
from tinygrad_edu.nn.layers import precision
from tinygrad_edu.nn.module import Module
from tinygrad_edu.ops.arrays import number_up_to, whole_number
from tinygrad_edu.ops.normalisation import all_but, batch_norm, layer_norm, moments, per_channel
from tinygrad_edu.ops.op import Data
from tinygrad_edu.ops.shapes import float_operand, operand_like


class LayerNorm(Module):
    """Brings each row, of `width` entries, to mean 0 and variance 1, then scales and shifts it.

    >>> nn.LayerNorm(2, eps=0)([3.0, 7.0]).data.tolist()
    [-1.0, 1.0]
    """

    must_match = ("eps",)

    @with_pytorch_keywords
    def __init__(
        self, width: int, eps: float = 1e-5, *, dtype: Any = np.float64, seed: Any = None
    ) -> None:
        self.weight = Value(np.ones(whole_number("The width", width), precision(dtype)), label="γ")
        self.bias = Value(np.zeros_like(self.weight), label="β")
        self.eps = number_up_to("eps", eps)

    def forward(self, x: Any) -> Any:
        x = operand_like(x, self.weight.dtype)
        if x.shape[-1:] != self.weight.shape:
            raise ValueError(
                f"{self!r} got shape {x.shape}. Make its width the size of the last axis."
            )
        return layer_norm(x, self.weight, self.bias, eps=self.eps)

    def __repr__(self) -> str:
        return f"LayerNorm({len(self.weight)})"


class BatchNorm(Module):
    """Normalises each channel (axis 1) over the batch in training, and else by running averages.

    Each training batch moves `.running_mean` and `.running_var` the fraction `momentum` of the way
    to its own. With None, all batches count alike. `affine=False` leaves out weight and bias, and
    `track_running_stats=False` uses the batch's statistics in both modes.
    """

    must_match = ("eps", "ndims", "running_mean", "running_var")
    ndims: tuple[int, ...]
    layout: str

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        *,
        dtype: Any = np.float64,
        seed: Any = None,
    ) -> None:
        self.num_features = whole_number("num_features", num_features)
        self.eps = number_up_to("eps", eps)
        self.momentum = None if momentum is None else number_up_to("momentum", momentum, 1)
        ones = np.ones(num_features, precision(dtype))
        self.weight: Any = Value(ones, label="γ") if affine else None
        self.bias: Any = Value(0 * ones, label="β") if affine else None

        def statistic(start: Data) -> Any:
            return Value(start, requires_grad=False) if track_running_stats else None

        self.running_mean, self.running_var = statistic(0 * ones), statistic(ones)
        self.num_batches_tracked = statistic(0.0)

    def forward(self, x: Any) -> Any:
        own = self.running_mean if self.weight is None else self.weight
        x = float_operand(x) if own is None else operand_like(x, own.dtype)
        if x.ndim not in self.ndims or x.shape[1] != self.num_features:
            raise ValueError(
                f"{self!r} takes shape {self.layout.format(self.num_features)}, not {x.shape}. "
                "Make num_features the size of axis 1, and keep the batch axis for one sample too."
            )
        gamma, beta = self.weight, self.bias
        if gamma is None:
            gamma, beta = (np.full(x.shape[1], start, x.dtype) for start in (1, 0))
        if self.running_mean is not None and not self.training:
            scale = gamma / np.sqrt(self.running_var + self.eps)
            centred = x - per_channel(self.running_mean, x)
            return centred * per_channel(scale, x) + per_channel(beta, x)
        count = x.size // x.shape[1]
        if count < 2:
            raise ValueError(
                f"{self!r} needs more than one value for each channel to take a variance, but got "
                f"shape {x.shape}. To predict, call model.eval(). To train, use larger batches."
            )
        if self.running_mean is not None:
            self._track(x.read() if isinstance(x, Value) else x, count)
        return batch_norm(x, gamma, beta, eps=self.eps)

    def _track(self, x: Data, count: int) -> None:
        mean, _, variance = moments(x, all_but(1, x.ndim))
        self.num_batches_tracked.data = batches = self.num_batches_tracked.data + 1
        share = 1 / batches if self.momentum is None else self.momentum
        # A batch's variance around its own mean is too small by (count - 1) / count.
        unbiased = variance * (count / (count - 1))
        for running, latest in (self.running_mean, mean), (self.running_var, unbiased):
            running.data = (1 - share) * running.read() + share * latest.reshape(-1)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.num_features})"


class BatchNorm1d(BatchNorm):
    """Brings each column of a batch to mean 0 and variance 1, then scales and shifts it.

    It takes (batch, feature) or (batch, feature, length). After `eval()` it uses running averages,
    which each training batch moves by the fraction `momentum`. `eps` is added to the variance.

    >>> nn.BatchNorm1d(1)([[3.0], [7.0]]).data.round(3).tolist()
    [[-1.0], [1.0]]
    """

    ndims, layout = (2, 3), "(batch, {0}) or (batch, {0}, length)"


class BatchNorm2d(BatchNorm):
    """`BatchNorm1d` for images. All places in an image share the statistics of their channel.

    >>> nn.BatchNorm2d(1)([[[[3.0, 7.0]]]]).data.round(3).tolist()
    [[[[-1.0, 1.0]]]]
    """

    ndims, layout = (4,), "(batch, {0}, height, width)"
