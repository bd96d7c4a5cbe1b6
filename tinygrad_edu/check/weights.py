"""Catch a weight as it turns NaN or inf, while the step that did it can still be questioned."""

import math

import numpy as np

from tinygrad_edu.check.blame import is_finite
from tinygrad_edu.check.nans import at, find_nan, first_bad, overflow
from tinygrad_edu.engine import Value
from tinygrad_edu.ops.op import Data
from tinygrad_edu.optim import Optimizer


def bad_start(parameters: list[Value]) -> str | None:
    """What is wrong with the weights before any step. A -inf may be a mask, and is let through."""
    for parameter in parameters:
        data = np.asarray(parameter._current_data())
        if not (data < np.inf).all():
            entry = first_bad(np.maximum(data, 0))
            return f"{parameter._name()} already holds {data[entry]}{at(entry)}."
    return None


def bad_step(loss: Value, optimizer: Optimizer, before: list[Data]) -> str | None:
    """How the step on `loss` spoiled a weight, if it did. `before` has the weights until then."""
    # This runs in every step, and a dot product is the quickest look at all entries of an array.
    after = [parameter._data for parameter in optimizer.parameters]
    if all(map(math.isfinite, map(np.vdot, after, after))):
        return None
    for parameter, old, new in zip(optimizer.parameters, before, after, strict=True):
        if not is_finite(changed := np.where(new == old, 0, new)):
            fault = find_nan(loss)
            return fault.message if fault else _update(optimizer, parameter, old, changed)
    return None


def _update(optimizer: Optimizer, parameter: Value, old: Data, new: Data) -> str:
    entry, name = first_bad(new), parameter._name(capital=False)
    cause = overflow(old) if np.isinf(new[entry]) else "Look for 0 / 0 or inf - inf in the update."
    return (
        f"The update of {type(optimizer).__name__} made {new[entry]}{at(entry)} in {name}.\n"
        f"  weight: {old[entry]:.6g}\n  gradient: {parameter._grad_or_zeros()[entry]:.6g}\n"
        f"  learning rate: {optimizer.lr:.6g}\n{cause}"
    )
