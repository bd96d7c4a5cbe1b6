"""Activation functions with their slopes, which the engine computes."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from tinygrad_edu import nn
from tinygrad_edu.nn.preserving import preserved
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.ops.piecewise import leaky_relu
from tinygrad_edu.plots import style
from tinygrad_edu.plots.jumps import Curve
from tinygrad_edu.transforms import value_and_grad

# With the usual α of 0.01, the leak would be thinner than the line.
CLASSIC = {
    "sign": "sign",
    "sigmoid": "sigmoid",
    "ReLU": "relu",
    "leaky ReLU, α = 0.2": functools.partial(leaky_relu, alpha=0.2),
}
TITLES = {"relu": "ReLU", "leaky_relu": "leaky ReLU", "<lambda>": "σ"}


def activations(*functions: Any, ax: Any = None, limits: Any = (-4, 4)) -> Any:
    """Draw each activation with its slope: by default sign, sigmoid, ReLU and leaky ReLU.

    Pass names or functions of a Value, or a dictionary of them by title. Each gets a panel, unless
    `ax` is a single one for all. At a jump, a filled dot shows the value on the spot.

    >>> axes = plots.activations("tanh")
    """
    low, high = style.checked_limits(limits, (-4, 4))
    z = np.linspace(low, high, 401)
    with preserved(functions, evaluate=True):
        curves = [(title, *_value_and_slope(each, z)) for title, each in _titled(functions)]
    count = len(curves)
    size = (5, 3.8) if count == 1 else (3.6, 2.8)
    panels = style.panels(ax, count, size, columns=2 if count == 4 else min(count, 3))
    for k, (title, value, slope) in enumerate(curves):
        if len(panels) == count:
            value.draw(panels[k], style.colour(0), label="σ(z)", linewidth=2.2)
            slope.draw(panels[k], style.colour(1), label="slope σ′(z)", linestyle="--")
            panels[k].set_title(title, parse_math=False)
        else:
            marks = {"marker": style.marker(k + 1), "markevery": (15 + 13 * k, 60), "markersize": 5}
            value.draw(panels[0], style.colour(k), label=style.as_text(title), **marks)
            slope.draw(panels[0], style.colour(k), linestyle="--", fillstyle="none", **marks)
    for panel in panels:
        if len(panels) < count:
            style.key(panel, "slope", linestyle="--")
        for axis_line in panel.axhline, panel.axvline:
            axis_line(0, color=style.ink(panel), linewidth=0.6, alpha=0.3, zorder=1)
        panel.set(xlabel="z", ylabel="value and slope", xlim=(low, high))
        style.legend(panel)
    return panels[0] if ax is None else ax


def _titled(functions: Any) -> list[tuple[str, nn.Activation]]:
    if len(functions) == 1 and isinstance(functions[0], Mapping | list | tuple):
        functions = functions[0]
    functions = functions or CLASSIC
    if isinstance(functions, Mapping):
        return [(str(title), nn.Activation(each)) for title, each in functions.items()]
    layers = [f if isinstance(f, nn.Activation) else nn.Activation(f) for f in functions]
    return [(_title(layer.function), layer) for layer in layers]


def _title(function: Any) -> str:
    if isinstance(function, functools.partial):
        settings = [f"{name} = {number}" for name, number in function.keywords.items()]
        return ", ".join([_title(function.func), *settings])
    name = getattr(function, "__name__", getattr(function, "name", type(function).__name__))
    name = function if isinstance(function, str) else str(name)
    return TITLES.get(name, name)


def _value_and_slope(function: nn.Activation, z: Array) -> tuple[Curve, Curve]:
    """The function gets one number at a time, so that it may branch on its input."""
    both = functools.cache(value_and_grad(function))

    def value(at: float) -> float:
        return float(style.floats(both(at)[0]).item())

    def slope(at: float) -> float:
        return np.nan if np.isnan(value(at)) else style.floats(both(at)[1]).item()

    return Curve(value, z), Curve(slope, z)
