"""`minimize`: take steps on a function until a rule says stop, and tell what happened."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.ops.arrays import Array, float_array, whole_number
from tinygrad_edu.ops.elementwise import identity
from tinygrad_edu.ops.shapes import operand
from tinygrad_edu.optim import newton
from tinygrad_edu.optim.line_search import line_search_step
from tinygrad_edu.optim.objective import Evaluations, Objective, Point, length
from tinygrad_edu.optim.settings import Schedule, checked, require_function_of_a_point, scheduled
from tinygrad_edu.optim.stop import Stop, not_finite
from tinygrad_edu.optim.stopping import StoppingRules
from tinygrad_edu.optim.updates import descend
from tinygrad_edu.transforms import as_output

METHODS = ("gradient_descent", "line_search", "newton", "damped_newton")


@dataclass(repr=False, eq=False)
class Result:
    """Where `minimize` ended, how it got there, and why it stopped.

    `path` and `values` start at x0, and have one more entry than there were steps. `lrs` has the η
    of each step of gradient descent or line search.
    """

    x: Any
    value: float
    gradient_norm: float
    status: str
    reason: str
    path: Array
    values: Array
    lrs: Array
    evaluations: Evaluations

    @property
    def steps(self) -> int:
        """The number of steps from x0 to x."""
        return len(self.path) - 1

    @property
    def converged(self) -> bool:
        """Whether the gradient is within `gtol`, with no sign that this is not a minimum."""
        return self.status == "converged"

    def __repr__(self) -> str:
        x = np.array2string(np.asarray(self.x), precision=6, threshold=20, prefix="  x: ")
        counts = ", ".join(f"{n} {name}" for name, n in vars(self.evaluations).items() if n)
        return (
            f"{self.reason}\n  x: {x}\n  value: {self.value:.6g}\n  steps: {self.steps}\n"
            f"  evaluations: {counts}"
        )


def minimize(
    f: Callable[[Any], Any],
    x0: Any,
    method: str = "gradient_descent",
    lr: float | Schedule = 0.01,
    gtol: float | None = 1e-6,
    max_steps: int = 1000,
    *,
    rtol: float | None = None,
    target: float | None = None,
) -> Result:
    """Look for a minimum of f, from the number, vector or matrix x0.

    `method` is "gradient_descent", "line_search", "newton" or "damped_newton". Only the first uses
    `lr`, which is a number or a function of the step t = 0, 1, 2, ...

    It stops when the gradient's length is at most `gtol`, or after `max_steps`. If they are given,
    it also stops when the loss changes by at most `rtol` of itself, or is at most `target`. A run
    that fails raises nothing: read the result's `.converged` and `.reason`.

    >>> result = optim.minimize(lambda x: (x - 3) ** 2, 0.0, "newton")
    >>> round(result.x, 12), result.steps, result.converged
    (3.0, 1, True)
    """
    require_function_of_a_point(f, "minimize(f, x0)")
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(map(repr, METHODS))}, not {method!r}.")
    if not callable(lr):
        checked("lr", lr)
    schedule = lr if callable(lr) else lambda t: lr
    whole_number("max_steps", max_steps, least=0)
    rules, x = StoppingRules(gtol, rtol, target), _variable(x0)
    if method.endswith("newton"):
        newton.require_room_for_newton(x.size)

    with np.errstate(all="ignore"):  # What goes wrong is in the result.
        run = Run(Objective(lambda: _loss(f, x), [x]), method, schedule)
        stop = run.until(rules, max_steps)
        point = run.point
        path = np.array(run.path, x.dtype).reshape(-1, *x.shape)
        return Result(
            x=Value(path[-1]).data,
            value=point.value,
            gradient_norm=point.steepness,
            status=stop.status,
            reason=stop.reason,
            path=path,
            values=np.array(run.values),
            lrs=np.array(run.lrs),
            evaluations=point.objective.evaluations,
        )


class Run:
    """One descent. It moves only to points where the loss is finite."""

    def __init__(self, objective: Objective, method: str, schedule: Schedule) -> None:
        self.method, self.schedule, self.point = method, schedule, objective.start()
        self.path, self.values = [self.point.w], [self.point.value]
        self.lrs: list[float] = []
        if math.isfinite(self.point.value) and not self.point.pullback.order:
            raise TypeError(
                "f(x0) does not depend on x, so it has no gradient to follow. Compute it from x "
                "with operators and tg. or np. functions, not from x.data or x.item()."
            )

    def until(self, rules: StoppingRules, max_steps: int) -> Stop:
        try:
            while True:
                _require_finite(self.point)
                rules.check(self.values, lambda: self.point)
                if len(self.path) > max_steps:
                    raise Stop(
                        "max_steps",
                        f"Reached max_steps={max_steps}, where the gradient still has length "
                        f"{self.point.steepness:.3g}.",
                    )
                self._step()
        except Stop as stop:
            return self._explained(stop)

    def _step(self) -> None:
        point, lr = self.point, None
        if self.method == "gradient_descent":
            lr = scheduled(self.schedule, len(self.lrs))
            new = point.objective.at(descend(point.w, point.gradient, (), lr)[0])
        elif self.method == "line_search":
            new, lr = line_search_step(point, self.lrs[-1] if self.lrs else 0)
        elif self.method == "newton":
            new = newton.newton_step(point)
        else:
            new = newton.damped_newton_step(point)
        if math.isinf(new.value) or not np.isfinite(new.w).all():
            raise self._diverged(f"the next step goes to a loss of {new.value:.3g}")
        if math.isnan(new.value):
            raise not_finite("After the next step, the loss", new.value)
        self.point = new
        self.path.append(new.w)
        self.values.append(new.value)
        if lr is not None:
            self.lrs.append(lr)

    def _explained(self, stop: Stop) -> Stop:
        """The deeper cause of a stop, if the whole run shows one."""
        if stop.status not in ("converged", "target", "diverged") and self._runs_away():
            return self._diverged(f"the steps keep growing, and the loss is {self.point.value:.3g}")
        has_solved = self.method == "newton" and len(self.path) > 1
        if stop.status == "converged" and has_solved and newton.is_singular(self.point):
            return Stop(
                "singular",
                "The gradient is within gtol, but the Hessian is singular, so Newton's model has "
                "no single minimum. Some weights may be redundant. Damped Newton allows that.",
            )
        return stop

    def _runs_away(self) -> bool:
        # A rise in the loss is not enough: on Rosenbrock's function, Newton recovers from 1,400.
        strides = [length(stride) for stride in np.diff(self.path[-3:], axis=0)]
        if len(self.path) < 4 or not strides[1] > strides[0] > 0:
            return False
        # Steps also grow on the way down from a saddle, so downhill we wait for more proof.
        if self.values[-1] > self.values[0]:
            return strides[1] > 100 * length(self.path[1] - self.path[0])
        return strides[1] > 1e6 * max(1, length(self.path[0]))

    def _diverged(self, evidence: str) -> Stop:
        if self.values[-1] < self.values[0] and self.values[-1] == min(self.values):
            cure = "The function may have no bottom: check its sign."
        elif self.method == "gradient_descent":
            cure = "Use a smaller lr: where the curvature is K, it must be below 2/K."
        else:
            cure = "Use damped Newton, or start closer to a minimum."
        return Stop("diverged", f"The run diverged: {evidence}. {cure}")


def _require_finite(point: Point) -> None:
    if not math.isfinite(point.value):
        raise not_finite("The loss at x0", point.value)
    if not point.is_finite:
        raise not_finite("The gradient", point.steepness)


def _variable(x0: Any) -> Value:
    """A leaf of our own, with a copy of x0's numbers."""
    if isinstance(x0, list | tuple) and any(isinstance(entry, Value) for entry in x0):
        x0 = operand(x0)
    start = float_array(x0.read() if isinstance(x0, Value) else x0, "x0")
    if start.size == 0 or not np.isfinite(start).all():
        raise ValueError(f"x0 must hold one or more finite numbers, not {x0!r:.60}.")
    return Value(start)


def _loss(f: Callable[[Any], Any], x: Value) -> Value:
    out = as_output(f(identity(x).named("x")))  # If f keeps this node, its numbers stay.
    if out.size != 1:
        raise ValueError(f"f returned shape {out.shape}, not one number. Take its .sum().")
    return out if isinstance(out, Value) else Value(out, requires_grad=False)
