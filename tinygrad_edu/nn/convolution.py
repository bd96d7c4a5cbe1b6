"""Layers on images, which have the shape (batch, channel, height, width), as in PyTorch."""

from typing import Any

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.engine.spellings import with_pytorch_keywords
from tinygrad_edu.nn.layers import Weighted, initial_variance, initial_weights
from tinygrad_edu.nn.module import Module
from tinygrad_edu.ops.arrays import whole_number
from tinygrad_edu.ops.convolution import conv2d_op
from tinygrad_edu.ops.op import Data, Op
from tinygrad_edu.ops.pooling import avg_pool2d_op, max_pool2d_op
from tinygrad_edu.ops.shapes import (
    concatenate,
    flatten,
    float_operand,
    operand,
    operand_like,
    stack,
)
from tinygrad_edu.ops.windows import IN_MEMORY, Pair, pad_op


def _pair(name: str, given: Any, least: int = 1) -> Pair:
    """One number for both height and width, or one for each."""
    both = given if isinstance(given, tuple | list) and len(given) == 2 else (given, given)
    return whole_number(name, both[0], least), whole_number(name, both[1], least)


def _padding(given: Any) -> Pair | str:
    if isinstance(given, str) and given not in ("same", "valid"):
        raise ValueError(f'padding must be a number, a pair, "same" or "valid", not {given!r}.')
    return given if isinstance(given, str) else _pair("padding", given, least=0)


def _check_images(name: str, x: Data, size: Pair, padding: Pair) -> None:
    if x.ndim != 4:
        raise ValueError(
            f"{name} takes images of shape (batch, channel, height, width), not {x.shape}. "
            "If each image is one row, reshape it, as in X.reshape(-1, 1, 28, 28)."
        )
    if x.shape[2] + 2 * padding[0] < size[0] or x.shape[3] + 2 * padding[1] < size[1]:
        raise ValueError(
            f"The {size[0]} × {size[1]} window of {name} does not fit into images of "
            f"{x.shape[2]} × {x.shape[3]}. Use a smaller window, more padding or less pooling."
        )


def conv2d(
    x: Data,
    weight: Data,
    bias: Data = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Any:
    """Slide kernels of shape (out, in, height, width) over images, without flipping them.

    `padding` may also be "valid" for none, or "same" to keep the images' size.

    >>> nn.conv2d([[[[1, 2, 4]]]], [[[[-1, 1]]]])
    array([[[[1., 2.]]]])
    """
    x, weight = operand(x), float_operand(weight)
    x = x if isinstance(x, Value) or x.dtype.kind == "f" else x.astype(weight.dtype)
    if weight.ndim != 4 or not weight.size or len(weight) % whole_number("groups", groups):
        raise ValueError(
            f"The weight of conv2d has shape {weight.shape}. It needs (out_channels, in_channels "
            "/ groups, height, width), with out_channels a multiple of groups."
        )
    biases = [] if bias is None else [float_operand(bias)]
    if biases and biases[0].shape != weight.shape[:1]:
        raise ValueError(f"The bias has shape {biases[0].shape}, but needs {weight.shape[:1]}.")
    if x.ndim in (3, 4) and x.shape[-3] != weight.shape[1] * groups:
        raise _wrong_channels(x.shape, weight.shape[1] * groups)
    if x.ndim == 3:  # One image.
        return conv2d(x[None], weight, bias, stride, padding, dilation, groups)[0]

    stride, dilation = _pair("stride", stride), _pair("dilation", dilation)
    tall, wide = ((n - 1) * d + 1 for n, d in zip(weight.shape[2:], dilation, strict=True))
    padding = _padding(padding)
    if padding == "same":
        if stride != (1, 1):
            raise ValueError('padding="same" needs a stride of 1. Give the padding as a number.')
        padding = (tall - 1) // 2, (wide - 1) // 2
        if x.ndim == 4 and not tall % 2 == wide % 2 == 1:  # One side needs one more.
            x = pad_op(x, widths=((0, 0), (0, 0), (0, 1 - tall % 2), (0, 1 - wide % 2)))
    padding = (0, 0) if padding == "valid" else padding
    _check_images("conv2d", x, (tall, wide), padding)
    if dilation != (1, 1):  # Zeros between the weights would be simpler, but 0 × inf is NaN.
        x = _taps_as_channels(_margin(x, padding), (tall, wide), stride, dilation)
        weight, stride, padding = weight.reshape(len(weight), -1, 1, 1), (1, 1), (0, 0)
    if groups == 1:
        return conv2d_op(x, weight, *biases, stride=stride, padding=padding)
    parts = zip(np.split(x, groups, 1), *(np.split(p, groups) for p in (weight, *biases)))  # noqa: B905
    return concatenate([conv2d_op(*part, stride=stride, padding=padding) for part in parts], 1)


def _margin(x: Data, padding: Pair) -> Data:
    """The images with zeros around them."""
    return pad_op(x, widths=((0, 0), (0, 0), *((n, n) for n in padding))) if any(padding) else x


def _taps_as_channels(x: Data, span: Pair, stride: Pair, dilation: Pair) -> Data:
    """What each weight of a dilated kernel sees is a shifted image. That becomes a channel."""
    rows, columns = (
        [slice(tap, n - reach + tap + 1, step) for tap in range(0, reach, gap)]
        for n, reach, step, gap in zip(x.shape[2:], span, stride, dilation, strict=True)
    )
    x = x.transpose(IN_MEMORY)
    seen = stack([x[across, :, down] for down in rows for across in columns], 2)
    width, channels, taps, height, batch = seen.shape
    return seen.reshape(width, channels * taps, height, batch).transpose(IN_MEMORY)


def _wrong_channels(shape: tuple[int, ...], channels: int) -> ValueError:
    if len(shape) == 3 and channels == 1:
        cure = "Give grey images their channel axis: X[:, None]."
    elif len(shape) == 4 and shape[3] == channels:
        cure = "Move the channels from the last axis to the second: X.transpose(0, 3, 1, 2)."
    else:
        cure = "Make in_channels equal to the number of channels that it receives."
    return ValueError(
        f"The convolution expects images of shape (batch, {channels}, height, width), but got "
        f"{shape}. {cure}"
    )


def _pool(op: Op, pad: Any, x: Data, size: Any, stride: Any, padding: Any) -> Any:
    x, size, (top, left) = float_operand(x), _pair("size", size), _pair("padding", padding, 0)
    if x.ndim == 3:  # One image.
        return _pool(op, pad, x[None], size, stride, padding)[0]
    if 2 * top > size[0] or 2 * left > size[1]:
        raise ValueError(f"The padding can be at most half of the window {size}, not {padding}.")
    _check_images(op.name, x, size, (top, left))
    stride = size if stride is None else _pair("stride", stride)
    return op(pad(x, (top, left)), size=size, stride=stride)


def _repeat_edges(x: Data, padding: Pair) -> Data:
    """For a maximum. A margin of -inf would tie with a real -inf, and take its gradient away."""
    top, left = padding
    x = concatenate([x[:, :, :1]] * top + [x] + [x[:, :, -1:]] * top, 2) if top else x
    return concatenate([x[..., :1]] * left + [x] + [x[..., -1:]] * left, 3) if left else x


@with_pytorch_keywords
def max_pool2d(x: Data, size: Any, stride: Any = None, padding: Any = 0) -> Any:
    """The largest entry of each window, which alone gets the gradient. The first wins a tie.

    Images have shape (batch, channel, height, width). The windows start `stride` apart, and by
    default lie side by side. `padding` adds that many rows and columns at each edge.

    >>> nn.max_pool2d(Value([[[[1, 2], [3, 6]]]]), 2).tolist()
    [[[[6.0]]]]
    """
    return _pool(max_pool2d_op, _repeat_edges, x, size, stride, padding)


@with_pytorch_keywords
def avg_pool2d(x: Data, size: Any, stride: Any = None, padding: Any = 0) -> Any:
    """The mean of each window, as laid out in `max_pool2d`. The zeros of the padding count.

    >>> nn.avg_pool2d(Value([[[[1, 2], [3, 6]]]]), 2).tolist()
    [[[[3.0]]]]
    """
    return _pool(avg_pool2d_op, _margin, x, size, stride, padding)


class Conv2d(Weighted):
    """A Linear layer that is applied to every window of an image. See `conv2d`.

    `.weight` has shape (out_channels, in_channels / groups, height, width). `init`, `dtype` and
    `seed` are as for `Linear`.

    >>> nn.Conv2d(1, 6, 5, padding=2)(np.zeros((32, 1, 28, 28))).shape
    (32, 6, 28, 28)
    """

    must_match = ("weight", "bias", "stride", "padding", "dilation", "groups")

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        bias: bool = True,
        *,
        init: str = "glorot",
        dtype: Any = np.float64,
        seed: Any = None,
    ) -> None:
        n_in = whole_number("in_channels", in_channels)
        n_out = whole_number("out_channels", out_channels)
        if n_in % whole_number("groups", groups) or n_out % groups:
            raise ValueError(f"groups={groups} must divide both {n_in} and {n_out} channels.")
        self.stride, self.dilation = _pair("stride", stride), _pair("dilation", dilation)
        self.padding = _padding(padding)
        self.groups = groups
        shape = (n_out, n_in // groups, *_pair("kernel_size", kernel_size))
        area = shape[2] * shape[3]
        variance = initial_variance(init, area * n_in // groups, area * n_out // groups)
        self.weight = Value(initial_weights(shape, variance, dtype, seed), label="W")
        self.bias = Value(np.zeros(n_out, dtype), label="b") if bias else None

    def forward(self, x: Any) -> Any:
        x = operand_like(x, self.weight.dtype)
        settings = self.stride, self.padding, self.dilation, self.groups
        z = conv2d(x, self.weight, self.bias, *settings)
        z.label = f"z{self.number or ''}"
        return z

    def __repr__(self) -> str:
        n_out, n_in, *size = self.weight.shape
        defaults = {"stride": (1, 1), "padding": (0, 0), "dilation": (1, 1), "groups": 1}
        extras = _changed(self, defaults) + ("" if self.bias is not None else ", bias=False")
        return f"Conv2d({n_in * self.groups}, {n_out}, {_short(tuple(size))}{extras})"


def _short(setting: Any) -> str:
    return repr(setting[0] if isinstance(setting, tuple) and setting[0] == setting[1] else setting)


def _changed(layer: Module, defaults: dict[str, Any]) -> str:
    """The settings that differ from their defaults, as they would be typed."""
    settings = {name: getattr(layer, name) for name in defaults}
    return "".join(f", {name}={_short(s)}" for name, s in settings.items() if s != defaults[name])


class _Pool2d(Module):
    def __init__(self, kernel_size: Any, stride: Any = None, padding: Any = 0) -> None:
        self.kernel_size = _pair("kernel_size", kernel_size)
        self.stride = self.kernel_size if stride is None else _pair("stride", stride)
        self.padding = _pair("padding", padding, least=0)

    def __repr__(self) -> str:
        extras = _changed(self, {"stride": self.kernel_size, "padding": (0, 0)})
        return f"{type(self).__name__}({_short(self.kernel_size)}{extras})"


class MaxPool2d(_Pool2d):
    """`max_pool2d` as a layer: the largest entry of each window, `kernel_size` wide and high.

    >>> nn.MaxPool2d(2)(Value([[[[1, 2], [3, 6]]]])).tolist()
    [[[[6.0]]]]
    """

    must_match = ("kernel_size", "stride", "padding")

    def forward(self, x: Any) -> Any:
        return max_pool2d(x, self.kernel_size, self.stride, self.padding)


class AvgPool2d(_Pool2d):
    """`avg_pool2d` as a layer: the mean of each window, `kernel_size` wide and high.

    >>> nn.AvgPool2d(2)(Value([[[[1, 2], [3, 6]]]])).tolist()
    [[[[3.0]]]]
    """

    must_match = ("kernel_size", "stride", "padding")

    def forward(self, x: Any) -> Any:
        return avg_pool2d(x, self.kernel_size, self.stride, self.padding)


class Flatten(Module):
    """Joins the axes from `start_dim` to `end_dim`. By default each sample becomes one row.

    >>> nn.Flatten()(np.zeros((32, 6, 5, 5))).shape
    (32, 150)
    """

    must_match = ("start_dim", "end_dim")

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        self.start_dim, self.end_dim = start_dim, end_dim

    def forward(self, x: Any) -> Any:
        return flatten(operand(x), self.start_dim, self.end_dim)

    def __repr__(self) -> str:
        return f"Flatten({_changed(self, {'start_dim': 1, 'end_dim': -1})[2:]})"
