"""Optimizers that choose their own step. They must see the loss itself, not just its gradient."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.engine.backward import objections_in
from tinygrad_edu.engine.graph import parents_in
from tinygrad_edu.nn.lost_weights import review
from tinygrad_edu.nn.preserving import preserved
from tinygrad_edu.optim import newton
from tinygrad_edu.optim.line_search import line_search_step
from tinygrad_edu.optim.objective import Objective, Point, checked_loss, length
from tinygrad_edu.optim.optimizers import Optimizer
from tinygrad_edu.optim.stop import Stop, not_finite
from tinygrad_edu.state.snapshot import Snapshot
from tinygrad_edu.state.walk import held_by


class Searching(Optimizer):
    """Takes a step of one of `minimize`'s methods on all unfrozen parameters at once."""

    # Why the last step left the weights as they were, if it found no lower loss.
    stuck: Stop | None = None

    def step(self, closure: Callable[[], Value] | None = None) -> float:  # type: ignore[override]
        """One step on the loss that `closure()` returns. It gives the loss from before the step.

        There is no need for `zero_grad` or `backward`. Where no step is defined, it raises Stop.
        """
        if not callable(closure):
            raise TypeError(
                f"{type(self).__name__} computes the loss at weights of its own choice, so pass it "
                "a function: optimizer.step(lambda: loss(model(X), y))."
            )

        def loss() -> Value:
            before.restore(parameters=False)  # Each trial gets the same dropout masks.
            self.zero_grad()  # A closure in PyTorch's manner calls backward().
            return checked_loss(closure())

        objective, self.stuck = Objective(loss, trainable(self)), None
        with preserved(self.parameters) as before, np.errstate(all="ignore"):
            point = objective.start()
            after = Snapshot(held_by(before.things()))
        try:
            self._require_sound(point.pullback.nodes)
            with np.errstate(all="ignore"):  # A trial may go too far, and is then not taken.
                _require_gradient(point)
                new = self._next(point)
                _require_finite_step(point, new)
            after.restore(parameters=False)  # Running statistics move once, as in any other step.
            objective.move_to(new.w)
        except BaseException as error:
            before.restore()  # Also after Ctrl-C, the weights are not left at some trial.
            if not (isinstance(error, Stop) and error.status == "no_decrease"):
                raise
            self.stuck = Stop(error.status, error.reason)  # Without the traceback's graphs.
            after.restore()
        finally:
            self.zero_grad()
        return point.value

    def _require_sound(self, results: list[Value]) -> None:
        """The guards that `backward()` sets for other optimizers: modes, and lost weights."""
        for objection in objections_in(results) if any(w.home for w in self.parameters) else ():
            objection()
        leaves = (node for node in parents_in(results) if node.requires_grad and not node.op)
        review(results, dict.fromkeys(leaves))
        self.roster.require_complete(lambda weight: True)

    def _next(self, point: Point) -> Point:
        raise NotImplementedError


def trainable(optimizer: Optimizer) -> list[Value]:
    """The parameters that are not frozen."""
    parameters = [parameter for parameter in optimizer.parameters if parameter.requires_grad]
    if not parameters:
        raise ValueError("Every parameter is frozen. Set requires_grad = True on one at least.")
    return parameters


def _require_gradient(point: Point) -> None:
    if not point.pullback.order:
        raise ValueError(
            "The loss does not depend on the optimizer's parameters. Compute it inside the "
            "closure, from the model that the optimizer was made for."
        )
    if not point.is_finite:
        raise not_finite("The loss or its gradient", point.value + point.steepness)


def _require_finite_step(point: Point, new: Point) -> None:
    moved = length(new.w[new.w != point.w])  # A weight of -inf is a mask, and stays.
    if not math.isfinite(new.value + moved):
        raise not_finite("After the next step, the loss or a weight", new.value + moved)


class LineSearch(Searching):
    """Gradient descent with the learning rate that lowers the loss most. `.lr` is the last step's.

    >>> w = Value(0.0)
    >>> loss_before = optim.LineSearch([w]).step(lambda: (w - 3) ** 2)
    >>> round(w.data, 3)
    3.0
    """

    def __init__(self, parameters: Iterable[Value]) -> None:
        super().__init__(parameters, lr=0)

    def _next(self, point: Point) -> Point:
        new, self.lr = line_search_step(point, self.lr)
        return new


class Newton(Searching):
    """Newton's method, on exact second derivatives. Damped, each step must lower the loss.

    >>> w = Value(0.0)
    >>> loss_before = optim.Newton([w]).step(lambda: (w - 3) ** 2)
    >>> round(w.data, 3)
    3.0
    """

    def __init__(self, parameters: Iterable[Value], *, damped: bool = False) -> None:
        super().__init__(parameters, lr=1)
        self.damped = damped
        newton.require_room_for_newton(sum(parameter.size for parameter in trainable(self)))

    def _next(self, point: Point) -> Point:
        newton.require_room_for_newton(len(point.w))  # Some may have been unfrozen since.
        return newton.damped_newton_step(point) if self.damped else newton.newton_step(point)
