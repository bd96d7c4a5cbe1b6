"""The error against width or depth, for constructed nets and for trained ones."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from tinygrad_edu.approximation.kinds import KINDS
from tinygrad_edu.approximation.measuring import Norm
from tinygrad_edu.approximation.models import checked_size
from tinygrad_edu.approximation.target import Function, Target
from tinygrad_edu.approximation.trained import trained_like
from tinygrad_edu.approximation.wide import staircase
from tinygrad_edu.plots import style

TRAINED = "trained by Adam"


def plot_errors(
    f: Function,
    box: Any = None,
    *,
    widths: Iterable[int] | None = None,
    depths: Iterable[int] | None = None,
    norm: str | None = None,
    outside: float = 0,
    epochs: int = 1000,
    ax: Any = None,
) -> Any:
    """Draw the error of sigmoid nets of these `widths`, or of ReLU nets of these `depths`.

    Nets of the same shapes, trained for `epochs`, stand beside them. `epochs=0` leaves those out.

    >>> ax = approximation.plot_errors(np.sin, widths=[2, 4], epochs=0)
    """
    given = depths if widths is None else widths
    if (widths is None) == (depths is None) or not isinstance(given, Iterable):
        raise TypeError("Pass one list of sizes, as in widths=[4, 16, 64] or depths=[2, 8, 32].")
    target = Target(f, box)
    kind = KINDS["relu" if widths is None else "sigmoid"]
    judge = Norm(norm or kind.norm, outside)
    sizes = sorted({checked_size(kind.grows, size) for size in given})
    if not sizes:
        raise ValueError(f"{kind.grows}s is empty. List at least one size.")

    constructed = [kind.construct(f, size, box) for size in sizes]
    nets = {"constructed" if widths is None else "least squares": constructed}
    if widths is not None and target.n == 1:
        nets["staircase"] = [staircase(f, size, box) for size in sizes]
    if epochs != 0:
        nets[TRAINED] = [trained_like(net, f, box, epochs=epochs) for net in constructed]
    errors = {name: [judge.measure(net, target)[0] for net in row] for name, row in nets.items()}

    ax = style.axes(ax, (5.5, 4))
    for k, (name, row) in enumerate(errors.items()):
        # The trained nets look the same in every plot.
        pick, dashes = (2, "--") if name == TRAINED else (k, "-")
        look = {"color": style.colour(pick), "marker": style.marker(pick), "linestyle": dashes}
        ax.plot(sizes, row, label=name, **look)
    shape = f"ReLU layers of width {target.n + 4}" if widths is None else "one sigmoid layer"
    ax.set(xlabel=f"{kind.grows} ({shape})", ylabel=str(judge), xscale="log")
    ax.set_yscale("log" if np.all(list(errors.values())) else "linear")  # 0 has no logarithm.
    ticks = sizes[:1]
    for size in sizes:  # Leave out the ticks that would crowd.
        if size / ticks[-1] > (sizes[-1] / sizes[0]) ** (1 / 12):
            ticks.append(size)
    ax.set_xticks(ticks, map(str, ticks))
    ax.set_xticks([], minor=True)
    ax.grid(True, alpha=0.25)
    style.legend(ax)
    return ax
