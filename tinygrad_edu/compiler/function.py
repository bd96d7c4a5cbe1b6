"""`tg.compile`: a function that runs as native code whenever that gives the same answer.

A call that no program fits is taken by the engine as usual, and recorded. The recording goes
through the passes in `program.py`. Later calls run that program while the shapes, all that the
function can reach, and the outcome of each of its branches are what they were.
"""

import contextvars
import gc
import operator
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from tinygrad_edu.compiler.arguments import each_output, example, is_data, kind_of, repeats, strides
from tinygrad_edu.compiler.assemble import assemble
from tinygrad_edu.compiler.backoff import Backoff
from tinygrad_edu.compiler.captures import Captures
from tinygrad_edu.compiler.instructions import Graph
from tinygrad_edu.compiler.native.machine import llvm
from tinygrad_edu.compiler.observer import Observer
from tinygrad_edu.compiler.program import Program
from tinygrad_edu.compiler.recording import Invocation, Recording
from tinygrad_edu.compiler.store import Store
from tinygrad_edu.compiler.traced import Traced
from tinygrad_edu.compiler.trust import StayEager, captures_of, too_costly, trusted_recording
from tinygrad_edu.engine import Value
from tinygrad_edu.engine.mode import current_mode
from tinygrad_edu.engine.node import Node
from tinygrad_edu.nn.calls import current_call
from tinygrad_edu.ops.op import Tracer
from tinygrad_edu.optim import Optimizer
from tinygrad_edu.state.walk import Tool
from tinygrad_edu.transforms import is_differentiating

MOST_VARIANTS, MOST_SHAPES = 4, 64
# What native code saves, in nanoseconds. Comparing what the function reaches must cost less.
ON_A_CALL, ON_AN_OPERATION, ON_AN_ENTRY = 50_000, 2000, 0.5
NEEDS_GRADIENT = "An argument needs a gradient. If you want none for it, pass its .data."


def compile(f: Callable[..., Any]) -> "Compiled":
    """f as native code: a model, a gradient, a Jacobian or any other function of arrays.

    It returns plain arrays, and follows the weights that f reaches. The first call with each shape
    of arguments is compiled for the calls after it. Given a Value that needs a gradient, or
    inside a model, it is just f, so that the gradient can flow. It can decorate a method.

    >>> slope = tg.compile(tg.grad(lambda x: (x**2).sum()))
    >>> slope(np.array([1.0, 3.0]))
    array([2., 6.])
    """
    if not callable(f):
        raise TypeError(
            f"tg.compile takes a function or a model, as in tg.compile(model)(X), not a "
            f"{type(f).__name__}."
        )
    return Compiled(f)


@dataclass(eq=False)
class Variant:
    """A program, with what it was recorded from."""

    program: Program
    returned: Any
    captures: Captures
    strides: list[tuple[int, ...]]  # Those of the arguments, if they matter.
    runs: int = 0


class Compiled(Tool):
    """What `tg.compile` returns. `native_calls` and `eager_calls` count how the calls ran."""

    optimizer: Optimizer | None = None

    def __init__(self, function: Callable[..., Any]) -> None:
        llvm()
        self.function = function
        self.native_calls = self.eager_calls = 0
        self.why_eager = ""  # If the latest recording gave no program.
        self._variants: dict[Hashable, list[Variant]] = {}
        self._backoff = Backoff()
        self._latest: Program | None = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        (is_recording, tracer), given = current_mode(), args
        model_call = current_call()
        is_in_a_graph = is_differentiating() or (is_recording and model_call is not None)
        if tracer or is_in_a_graph:  # We become a part of what is being recorded.
            call = Invocation(self.function, args, kwargs)
            keeps_graph = is_in_a_graph or _wants_gradient(call.arguments()[0])
            return self._eagerly(call, keeps_graph=keeps_graph)
        # A layer may take its mode from the model that calls us.
        mode = (is_recording, model_call[0].training) if model_call else is_recording
        key: Any = mode
        previous, leaves = None, list(args)
        for x in args:  # In a small step every call counts, so plain arrays have a short cut.
            if type(x) is not np.ndarray or x is previous:
                key = None
                break
            key, previous = (key, x.shape, x.dtype), x
        if kwargs or key is None or (len(args) > 2 and repeats(args)):
            leaves = []
            kinds = kind_of(dict(enumerate(args)) | kwargs, leaves)
            key = mode, kinds, *repeats(leaves).items()
            if _wants_gradient(leaves):
                self.why_eager = NEEDS_GRADIENT
                return self._eagerly(Invocation(self.function, args, kwargs), keeps_graph=True)
            given = tuple(x.read() if isinstance(x, Value) else x for x in leaves)
        for variant in self._variants.get(key, ()):
            if variant.strides and variant.strides != strides(given):
                continue
            if (known := variant.captures.told_apart) and not known.isdisjoint(map(id, leaves)):
                continue
            if variant.captures.are_unchanged():
                program = variant.program
                outputs = program.store.holding(program.run, given)
                if outputs is not None:
                    variant.runs += 1
                    self.native_calls += 1
                    return self._after_native(variant, outputs)

        call = Invocation(self.function, args, kwargs)
        if self._backoff.is_due(key):
            collects = gc.isenabled()
            try:
                gc.disable()  # It is slow on a large graph, and would run code under the observer.
                return self._record(key, call)
            finally:
                if collects:
                    gc.enable()
        variants = self._variants.get(key, [])
        if self._backoff.misses[key] > 10 + sum(variant.runs for variant in variants):
            variants.clear()  # Trying them costs more than they save.
        return self._eagerly(call)

    def __get__(self, instance: Any, owner: type | None = None) -> "Compiled":
        """As a method, it has programs of its own for each instance."""
        if instance is None or self.optimizer or not isinstance(self.function, FunctionType):
            return self
        if not hasattr(instance, "__dict__"):
            raise TypeError('A class with a compiled method needs "__dict__" among its __slots__.')
        # Programs refer to the instance. Kept anywhere but on it, they would keep it alive.
        name = f"_compiled {self.function.__qualname__}"
        method = MethodType(self.function, instance)
        bound: Compiled | None = vars(instance).get(name)
        if bound is None or bound.function != method:  # A copy of an instance has the original's.
            bound = vars(instance)[name] = Compiled(method)
        return bound

    def refers_to(self) -> list[Any]:
        return [self.function, self.optimizer]

    def program(self, *, fused: bool = True) -> str:
        """The latest program as text: as it runs, or with `fused=False` as it was recorded."""
        if self._latest is None:
            raise ValueError(
                f"There is no program yet. {self.why_eager or 'Call it once, with data.'}"
            )
        return self._latest.listings[1 if fused else 0]

    def __repr__(self) -> str:
        why = f". {self.why_eager}" if self.why_eager else ""
        counts = f"{self.native_calls:,} native {self._unit}, {self.eager_calls:,} eager"
        return f"{type(self).__name__}({counts}{why})"

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts afresh, since native code holds the addresses of our buffers."""
        return type(self), (self.function, *filter(None, [self.optimizer]))

    def _record(self, key: Hashable, call: Invocation) -> Any:
        """Take this call in the engine, and have a program for the next."""
        for arg in filter(is_data, call.arguments()[0]):
            example(arg)  # Any refusal comes before the function has run.
        observer, recording = Observer(), None

        def run_and_record(run: Callable[[], Any]) -> Any:
            nonlocal recording
            returned = self._checked(observer.run_in_view(run))
            try:
                # In a context of its own, Ctrl-C cannot leave the tracer switched on.
                recording = contextvars.copy_context().run(
                    trusted_recording, call, returned, observer, not self.optimizer
                )
            except StayEager as reason:
                self.why_eager = str(reason)
            return returned

        result = self._eagerly(call, run_and_record)
        if recording:
            # If the optimizer's update is a part of the program, then so are its settings.
            optimizer = self.optimizer if self.optimizer and self.optimizer.is_pure else None
            captures = captures_of(call, observer, optimizer)
            arrays = (x for node in recording.order for x in (node.array, *node.inputs))
            entries = sum(x.size for x in arrays if type(x) is np.ndarray)
            savings = ON_A_CALL + ON_AN_OPERATION * len(recording.order) + ON_AN_ENTRY * entries
            self.why_eager = str(too_costly(captures)) if captures.cost > savings else ""
            if not self.why_eager:
                self._latest = self._program_for(recording)
                can_tell = recording.reshapes and recording.changes_in_place  # A view from a copy.
                layout = strides(call.arguments()[0]) if can_tell else []
                new = Variant(self._latest, recording.returned, captures, layout)
                self._variants[key] = [new, *self._variants.get(key, [])][:MOST_VARIANTS]
        self._backoff.note_recording(key, in_vain=bool(self.why_eager))
        if len(self._variants) > MOST_SHAPES:
            del self._variants[next(iter(self._variants))]
        return result

    @np.errstate(all="ignore")
    def _program_for(self, recording: Recording) -> Program:
        reached = self._reached(recording)
        store = Store(recording.leaves, reached, set(recording.writes), self.optimizer)
        # Programs that share a store, as for a short last batch, take turns without any copying.
        others = (v.program.store for variants in self._variants.values() for v in variants)
        store = next(filter(store.is_like, others), store)
        graph = assemble(recording, reached, store)
        self._extend(graph, store)
        return Program(graph, store, list(recording.inputs), len(recording.outputs))

    # A client, such as the compiled step, adds its own work to a call through these.

    _unit = "calls"

    def _eagerly(
        self, call: Invocation, run: Any = operator.call, keeps_graph: bool = False
    ) -> Any:
        """Take a call in the engine, by `run(call.run)`."""
        returned = run(call.run)
        self.eager_calls += 1
        return returned if keeps_graph else each_output(_plain, returned)

    def _checked(self, returned: Any) -> Any:
        each_output(_plain, returned)
        return returned

    def _reached(self, recording: Recording) -> set[Node]:
        """The nodes that get a gradient."""
        return set()

    def _extend(self, graph: Graph, store: Store) -> None:
        """Add that work to the program."""

    def _after_native(self, variant: Variant, outputs: list[Any]) -> Any:
        return each_output(lambda x: outputs[x.start] if type(x) is slice else x, variant.returned)


def _wants_gradient(arguments: list[Any]) -> bool:
    """Plain results would cut such an argument off from the loss that they may go into."""
    needs_one = any(isinstance(x, Value) and x.requires_grad for x in arguments)
    return needs_one and current_mode().is_recording


def _plain(x: Any) -> Any:
    """An output as the caller's own array."""
    if isinstance(x, Value):
        x = x.read()
    if type(x) is Traced and isinstance(x, np.ndarray):  # Inside another compiled function.
        return x.copy()
    if x is None or type(x) is str or isinstance(x, Tracer):
        return x
    if not isinstance(x, np.ndarray | np.generic | int | float):
        raise TypeError(
            f"A compiled function returns numbers and arrays, also in lists, tuples and dicts, but "
            f"not this {type(x).__name__}. Build it outside, from the arrays."
        )
    return np.array(x, order="C")[()]
