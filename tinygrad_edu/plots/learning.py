"""Learning curves: the loss and the accuracy, epoch by epoch."""

from typing import Any

import numpy as np

from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.plots import scale, style


def history(runs: Any, *, ax: Any = None, log: bool | None = None) -> Any:
    """Draw the losses of a History, and the validation accuracy in a second panel if it has one.

    `runs` may also be a list of losses, or a dictionary of runs to compare. One `ax` gets the
    losses alone, and a pair gets both panels. By default the scale is logarithmic if the losses
    span a factor of 20.

    >>> ax = plots.history([0.9, 0.5, 0.3])
    """
    named = {name: _series(run) for name, run in style.by_name(runs, "History").items()}
    losses = np.concatenate([series for run in named.values() for series in run[:2]])
    if log and (losses < 0).any():
        raise ValueError("A log scale cannot show a negative loss. Pass log=False.")
    if log is None:
        positive = losses[(losses > 0) & (losses < np.inf)]
        log = not (losses < 0).any() and len(positive) > 0 and positive.max() / 20 > positive.min()
    count = 2 if any(len(accuracy) for *_, accuracy in named.values()) else 1

    panels = style.panels(ax, count, (5, 3.8), columns=count)
    first = panels[0]
    first.set(ylabel="loss", yscale="log" if log else "linear")
    for k, (name, (loss, validation_loss, accuracy)) in enumerate(named.items()):
        if len(named) > 1:  # Colour and marker tell the run, and dashes the validation data.
            training = _look(k, len(loss), as_run=True) | {"label": style.as_text(name)}
            validation = training | {"label": ""}
        else:
            training = _look(0, len(loss)) | {"label": _named(name, "training")}
            validation = _look(1, len(loss)) | {"label": _named(name, "validation")}
        scale.curve(first, loss, **training)
        if len(validation_loss):
            scale.curve(first, validation_loss, **validation, linestyle="--")
        if len(accuracy) and len(panels) > 1:
            scale.curve(panels[1], 100 * accuracy, **validation, linestyle="--")
    if len(named) > 1 and any(len(validation_loss) for _, validation_loss, _ in named.values()):
        style.key(first, "training")
        style.key(first, "validation", linestyle="--")
    for panel in panels:
        scale.count_along(panel, "epoch", max(len(loss) for loss, *_ in named.values()))
    for panel in panels[1:]:
        panel.set_ylabel("validation accuracy (%)")
    _crop_divergence(first, [loss for loss, *_ in named.values()])
    style.legend(first)
    return first if ax is None else ax


def _series(run: Any) -> list[Array]:
    """A run's loss, validation loss and validation accuracy. The last two may be empty."""
    given = [getattr(run, "loss", run)]
    given += [getattr(run, name, []) for name in ("validation_loss", "validation_accuracy")]
    try:
        series = [style.floats(each) for each in given]
    except (TypeError, ValueError) as error:
        raise TypeError(
            "Pass the History that tg.fit returns, a list of losses, or several runs by name, "
            f'as in {{"Adam": first, "SGD": second}}, not {run!r:.60}.'
        ) from error
    if series[0].ndim != 1 or len(series[0]) == 0:
        raise ValueError(
            f"A run needs one loss for each epoch, but these have shape {series[0].shape}. "
            "Train for at least one epoch, and pass several runs as a dictionary."
        )
    return series


def _named(run: Any, curve: str) -> str:
    return curve if run == "" else f"{style.as_text(run)}, {curve}"


def _look(k: int, epochs: int, as_run: bool = False) -> dict[str, Any]:
    """A short run has a marker at each epoch. Runs to compare have a few, out of step."""
    look: dict[str, Any] = {"color": style.colour(k), "markersize": 4.5}
    if epochs <= 20:
        look["marker"] = style.marker(k)
    elif as_run:
        gap = epochs // 8
        look |= {"marker": style.marker(k), "markevery": (k * gap // 4 % gap, gap)}
    return look


def _crop_divergence(ax: Any, losses: list[Array]) -> None:
    """Let runs that blow up leave through the top, or they would flatten those that learn."""
    peaks = [loss.max() for loss in losses if loss[-1] <= loss[0] and np.isfinite(loss).all()]
    if ax.get_yscale() == "log" and peaks and 0 < max(peaks) < ax.dataLim.ymax / 1000:
        ax.set_ylim(ax.dataLim.minposy / 2, 100 * max(peaks))
