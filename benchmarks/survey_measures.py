"""What the survey measures: the least processor time of a call, and its peak memory."""

import gc
import time
import tracemalloc


def least_times(*works, rounds=7, seconds=0.004):
    """The least time of one call of each. They take turns, so that noise hits all alike."""
    calls = [max(1, round(seconds / _time(work, 1))) for work in works]
    turns = [list(map(_time, works, calls)) for _ in range(rounds)]
    return [min(times) for times in zip(*turns, strict=True)]


def _time(work, calls):
    start = time.process_time()
    for _ in range(calls):
        work()
    return max(time.process_time() - start, 1e-7) / calls


def peak(work):
    """The most bytes that Python and NumPy hold at once during the call, beyond those before."""
    gc.collect(1)
    tracemalloc.start()
    work()
    _, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return most


def megabytes(size):
    return f"{size / 1e6:,.2f} MB"


def both(pair, written):
    """The figures of the usual and of the tenfold size, in one cell."""
    return " → ".join(map(written, pair))


def times(ratio):
    return f"{ratio:.1f}×"
