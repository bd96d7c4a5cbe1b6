"""`compile_step`: a training step that runs as native code whenever that gives the same answer.

A call that no program fits is taken by the engine as usual, and recorded. The recording goes
through the passes in `program.py`. Later calls run that program while the shapes, all that loss_fn
has captured, and the outcome of each of its branches are what they were.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tinygrad_edu.compiler.arguments import example, is_data, kind_of
from tinygrad_edu.compiler.captures import Captures
from tinygrad_edu.compiler.instructions import reached_from
from tinygrad_edu.compiler.native.machine import llvm
from tinygrad_edu.compiler.patience import Patience
from tinygrad_edu.compiler.program import Program
from tinygrad_edu.compiler.recording import Recording
from tinygrad_edu.compiler.store import Store, layout_of
from tinygrad_edu.compiler.trust import trusted_recording
from tinygrad_edu.engine import Value
from tinygrad_edu.engine.mode import is_recording
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.optim import Optimizer
from tinygrad_edu.optim.searching import Searching

MOST_VARIANTS, MOST_SHAPES = 4, 64
FIRST_AUDIT = 10
WORK_AT_A_TIME = 20_000_000  # Entries. Then Python gets a turn, and can notice Ctrl-C.


def compile_step(loss_fn: Callable[..., Value], optimizer: Optimizer) -> "CompiledStep":
    """`step(*batch)` does zero_grad, `loss_fn(*batch).backward()` and `optimizer.step()`.

    It returns the loss as a float. The first call with each shape of batch is compiled for the
    calls after it.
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
    llvm()
    return CompiledStep(loss_fn, optimizer)


@dataclass(eq=False)
class Variant:
    """A program, with what it was recorded from."""

    program: Program
    fingerprint: list[int]
    outcomes: list[Any]
    settings: Captures  # The optimizer's alone.
    captures: Captures
    runs: int = 0
    next_audit: int = FIRST_AUDIT

    def is_ready(self) -> bool:
        """Whether the program still holds, and has the latest weights."""
        return self.captures.are_unchanged() and is_recording() and self.program.store.hold()


class CompiledStep:
    """What `compile_step` returns. `native_steps` and `eager_steps` count how the calls ran."""

    def __init__(self, loss_fn: Callable[..., Value], optimizer: Optimizer) -> None:
        self.loss_fn, self.optimizer = loss_fn, optimizer
        self.native_steps = self.eager_steps = 0
        self._variants: dict[Hashable, list[Variant]] = {}
        self._patience = Patience()
        self._latest: Program | None = None

    def __call__(self, *batch: Any) -> float:
        key = tuple([(x.shape, x.dtype) if type(x) is np.ndarray else kind_of(x) for x in batch])
        for variant in self._variants.get(key, ()):
            program = variant.program
            if not variant.is_ready():
                continue
            if variant.runs >= variant.next_audit:
                return self._record(key, batch, variant)
            for position, buffer in program.batch:
                arg = batch[position]
                buffer[...] = arg if type(arg) is np.ndarray else example(arg)
            try:
                for part in program.parts:
                    if part():
                        break
                else:
                    if not program.store.updates:
                        self.optimizer.step()
                    variant.runs += 1
                    self.native_steps += 1
                    return program.loss.item()  # type: ignore[no-any-return]
            except Exception:
                self.optimizer.zero_grad()  # The gradients are half done.
                raise
        if self._patience.is_over(key) and type(self.optimizer).zero_grad is Optimizer.zero_grad:
            return self._record(key, batch, None)
        variants = self._variants.get(key, [])
        if self._patience.misses[key] > 10 + sum(variant.runs for variant in variants):
            variants.clear()  # Trying them costs more than they save.
        return self._finish(self._forward(batch))

    def _on_rows(self, tables: tuple[Array, ...], batches: Array) -> tuple[int, float]:
        """Take steps on the first few `batches`, which hold row numbers of C-contiguous tables.

        It returns how many it took, at least one, and the sum of their losses.
        """
        key = tuple([((batches.shape[1], *x.shape[1:]), x.dtype) for x in tables])
        for variant in self._variants.get(key, ()) if len(batches) > 1 else ():
            program = variant.program
            most = WORK_AT_A_TIME // program.work + 1
            count = min(len(batches), variant.next_audit - variant.runs, most)
            if program.repeat and count > 0 and variant.is_ready():
                losses = np.empty(count)
                count -= program.repeat(count, *(x.ctypes.data for x in (batches, losses, *tables)))
                variant.runs += count
                self.native_steps += count
                if count:
                    return count, float(losses[:count].sum())
        return 1, self(*[table.take(batches[0], 0) for table in tables])

    def program(self, *, fused: bool = True) -> str:
        """The latest program as text: as it runs, or with `fused=False` as it was recorded."""
        if self._latest is None:
            raise ValueError("There is no program yet. Call the step once, with a batch.")
        return self._latest.listings[1 if fused else 0]

    def __repr__(self) -> str:
        return f"CompiledStep({self.native_steps:,} native steps, {self.eager_steps:,} eager)"

    def _forward(self, batch: tuple[Any, ...]) -> Value:
        self.optimizer.zero_grad()
        loss = self.loss_fn(*batch)
        if not isinstance(loss, Value):
            raise TypeError(
                f"loss_fn must return a Value, not {type(loss).__name__}. Compute the loss from "
                "the model's output, not from its .data or .item()."
            )
        return loss

    def _finish(self, loss: Value) -> float:
        loss.backward()
        self.optimizer.step()
        self.eager_steps += 1
        return loss.item()

    def _record(self, key: Hashable, batch: tuple[Any, ...], audited: Variant | None) -> float:
        """Take this step eagerly, and have a program for the next."""
        for arg in filter(is_data, batch):
            example(arg)  # Any refusal comes before loss_fn has run.
        loss = self._forward(batch)
        if any(isinstance(arg, Value) and arg.requires_grad for arg in batch):
            return self._finish(loss)  # It is another Value each time, and wants its own .grad.
        with np.errstate(all="ignore"):
            recording = trusted_recording(self.loss_fn, batch, loss, audited)
        number = self._finish(loss)

        variant = self._variant_for(recording, self._variants.setdefault(key, []))
        size = len(recording.order) + variant.program.constant_bytes // 8
        optimizer = self.optimizer if variant.program.store.updates else None
        variant.captures = Captures([self.loss_fn, *filter(callable, batch)], optimizer, size)
        if audited:
            audited.next_audit *= 4
        else:
            self._patience.note_recording(key)
        if len(self._variants) > MOST_SHAPES:
            del self._variants[next(iter(self._variants))]
        return number

    @np.errstate(all="ignore")
    def _variant_for(self, recording: Recording, variants: list[Variant]) -> Variant:
        """The one that has this very program already, or else a new one."""
        reached = reached_from(recording.loss)
        layout = layout_of(recording.leaves, reached, self.optimizer)
        for variant in variants:
            store = variant.program.store
            is_same = variant.fingerprint == recording.fingerprint and store.layout == layout
            if is_same and (variant.settings.are_unchanged() or not store.updates):
                return variant
        stores = (v.program.store for each in self._variants.values() for v in each)
        store = next((store for store in stores if store.layout == layout), None) or Store(
            recording.leaves, reached & recording.leaves.keys(), self.optimizer
        )
        program = self._latest = Program(recording, reached, store)
        settings = Captures([], self.optimizer)
        new = Variant(program, recording.fingerprint, recording.outcomes, settings, settings)
        new.next_audit += len(recording.order) // 10  # Recording a large graph takes long.
        variants[:] = [new, *variants[: MOST_VARIANTS - 1]]
        return new
