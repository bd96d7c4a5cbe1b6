"""Whether a graph is being recorded. Each thread has its own answer."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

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


@contextmanager
def no_grad() -> Iterator[None]:
    """Compute without recording, in this thread only: results are constants.

    Use it as `with tg.no_grad():` or as the decorator `@tg.no_grad()`.
    """
    with recording(False):
        yield
