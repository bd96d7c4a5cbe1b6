"""Keep the page told of the line that is running, since it cannot ask a busy worker."""

import signal
import traceback
from collections.abc import Callable
from types import FrameType


class Whereabouts:
    """Follows the code that runs under one file name."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._tell: Callable[[int | None], None] = lambda line: None
        self.begin(None)

    def report_to(self, tell: Callable[[int | None], None]) -> int:
        """Gives a signal's number. At each such signal, `tell` gets the line."""
        self._tell = tell
        signal.signal(signal.SIGALRM, self._look)
        return int(signal.SIGALRM)

    def begin(self, line: int | None) -> None:
        """A statement at the left margin begins. Inside one long call into C, no signal arrives."""
        self._statement, self._earlier_calls = line, list[FrameType]()
        self._tell(line)

    def _look(self, _: int, innermost: FrameType | None) -> None:
        """A call that began since the last look does not count: a loop is in one that stays."""
        frames = (frame for frame, _ in traceback.walk_stack(innermost))
        calls = [frame for frame in frames if frame.f_code.co_filename == self._file]
        lasting = (call.f_lineno for call in calls if call in self._earlier_calls)
        self._tell(next(lasting, None) or self._statement)
        self._earlier_calls = calls
