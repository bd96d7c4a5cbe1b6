"""The error of finite differences against their step: why it can be neither large nor small."""

from typing import Any

import numpy as np

from tinygrad_edu.check.forms.functions import Form
from tinygrad_edu.check.oracles.differences import EPS, finite_differences
from tinygrad_edu.check.subject import Subject
from tinygrad_edu.check.verdict.checker import checked_output
from tinygrad_edu.check.verdict.flat import Flat
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.plots import style
from tinygrad_edu.transforms import Function

FORMULAS = {False: "forward: (f(x + h) − f(x)) / h", True: "central: (f(x + h) − f(x − h)) / 2h"}


def plot_step_sizes(f: Function, *inputs: Any, grad: Function | None = None, ax: Any = None) -> Any:
    """Draw the relative error of forward and of central differences against the step h.

    They are compared with the engine's gradient, or with `grad=` as in `gradcheck`. If that one is
    wrong, both curves level off at its error. A tensor output is summed.

    >>> ax = check.plot_step_sizes(np.sin, 1.0)
    """
    if not inputs:
        raise TypeError("plot_step_sizes needs a point, as in plot_step_sizes(np.sin, 1.0).")
    steps, errors, size = Form(f, inputs, grad).with_subject(_errors)
    ax = style.axes(ax, (6.5, 4.6))
    for k, (central, label) in enumerate(FORMULAS.items()):
        look = {"color": style.colour(k), "marker": style.marker(k)}
        ax.loglog(steps, errors[central], label=label, markersize=3, linewidth=1.2, **look)
    _name_the_slopes(ax, steps, errors)
    measure = "relative error" if size else "error"
    ax.set(xlabel="step h", ylabel=f"{measure} of the gradient")
    ax.grid(alpha=0.25)
    style.legend(ax)
    return ax


def _errors(subject: Subject) -> tuple[Array, dict[bool, Array], float]:
    """The steps, the errors of both formulas at each, and the size of the gradient."""
    ones = np.ones(checked_output(subject).shape)
    claims = subject.claims(subject.point) if subject.grad else subject.gradients([ones])[0]
    for name, x, claim in zip(subject.names, subject.point, claims, strict=True):
        if claim.shape != x.shape or not (np.isfinite(claim).all() and np.isfinite(x).all()):
            raise ValueError(
                f"{name} and its gradient must be finite and of one shape. Run tg.gradcheck first."
            )
    flat, exact = Flat(subject, ones), np.concatenate(claims, axis=None)
    size = np.abs(exact).max()

    # The smallest step is a few units in the last place of x. Less would not move it at all.
    steps = max(np.abs(flat.x).max(), 1) * np.logspace(-15.5, -0.5, 76)
    errors = {}
    with np.errstate(all="ignore"):
        for central in FORMULAS:
            found = np.array([finite_differences(flat, flat.x, h, central=central) for h in steps])
            # A lucky error of 0 has no place on a log scale, so it is drawn at the precision.
            errors[central] = np.maximum(np.abs(found - exact).max(axis=1) / (size or 1), EPS / 2)
    return steps, errors, size


def _name_the_slopes(ax: Any, steps: Array, errors: dict[bool, Array]) -> None:
    """Label each arm of the two Vs, but only where the curve does have the textbook's slope."""
    above = {"xytext": (-6, 6), "ha": "right", "va": "bottom"}
    below = {"xytext": (6, -6), "ha": "left", "va": "top"}
    left = {"xytext": (-12, -16), "ha": "right", "va": "top"}
    for central, arm, power, text, place in (
        (False, slice(52, 68), 1, "truncation ∝ h", above),
        (True, slice(54, 64), 2, "truncation ∝ h²", below),
        (True, slice(6, 40), -1, "rounding ∝ 1/h", left),
    ):
        x, y = np.log(steps[arm]), np.log(errors[central][arm])
        if not np.isfinite(y).all() or abs(np.polyfit(x, y, 1)[0] - power) > 0.3:
            continue
        middle = np.exp([x.mean(), y.mean()])
        colour = style.colour(central) if power > 0 else style.ink(ax)
        ax.annotate(text, middle, textcoords="offset points", color=colour, **place)
