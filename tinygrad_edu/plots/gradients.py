"""The size of the gradient in each layer, which shows where it vanishes or explodes."""

from typing import Any

import numpy as np

from tinygrad_edu import nn
from tinygrad_edu.engine import Value
from tinygrad_edu.plots import scale, style
from tinygrad_edu.state.walk import has_attributes, walk

MOST_NAMED = 20


def gradient_sizes(model: Any, *, ax: Any = None) -> Any:
    """Draw the root mean square of each layer's `.grad`, on a log scale. Call `backward()` first.

    Unlike the norm, that does not grow with a layer's width. `model` may also be a dictionary of
    models to compare.

    >>> model = nn.MLP([2, 4, 4, 2])
    >>> nn.cross_entropy(model([[0.5, -1.0]]), [1]).backward()
    >>> ax = plots.gradient_sizes(model)
    """
    models = {name: _sizes(each, name) for name, each in style.by_name(model, "model").items()}
    names = max(map(list, models.values()), key=len)

    ax = style.axes(ax, (6, 4))
    ax.set(ylabel="gradient size (root mean square)", yscale="log")
    for k, (name, sizes) in enumerate(models.items()):
        look = {"color": style.colour(k), "marker": style.marker(k), "label": style.as_text(name)}
        scale.curve(
            ax, np.array(list(sizes.values())), **look, markersize=6 if len(names) < 40 else 3
        )
    scale.count_along(ax, "layer", len(names))
    if len(names) <= MOST_NAMED:
        _name_layers(ax, names, all(list(sizes) == names for sizes in models.values()))
    low, high = ax.get_ylim()
    if high < 120 * low:  # Zoomed in, a healthy net would look as steep as a failing one.
        middle = np.sqrt(low * high)
        ax.set_ylim(middle / 11, middle * 11)
    style.legend(ax)
    return ax


def _name_layers(ax: Any, names: list[str], are_shared: bool) -> None:
    """A stack's layers go by their numbers, and others by the attributes that hold them."""
    places = range(1, len(names) + 1)
    if are_shared and not all(name.startswith("layers[") for name in names):
        labels = [style.as_text(name) for name in names]
        ax.set_xticks(places, labels, rotation=30, ha="right", rotation_mode="anchor")
    else:
        ax.set_xticks(places)


def _sizes(model: Any, name: Any) -> dict[str, float]:
    """Each layer's name and size of gradient, in the order of `model.parameters()`."""
    if not isinstance(model, nn.Module):
        raise TypeError(
            f"Pass an nn.Module, or several by name, as in {{'sigmoid': first, 'ReLU': second}}, "
            f"not {model!r:.60}."
        )
    who = "The model" if name == "" else f"The model {name!r}"
    parameters = model.parameters()
    if not parameters:
        raise ValueError(f"{who} has no parameters. Keep its Values and layers as attributes.")
    grads = [parameter.read_grad() for parameter in parameters]
    if all(grad is None for grad in grads):
        raise ValueError(
            f"{who} has no gradients yet. Run a backward pass first, as in "
            "nn.cross_entropy(model(X), y).backward(), also after tg.fit, which zeroes them."
        )
    homes = _homes(model)
    layers: dict[str, list[Any]] = {}
    for k, parameter in enumerate(parameters, 1):
        layer = homes.get(parameter, f"parameter {k}")
        layers.setdefault(layer, []).append(parameter.grad)
    return {layer: _root_mean_square(parts) for layer, parts in layers.items()}


def _homes(model: nn.Module) -> dict[Value, str]:
    """The name of each Value's layer: the path to the Module that holds it."""
    homes: dict[Value, str] = {}
    paths: dict[Any, str] = {}
    for keys, holder, part in walk(model):
        above = paths.get(keys[:-1], "")
        step = "".join(f".{key}" if has_attributes(holder) else f"[{key!r}]" for key in keys[-1:])
        paths[keys] = name = (above + step).lstrip(".")
        # A shared weight counts where it comes first.
        if isinstance(part, nn.Linear | nn.scalar.Layer | nn.scalar.Neuron):
            homes = dict.fromkeys(part.parameters(), name or "layers[0]") | homes
        elif isinstance(part, Value):
            # A layer's own Values go together, and so do the scalars in a list.
            is_own = above and (isinstance(holder, nn.Module) or part.ndim == 0)
            homes.setdefault(part, above if is_own else name)
    return homes


def _root_mean_square(grads: list[Any]) -> float:
    entries = np.abs(np.concatenate(grads, axis=None, dtype=float))
    largest = entries.max(initial=0)
    if not 0 < largest < np.inf:
        return float(largest)
    return float(largest * np.sqrt(np.mean((entries / largest) ** 2)))  # Squares could underflow.
