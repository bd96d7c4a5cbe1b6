"""The package's one random stream, from which weights, shuffles and dropout's masks are drawn.

The whole stream is one number that counts up. Each draw scrambles it into a fresh generator or
mask. So saving the stream is saving a number, and native code can take the same draws as Python.
"""

import random
import sys
import threading
import zlib
from typing import Any

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.ops.arrays import whole_number


def _start(seed: Any) -> float:
    """A place to count from. A float64 holds every whole number below 2**53."""
    return float(np.random.default_rng(seed).integers(2**52))


counter = Value(_start(0), label="counter", requires_grad=False)
_drawing = threading.RLock()
_pythons_state: object = None  # That of the `random` module when `seed` was last called.
_process: str | None = None  # The worker process whose stream this is, or None for the main one.


def _this_process() -> str | None:
    workers = sys.modules.get("multiprocessing")  # A worker has imported it.
    return workers.current_process().name if workers and workers.parent_process() else None


def stream() -> Value:
    """The counter. A worker process branches off by its name, or all would draw the same."""
    global _process
    if (name := _this_process()) != _process:
        _process = name
        counter.data = _start([int(counter.array), zlib.crc32(str(name).encode())])
    return counter


def seed(n: int | None) -> None:
    """Restart the package's random numbers, so that the same `n` gives the same run again.

    A script starts as if with 0, and None is never the same. NumPy's own are not affected.

    >>> tg.seed(7); first = nn.Linear(2, 1).weight.tolist()
    >>> tg.seed(7); nn.Linear(2, 1).weight.tolist() == first
    True
    """
    global _pythons_state, _process
    counter.data = _start(n if n is None else whole_number("The seed", n, least=0))
    _pythons_state, _process = random.getstate(), _this_process()


def generator(seed: Any = None) -> np.random.Generator:
    """NumPy's generator for `seed`. Without one, it is the stream's next."""
    if seed is None:
        with _drawing:
            seed = int(stream().data)
            counter.data = seed + 1.0
    return np.random.default_rng(seed)


def weight_generator(seed: Any) -> np.random.Generator:
    """A generator of its own, or data drawn with the same seed would equal the weights."""
    return generator(seed).spawn(1)[0]


def scalar_generator(seed: Any) -> Any:
    """Python's `random`, as in micrograd, unless it has been left alone since `tg.seed`."""
    if isinstance(seed, int | np.integer):
        return random.Random(int(seed))
    if seed is None:
        return generator() if random.getstate() == _pythons_state else random
    return seed


def new_counter(seed: Any) -> Value:
    """A counter like the stream's, for a layer that was given its own seed."""
    return Value(_start(seed), label="counter", requires_grad=False)
