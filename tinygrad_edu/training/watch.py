"""What `fit` does after each epoch: apply the stopping rules, and remember the best weights."""

import functools
import math
from collections.abc import Callable

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.ops.arrays import whole_number
from tinygrad_edu.optim import Optimizer, Stop
from tinygrad_edu.optim.objective import Objective, Point
from tinygrad_edu.optim.searching import trainable
from tinygrad_edu.optim.stopping import StoppingRules
from tinygrad_edu.training.history import History


def apply_rules(
    rules: StoppingRules, history: History, whole_loss: Callable[[], Value], optimizer: Optimizer
) -> None:
    """Raise Stop if a rule is met. The gradient that counts is that of all the training data."""

    @functools.cache
    def here() -> Point:
        objective = Objective(whole_loss, trainable(optimizer))
        objective.first_value = history.loss[0]
        return Point(objective)

    weights = optimizer._snapshot()
    try:
        with np.errstate(all="ignore"):
            rules.check(history.loss, here)
    finally:
        optimizer._load(*weights)  # The search for a saddle moves them.


class EarlyStopping:
    """Stops when `patience` epochs in a row have not lowered the best validation loss."""

    def __init__(self, patience: int, optimizer: Optimizer) -> None:
        self.patience, self.optimizer = whole_number("patience", patience), optimizer
        self.best_loss, self.best_epoch, self.best = math.inf, 0, optimizer._snapshot()

    def check(self, history: History) -> None:
        """Note the epoch that has just ended, and raise Stop if patience has run out."""
        epoch, loss = len(history.loss), history.validation_loss[-1]
        if loss < self.best_loss:
            self.best_loss, self.best_epoch, self.best = loss, epoch, self.optimizer._snapshot()
        elif epoch - self.best_epoch >= self.patience:
            raise Stop(
                "patience", f"The validation loss has not fallen for {self.patience} epoch(s)."
            )

    def restore(self, history: History) -> None:
        """Go back to the best epoch, if there was one."""
        if self.best_epoch:
            self.optimizer._load(*self.best)
            history.best_epoch = self.best_epoch
            history.reason += (
                f" The model has the weights of epoch {self.best_epoch}, which had the lowest "
                f"validation loss, {self.best_loss:.4g}."
            )
