"""Check a file in a process of its own, so that nothing in it can hang or end the checker.

If the process overruns or dies in one of its tasks, a new one goes on without that task.
"""

import linecache
import multiprocessing
import os
import re
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tinygrad_edu.check import Mistake
from tinygrad_edu.exercises.results import Result, Summary
from tinygrad_edu.exercises.worker import FINISH, OUR_OWN_TIME, START, Job, Task, Worker, stuck

MOST_STOPS = 4  # A loop in a shared helper would otherwise cost the limit for every exercise.
MOST_PROBLEMS = 10  # One missing file can make a hundred statements fail.

# Forking from a process that has imported NumPy saves most of the time, but is safe on Linux alone.
if sys.platform == "linux":
    PROCESSES = multiprocessing.get_context("forkserver")
    PROCESSES.set_forkserver_preload([__name__])
else:
    PROCESSES = multiprocessing.get_context("spawn")


def check_watched(job: Job, path: Path) -> Summary:
    """The results that could be had, and the problems. An unreadable file has no results."""
    results: dict[str, Result] = {}
    problems: list[str] = []
    stops: list[str] = []
    skipped: set[Task] = set()
    for _ in range(MOST_STOPS):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            task, stack = START, Path(scratch, "stack")
            stack.touch()
            for message in _messages(job, path.absolute(), skipped, stack):
                if isinstance(message, Result):
                    results[message.name] = message
                elif isinstance(message, Task):
                    task = message
                elif isinstance(message, str):
                    problems.append(message)
            why = f"{task.subject} {_why_it_ended(stack.read_text('ascii'), path, job.timeout)}"
        if task == FINISH:
            break
        if task == START:  # A busy machine may do better the next time.
            continue
        if task.action != "explain":  # There, the plain verdict stands.
            stops.append(why)
        if task.action == "judge":
            results[task.subject] = Result(task.subject, job.seed, Mistake("stuck", why))
        skipped |= {task, *(Task("judge", name) for name in results)}
    else:
        never_began = f"Python did not start for {path.name}. Try it again."
        stops.append("After such stops, the rest was not tried." if skipped else never_began)
    problems = list(dict.fromkeys(problems))
    if len(problems) > MOST_PROBLEMS:
        problems[MOST_PROBLEMS:] = [f"There are {len(problems) - MOST_PROBLEMS} more problems."]
    return Summary(list(results.values()), stops + problems)


def _messages(job: Job, path: Path, skipped: set[Task], stack: Path) -> Iterator[object]:
    """Start the process, and pass on what it says until it finishes, ends or falls silent."""
    receiver, sender = PROCESSES.Pipe(duplex=False)
    process = PROCESSES.Process(target=Worker(job, path, skipped, stack, sender).work, daemon=True)
    with receiver:
        with sender:
            process.start()
        try:
            message = None
            while message != FINISH and receiver.poll(job.timeout + 2 * OUR_OWN_TIME):
                yield (message := receiver.recv())
        except (EOFError, OSError):  # The process has ended. Its last message says in which task.
            return
        finally:
            process.join(1)  # Time to clean up after itself.
            if sys.platform != "win32" and process.pid:
                with suppress(ProcessLookupError, PermissionError):  # Nothing is left of it.
                    os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            process.join()


def _why_it_ended(stack: str, path: Path, timeout: float) -> str:
    """From the stack that faulthandler wrote, which is innermost first, and escaped to ASCII."""
    file = re.escape(str(path.absolute()).encode("ascii", "backslashreplace").decode())
    place = ""
    if found := re.search(rf'File "{file}(?:, (code cell \d+))?", line (\d+)', stack):
        cell, number = found.groups()
        linecache.checkcache(str(path))
        line = f" of {cell}" if cell else f", `{linecache.getline(str(path), int(number)).strip()}`"
        place = f" at line {number}{line}"
    return (
        stuck(place, timeout) if stack.startswith("Timeout") else f"exits or crashes Python{place}."
    )
