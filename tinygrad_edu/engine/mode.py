"""Whether this thread records a graph."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class _Mode(threading.local):
    recording = True


mode = _Mode()


@contextmanager
def recording(enabled: bool) -> Iterator[None]:
    """Switch recording on or off for one block."""
    before, mode.recording = mode.recording, enabled
    try:
        yield
    finally:
        mode.recording = before


@contextmanager
def no_grad() -> Iterator[None]:
    """Compute without recording, in this thread only: results are constants.

    Use it as `with tg.no_grad():` or as the decorator `@tg.no_grad()`.
    """
    with recording(False):
        yield
