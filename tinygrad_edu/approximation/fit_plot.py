"""Nets beside the function that they approximate."""

from typing import Any

import numpy as np

from tinygrad_edu.approximation import points
from tinygrad_edu.approximation.measuring import outputs
from tinygrad_edu.approximation.target import Function, Target
from tinygrad_edu.plots import style
from tinygrad_edu.plots.jumps import Curve

DASHES = ["--", "-.", ":"]
SIDE = 160


def plot_fit(models: Any, f: Function, box: Any = None, *, ax: Any = None) -> Any:
    """Draw a model, or a dictionary of models, with f and with the difference between them.

    On one axis, all models share two panels: the curves and the differences. On two, each model
    gets three: f, the model and the difference. A single `ax` takes the fit alone.

    >>> axes = approximation.plot_fit(approximation.staircase(np.sin, 8), np.sin)
    """
    target = Target(f, box)
    if target.n > 2:
        raise ValueError(f"A plot shows one or two axes, but f has {target.n}. Use plot_errors.")
    named = {
        style.as_text(name) or "net": model
        for name, model in style.by_name(models, "model").items()
    }
    first = _curves(named, target, ax) if target.n == 1 else _maps(named, target, ax)
    return first if ax is None else ax


def _curves(models: dict[str, Any], target: Target, ax: Any) -> Any:
    rows = points.grid(4001, 1)
    x, truth = target.place(rows)[:, 0], target(rows)
    nets = {name: outputs(model, target, rows) for name, model in models.items()}
    graph = Curve(lambda at: target.heights(np.array([[at]]))[0], x)

    fit, *rest = style.panels(ax, 2, (5.2, 3.8), columns=2)
    graph.draw(fit, style.ink(fit), linewidth=4, alpha=0.25, label="f")
    for k, (name, heights) in enumerate(nets.items()):
        look = {"color": style.colour(k), "linestyle": DASHES[(k - 1) % 3] if k else "-"}
        fit.plot(x, heights, label=name, **look)
        for panel in rest:
            panel.plot(x, heights - truth, linewidth=1.2, **look)
    for panel, label in zip([fit, *rest], ["f(x)", "net − f"], strict=False):
        panel.set(xlabel="x", ylabel=label, xlim=target.box[0])
        panel.grid(True, alpha=0.25)
    style.legend(fit)
    return fit


def _maps(models: dict[str, Any], target: Target, ax: Any) -> Any:
    from matplotlib.ticker import FuncFormatter, MaxNLocator

    if ax is not None and np.size(ax) == 1 and len(models) > 1:
        raise ValueError("A map shows one model. Pass three axes for each, or leave out ax.")
    rows = points.grid(SIDE**2, 2)
    x, y = target.place(rows).T.reshape(2, SIDE, SIDE)
    truth = target(rows).reshape(x.shape)
    nets = {name: outputs(net, target, rows).reshape(x.shape) for name, net in models.items()}
    # f and the nets share their colours. Each difference has its own, or a good one would be blank.
    everything = np.array([truth, *nets.values()])
    levels = MaxNLocator(12).tick_values(everything.min(), everything.max())

    def shade(panel: Any, title: str, heights: Any, levels: Any, colours: str) -> None:
        bands = panel.contourf(x, y, heights, levels, cmap=colours)
        bar = panel.inset_axes((1.04, 0, 0.05, 1))
        panel.figure.colorbar(bands, cax=bar, ticks=MaxNLocator(5), format=FuncFormatter(_tick))
        panel.set(title=title, xlabel="x", ylabel="y", xlim=target.box[0], ylim=target.box[1])
        panel.set_box_aspect(1)

    panels = style.panels(ax, 3 * len(nets), (4.1, 3.4), columns=3)
    for k, (name, heights) in enumerate(nets.items()):
        if len(panels) == 1:
            shade(panels[0], name, heights, levels, "viridis")
            break
        reach = abs(heights - truth).max() or 1
        shade(panels[3 * k], "f", truth, levels, "viridis")
        shade(panels[3 * k + 1], name, heights, levels, "viridis")
        gaps = np.linspace(-reach, reach, 22)
        shade(panels[3 * k + 2], f"{name} − f", heights - truth, gaps, "RdBu_r")
    return panels[0]


def _tick(height: float, _: int) -> str:
    """In full, since a common factor above the bar would run into the title."""
    return style.with_minus(f"{height:.10g}")
