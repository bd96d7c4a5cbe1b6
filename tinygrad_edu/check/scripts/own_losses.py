"""The numbers that a script computes which could be its loss."""

import dataclasses
import functools
import operator
from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from tinygrad_edu.check.recording.hooks import Site
from tinygrad_edu.check.recording.memory import Operand, Step, ancestors
from tinygrad_edu.check.recording.recorder import Recorder
from tinygrad_edu.check.recording.replay import short
from tinygrad_edu.check.recording.steps import (
    descendants,
    fingerprint,
    is_from,
    is_multiple,
    kind_of,
    line_of,
)
from tinygrad_edu.check.recording.tape import Place
from tinygrad_edu.check.scripts.losses import Loss
from tinygrad_edu.check.scripts.rounds import PLAIN, Round

MEASURING = {"square", "norm", "log", "max"}  # A number is a loss only if it has one of these.
MOST_OTHERS = 4  # Of the script's numbers that have none, the last few are tried all the same.


def named_loss(own: Round, name: str) -> Loss | None:
    """The sum of what the variable holds, each time that it is not merely added to."""
    steps = [step for step in own.before_updates if name in (step.name, short(step.name))]
    inner = ancestors((source for step in steps for source in step.sources), own.start)
    return _sum_of([s for s in steps if s not in inner], name, True) if steps else None


def seeded_losses(own: Round, pairs: list[tuple[Operand, Operand]]) -> Iterator[Loss]:
    """A backward pass may begin with a gradient that is simply given, such as `dout` or 1."""
    for out, seed in pairs:
        step, is_given = out.step, not is_from(seed, own.moving) and out.shape == seed.shape
        if step and step in own.moving and is_given:
            words = f"sum({short(step.name)} × the gradient that it is given)"
            words = words if seed.value.size > 1 else f"the result in line {line_of(step)}"
            weighted = functools.partial(operator.mul, seed.value)
            yield Loss((step.site, "seeded"), words, [(Place(out), weighted)], is_own=True)


def own_losses(own: Round) -> Iterator[Loss]:
    """The single numbers that go into no other, and not into the step."""
    misused = _misused_losses(own)
    aside = [step for step in own.before_updates if step not in own.upstream or step in misused]
    scalars = [step for step in aside if step.value.size == 1 and step.value.dtype.kind == "f"]
    measured = descendants((step for step in aside if kind_of(step) in MEASURING), aside)
    inner = ancestors((source for step in scalars for source in step.sources), own.start)
    by_site: dict[Site, list[Step]] = defaultdict(list)
    for end in (step for step in scalars if step not in inner):
        while kind_of(end) in ("sqrt", "exp", "log", "abs") and end.sources[0] in measured:
            end = end.sources[0]  # The root of a mean square, a perplexity or the like.
        by_site[end.site].append(end)

    # With no update and no target, the one number that is computed is what the gradients are of.
    is_only = len(by_site) == 1 and not (own.updates[0].old or own.has_any_scale)
    is_only = is_only and not any(map(own.is_comparison, own.upstream))
    for site in [site for site, ends in by_site.items() if ends[0] not in measured][-MOST_OTHERS:]:
        yield _sum_of(by_site[site], site, is_only)
    for site, ends in by_site.items():
        if ends[0] in measured:
            same, is_own = _on_the_data_of_the_step(ends, own)
            yield (loss := _sum_of(same or ends, site, is_own or is_only))
            if "norm" in map(kind_of, [ends[0], *ends[0].sources[:1]]):
                parts: Any = [(place, np.square) for place, _ in loss.parts]
                words = f"the square of {loss.words}"
                yield dataclasses.replace(loss, key=(site, "square"), words=words, parts=parts)


def _sum_of(steps: list[Step], key: Any, is_own: bool) -> Loss:
    last = steps[-1]
    # A log-likelihood is below 0, and is meant to rise.
    is_rising = all(s.value.max() < 0 for s in steps) and "log" in map(kind_of, ancestors([last]))
    line = (last.named_in or last.site.statement).node.lineno
    name = f"variable {short(last.name)}" if last.name else "number"
    words = f"{'minus ' * is_rising}the {name} in line {line}"
    parts: Any = [(Place(step.whole), operator.neg if is_rising else lambda x: x) for step in steps]
    return Loss((key,), words, parts, is_own=is_own, may_blame=is_own)


def _on_the_data_of_the_step(ends: list[Step], own: Round) -> tuple[list[Step], bool]:
    """Those that come of no other data than the step does, and whether they come of all of it."""
    before = {end: ancestors([end], own.start) & own.moving for end in ends}
    reads = {end: _products_of_weights(own, before[end]) for end in ends}
    same = [end for end in ends if reads[end] and own.upstream_prints >= {*reads[end].values()}]
    seen = {numbers for end in same for numbers in reads[end].values()}
    sites = {step.site for end in same for step in reads[end]}
    used = _products_of_weights(own, {step for step in own.upstream if step.site in sites})
    if not same or any(_is_a_gradient(step, own) for step in before[same[0]]):
        return same, False
    return list({fingerprint(end.value): end for end in same}.values()), seen >= {*used.values()}


def _products_of_weights(own: Round, steps: set[Step]) -> dict[Step, Hashable]:
    """Fingerprints of the steps that combine a weight with data, or with what came of data."""

    def is_no_setting(x: Operand, step: Step) -> bool:
        return x.value.size > 1 or step.value.size == 1 or any(map(own.is_weight, x.sources))

    return {
        step: fingerprint(step.value)
        for step in steps
        if kind_of(step) not in ("+", "-", "square") and any(map(own.is_weight, step.sources))
        if len({x.sources for x in step.operands if is_no_setting(x, step)}) > 1
    }


def _is_a_gradient(step: Step, own: Round) -> bool:
    """The norm of a gradient is printed now and then, and is no loss."""
    is_product = step in own.upstream and kind_of(step) == "@"
    return is_product and any(is_multiple(step.value, claim) for claim in own.claims(PLAIN))


def _misused_losses(own: Round) -> set[Step]:
    """Sums of squared errors that the step reads, other than under the root of an optimizer."""
    found = set[Step]()
    for step in filter(own.upstream.__contains__, own.before_updates):
        kind, moving = kind_of(step), [source for source in step.sources if source in own.moving]
        if kind == "sqrt" and not found.isdisjoint(moving):
            return set()
        is_sum = kind == "+" or step.function in (np.sum, np.mean)
        is_linear = is_sum or (kind in ("*", "/") and len(moving) == 1)
        if own.is_comparison(moving[0]) if kind == "square" else is_linear and found >= set(moving):
            found.add(step)
    return found


def sort_of_loss(tape: Recorder, weights: list[Operand], updates: set[Step]) -> str:
    """If the script computes a loss at any time, the end of the name of such a standard loss."""
    moving = descendants((source for weight in weights for source in weight.sources), tape.steps)
    upstream = {step.site for step in ancestors(updates)}
    for step in tape.steps:
        if step in moving and step.site not in upstream and step.sources:
            kind, error = kind_of(step), step.sources[0]
            is_error = kind_of(error) == "-" and sum(is_from(x, moving) for x in error.args) == 1
            if kind == "log" or (kind in ("square", "norm") and is_error):
                return "entropy" if kind == "log" else "squared_error"
    return ""
