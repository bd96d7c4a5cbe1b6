"""The stateful wrapper that applies an update rule to parameters."""

import math
import warnings
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any, Self

from tinygrad_edu.advice import explains_keywords
from tinygrad_edu.engine import Value
from tinygrad_edu.engine.spellings import with_pytorch_keywords
from tinygrad_edu.engine.storage import read_for_step, write_all, zero_all
from tinygrad_edu.engine.ties import Owner
from tinygrad_edu.nn.lost_weights import Roster
from tinygrad_edu.ops.op import Data
from tinygrad_edu.optim import updates
from tinygrad_edu.optim.settings import checked
from tinygrad_edu.optim.updates import State
from tinygrad_edu.state.snapshot import uninterrupted
from tinygrad_edu.state.walk import Tool

has_gradient = attrgetter("has_gradient")
NO_GRADIENT = (
    "step() did nothing: none of the optimizer's parameters has a gradient. The order is "
    "zero_grad(), loss.backward(), step(), and a new model needs a new optimizer."
)


class Optimizer(Tool):
    """The base of all optimizers. For a rule of your own, subclass it and write `update`.

    With `max_norm`, each step first clips the gradients as `clip_grad_norm` does.

    >>> class SignDescent(optim.Optimizer):
    ...     def update(self, w, grad, state):
    ...         return w - self.lr * np.sign(grad), state
    >>> optimizer = SignDescent(nn.Linear(2, 1).parameters(), lr=0.1)
    """

    # A compiled step may keep the states in its own buffers. On `release` it sets this to None,
    # and then gives them back.
    owner: Owner | None = None

    def __init__(
        self, parameters: Iterable[Value], lr: float, max_norm: float | None = None
    ) -> None:
        self.parameters = _leaves(parameters)
        self.states = [()] * len(self.parameters)
        self.lr = lr
        self.max_norm = None if max_norm is None else checked("max_norm", max_norm)
        self.roster = Roster(self.parameters)

    @property
    def lr(self) -> float:
        """The learning rate η. It can be changed between steps."""
        return self._lr

    @lr.setter
    def lr(self, lr: float) -> None:
        self._lr = checked("lr", lr)

    @property
    def states(self) -> list[State]:
        """What the rule remembers about each parameter. Each step makes a new list."""
        if self.owner is not None:
            self.owner.release()
        return self._states

    @states.setter
    def states(self, states: list[State]) -> None:
        if self.owner is not None:
            self.owner.release()
        self._states = states

    def update(self, w: Data, grad: Data, state: State) -> tuple[Data, State]:
        """The new weights and state of one parameter. The state is () at first."""
        raise NotImplementedError(f"{type(self).__name__} needs an update(w, grad, state) method.")

    def updated(
        self, weights: Sequence[Data], grads: Sequence[Data], states: Sequence[State]
    ) -> tuple[list[Data], list[State]]:
        """One whole step as a pure function. A weight whose gradient is None stays as it is."""
        if self.max_norm is not None:
            grads, _ = updates.clipped(grads, self.max_norm)
        weights, states = list(weights), list(states)
        for i, grad in enumerate(grads):
            if grad is not None:
                weights[i], states[i] = self.update(weights[i], grad, states[i])
        return weights, states

    def step(self) -> None:
        """Update each parameter that has received a gradient since `zero_grad`."""
        if self.roster.missing:
            self.roster.require_complete(has_gradient)
        weights, grads = read_for_step(self.parameters)
        is_idle = grads[0] is None and all(grad is None for grad in grads)
        if is_idle and not any(map(has_gradient, self.parameters)):
            warnings.warn(NO_GRADIENT, stacklevel=2)
        # Nothing is written until all is computed, so an error or Ctrl-C leaves no half-step.
        weights, states = self.updated(weights, grads, self.states)
        uninterrupted(self._write, weights, states)

    def _write(self, weights: list[Data], states: list[State]) -> None:
        self._states = states
        write_all(self.parameters, weights)

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Reset every gradient, before each backward pass. `set_to_none` changes nothing."""
        zero_all(self.parameters)

    # For the compiler, which runs `updated` on tracers.

    @property
    def is_pure(self) -> bool:
        """Whether a step does just what `updated` returns. A user's own methods may do anything."""
        methods = type(self).update, type(self).updated, type(self).step
        is_patched = not vars(self).keys().isdisjoint(method.__name__ for method in methods)
        return not is_patched and all(method.__module__ == __name__ for method in methods)

    def at_rate(self, lr: Data) -> Self:
        """A copy with another learning rate, which is not checked and so may be a tracer."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _lr=lr, owner=None)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        states = self.states
        return {**vars(self), "_states": states}


def _leaves(parameters: Iterable[Value]) -> list[Value]:
    """The parameters that the user gave, checked."""
    given = [parameters] if isinstance(parameters, Value) else parameters
    given = list(given) if isinstance(given, Iterable) else [given]
    if not given:
        raise ValueError("There are no parameters to optimize. Pass model.parameters().")
    for parameter in given:
        if not isinstance(parameter, Value):
            raise TypeError(
                f"An optimizer updates Values, not {type(parameter).__name__}. "
                "Pass model.parameters(), or a list of Values."
            )
        if parameter.op is not None:
            raise ValueError(
                f"{parameter.describe()} is not a leaf, so it cannot be updated. Do the "
                "arithmetic before making the Value: Value(0.1 * w), not 0.1 * Value(w)."
            )
    return list(dict.fromkeys(given))  # A shared weight takes one step, not two.


def clip_grad_norm(parameters: Iterable[Value], max_norm: float) -> float:
    """Scale all gradients by one factor, so that together they are at most `max_norm` long.

    Call it between `backward()` and `step()`. It returns their length before the clipping.

    >>> w = Value([0.0, 0.0])
    >>> w.grad = [3, 4]
    >>> optim.clip_grad_norm([w], 1), w.grad.round(3).tolist()
    (5.0, [0.6, 0.8])
    """
    max_norm = checked("max_norm", max_norm) if max_norm != math.inf else max_norm
    reached = list(filter(has_gradient, _leaves(parameters)))
    if not reached:
        raise ValueError(
            "There is no gradient to clip. The order is backward(), clip_grad_norm(), step(). For "
            "tg.fit or a compiled step, give the optimizer max_norm= instead."
        )
    grads, norm = updates.clipped([p.read_grad() for p in reached], max_norm)
    if not norm <= max_norm - updates.TINY:
        for parameter, grad in zip(reached, grads, strict=True):
            parameter.grad = grad
    return float(norm)


class SGD(Optimizer):
    """Gradient descent: each `step()` does w ← w - lr · grad, where `lr` is the learning rate.

    `momentum` adds that fraction of the last step, and `weight_decay` adds that times w to grad.

    >>> w = Value(1.0)
    >>> (w**2).backward()
    >>> optim.SGD([w], lr=0.1).step()
    >>> round(w.data, 3)
    0.8
    """

    @with_pytorch_keywords
    @explains_keywords
    def __init__(
        self,
        parameters: Iterable[Value],
        lr: float = 0.01,
        momentum: float = 0,
        *,
        weight_decay: float = 0,
        max_norm: float | None = None,
    ) -> None:
        super().__init__(parameters, lr, max_norm)
        self.momentum = checked("momentum", momentum, below=1)
        self.weight_decay = checked("weight_decay", weight_decay)

    def update(self, w: Data, grad: Data, state: State) -> tuple[Data, State]:
        if self.weight_decay:
            grad = updates.penalised(w, grad, float(self.weight_decay))
        if self.momentum:
            return updates.with_momentum(w, grad, state, self._lr, float(self.momentum))
        return updates.descend(w, grad, state, self._lr)


class Adam(Optimizer):
    """Adam (Kingma and Ba): each weight moves by about `lr` a step, whatever its gradient's size.

    `betas` are the fractions that a step keeps of the running means of grad and of grad².

    >>> optimizer = optim.Adam(nn.Linear(2, 1).parameters(), lr=0.01)  # Use it like SGD.
    """

    weight_decay = 0.0  # The default.

    @with_pytorch_keywords
    @explains_keywords
    def __init__(
        self,
        parameters: Iterable[Value],
        lr: float = 0.001,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float | None = None,
        *,
        max_norm: float | None = None,
    ) -> None:
        super().__init__(parameters, lr, max_norm)
        self.betas = checked("betas[0]", betas[0], 1), checked("betas[1]", betas[1], 1)
        self.eps = checked("eps", eps)
        if weight_decay is not None:
            self.weight_decay = checked("weight_decay", weight_decay)

    def update(self, w: Data, grad: Data, state: State) -> tuple[Data, State]:
        if self.weight_decay:
            grad = updates.penalised(w, grad, float(self.weight_decay))
        return updates.adam(w, grad, state, self._lr, *self.betas, self.eps)


class AdamW(Adam):
    """Adam that shrinks w by `lr * weight_decay * w` each step. The default decay is 0.01.

    >>> optimizer = optim.AdamW(nn.Linear(2, 1).parameters(), weight_decay=0.1)  # Use it like SGD.
    """

    weight_decay = 0.01

    def update(self, w: Data, grad: Data, state: State) -> tuple[Data, State]:
        w = w * (1 - self._lr * float(self.weight_decay))
        return updates.adam(w, grad, state, self._lr, *self.betas, self.eps)


class RMSprop(Optimizer):
    """Gradient descent on grad / √s, where each step sets s to alpha · s + (1 - alpha) · grad².

    >>> optimizer = optim.RMSprop(nn.Linear(2, 1).parameters(), lr=0.01)  # Use it like SGD.
    """

    @with_pytorch_keywords
    @explains_keywords
    def __init__(
        self,
        parameters: Iterable[Value],
        lr: float = 0.01,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        *,
        max_norm: float | None = None,
    ) -> None:
        super().__init__(parameters, lr, max_norm)
        self.alpha, self.momentum = checked("alpha", alpha, 1), checked("momentum", momentum, 1)
        self.eps, self.weight_decay = checked("eps", eps), checked("weight_decay", weight_decay)

    def update(self, w: Data, grad: Data, state: State) -> tuple[Data, State]:
        if self.weight_decay:
            grad = updates.penalised(w, grad, float(self.weight_decay))
        return updates.rmsprop(w, grad, state, self._lr, self.alpha, self.eps, float(self.momentum))
