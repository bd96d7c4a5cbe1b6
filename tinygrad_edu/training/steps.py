"""Training steps that stop at a NaN or inf, say where it came from, and undo it.

Looking at every weight in every step would slow a small network by 5%. So we look now and then. If
one has gone bad, we go back to the last look and take the same steps again, this time watching.
"""

import math
from collections.abc import Callable
from typing import Any

from tinygrad_edu.check.nans import find_nan
from tinygrad_edu.engine import Value
from tinygrad_edu.ops.op import Data
from tinygrad_edu.optim import Optimizer
from tinygrad_edu.training.weights import bad_update, spoiled

STEPS_BETWEEN_LOOKS = 100


class Steps:
    """Takes steps on `loss_on(rows)`."""

    def __init__(self, loss_on: Callable[[Any], Value], optimizer: Optimizer) -> None:
        self.loss_on, self.optimizer = loss_on, optimizer
        self.checkpoint = self.last_finite = optimizer._snapshot()
        self.since_checkpoint: list[tuple[Any, int]] = []

    def take(self, rows: Any, epoch: int) -> float:
        """One step. It returns the loss from before the step."""
        loss = self._loss(rows)
        number = loss.item()
        if not math.isfinite(number):
            self.look()  # The cause may lie in an earlier step.
            raise _stopped(f"The loss became {number}", epoch, find_nan(loss))
        self._descend(loss)
        self.since_checkpoint.append((rows, epoch))
        if len(self.since_checkpoint) == STEPS_BETWEEN_LOOKS:
            self.look()
        return number

    def look(self) -> None:
        """Raise FloatingPointError if a weight has stopped being finite since the last look."""
        now = self.optimizer._snapshot()
        if spoiled(now[0], self.checkpoint[0]):
            raise self._watch_again(now[0])
        self.checkpoint, self.since_checkpoint = now, []

    def _watch_again(self, bad: list[Data]) -> FloatingPointError:
        event, optimizer = "A weight stopped being finite", self.optimizer
        is_kept = not spoiled(self.last_finite[0], self.checkpoint[0])
        fallback = self.last_finite if is_kept else self.checkpoint
        optimizer._load(*self.checkpoint)
        for rows, epoch in self.since_checkpoint:
            loss = self._loss(rows)
            self._descend(loss)
            if spoiled(optimizer._snapshot()[0], self.last_finite[0]):
                cause: object = find_nan(loss) or bad_update(optimizer, self.last_finite[0])
                return _stopped(event, epoch, cause)
        self.last_finite = fallback
        name = optimizer.parameters[spoiled(bad, fallback[0])[0]]._name(capital=False)
        cause = (
            f"It is {name}. Taking the same steps again did not spoil it, so the model or the loss "
            "is random. In a loop of your own, call tg.find_nan(loss) before each step."
        )
        return _stopped(event, self.since_checkpoint[-1][1], cause)

    def _loss(self, rows: Any) -> Value:
        self.optimizer.zero_grad()
        loss = self.loss_on(rows)
        if not isinstance(loss, Value):
            raise TypeError(
                f"The loss must be a Value, not {type(loss).__name__}. Compute it from the "
                "model's output, not from its .data or .item()."
            )
        if loss.size != 1:
            raise ValueError(f"The loss has shape {loss.shape}, not one number. Take its .mean().")
        return loss

    def _descend(self, loss: Value) -> None:
        self.last_finite = self.optimizer._snapshot()
        loss.backward()
        self.optimizer.step()


def _stopped(event: str, epoch: int, cause: object) -> FloatingPointError:
    return FloatingPointError(
        f"{event} in epoch {epoch + 1}.\n{cause}\nThe model keeps the last weights that gave a "
        "finite loss. A smaller learning rate often helps, as does data scaled to about -1 to 1."
    )
