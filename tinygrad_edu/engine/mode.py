"""Whether a graph is being recorded. Each thread has its own answer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_recording = ContextVar("recording", default=True)
is_recording = _recording.get


@contextmanager
def recording(enabled: bool) -> Iterator[None]:
    """Switch recording on or off for one block."""
    before = _recording.set(enabled)
    try:
        yield
    finally:
        _recording.reset(before)


def no_grad(function: Callable[..., Any] | None = None) -> Any:
    """Compute without recording, in this thread only: results are constants.

    Use it as `with tg.no_grad():`, or as a decorator with or without the brackets.
    """
    return recording(False) if function is None else recording(False)(function)
