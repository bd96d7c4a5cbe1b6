"""The one way to find what an object holds: through attributes and containers, of any class."""

import functools
import itertools
import operator
import random
import types
from collections import UserList, deque
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.ops.op import Op

Keys: TypeAlias = tuple[Any, ...]  # The way to a part, such as ("blocks", 0, "weight").
Parts: TypeAlias = Iterable[tuple[Any, Any]]  # Pairs of a key and a part.
Place: TypeAlias = tuple[Keys, Any, Any]  # The keys, the object that holds the part, and the part.

# These never change and hold nothing, so a walk passes over them.
PLAIN = frozenset([int, float, complex, bool, str, bytes, type(None), *np.sctypeDict.values()])
COLLECTIONS = (list, tuple, deque, UserList, set, frozenset)
GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
_GLOBAL_DRAWS: list[Any] = [random.random, np.random.random]
SHARED_GENERATORS = [draw.__self__ for draw in _GLOBAL_DRAWS]  # Those behind these functions.
CODE = (
    *(type, types.ModuleType, types.FunctionType, types.MethodType, types.BuiltinFunctionType),
    *(functools.partial, type(functools.cache(len)), np.ufunc, type(np.sum), Op),
    *(staticmethod, classmethod, property),
)
# Their objects stand for something outside the program, such as a file or a window.
OUTSIDE = {
    *("_io", "io", "tempfile", "pathlib", "socket", "sqlite3", "subprocess", "logging"),
    *("_thread", "ctypes", "threading", "queue", "multiprocessing", "concurrent", "asyncio"),
    *("matplotlib", "tqdm", "IPython", "ipykernel", "ipywidgets"),
}


class Model:
    """The base of `nn.Module`. An object that holds a model is no part of that model."""


class Tool:
    """Works on models, as an optimizer does. What it refers to does not become part of a model."""

    def refers_to(self) -> list[Any]:
        """What a check has to put back, besides the models."""
        return [vars(self)]


def walk(
    thing: Any,
    *,
    stop: Callable[[Any], bool] | None = None,
    parts: Callable[[Any], Parts] | None = None,
    repeat: bool = False,
) -> list[Place]:
    """`thing` and all that is in it but text and single numbers, in the order of assignment.

    A part is listed but not entered if `stop` says so. `parts` can take the place of `parts_of`. A
    shared part other than a Value is listed once, or with `repeat` under each of its keys.

    >>> [keys for keys, holder, part in walk({"w": [Value(1.0), Value(2.0)], "name": "net"})]
    [(), ('w',), ('w', 0), ('w', 1)]
    """
    parts = parts or parts_worth_a_look
    found: list[Place] = [((), None, thing)]
    entered = {id(thing)}
    # The holders that we are inside of, each with the parts that are still to come.
    stack: list[Place] = [((), thing, iter(parts(thing)))]
    while stack:
        keys, holder, remaining = stack[-1]
        for key, part in remaining:
            if type(part) is Value:
                found.append(((*keys, key), holder, part))
            elif type(part) not in PLAIN and id(part) not in entered:
                if _holds_a_model_above(part, stack, parts):
                    continue
                found.append((way := (*keys, key), holder, part))
                if not (stop and stop(part)):
                    entered.add(id(part))
                    stack.append((way, part, iter(parts(part))))
                    break
        else:
            stack.pop()
            if repeat:
                entered.remove(id(holder))
    return found


def _holds_a_model_above(thing: Any, stack: list[Place], parts: Callable[[Any], Parts]) -> bool:
    """A trainer that a model points back to is not part of it, nor are its other models."""
    if isinstance(thing, Model) or not has_attributes(thing):
        return False
    near = [part for _, part in parts(thing)]
    near += [inner for part in near if not has_attributes(part) for _, inner in parts(part)]
    return any(x is above for x in near if isinstance(x, Model) for _, above, _ in stack)


def held_by(thing: Any, stop: Callable[[Any], bool] | None = None) -> list[Any]:
    """`thing` and its parts at any depth, without their places."""
    return [part for _, _, part in walk(thing, stop=stop)]


def parts_of(thing: Any) -> Parts:
    """The items of a container, or the attributes of an object. Arrays and code have none."""
    kind: type = type(thing)
    return _reader(kind)(thing)


def parts_worth_a_look(thing: Any) -> Parts:
    """`parts_of`, except that a list of plain numbers is passed over in one sweep."""
    is_plain = type(thing) is list and PLAIN.issuperset(map(type, thing))
    return () if is_plain else parts_of(thing)


def has_attributes(thing: Any) -> bool:
    """Whether its parts are attributes, and not items."""
    kind: type = type(thing)
    return _reader(kind) is attributes_of


def is_holder(thing: Any) -> bool:
    """Whether it can have parts."""
    kind: type = type(thing)
    is_numbers = isinstance(thing, np.ndarray) and thing.dtype != object
    return not is_numbers and _reader(kind) is not _nothing


@functools.lru_cache(maxsize=1024)
def _reader(kind: type) -> Callable[[Any], Parts]:
    """The function that gives the parts of an object of this class."""
    if issubclass(kind, Model):
        return attributes_of
    if issubclass(kind, COLLECTIONS):
        return enumerate
    if issubclass(kind, Mapping):
        return kind.items
    if issubclass(kind, np.ndarray):
        return lambda array: enumerate(array.flat if array.dtype == object else ())
    is_whole = issubclass(kind, (Value, Tool, *GENERATORS, *CODE)) or is_table(kind)
    has_room = kind.__dictoffset__ or hasattr(kind, "__slots__")
    return attributes_of if has_room and not (is_whole or is_outside(kind)) else _nothing


def _nothing(thing: Any) -> Parts:
    return ()


def attributes_of(thing: Any) -> Parts:
    """Those in its `__dict__` and in its slots. It is a copy, as another thread may add one."""
    state = object.__getstate__(thing) if hasattr(type(thing), "__slots__") else None
    slots = state[1] if isinstance(state, tuple) else {}  # A pair, once any slot is filled.
    return {**getattr(thing, "__dict__", {}), **slots}.items()


def package_of(definition: Any) -> str:
    """The package that a class or a function comes from."""
    return str(getattr(definition, "__module__", "")).partition(".")[0]


def is_outside(kind: type) -> bool:
    """Whether it is a class of files, loggers, threads, figures or the like."""
    return any(package_of(base) in OUTSIDE for base in kind.__mro__)


def is_table(kind: type) -> bool:
    """Whether it is a class of pandas' tables, columns or indexes."""
    return hasattr(kind, "to_numpy") and hasattr(kind, "equals")


def is_parameter(thing: Any) -> bool:
    """Whether it is a weight, trainable or frozen, and not a constant or a result."""
    return isinstance(thing, Value) and thing.is_parameter


def put(holder: Any, key: Any, part: Any) -> None:
    """Set an attribute or an item, past any guard of the holder's class."""
    if has_attributes(holder):
        object.__setattr__(holder, key, part)
    else:
        holder[key] = part


class Inventory:
    """What some holders hold just now. Comparing with it later is far quicker than a new walk."""

    def __init__(self, holders: Iterable[Any], more: Iterable[Any] = ()) -> None:
        """`more` are further items, which the caller collects again for each comparison."""
        self._views: list[Iterable[Any]] = []  # These follow later changes by themselves.
        self._others: list[Any] = []
        for holder in holders:
            if has_attributes(holder) and not hasattr(type(holder), "__slots__"):
                self._views.append(vars(holder).values())
            elif type(holder) in (list, dict):
                self._views.append(holder if type(holder) is list else holder.values())
            elif is_holder(holder):
                self._others.append(holder)
        self._items = self._now(more)

    def _now(self, more: Iterable[Any]) -> list[Any]:
        items = list(itertools.chain(more, *self._views))
        for holder in self._others:
            items += [part for _, part in parts_of(holder)]
        return items

    def is_current(self, more: Iterable[Any] = ()) -> bool:
        """Whether each still holds the very same objects."""
        now = self._now(more)
        return len(now) == len(self._items) and all(map(operator.is_, now, self._items))
