"""Training steps as native code. Where something stops being finite, the engine takes over."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tinygrad_edu.compiler import CompiledStep
from tinygrad_edu.engine import Value
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.optim.settings import Schedule
from tinygrad_edu.training.steps import Steps, stopped
from tinygrad_edu.training.weights import spoiled

STEPS_BETWEEN_LOOKS = 2000  # A look copies all weights back, which takes as long as many steps.


class CompiledSteps(Steps):
    """Takes steps with `step`, on rows of the `tables` X and y."""

    def __init__(
        self,
        loss_on: Callable[[Any], Value],
        schedule: Schedule | None,
        step: CompiledStep,
        tables: tuple[Array, ...],
    ) -> None:
        super().__init__(loss_on, step.optimizer, schedule)
        self.step, self.tables = step, tuple(map(np.ascontiguousarray, tables))
        self.log: list[tuple[Any, int, float]] = []  # Runs of batches since the checkpoint.
        self.unseen = 0

    def epoch(self, order: Array | None, size: int, epoch: int) -> float:
        if not self.has_seen_a_graph:
            self._loss(order if order is None else order[:size])
        if order is None:
            return self._take_all([None], epoch) * size
        whole = len(order) - len(order) % size
        total = self._take_all(order[:whole].reshape(-1, size), epoch) * size
        if rest := len(order) - whole:
            total += self._take_all(order[None, whole:], epoch) * rest
        return total

    def _take_all(self, batches: Any, epoch: int) -> float:
        """A step on each batch. It returns the sum of their losses."""
        total = 0.0
        while len(batches):
            self._follow_schedule()
            if batches[0] is None:
                count, loss = 1, self.step(*self.tables)
            else:  # The native loop has one learning rate for all its steps.
                run = batches[: 1 if self.schedule else STEPS_BETWEEN_LOOKS]
                count, loss = self.step._on_rows(self.tables, run)
            self.log.append((batches[:count], epoch, self.optimizer._lr))
            total, batches, self.unseen = total + loss, batches[count:], self.unseen + count
            if not math.isfinite(loss):
                raise self._eagerly_again()
            if self.unseen >= STEPS_BETWEEN_LOOKS:
                self.look()
        return total

    def look(self) -> None:
        now = self.optimizer._snapshot()
        if spoiled(now[0], self.checkpoint[0]):
            raise self._eagerly_again()
        self.checkpoint = self.last_finite = now
        self.log, self.unseen = [], 0

    def _eagerly_again(self) -> FloatingPointError:
        """The error that the engine meets in the steps since the checkpoint."""
        self.optimizer._load(*self.checkpoint)
        eager = Steps(self.loss_on, self.optimizer)
        eager.has_seen_a_graph = True
        try:
            for batches, epoch, lr in self.log:
                self.optimizer.lr = lr
                for rows in batches:
                    eager.take(rows, epoch)
            eager.look()
        except FloatingPointError as error:
            return error
        finally:
            self.last_finite = eager.last_finite
        cause = "Without the compiler it stayed finite, so a difference in rounding was enough."
        return stopped("The loss or a weight stopped being finite", self.log[-1][1], cause)
