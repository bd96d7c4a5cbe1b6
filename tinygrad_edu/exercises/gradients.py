"""Exercises whose answer is a gradient. `gradcheck` judges them, so they need no answer key."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tinygrad_edu.check import Mistake, Report, gradcheck
from tinygrad_edu.check.subject import Subject, replaced
from tinygrad_edu.engine import Value
from tinygrad_edu.exercises.answers import Answer
from tinygrad_edu.exercises.exercise import Exercise, Inputs, in_order_of, require_shapes
from tinygrad_edu.exercises.inputs import Input, Trial
from tinygrad_edu.exercises.references import agree
from tinygrad_edu.exercises.steps import Steps
from tinygrad_edu.transforms import Function

STEP_CURE = (
    "Find each line of the forward pass that uses that variable, and go back through it. Add up "
    "over all those lines, and over all entries of a line's result that one entry affects."
)


def from_forward(
    inputs: Inputs, *, by: str | Sequence[str] = "", **options: Any
) -> Callable[[Function], Exercise]:
    """Make a forward function into the exercise of deriving its gradient by hand.

    `inputs` has each parameter's shape. `by` names those whose gradients are asked for, by default
    all but class labels. It may also name the function's variables and `.named` Values, so that
    each step of a derivation is an answer. The options are those of `Exercise`, such as `hints`.

    >>> @exercises.from_forward({"w": "n", "x": "n"}, by="w")
    ... def dot(w, x):
    ...     "The gradient of w @ x."
    ...     return w @ x
    >>> dot.check(lambda w, x: x)
    dot: passed
    """
    require_shapes(inputs)

    def define(forward: Function) -> Exercise:
        ordered = in_order_of(forward, inputs)
        free = [n for n, x in ordered.items() if not (isinstance(x, Input) and x.constant)]
        names = (by.replace(",", " ").split() if isinstance(by, str) else list(by)) or free
        if constants := set(names) & set(ordered) - set(free):
            raise ValueError(
                f"{min(constants)} has no gradient. by={by!r} must choose from these inputs: "
                f"{', '.join(free)}."
            )
        results = [f"d{name}" for name in names]

        def moved(given: Mapping[str, Any], point: tuple[Any, ...]) -> dict[str, Any]:
            return {**given, **dict(zip(names, point, strict=True))}

        def loss(*point: Any, **given: Any) -> Any:
            return forward(*moved(given, point).values())

        def judge(answer: Answer, trial: Trial) -> Mistake | None:
            return gradient_mistake(
                functools.partial(loss, **trial.inputs),  # The diagnosis reads their names here.
                lambda *point: answer.arrays(moved(trial.inputs, point), results),
                {name: trial.inputs[name] for name in names},
                trial,
            )

        returns = f"Return the gradient by {names[0]}, in the shape of {names[0]}."
        if len(names) > 1:
            returns = f"Return `{', '.join(results)}`: each gradient in the shape of its input."
        if set(names) <= set(free):
            return Exercise(forward, ordered, judge, **{"returns": returns, **options})

        def judge_steps(answer: Answer, trial: Trial) -> Mistake | None:
            return _step_mistake(lambda given: Steps(forward, given, names), answer, trial)

        options.setdefault("returns", returns.replace("its input", "its own variable"))
        exercise = Exercise(forward, ordered, judge_steps, **options)
        Steps(forward, Trial(exercise.inputs, 0, 0, None).inputs, names)  # A wrong name shows now.
        return exercise

    return define


def _step_mistake(
    steps_at: Callable[[Mapping[str, Any]], Steps], answer: Answer, trial: Trial
) -> Mistake | None:
    """The first gradient that is wrong on the way back from the loss, and the line to blame."""

    def answered(steps: Steps) -> dict[str, Any]:
        found = answer.arrays(steps.given, [f"d{name}" for name in steps.true])
        return dict(zip(steps.true, found, strict=True))

    steps = steps_at(trial.inputs)
    own = answered(steps)
    verdicts = {name: agree(own[name], steps.true[name]) for name in steps.backwards}
    if trial.verdicts is not None:
        trial.verdicts |= verdicts
    if (first := next((name for name, right in verdicts.items() if not right), None)) is None:
        return None
    if (shape := own[first].shape) != (needed := steps.true[first].shape):
        return Mistake("shape", f"d{first} has shape {shape}, but needs {needed}.")
    mistake = Mistake("wrong_step", f"d{first} is the first gradient that is wrong.", STEP_CURE)
    if not trial.passes:
        return mistake

    # The checker knows only gradients by inputs, so the wrong step is carried back to those.
    point = {name: trial.inputs[name] for name in steps.inputs_behind(first)}

    def loss(*moved: Any) -> Any:
        return steps.loss_at(dict(zip(point, moved, strict=True)))

    def claim(*moved: Any) -> tuple[Any, ...]:
        there = steps_at(trial.inputs | dict(zip(point, moved, strict=True)))
        return there.carried_back(first, answered(there)[first], list(point))

    cause = gradient_mistake(loss, claim, point, trial)
    if not (cause and cause.correction):
        return mistake
    if first in point:
        return cause.replace(message=f"{mistake.message}\n{cause.message}")
    # It may have been right until it was overwritten. Later lines are about the inputs' gradients.
    about_the_line = cause.message.replace(f"\nd{first} is right. ", "\n").splitlines()[:2]
    return cause.replace(kind=mistake.kind, message="\n".join([mistake.message, *about_the_line]))


def gradient_mistake(
    f: Function, claim: Function, point: Mapping[str, Any], trial: Trial
) -> Mistake | None:
    """The diagnosis of the gradient that `claim` gives for f, with the inputs called by name."""
    if trial.verdicts is not None:
        trial.verdicts |= {name: _is_right_by(name, f, claim, point, trial) for name in point}
        return None
    return _checked(f, claim, point, trial)


def _checked(
    f: Function, claim: Function, point: Mapping[str, Any], trial: Trial
) -> Mistake | None:
    labelled = [Value(x, label=name) for name, x in point.items()]
    if not trial.passes and _is_clearly_right(Subject(f, labelled, list(point), claim), trial):
        return None
    return mistake_in(gradcheck(f, *labelled, grad=claim), trial)


def _is_right_by(
    name: str, f: Function, claim: Function, point: Mapping[str, Any], trial: Trial
) -> bool:
    """Whether this one gradient is right. The other inputs stay where they are."""
    i, inputs = list(point).index(name), list(point.values())

    def f_alone(x: Any) -> Any:
        others = list(map(Value, inputs)) if isinstance(x, Value) else inputs
        return f(*replaced(others, i, x))

    def claim_alone(x: Any) -> Any:
        return (claim(*replaced(inputs, i, x))[i],)

    return not _checked(f_alone, claim_alone, {name: point[name]}, trial)


def _is_clearly_right(subject: Subject, trial: Trial) -> bool:
    """For marking: one random direction tests all of an input's entries, with two calls of f.

    The bound is far stricter than `gradcheck`'s, which judges whatever does not meet it.
    """
    point, step = subject.point, 1e-5
    for i, (x, claim) in enumerate(zip(point, subject.claims(point), strict=True)):
        direction = trial.rng.uniform(0.5, 1, x.shape) * trial.rng.choice([-1, 1], x.shape)
        above, below = (subject(replaced(point, i, x + h * direction)) for h in (step, -step))
        if claim.shape != x.shape or above.size != 1:
            return False
        terms = claim * direction
        if not abs((above - below) / (2 * step) - terms.sum()) <= 1e-8 * abs(terms).sum() < np.inf:
            return False
    return True


def mistake_in(report: Report, trial: Trial) -> Mistake | None:
    """Reading `report.mistake` starts a search of about a second, which marking can do without."""
    if trial.passes:
        report.require(trial.passes)  # A correction can fit this trial's sizes by luck.
    elif not report:
        return Mistake("unknown", "Your gradient disagrees with finite differences.")
    return report.mistake
