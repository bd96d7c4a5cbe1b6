"""gradcheck: hold the engine's gradient, or a hand-written one, against finite differences."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tinygrad_edu.check.forms.functions import Form
from tinygrad_edu.check.line.explanation import Explanation
from tinygrad_edu.check.line.trials import Case, is_same, other_points, random_direction
from tinygrad_edu.check.oracles.differences import EPS, Slopes
from tinygrad_edu.check.subject import CannotTell, Point, Subject, attempt, replaced
from tinygrad_edu.check.verdict.entries import FEW, Judge
from tinygrad_edu.check.verdict.findings import InputReport, unmeasured
from tinygrad_edu.check.verdict.flat import OUT_OF_DOMAIN, Flat
from tinygrad_edu.check.verdict.kinks import are_close, graph_of
from tinygrad_edu.check.verdict.report import Report
from tinygrad_edu.check.verdict.sampling import sampled_verdicts
from tinygrad_edu.check.verdict.short_cut import take_short_cut
from tinygrad_edu.ops.arrays import Array, whole_number
from tinygrad_edu.phrases import listed
from tinygrad_edu.transforms import Function

RTOL, FLOAT32_RTOL, SAMPLE_ABOVE = 1e-5, 1e-3, 2000
ALL_ZERO = "Every slope is 0 at this point, so it shows little. Check at random inputs too."
SHRINKINGS = 1, 0.3, 0.05, 0.003  # Of the inputs, until each slope can be measured.
MILDER = "So the check was made at milder inputs."
NEARBY = "The given zeros or ones in {} hide the error, so the check was made at a point nearby."
MANY_KINKS = (
    "These inputs lie on several kinks at once, where finite differences cannot judge. The slopes "
    "chosen there are consistent, and the check was made at a point nearby."
)


def gradcheck(
    f: Function,
    *inputs: Any,
    grad: Function | bool | None = None,
    argnums: int | Sequence[int] | None = None,
    rtol: float = RTOL,
    sample_above: int | None = SAMPLE_ABOVE,
) -> Report:
    """Check the gradient of `f(*inputs)` by every input, or those in `argnums`. True on a pass.

    With `grad=`, that function of the same inputs is checked in place of the engine, and with
    `grad=True`, f itself returns `(loss, gradients)`. An input may be a dict, list or tuple of
    arrays. If the functions take no arguments, the arrays themselves are moved, and put back.

    An entry passes if it is within `rtol` of the measured slope. An input with more entries than
    `sample_above` is checked by random directions and a sample.

    >>> bool(tg.gradcheck(lambda x: np.sum(x**2), [1.0, 2.0], grad=lambda x: 2 * x))
    True
    >>> tg.gradcheck(lambda x: np.sum(x**2), [1.0, 2.0], grad=lambda x: -2 * x).mistake.kind
    'sign'
    """
    call = Form(f, inputs, grad, argnums)

    def check(subject: Subject) -> Report:
        report = check_subject(subject, rtol, sample_above)
        call.refuse_misfit(report.inputs)
        return report

    return call.with_subject(check)


def assert_gradient(f: Function, *inputs: Any, **options: Any) -> None:
    """`gradcheck` for tests: a failure raises AssertionError, with the report as its message.

    >>> check.assert_gradient(lambda x: x**2, 3.0, grad=lambda x: 2 * x)
    """
    __tracebackhide__ = True  # pytest then points at the user's line, not at this one.
    report = gradcheck(f, *inputs, **options)
    if not report:
        raise AssertionError(str(report))


def check_subject(subject: Subject, rtol: float, sample_above: int | None) -> Report:
    """Judge the claimed gradients. If they fail, the report can go on to look for the cause."""
    if not 0 <= rtol < 1:
        raise ValueError(f"rtol must be at least 0 and below 1, such as {RTOL}, not {rtol!r}.")
    most = np.inf if sample_above is None else whole_number("sample_above", sample_above)
    report, subject = beyond_doubt(subject, rtol, most)
    if report:
        report.coverage = f"Checked: the gradient of {subject.words} by {listed(subject.names)}."
    else:
        case = Case(subject, report.inputs, lambda: passes_twice(subject, rtol, most))
        report.diagnosis = Explanation(case)
    return report


def beyond_doubt(subject: Subject, rtol: float, most: float) -> tuple[Report, Subject]:
    """The same as `judged`, but it goes on to other points if the given one settles nothing."""
    report, subject = judged(subject, rtol, most)
    doubt = unmeasured(report.inputs)
    if any(each.is_wrong_for_sure for each in report.inputs):
        return report, subject
    # A factor of 1 or a term of 0 can be left out unnoticed. The engine's own rules are tested.
    plain = [n for n, x in zip(subject.names, subject.point, strict=True) if _hides_faults(x)]
    if not (doubt or (plain and subject.may_be_wrong())):
        return report, subject
    nearby = next(other_points(subject.point))
    for shrinking in SHRINKINGS if doubt else [1]:
        moved = subject.at([np.asarray(shrinking * x) for x in nearby])
        if not (found := attempt(judged, moved, rtol, most)):
            continue
        there = found[0].inputs
        pairs = zip(there, report.inputs, strict=True)
        if subject.grad and all(is_same(a.claimed, b.claimed) for a, b in pairs):
            break  # These are fixed numbers, which hold for the given point alone.
        is_wrong = any(each.is_wrong_for_sure for each in there)
        if is_wrong or (doubt and report and not unmeasured(there)):
            found[0].notes.insert(0, f"{doubt} {MILDER}" if doubt else NEARBY.format(listed(plain)))
            return found
    if doubt:
        raise CannotTell(
            f"{doubt} Check at milder inputs, where no activation is saturated, or write f in a "
            "stable form, as with np.logaddexp or np.log1p."
        )
    return report, subject


def _hides_faults(x: Array) -> bool:
    return bool(x.size and x.flat[0] in (0, 1) and (x == x.flat[0]).all())


def passes_twice(subject: Subject, rtol: float, most: float) -> bool:
    """Whether the check passes at the given point, and at a fresh one if f is defined there."""
    fresh = subject.at(next(other_points(subject.point)))
    out = attempt(fresh, fresh.point)
    subjects = [subject] if out is None or not np.isfinite(out).all() else [subject, fresh]
    return all(beyond_doubt(each, rtol, most)[0] for each in subjects)


def judged(subject: Subject, rtol: float, most: float) -> tuple[Report, Subject]:
    """The report, and the subject at the point where the check was made in the end."""
    out = checked_output(subject)
    # A tensor output becomes one number. Random weights keep errors from cancelling in the sum.
    weights: Any = np.ones(out.shape)
    notes = []
    if out.size != 1 and subject.grad:
        _refuse_constant_sum(subject, out)
        notes.append(f"f returns shape {out.shape}, so the gradient of its sum was checked.")
    elif out.size != 1:
        weights = np.random.default_rng(0).uniform(0.5, 2, out.shape)
        notes.append(f"f returns shape {out.shape}, so a randomly weighted sum of it was checked.")

    def gradients_at(point: Point) -> Point:
        return subject.claims(point) if subject.grad else subject.gradients([weights], point)[0]

    claims, atol = (
        (subject.claims(subject.point), 0) if subject.grad else _by_autograd(subject, weights)
    )
    with np.errstate(all="ignore"):
        flat = Flat(subject, weights)
        judge = _judge(flat, claims, out, rtol, atol)
        judge.claim_with = functools.partial(_claim_with, flat, gradients_at)
        checked = _findings(flat, judge, subject.names, claims, most)
        if subject.grad and not any(claim.any() for claim in claims):
            notes += [ALL_ZERO] * all(each.passed for each in checked)
        report = Report("your gradient" if subject.grad else "autograd", checked, notes)
        if report or not (beside := _beside_kinks(subject, checked)):
            return report, subject
    report, subject = judged(beside, rtol, most)
    report.notes.insert(0, MANY_KINKS)
    return report, subject


def _beside_kinks(subject: Subject, checked: list[InputReport]) -> Subject | None:
    """The subject at a point nearby, if the claims are one consistent choice on many kinks."""
    has_kinks = any(verdict.kink for each in checked for verdict in each.verdicts.values())
    graph = graph_of(subject, subject.point) if has_kinks else None
    claims = [each.claimed for each in checked]
    if not (graph and any(are_close(claims, choice) for choice in graph.conventions())):
        return None
    beside = subject.at(next(other_points(subject.point)))
    there = graph_of(beside, beside.point)
    return (
        beside
        if there and np.isfinite(there.root.array).all() and not there.conventions()
        else None
    )


def _refuse_constant_sum(subject: Subject, out: Array) -> None:
    """The outputs of a softmax or a batch norm move while their sum does not. Zeros would pass."""
    for k, name in enumerate(subject.names):
        step = 1e-3 * random_direction([subject.point[k]], [0])[0]
        with np.errstate(all="ignore"):
            moved = attempt(
                subject, replaced(subject.point, k, np.asarray(subject.point[k] + step))
            )
        change = 0 if moved is None or moved.shape != out.shape else moved.astype(float) - out
        if abs(np.sum(change)) < max(1e-7, 1e4 * _precision(out)) * np.abs(change).sum():
            raise CannotTell(
                f"f returns shape {out.shape}, and the sum of that does not depend on {name}, so "
                "a gradient of zeros would pass. To check a layer's backward(dout), use "
                "check.gradcheck_layer(forward, backward, *inputs). Or let f return one number."
            )


def _judge(flat: Flat, claims: Point, out: Array, rtol: float, atol: float) -> Judge:
    slopes = Slopes(flat, flat.x, flat.total(out), flat.typical_sizes(), _precision(out))
    if flat.x.size > (FEW if flat.subject.takes_arrays else FEW // 4):
        take_short_cut(flat, slopes)
    flat_claims, rtols = np.zeros(flat.x.size), np.full(flat.x.size, float(rtol))
    for span, x, claim in zip(flat.spans, flat.subject.point, claims, strict=True):
        atol = max(atol, 8 * _precision(claim) * _largest(claim))
        if claim.shape == x.shape:
            flat_claims[span] = claim.ravel()
        if claim.dtype == np.float32:
            rtols[span] = max(rtol, FLOAT32_RTOL)
    if flat.subject.rounding:
        rounding = np.concatenate(flat.subject.rounding, axis=None)
        rtols += np.divide(rounding, np.abs(flat_claims), where=flat_claims != 0, out=0 * rtols)
    judge = Judge(slopes, flat_claims, rtols, atol)
    judge.stairs_are_meant = not flat.subject.grad
    return judge


def _claim_with(flat: Flat, gradients_at: Callable[[Point], Point], i: int, entry: float) -> float:
    k, x = flat.input_with(i, entry)
    point = replaced(flat.subject.point, k, x)
    try:
        return float(gradients_at(point)[k].flat[i - flat.spans[k].start])
    except OUT_OF_DOMAIN:
        return np.nan


def _findings(
    flat: Flat, judge: Judge, names: list[str], claims: Point, most: float
) -> list[InputReport]:
    point = flat.subject.point
    # A claim of the wrong shape has no entries to judge.
    entries = [
        np.arange(span.start, span.stop if claim.shape == x.shape else span.start)
        for span, x, claim in zip(flat.spans, point, claims, strict=True)
    ]
    # The small inputs go together, since each may be a single number.
    small = judge.verdicts(
        np.concatenate([own if len(own) <= most else own[:0] for own in entries])
    )
    found = []
    for name, x, claim, span, own in zip(names, point, claims, flat.spans, entries, strict=True):
        is_large = len(own) > most
        verdicts = sampled_verdicts(judge, own) if is_large else {i: small[i] for i in own.tolist()}
        by_position = {i - span.start: verdict for i, verdict in verdicts.items()}
        found.append(InputReport(name, x.shape, claim, by_position, is_large))
    return found


def _by_autograd(subject: Subject, weights: Array) -> tuple[Point, float]:
    """The engine's gradients, and their rounding error, found by scaling the upstream gradient."""
    scales = [1.1, 1.3, 1.7, 1.9]  # Not 1, which would hide a rule that forgets its `grad`.
    passes = subject.gradients([np.asarray(scale * weights) for scale in scales])
    with np.errstate(invalid="ignore"):
        runs = [np.concatenate(grads, None) / s for grads, s in zip(passes, scales, strict=True)]
        rounding = 4 * _largest(np.array(runs) - runs[0])
    return [np.asarray(grad / scales[0]) for grad in passes[0]], rounding


def _largest(array: Array) -> float:
    return float(np.abs(array[np.isfinite(array)].astype(float)).max(initial=0))


def _precision(array: Array) -> float:
    return 2.0**-23 if array.dtype == np.float32 else EPS


def checked_output(subject: Subject) -> Array:
    out = subject(subject.point)
    if not np.isfinite(out).all():
        raise CannotTell(
            f"f is {out[~np.isfinite(out)][0]} at these inputs, so it has no gradient there. "
            "Check at a point inside its domain."
        )
    if not np.array_equal(out, subject(subject.point)):
        raise CannotTell(
            "f gave two different results for the same inputs, so its slope cannot be measured. "
            "Draw any random numbers outside f, or seed them inside it."
        )
    return out
