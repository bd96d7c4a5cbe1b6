"""gradcheck: hold the engine's gradient, or a hand-written one, against finite differences."""

import inspect
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tinygrad_edu.check.calling import Point, Subject
from tinygrad_edu.check.diagnosis.naming import diagnose
from tinygrad_edu.check.differences import Slopes
from tinygrad_edu.check.report import InputReport, Report
from tinygrad_edu.check.verdicts import judge
from tinygrad_edu.engine import Value
from tinygrad_edu.engine.transforms import Function
from tinygrad_edu.nn.tables import numbers
from tinygrad_edu.ops.arrays import Array


def gradcheck(
    f: Function, *inputs: Any, grad: Function | None = None, rtol: float = 1e-5
) -> Report:
    """Check the gradient of `f(*inputs)` by every input. The report is true on a pass.

    With `grad=`, that function of the same inputs is checked in place of the engine. It returns one
    array, or a tuple for several inputs. Both functions may be written on Values or in plain NumPy,
    and both are called in float64. An entry passes if it is within `rtol` of the measured slope.

    >>> bool(gradcheck(lambda x: np.sum(x**2), [1.0, 2.0], grad=lambda x: 2 * x))
    True
    >>> gradcheck(lambda x: x**3, 2.0, grad=lambda x: 3 * x).mistake.message
    'The gradient for x is wrong in 1 of 1 entries. At x it is 6, but finite differences give 12.'
    """
    if not inputs:
        raise TypeError("gradcheck needs the point at which to check, as in gradcheck(f, x).")
    names = _names(f, inputs)
    point = [numbers(x, f"Input {n}").astype(float) for x, n in zip(inputs, names, strict=True)]
    subject = Subject(f, inputs, point, plain=grad is not None)
    out = _checked_output(subject)

    # A tensor output becomes one number. Random weights keep errors from cancelling in the sum.
    weights: Any = np.ones(out.shape)
    notes = []
    if out.size != 1 and grad:
        notes.append(f"f returns shape {out.shape}, so the gradient of its sum was checked.")
    elif out.size != 1:
        weights = np.random.default_rng(0).uniform(0.5, 2, out.shape)
        notes.append(f"f returns shape {out.shape}, so a randomly weighted sum of it was checked.")

    def claims_at(where: Point) -> Point:
        assert grad
        return _one_for_each(subject.beside(grad, where), names)

    if grad:
        claims, atol = claims_at(point), 0.0
    else:
        claims, atol = _by_autograd(subject, weights)
    atol = max(atol, *(8 * _precision(claim) * _largest(claim) for claim in claims))

    flat = np.concatenate(point, axis=None)
    usual = _typical_size(flat, otherwise=1.0)
    typical = np.concatenate([np.full(x.size, _typical_size(x, usual)) for x in point])
    starts = np.cumsum([0] + [x.size for x in point])

    def flat_f(entries: Array) -> float:
        moved = [
            entries[s : s + x.size].reshape(x.shape) for s, x in zip(starts, point, strict=False)
        ]
        try:
            return float(np.vdot(subject(moved), weights))
        except (ValueError, ArithmeticError):  # How `math` says that we left f's domain.
            return math.nan

    with np.errstate(all="ignore"):
        slopes = Slopes(flat_f, flat, typical, _precision(out))
        checked = []
        for start, name, x, claim in zip(starts, names, point, claims, strict=False):
            entries = enumerate(claim.flat, start) if claim.shape == x.shape else ()
            tolerance = max(rtol, 1e-3) if claim.dtype == np.float32 else rtol
            verdicts = [judge(slopes, i, float(entry), tolerance, atol) for i, entry in entries]
            checked.append(InputReport(name, x.shape, claim, verdicts))
    report = Report("your gradient" if grad else "autograd", checked, notes)
    if wrong := [i for i, each in enumerate(checked) if not each.passed]:
        report.diagnosis = diagnose(subject, claims_at if grad else None, names, wrong)
    return report


def _by_autograd(subject: Subject, weights: Array) -> tuple[Point, float]:
    """The engine's gradients, and their rounding error, which changes with the seed's scale."""
    scales = [1.1, 1.3, 1.7, 1.9]  # Not 1, which would hide a rule that forgets its `grad`.
    passes = subject.gradients([np.asarray(scale * weights) for scale in scales])
    with np.errstate(invalid="ignore"):
        runs = [np.concatenate(grads, None) / s for grads, s in zip(passes, scales, strict=True)]
        rounding = 4 * _largest(np.array(runs) - runs[0])
    return [np.asarray(grad / scales[0]) for grad in passes[0]], rounding


def _largest(array: Array) -> float:
    return float(np.abs(array[np.isfinite(array)].astype(float)).max(initial=0))


def _precision(array: Array) -> float:
    return float(np.finfo(np.float32 if array.dtype == np.float32 else float).eps)


def _typical_size(x: Array, otherwise: float) -> float:
    sizes = np.abs(x[np.isfinite(x) & (x != 0)])
    return float(np.median(sizes)) if sizes.size else otherwise


def _checked_output(subject: Subject) -> Array:
    out = subject(subject.point)
    if not np.isfinite(out).all():
        raise ValueError(
            f"f is {out[~np.isfinite(out)][0]} at these inputs, so it has no gradient there. "
            "Check at a point inside its domain."
        )
    if not np.array_equal(out, subject(subject.point)):
        raise ValueError(
            "f gave two different results for the same inputs, so its slope cannot be measured. "
            "Draw any random numbers outside f, or seed them inside it."
        )
    return out


def _one_for_each(returned: Any, names: list[str]) -> list[Array]:
    if returned is None:
        raise TypeError("grad returned None. Is a `return` missing?")
    if len(names) == 1 and not (isinstance(returned, tuple) and len(returned) == 1):
        returned = [returned]
    claims = list(returned) if np.iterable(returned) else []
    if len(claims) != len(names):
        raise ValueError(
            f"grad must return a tuple of {len(names)} gradients, one each for {', '.join(names)}."
        )
    return [numbers(c, f"The gradient for {n}") for c, n in zip(claims, names, strict=True)]


def _names(f: Function, inputs: Sequence[Any]) -> list[str]:
    """Each input's label, else the name of f's parameter, else its number."""
    code = f.__code__ if inspect.isfunction(f) else None
    own = code.co_varnames[: code.co_argcount] if code else ()
    return [
        (x.label if isinstance(x, Value) else "") or (own[i] if i < len(own) else f"input {i + 1}")
        for i, x in enumerate(inputs)
    ]
