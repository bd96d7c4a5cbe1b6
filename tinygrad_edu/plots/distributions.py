"""Histograms of each layer's activations and gradients, which show saturation and decay."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.engine.backward import checked_seed
from tinygrad_edu.engine.inspection import BackwardPass
from tinygrad_edu.engine.node import Node
from tinygrad_edu.nn.activations import ACTIVATIONS
from tinygrad_edu.ops.arrays import Array, whole_number
from tinygrad_edu.plots import style


def histograms(loss: Value, layers: Any = None, *, ax: Any = None, bins: int = 40) -> Any:
    """Draw how each layer's activations are spread, and in a second panel their gradients.

    They are read from the graph behind `loss`, so no `backward()` is needed. `layers` lists the
    Values to show, or gives them by name. By default they are the results of all activations.
    A single `ax` takes the activations alone.

    >>> axes = plots.histograms(nn.MLP([2, 8, 1])(np.eye(2)).sum(), bins=10)
    """
    if not isinstance(loss, Value):
        raise TypeError(
            f"histograms takes the loss, not {type(loss).__name__}, as in "
            "histograms(nn.cross_entropy(model(X), y))."
        )
    whole_number("bins", bins)
    backward = BackwardPass(loss, checked_seed(loss, None))
    named = _activations(backward.order) if layers is None else _given(layers, backward.grads)
    numbers = {
        "activation": [[node.array for node in nodes] for nodes in named.values()],
        "gradient": [[backward.grads[node] for node in nodes] for nodes in named.values()],
    }
    panels = style.panels(ax, 2, (5.2, 3.8), columns=2)
    for panel, (what, arrays) in zip(panels, numbers.items(), strict=False):
        _draw(panel, list(named), [np.concatenate(a, axis=None, dtype=float) for a in arrays], bins)
        panel.set(xlabel=what, ylabel="share of the layer's entries")
    return panels[0] if ax is None else ax


def _activations(order: list[Node]) -> dict[str, list[Node]]:
    """The scalars of one layer, such as a1[0] and a1[1], go together, as do its several uses."""
    named: dict[str, list[Node]] = {}
    for node in reversed(order):
        label = str(node.label).partition("[")[0]
        is_labelled = label[:1] == "a" and label[1:].isdecimal()
        is_relu = node.primitive.name == "maximum" and len(node.edges()) == 1
        if is_labelled or is_relu or node.primitive.name in ACTIVATIONS:
            count = f" {len(named) + 1}" if node.ndim else ""
            named.setdefault(label or node.primitive.name + count, []).append(node)
    if not named:
        raise ValueError(
            "No activation function leads to this loss. Say which Values to show, as in "
            'histograms(loss, {"h1": h1, "h2": h2}).'
        )
    return named


def _given(layers: Any, reached: Mapping[Node, Any]) -> dict[str, list[Node]]:
    values = [layers] if isinstance(layers, Value) else layers
    pairs = list(values.items() if isinstance(values, Mapping) else enumerate(values, 1))
    if not pairs or not all(isinstance(value, Value) and value in reached for _, value in pairs):
        raise ValueError("layers must be Values from the same forward pass as the loss.")
    if isinstance(values, Mapping):
        return {str(name): [value] for name, value in pairs}
    return {f"{number}. {value.label}".removesuffix(". "): [value] for number, value in pairs}


def _draw(ax: Any, names: list[str], layers: list[Array], bins: int) -> None:
    finite = [entries[np.isfinite(entries)] for entries in layers]
    edges = np.histogram_bin_edges(np.concatenate(finite), bins)
    for k, (name, entries, good) in enumerate(zip(names, layers, finite, strict=True)):
        notes = [f"std {good.std():.2g}"] if good.size else []
        notes += [f"{entries.size - good.size:,} NaN or inf"] * (good.size < entries.size)
        look = {"color": style.colour(k), "linestyle": style.dashes(k), "linewidth": 1.6}
        shares = np.histogram(good, edges)[0] / max(entries.size, 1)
        ax.stairs(shares, edges, label=f"{style.as_text(name)}: {', '.join(notes)}", **look)
    ax.ticklabel_format(axis="x", scilimits=(-2, 3))
    ax.locator_params(axis="x", nbins=6)
    style.legend(ax)
