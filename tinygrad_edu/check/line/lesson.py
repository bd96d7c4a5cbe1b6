"""What a faulty line is meant to compute: its forward line, and what the chain rule makes of it."""

import copy
import itertools
from typing import NamedTuple

import numpy as np

from tinygrad_edu.check.line.labels import Label, Labels
from tinygrad_edu.check.line.suspects import Backward
from tinygrad_edu.check.recording.memory import Operand, Step, ancestors
from tinygrad_edu.check.recording.program import Statement, on_one_line, place_in_words
from tinygrad_edu.check.recording.replay import Replay, short
from tinygrad_edu.check.recording.steps import descendants, is_from
from tinygrad_edu.engine import Value
from tinygrad_edu.engine.graph import downstream
from tinygrad_edu.engine.node import Node
from tinygrad_edu.ops.elementwise import negative
from tinygrad_edu.viz.algebra.formula import Formula
from tinygrad_edu.viz.algebra.printing import as_text
from tinygrad_edu.viz.explaining.explanation import explain
from tinygrad_edu.viz.explaining.textbook import ACTIVATIONS, agree

MOST_LINES, MOST_STEPS, LONGEST_NAME, LONGEST_FORMULA = 3, 300, 48, 140


class Lesson(NamedTuple):
    """`meaning` says what the line's value is and should be, and `why` what that comes to."""

    kind: str = "unknown"
    meaning: str = ""
    why: str = ""
    forward: str = ""
    derivation: str = ""


def lesson_for(statement: Statement, backward: Backward) -> Lesson:
    """From the first wrong gradient that this statement makes, or that it leads to."""
    labels, steps, true = backward.labels, backward.recording.steps, backward.true
    own = {step for step in steps if step.site.statement is statement}
    held = (x.steps for x in backward.results.values() if x.site.statement is statement)
    later = descendants(own.union(*held), steps)
    breaks = [b for b in backward.breaks if b.step in own]
    breaks += [b for b in backward.breaks if b.step in later]
    results = (x for x in backward.results.values() if x.site.statement is statement)
    if any(x.is_overwritten and x.rounds > 1 for x in results):
        why = "only the last round of the loop counts, where the gradient is the sum over all"
        return Lesson("missing_path", "", why)
    if statement in backward.tape.repeating:
        return Lesson("missing_path", "", "an index that occurs several times counts only once")
    if not breaks:  # A line that is only off by a factor still shows which gradient it is to be.
        meant = [step for step in true if step in own]
        return Lesson(**_chain_rule(meant[-1], true[meant[-1]], backward)) if meant else Lesson()

    step, needed = breaks[0]
    need, kind, meaning, why = _plainest(needed), "wrong_derivative", "", ""
    subject = step.name if step.named_in is statement else on_one_line(step.site.text)
    subject = subject if len(subject) <= LONGEST_NAME else "What this line computes"
    if step in true:
        have = _plainest(true[step])
        is_skipped = have in set(downstream(labels.order, [need]))
        kind = "missing_derivative" if is_skipped else "wrong_argument"
        names = name_of(have, labels) or "a later value", name_of(need, labels)
        meaning = f"{subject} is the gradient by {names[0]}, not by {names[1]}"
        slope = _slope_between(need, have) if is_skipped else _slope_between(have, need)
        why = slope and f"{slope} {'is missing' if is_skipped else 'counts twice'}"
        is_sure = slope or (have.op and need.op)  # A bias's gradient often matches others too.
        meaning *= bool(is_sure and names[1]) and len({subject, *names}) == 3 and step in own
    elif any(node in needed for node, _ in labels.share(step.whole)):
        kind = "missing_path"
        why = f"it counts only one of the uses of {name_of(need, labels) or 'that value'}"
    return Lesson(kind, meaning, why, **_chain_rule(step, needed, backward))


def dead_end(backward: Backward) -> Statement | None:
    """The last forward line that no gradient gets back through."""
    labels, recording = backward.labels, backward.recording
    labelled = (label for suspect in backward.results.values() for label in suspect.labels)
    reached = {recording.root, *(node for label in labelled for node in label)}
    needed = downstream(labels.order, [recording.leaves[k] for k in backward.wrong])
    ends = (n for n in needed[::-1] if n in reached and n in labels.steps)
    return next((labels.steps[node].site.statement for node in ends), None)


def _plainest(label: Label) -> Node:
    node: Node = min(label, key=lambda n: (not n.label, n.op is negative, -n.birth))
    return node


def name_of(node: Node, labels: Labels) -> str:
    """Its variable, or else its expression if that is short."""
    return node.label or (_name(labels.steps[node]) if node in labels.steps else "")


def _name(step: Step) -> str:
    text = short(step.name or step.site.text)
    return text if len(text) <= LONGEST_NAME else ""


def _slope_between(z: Node, a: Node) -> str:
    known = (
        op.name for op in ACTIVATIONS if z.shape == a.shape and agree(op(z.array), a.array, 1e-6)
    )
    is_of_z = len(a.parents) == 1 and a.parents[0] is z
    is_function = is_of_z and a.primitive.elementwise and a.op is not negative
    name = next(known, a.primitive.name if is_function else "")
    name = {"sigmoid": "the sigmoid", "relu": "the ReLU"}.get(name, name)
    return f"the slope of {name}" if name else ""


def _chain_rule(wrong: Step, needed: Label, backward: Backward) -> dict[str, str]:
    """The forward lines from a value to the next ones that the student has the gradients by."""
    labels, recording, need = backward.labels, backward.recording, _plainest(needed)
    inputs: dict[Node, Operand] = dict(zip(recording.replay.leaves, recording.inputs, strict=True))
    start = inputs.get(need) or (labels.steps[need].whole if need in labels.steps else None)
    if not start:
        return {}
    forward = [step for step in recording.steps if step in recording.in_loss]
    before = ancestors(wrong.sources, recording.steps[0].number) | {wrong}
    known = {
        labels.steps.get(_plainest(by)) for step, by in backward.true.items() if step in before
    }
    texts = {}
    # If it is too far to those, the next values that have names will do.
    for stops in known, known | {step for step in forward if step.name}:
        inside, ends = set(start.sources), list[Step]()
        for step in forward:
            if step not in inside and not inside.isdisjoint(step.sources):
                ends.append(step) if step in stops else inside.add(step)
        read = {source for step in (*inside, *ends) for source in step.sources}
        ends += [step for step in forward if step in inside and step not in read]
        lines = _lines(start.sources, inside, ends)
        texts["forward"] = "\n".join(
            f"{'and through' if i else 'It has to go back through'} {_where(line, wrong)}:  "
            f"{on_one_line(line.quoted())}"
            for i, line in enumerate(lines[:MOST_LINES])
            if line.place != wrong.site.statement.place
        )
        name = name_of(need, labels)
        if not name or not ends or len(lines) > MOST_LINES or len(inside) > MOST_STEPS:
            continue
        kinds = {end.site: end for end in ends}.values()  # One of each, if they are in a loop.
        if any(end in ancestors(other.sources) for end in kinds for other in kinds):
            continue  # The later one's share would include the earlier one's.
        formula = " + ".join(
            _formula(Replay([start], [name], True), end, backward) for end in kinds
        )
        if len(formula) <= LONGEST_FORMULA and "?" not in formula:
            left = as_text(Formula(0, "L", name))
            more = "  This is added up over each time that it runs." * (len(ends) > len(kinds))
            return texts | {"derivation": f"The chain rule gives  {left} = {formula}{more}"}
    return texts


def _where(line: Statement, wrong: Step) -> str:
    """Its number, with its file or cell unless that is the faulty line's."""
    is_near = line.file == wrong.site.statement.file
    return f"line {line.node.lineno}" if is_near else f"l{place_in_words(*line.place)[1:]}"


def _lines(start: tuple[Step, ...], inside: set[Step], ends: list[Step]) -> list[Statement]:
    """The statements that make the ends, and those that make the named values on the way."""
    named = [step for step in inside if step.name and step not in start]
    return list(dict.fromkeys(s.line for s in sorted([*named, *ends], key=lambda s: s.number)))


def _formula(replay: Replay, end: Step, backward: Backward) -> str:
    """What one value sends back, as `explain` derives it. "?" stands for what has no name."""
    out = replay(end.whole)
    if not isinstance(out, Value):
        return "?"
    recording = backward.recording
    is_last = not any(is_from(x, {end}) for step in recording.in_loss for x in step.operands)
    # Under a loss that the script does not compute, the last value is only the output.
    slope = backward.labels.points[0].gradients.get(recording.replay.values.get(end, out), 1)
    is_loss = is_last and out.size == 1 and np.allclose(slope, 1)
    seed = None if is_loss else np.random.default_rng(0).uniform(1, 2, out.shape)
    name = _name(end) or "?"
    out.label = "L" if is_loss else name + " (new)" * (name == replay.leaves[0].label)
    summary = explain(out, seed, names={}).summary
    written = {"L", *(node.label for node in replay.values.values()), *replay.names}
    known = {
        each.name: each.right if each.roughly is None else each.roughly
        for each in summary
        if each not in summary.forward or each.left.label not in written
    }

    visits = itertools.count()  # Written out, shared parts can make a formula grow exponentially.

    def whole(formula: Formula) -> Formula:
        if next(visits) > LONGEST_FORMULA:
            return Formula(formula.numbers, "?")
        if formula.args:
            formula = copy.copy(formula)
            formula.args = tuple(map(whole, formula.args))
        elif formula.label == "seed":
            return Formula(formula.numbers, "L", out.label)
        elif as_text(formula) in known:
            return whole(known[as_text(formula)])
        elif formula.label and formula.label not in written:
            return Formula(formula.numbers, "?")
        return formula

    return as_text(whole(summary.backward[-1].right))
