"""Exercises whose answer is some other array. It is held against a reference, and known slips."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tinygrad_edu.check import Mistake
from tinygrad_edu.exercises.answers import Answer
from tinygrad_edu.exercises.exercise import Exercise, Inputs, in_order_of, require_shapes
from tinygrad_edu.exercises.inputs import Trial
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.tables import numbers
from tinygrad_edu.transforms import Function


class Slip(NamedTuple):
    """A typical wrong answer: `gives(right, *inputs)` is its result, from the right one.

    >>> slip = exercises.Slip("sign", lambda right, x: -right, "The sign is wrong.")
    """

    kind: str
    gives: Function
    message: str
    cure: str = ""


def from_reference(
    inputs: Inputs, *, slips: Sequence[Slip] = (), **options: Any
) -> Callable[[Function], Exercise]:
    """Make a function into the exercise of computing the same number or array, or tuple of them.

    >>> @exercises.from_reference({"x": "n"})
    ... def length(x):
    ...     "The length of a vector."
    ...     return np.sqrt(x @ x)
    >>> length.check(np.linalg.norm)
    length: passed
    """
    require_shapes(inputs)

    def define(reference: Function) -> Exercise:
        def judge(answer: Answer, trial: Trial) -> Mistake | None:
            return value_mistake(answer, reference, trial.inputs, slips)

        return Exercise(reference, in_order_of(reference, inputs), judge, **options)

    return define


def value_mistake(
    answer: Answer, reference: Function, inputs: Mapping[str, Any], slips: Sequence[Slip] = ()
) -> Mistake | None:
    """The first slip that gives the answer's numbers or, failing that, where they are wrong."""
    result = reference(*copy.deepcopy(list(inputs.values())))
    right = _parts(result)
    if not all(np.isfinite(part).all() for part in right):
        raise ValueError(
            "The reference gives NaN or inf. Keep its inputs in range with exercises.between."
        )
    names = [f"result {i}" for i, _ in enumerate(right, 1)] if len(right) > 1 else ["the result"]
    found = answer.arrays(inputs, names)
    are_right = list(map(agree, found, right))
    if all(are_right):
        return None
    for slip in slips:
        if all(map(agree, found, _parts(slip.gives(result, *inputs.values())))):
            return Mistake(slip.kind, slip.message, slip.cure)
    first = are_right.index(False)
    who = f"As its {names[first]}, {answer.name}" if len(names) > 1 else answer.name
    return _difference(who, found[first], right[first])


def _parts(result: Any) -> list[Array]:
    """A tuple is several results, and a list is one array."""
    return [numbers(part) for part in (result if isinstance(result, tuple) else [result])]


def _difference(who: str, found: Array, right: Array) -> Mistake:
    if found.shape != right.shape:
        message = f"{who} returns shape {found.shape}, but needs shape {right.shape}."
        return Mistake("shape", message)
    worst = np.unravel_index(np.argmax(np.abs(found - right)), right.shape)
    place = f" at {[int(i) for i in worst]}" if worst else ""
    message = f"{who} gives {found[worst]:.8g}{place}, where {right[worst]:.8g} is right."
    return Mistake("unknown", message)


def agree(found: Array, right: Array) -> bool:
    """Whether the shapes are the same, and the numbers to 1e-6 of the largest."""
    tolerance = 1e-6 * np.abs(right).max() + 1e-12
    return found.shape == right.shape and bool(np.all(np.abs(found - right) <= tolerance))
