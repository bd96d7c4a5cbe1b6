"""`compile_step`: a compiled loss function, to which we add the backward pass and the update.

There is no derivative and no update rule here. The engine's own backprop and the optimizer's own
update run once, on Traced arrays, and what they do becomes more instructions.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tinygrad_edu import randomness
from tinygrad_edu.compiler.function import Compiled, Variant
from tinygrad_edu.compiler.instructions import (
    Graph,
    in_order,
    is_constant,
    is_python_number,
    leaf,
)
from tinygrad_edu.compiler.recording import Invocation, Recording
from tinygrad_edu.compiler.store import Store
from tinygrad_edu.compiler.traced import Traced, as_node, building, plainly
from tinygrad_edu.engine import Value
from tinygrad_edu.engine.backward import backprop
from tinygrad_edu.engine.graph import reached_from
from tinygrad_edu.engine.node import Node
from tinygrad_edu.nn.notes import ModuleBase
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.ops.op import Data
from tinygrad_edu.optim import Optimizer
from tinygrad_edu.optim.searching import Searching
from tinygrad_edu.state.code import reachable
from tinygrad_edu.state.series import Series
from tinygrad_edu.state.snapshot import uninterrupted

WORK_AT_A_TIME = 20_000_000  # Entries. Then Python gets a turn, and can notice Ctrl-C.


def compile_step(loss_fn: Callable[..., Value], optimizer: Optimizer) -> "CompiledStep":
    """`step(*batch)` does zero_grad, `loss_fn(*batch).backward()` and `optimizer.step()`.

    It returns the loss as a float. The first call with each shape of batch is compiled for the
    calls after it.

    >>> w = Value(0.0)
    >>> step = tg.compile_step(lambda y: (w - y) ** 2, optim.SGD([w], lr=0.25))
    >>> step(np.array(4.0)), w.data
    (16.0, 2.0)
    """
    if not callable(loss_fn) or isinstance(loss_fn, Value):
        raise TypeError(
            f"loss_fn must be a function that computes the loss, not {type(loss_fn).__name__}, "
            "as in: lambda X, y: nn.cross_entropy(model(X), y)."
        )
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"optimizer must be like optim.SGD(model.parameters()), not {optimizer!r}.")
    if isinstance(optimizer, Searching):
        raise TypeError(
            f"{type(optimizer).__name__} tries several points in each step, which cannot be "
            "compiled. Use optim.SGD or optim.Adam, or train without compiling."
        )
    return CompiledStep(loss_fn, optimizer)


class CompiledStep(Compiled):
    """What `compile_step` returns. `native_steps` and `eager_steps` count how the calls ran."""

    optimizer: Optimizer
    _unit, _is_repeating = "steps", False

    def __init__(self, loss_fn: Callable[..., Value], optimizer: Optimizer) -> None:
        super().__init__(loss_fn)
        self.optimizer = optimizer
        self._series: Series | None = None  # Of all that an eager step may change.
        vars(optimizer).setdefault("owner", None)  # Later on, it would look like a new setting.

    @property
    def native_steps(self) -> int:
        """How many steps ran as native code."""
        return self.native_calls

    @property
    def eager_steps(self) -> int:
        """How many ran in the engine."""
        return self.eager_calls

    @property
    def needs_all_cores(self) -> bool:
        """Whether its latest program runs on several cores, and without BLAS."""
        return bool(self._latest and self._latest.needs_all_cores)

    def on_rows(self, tables: tuple[Array, ...], batches: Array) -> tuple[int, float]:
        """Take steps on the first few `batches`, which hold row numbers of the tables.

        The tables lie row by row, in this machine's byte order. It returns how many steps it took,
        at least one, and the sum of their losses.
        """
        key: Any = True
        for x in tables:
            key = key, (batches.shape[1], *x.shape[1:]), x.dtype
        for variant in self._variants.get(key, ()) if len(batches) > 1 else ():
            if variant.captures.are_unchanged():
                most = WORK_AT_A_TIME // variant.program.work + 1
                losses = variant.program.repeat(tables, batches[:most])
                if len(losses):
                    variant.runs += len(losses)
                    self.native_calls += len(losses)
                    return len(losses), float(losses.sum())
        return 1, self(*[table.take(batches[0], 0) for table in tables])

    def in_the_engine(self, *batch: Any) -> float:
        """Take one step without compiling it."""
        return float(self._eagerly(Invocation(self.function, batch, {})))

    def _record(self, key: Any, call: Invocation) -> Any:
        """A step that has been compiled is taken back, and taken again by its program.

        The engine rounds a little otherwise, and a run that resumes from a checkpoint has to get
        the same bits as one that had its programs already. Only a first step, which makes the
        optimizer's state, is always the engine's.
        """
        if type(self.optimizer).zero_grad is not Optimizer.zero_grad or self._is_repeating:
            return self._eagerly(call)
        program, states = self._latest, self.optimizer.states
        loss = super()._record(key, call)
        before = self._before_recording.pop()
        has_begun = list(map(len, states)) == list(map(len, self.optimizer.states))
        if self._latest is program or not (has_begun and self.optimizer.is_pure):
            return loss

        def take_back() -> None:
            self.optimizer.states = states
            for value, saved in before.values.items():  # Labels and the like are to stay.
                value.restore(saved)

        counts = self.native_calls, self.eager_calls
        try:
            self._is_repeating = True
            uninterrupted(take_back)
            return self(*call.args, **call.kwargs)
        finally:
            self._is_repeating = False
            self.native_calls, self.eager_calls = counts

    def _eagerly(
        self, call: Invocation, run: Any = operator.call, keeps_graph: bool = False
    ) -> Any:
        """A whole step or none, although the forward pass already moves running statistics."""
        if self._series is None or run is not operator.call:  # The search is too slow for each.
            found = reachable([self.function, *call.args])
            models = [x for x in found if isinstance(x, ModuleBase | Value)]
            self._series = Series(models, self.optimizer.parameters, randomness.stream())
        # The second call shows which large arrays stay the same, and so are not worth a copy.
        before = self._series.whole() if self.eager_calls == 1 else self._series.quick()
        self._before_recording = [before] * (run is not operator.call)
        states = self.optimizer.states
        try:
            self.optimizer.zero_grad()
            loss = self._checked(run(call.run))
            loss.backward()
            self.optimizer.step()
        except BaseException:
            self.optimizer.states = states
            before.restore()
            raise
        self.eager_calls += 1
        return loss.item()

    def _checked(self, returned: Any) -> Value:
        if not isinstance(returned, Value):
            raise TypeError(
                f"loss_fn must return a Value, not {type(returned).__name__}. Compute the loss "
                "from the model's output, not from its .data or .item()."
            )
        return returned

    def _after_native(self, variant: Variant, outputs: list[Any]) -> float:
        if not variant.program.store.updates:
            self.optimizer.step()
        (loss,) = outputs
        return float(loss.item() if loss.ndim else loss)

    def _reached(self, recording: Recording) -> set[Node]:
        return reached_from(recording.outputs[0])

    @building(plainly)
    def _extend(self, graph: Graph, store: Store) -> None:
        loss = graph.results[0][1]
        flows = reached_from(loss)
        order = [node for node in reversed(in_order([loss])) if node in flows]
        seed = Traced(leaf(np.ones(loss.shape, loss.dtype)[()]))
        grads = backprop(loss, seed, None, order, _as_traced)
        weights = dict(zip(store.buckets, graph.state, strict=True))
        for bucket, w in weights.items():
            if bucket.gets_gradient:
                old = graph.input(bucket.grad, f"{bucket.name}.grad")
                if bucket.places:
                    graph.results.append((old, as_node(grads[w])))
                else:  # The optimizer does not reset it, so it adds up.
                    graph.updates.append([(old, as_node(Traced(old) + grads[w]))])
        if not store.updates:
            return

        trained = {w: bucket for bucket, w in weights.items() if bucket.places}
        states = [
            [
                graph.input(buffer, f"{b.name}.state[{i}]", None if b.is_packed else part)
                for i, (buffer, part) in enumerate(zip(b.states, b.state, strict=True))
            ]
            for b in trained.values()
        ]
        twin = self.optimizer.at_rate(Traced(graph.input(store.lr, "lr", self.optimizer.lr)))
        news = twin.updated(
            [*map(Traced, trained)],
            [grads[w] for w in trained],
            [tuple(map(Traced, state)) for state in states],
        )
        for w, state, new, new_state in zip(trained, states, *news, strict=True):
            pairs = zip([w, *state], map(as_node, (new, *new_state)), strict=True)
            graph.updates.append(list(pairs))


def _as_traced(node: Node) -> tuple[Data, tuple[Data, ...]]:
    """A node's output and inputs. A rule may look at a Python number, such as an exponent."""
    return Traced(node), tuple(
        p.array if is_constant(p) and is_python_number(p) else Traced(p) for p in node.parents
    )
