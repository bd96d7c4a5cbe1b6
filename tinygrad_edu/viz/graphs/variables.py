"""The names of the user's variables, for Values that have no label.

They are looked up when a picture is asked for, so computing pays nothing for them.
"""

import inspect
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from types import FrameType
from typing import Any, TypeVar

import numpy as np

from tinygrad_edu import core
from tinygrad_edu.engine.node import Node
from tinygrad_edu.ops.op import Data
from tinygrad_edu.state.code import is_users
from tinygrad_edu.viz.algebra.spelling import filling

MOST_ITEMS = 200  # Of one container. A larger one holds data, not steps that deserve names.
HISTORY = ("In", "Out")  # A notebook's own variables, beside those that start with "_".
T = TypeVar("T")


class Variables:
    """The variables of the code that called us, or those `given` as a dictionary."""

    def __init__(self, root: object, given: Mapping[str, Any] | None = None) -> None:
        if not isinstance(given, Mapping | None):
            raise TypeError(f"names must be a dictionary, such as locals(), not {given!r:.40}.")
        self.of: dict[Any, str] = {}
        self._arrays: list[tuple[str, Data]] = []
        spaces = _callers_variables(root) if given is None else [given]
        named = [
            (str(name), thing)
            for space in spaces
            for name, thing in list(space.items())
            if given is not None or name.isidentifier()
            if name not in HISTORY and not str(name).startswith("_")
        ]
        # The first name counts. So a loop's variable gives way to one that was assigned earlier,
        # and a variable of its own comes before a place in a list, a dictionary or an object.
        for name, thing in [*named, *itertools.chain(*itertools.starmap(_parts, named))]:
            if isinstance(thing, Node | core.Value):
                self.of.setdefault(thing, name)
            elif type(thing) is np.ndarray and thing.dtype.kind in "biuf":
                self._arrays.append((name, thing))

    def name(self, node: Node) -> str:
        """Its label, or else its variable, or else nothing."""
        return str(node.label) or self.of.get(node, "")

    def holding(self, numbers: Data) -> str:
        """The one variable with these numbers. A graph keeps only a copy of a raw array."""
        is_range = numbers.dtype.kind == "i" and np.array_equal(numbers, np.arange(numbers.size))
        if is_range and numbers.size > 1:
            return f"range({numbers.size})"
        alike = (pair for pair in self._arrays[::-1] if pair[1].shape == numbers.shape)
        names = {id(array): name for name, array in alike if np.array_equal(array, numbers)}
        # Unrelated arrays are often all zeros or all ones, so those numbers prove nothing.
        return names.popitem()[1] if len(names) == 1 and not filling(numbers) else ""


def distinct(wishes: Mapping[T, str]) -> dict[T, str]:
    """Number the names that things share: W gives W1 and W2, and z1 gives z1_1 and z1_2."""
    counts = Counter(wishes.values())
    taken = {wish for wish, count in counts.items() if wish and count == 1}
    counters: dict[str, itertools.count[int]] = defaultdict(lambda: itertools.count(1))
    names = {}
    for thing, wish in wishes.items():
        name = wish
        if counts[wish] > 1 or not wish:
            stem = wish + "_" if wish and not wish[-1].isalpha() else wish or "v"
            name = next(new for n in counters[stem] if (new := f"{stem}{n}") not in taken)
            taken.add(name)
        names[thing] = name
    return names


def _callers_variables(root: object) -> Iterator[Mapping[str, Any]]:
    """Those of the user's running functions, the outermost first, and then of their modules."""
    frames, frame = list[FrameType](), inspect.currentframe()
    while frame:
        if is_users(frame):
            frames.insert(0, frame)
        frame = frame.f_back
    for frame in frames:
        # A helper such as `show(value)` only passes the root on, and does not name it.
        arguments, _, _, known = inspect.getargvalues(frame)
        yield {name: x for name, x in known.items() if not (x is root and name in arguments)}
    yield from {id(frame.f_globals): frame.f_globals for frame in frames}.values()


def _parts(name: str, thing: Any) -> Iterator[tuple[str, Any]]:
    """What a container or an object holds: cache["Z1"] and net.Z1 are Z1, and zs[0] is zs[0]."""
    if isinstance(thing, list | tuple):
        if len(thing) <= MOST_ITEMS:
            yield from ((f"{name}[{i}]", part) for i, part in enumerate(thing))
    elif not (inspect.ismodule(thing) or isinstance(thing, type | core.Value)):
        parts = thing if isinstance(thing, dict) else getattr(thing, "__dict__", {})
        for key, part in list(parts.items()) if len(parts) <= MOST_ITEMS else ():
            own = key if isinstance(key, str) else f"{name}[{key}]"
            if not own.startswith("_"):
                yield own, part
                yield from _parts(own, part) if isinstance(part, list | tuple) else ()
