"""What a script can get wrong, however right its gradients are: an update, a reset, or momentum."""

import re
from typing import NamedTuple

import numpy as np

from tinygrad_edu.check.line.note import places_of
from tinygrad_edu.check.mistake import Mistake, of_kind
from tinygrad_edu.check.recording.memory import Operand, Step, ancestors
from tinygrad_edu.check.recording.program import Statement, on_one_line
from tinygrad_edu.check.recording.replay import Replay, short
from tinygrad_edu.check.recording.steps import is_multiple, kind_of, line_of
from tinygrad_edu.check.scripts.fitting import true_gradient
from tinygrad_edu.check.scripts.judging import Judgement
from tinygrad_edu.check.scripts.losses import Loss
from tinygrad_edu.check.scripts.named import named_gradients
from tinygrad_edu.check.scripts.rounds import OPTIMIZED, PLAIN, Round, Update
from tinygrad_edu.check.scripts.running import Script
from tinygrad_edu.check.scripts.weights import like_weights
from tinygrad_edu.check.subject import CannotTell
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.phrases import listed

PLAIN_ARITHMETIC = "+", "-", "*", "/", "sqrt"  # What scales a weight's first value.


class Omission(NamedTuple):
    """`unmoved` are the weights that get no step, each with its true gradient if that is known."""

    mistake: Mistake
    unmoved: dict[str, Array]


def omission_in(judgement: Judgement) -> Omission | None:
    if judgement.survey.pairs_in:
        return None
    found = _lost_update(judgement) or _sum_that_goes_on(judgement) or _braking(judgement)
    return found or (_forgotten_weights(judgement) if judgement.fit.passes() else None)


def _mistake(kind: str, update: Update, words: str, *others: Statement) -> Mistake:
    statement = update.new.sources[0].site.statement
    return of_kind(kind, f"{statement.heading}\n{words}", places=places_of([statement, *others]))


def _lost_update(judgement: Judgement) -> Omission | None:
    """Nothing reads the new numbers, and a later step reads the old ones."""
    own, names = judgement.survey.rounds[0], judgement.survey.names
    later = (x for step in own.tape.steps[own.end :] for x in step.operands)
    read = {(x.sources, x.value.size) for x in later}
    lost = {
        own.owner(update): update
        for update in own.updates
        if update.old and not update.new.sources[0].reader
        if own.is_lost or (update.old.sources, update.old.value.size) in read
        if own.is_lost or update.old.picked is None
    }
    if not lost:
        return None
    words = (
        f"The new value of {listed([names[k] for k in lost])} is never used. The next step starts "
        "from the old one again."
    )
    unmoved = {names[k]: judgement.fit.truths[0][k] for k in lost}
    return Omission(_mistake("missing_update", next(iter(lost.values())), words), unmoved)


def _sum_that_goes_on(judgement: Judgement) -> Omission | None:
    second = judgement.second
    if not second or (second.passes() and set(second.readings) == {PLAIN}):
        return None
    own = second.rounds[0]
    if not (own.claims(OPTIMIZED) and own.not_reset):
        return None
    total = min(own.not_reset, key=lambda step: step.number).site.statement
    words = (
        f"The sum in line {total.node.lineno} is not reset after this update, so the next one "
        f"takes the old gradient again:  {on_one_line(total.quoted())}"
    )
    return Omission(_mistake("not_reset", own.updates[0], words, total), {})


def _braking(judgement: Judgement) -> Omission | None:
    """Momentum goes on with a share of the step before, and must not take it back."""
    if not (judgement.second and judgement.second.passes()):
        return None
    own = judgement.second.rounds[0]
    point = judgement.point_of[own]
    first = next(x for x in judgement.by_round[0] if judgement.point_of[x] is point)
    steps = zip(first.claims(PLAIN), own.claims(PLAIN), own.claims(OPTIMIZED), strict=True)
    carried = [(before, now - fresh) for before, now, fresh in steps]
    is_back = (is_multiple(a, b, 1e-9) and np.vdot(a, b) < 0 for a, b in carried)
    if own.sized or not own.fading or not any(is_back):
        return None
    line = own.fading[0].site.statement
    words = "Momentum should go on with a share of the step before. Here it takes that share back."
    kept = (x.site.statement for x in own.fading[0].sources if x in own.past)
    return Omission(
        Mistake("sign", f"{line.heading}\n{words}", places=places_of([line, *kept])), {}
    )


def _forgotten_weights(judgement: Judgement) -> Omission | None:
    """A bias that never moves is a mistake. A matrix may be data, unless its gradient is made."""
    survey, own = judgement.survey, judgement.survey.rounds[-1]
    loss = next((x for x in survey.losses_in(own) if x.key == judgement.fit.loss.key), None)
    if not (found := _constants_like_weights(own, loss, survey.rounds[0])):
        return None
    operands = [x for x, _ in found.values()]
    truths = loss and true_gradient(own, loss, Replay(operands, list(found)))
    unmoved = dict(zip(found, truths or [np.nan * x.value for x in operands], strict=True))
    with_gradients = {x.sources for x, _ in named_gradients(own.tape)}
    for name, (x, step) in found.items():
        is_plain_zero = not (x.value.ndim or x.value.any() or _changing(survey.script, name, x))
        is_named = x.sources in with_gradients
        is_made = any(is_multiple(s.value, unmoved[name]) for s in own.steps)
        if (kind_of(step) == "@" and not is_made) or (is_plain_zero and not is_named):
            raise CannotTell(
                f"The step is right for {listed(survey.names)}. But no line updates {name}, and "
                f"line {line_of(step)} uses it as it would a weight. If it is one, its update is "
                "missing."
            )
    name, (first, step) = next(iter(found.items()))
    if late := _changing(survey.script, name, first):
        words = (
            f"This line does not run in each step, so {name} stays as it is. Check its indentation."
        )
        return Omission(
            of_kind("missing_update", f"{late.heading}\n{words}", places=(late.place,)), unmoved
        )
    reader = step.site.statement
    words = (
        f"No line updates {listed(list(found))}, though line {reader.node.lineno} uses {name} as a "
        f"weight:  {on_one_line(reader.quoted())}\nA step for each belongs beside this one."
    )
    made = first.sources[0].site.statement
    return Omission(_mistake("missing_update", own.updates[-1], words, reader, made), unmoved)


def _changing(script: Script, name: str, weight: Operand) -> Statement | None:
    """A statement such as `name -= ...`, other than one that has made the weight."""
    made = {step.site.statement for step in ancestors(weight.sources)}
    update = re.compile(rf"{re.escape(name)} *([-+]=|= *{re.escape(name)} *[-+])")
    statements = (each for root in script.roots.values() for each in root.walk())
    return next((s for s in statements if update.match(short(s.text)) and s not in made), None)


def _constants_like_weights(
    own: Round, loss: Loss | None, first: Round
) -> dict[str, tuple[Operand, Step]]:
    """Those that were made before the training, by name, each with the step that reads it."""
    before = ancestors(loss.steps_in(own.tape) if loss else own.upstream, own.start)
    forward = ancestors((s for s in before if not own.leaves.isdisjoint(s.sources)), own.start)
    forward |= before & own.moving if loss else set()
    begin = min(step.number for step in first.upstream - first.leaves)
    data = {source for step in own.upstream for source in step.sources if source.value.size > 1}
    found: dict[str, tuple[Operand, Step]] = {}
    for x, step in like_weights(forward, own.moving, own.leaves):
        origins = ancestors(x.sources)
        is_plain = all(kind_of(s) in PLAIN_ARITHMETIC or not s.operands for s in origins)
        is_lasting = x.sources[-1].number < begin and (own is not first or not step.site.in_place)
        # A single number that is typed in, other than 0, is a constant of the formula.
        is_free = x.value.ndim or not x.value.any() or any(s.is_drawn for s in origins)
        is_plain &= data.isdisjoint(origins - {*x.sources})  # The mean of the targets is no weight.
        if is_plain and is_lasting and is_free and x.picked is None:
            found.setdefault(short(x.name or x.sources[0].name) or step.site.text, (x, step))
    return found
