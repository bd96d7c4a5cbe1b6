"""What happens to operations on Values just now. Each thread has its own answer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, Protocol

from tinygrad_edu.ops.op import Data, Op, Settings


class ActiveTracer(Protocol):
    """Sees each operation on Values, and each way by which numbers enter or leave a graph."""

    def apply(self, op: Op, args: tuple[Data, ...], settings: Settings) -> Data:
        """What `op(*args, **settings)` gives."""

    def read(self, value: Any) -> Data:
        """A stand-in for the Value's numbers, or None to give the numbers themselves."""

    def source(self, data: Data) -> Any:
        """The node that `Value(data)` is to follow, or None to make an ordinary leaf."""

    def write(self, value: Any, new: Data) -> None:
        """Stands for `value.data = new`."""

    def touch_grad(self) -> None:
        """Is called before `.grad` is read or written, and before `backward()`."""


class Mode(NamedTuple):
    """Whether a graph is being recorded, and who else is looking on."""

    is_recording: bool
    tracer: ActiveTracer | None


USUAL = Mode(True, None)  # The short cuts ask only whether the mode is this one.
_mode = ContextVar("mode", default=USUAL)
current_mode = _mode.get


def is_recording() -> bool:
    """False inside `no_grad`."""
    return current_mode().is_recording


def _enter(is_recording: bool, tracer: ActiveTracer | None) -> Iterator[None]:
    before = _mode.set(USUAL if is_recording and tracer is None else Mode(is_recording, tracer))
    try:
        yield
    finally:
        _mode.reset(before)


@contextmanager
def recording(enabled: bool) -> Iterator[None]:
    """Switch recording on or off for one block."""
    yield from _enter(enabled, current_mode().tracer)


@contextmanager
def tracing(tracer: ActiveTracer | None) -> Iterator[None]:
    """Show `tracer` all that happens to Values in one block."""
    yield from _enter(is_recording(), tracer)


def no_grad(function: Callable[..., Any] | None = None) -> Any:
    """Compute without recording, in this thread only: results are constants.

    Use it as `with tg.no_grad():`, or as a decorator with or without the brackets.

    >>> with tg.no_grad():
    ...     print((Value(2.0) * 3).requires_grad)
    False
    """
    return recording(False) if function is None else recording(False)(function)
