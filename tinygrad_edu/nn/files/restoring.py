"""Give a model the data that `describing.py` wrote down.

Only Modules and Values change in place. Other data may be shared with the rest of the program, as a
default config is, so the model gets a new object wherever its own differs.
"""

import argparse
import base64
import collections
import copy
import dataclasses
import io
import sys
from collections.abc import Mapping, MutableMapping, MutableSequence, MutableSet, Sized
from enum import Enum
from types import SimpleNamespace
from typing import Any

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.nn.files import mismatch
from tinygrad_edu.nn.files.contents import Contents, is_function, joined, left_out, name_of
from tinygrad_edu.nn.files.describing import JSON, Record, data_of, digest, items_of, stays
from tinygrad_edu.nn.files.recipes import RECIPES, recipe_for
from tinygrad_edu.nn.module import Module
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.state.snapshot import ABSENT
from tinygrad_edu.state.walk import attributes_of, has_attributes, held_by, package_of, put

USUAL = {
    kind.__name__: kind
    for kinds in [
        (int, float, str, list, tuple, set, frozenset, dict, SimpleNamespace, argparse.Namespace),
        (collections.deque, collections.Counter, collections.OrderedDict, collections.defaultdict),
    ]
    for kind in kinds
}
DTYPES = ("numpy.dtype", "numpy.type")
LEAVE_OUT = "To keep the model's own, name the attribute in its class's not_saved."


class Restorer:
    """Each method gets what the file has, what the model has there, and a name for messages."""

    def __init__(self, contents: Contents, arrays: dict[str, Array], about: dict[str, Any]) -> None:
        self.contents, self.arrays, self.records = contents, arrays, about["records"]
        self._weights = contents.weights.keys() - about["buffers"]  # These are filled before.
        self.filled: set[Value] = set()
        self.replaced: dict[str, None] = {}  # The names for the warning, in their order.
        self._done: dict[tuple[int, int], tuple[Any, Any]] = {}
        self._modules: set[int] = set()

    def module(self, saved: dict[str, Any], module: Module, key: str) -> None:
        """Set the Module's attributes."""
        ours, skipped = data_of(module), left_out(module)
        for name in [name for name in saved if name not in skipped]:
            old = ours.get(name, ABSENT)
            new = self.restore(saved[name], old, joined(key, name))
            if new is not old and id(module) in self._modules:
                raise ValueError(
                    f"The model shares {joined(key, name)} with another layer, but the file has "
                    "different data for the two. Make each layer separately."
                )
            if new is not old:
                put(module, name, new)
        for name in ours.keys() & dict(attributes_of(module)).keys() - saved.keys():
            part = ours[name]
            if stays(part, self.contents) or is_function(part) or _is_blank(part):
                continue
            if not any(map(_is_computed, held_by(part, lambda x: isinstance(x, Module)))):
                raise ValueError(
                    f"Only the model has {joined(key, name)}, which may change its outputs. Set "
                    f"it after loading. {LEAVE_OUT}"
                )
            object.__delattr__(module, name)  # Forward kept it, and the saved model had not run.
        self._modules.add(id(module))

    def restore(self, saved: Any, ours: Any, name: str) -> Any:
        """What the model is to have in place of `ours`, which may be `ours` itself."""
        if type(ours) not in JSON and ours is not ABSENT and stays(ours, self.contents):
            return ours
        if not isinstance(saved, list):
            is_same = type(saved) is type(ours) and repr(saved) == repr(ours)  # Also for NaN.
            return ours if is_same else self._instead(ours, saved, name)
        record, pair = self.records[saved[0]], (saved[0], id(ours))
        if pair not in self._done:
            self._done[pair] = self._from_record(record, ours, name, pair), ours
        return self._done[pair][0]

    def _instead(self, ours: Any, new: Any, name: str) -> Any:
        if not _is_blank(ours):
            self.replaced[name] = None
        return new

    def _from_record(self, record: Record, ours: Any, name: str, pair: tuple[int, int]) -> Any:
        match record["is"]:
            case "no data":
                return ours
            case "value" | "array":
                return self._numbers(record, ours, name)
            case "holder":
                return self._holder(record, ours, name, pair)
            case "objects":
                is_alike = isinstance(ours, np.ndarray) and ours.shape == tuple(record["shape"])
                old = list(ours.flat) if isinstance(ours, np.ndarray) else ours
                new = self.restore(record["parts"], old, name)
                is_same = is_alike and new is old
                return ours if is_same else np.fromiter(new, object).reshape(record["shape"])
            case "enum":
                kind, member = self._class(record, ours, name), record["member"]
                new = kind(member) if isinstance(member, int) else kind.__members__.get(member)
                if new is None:
                    raise ValueError(f"{name} is {member} in the file. Add it to {kind.__name__}.")
                return ours if new is ours else self._instead(ours, new, name)
            case "opaque":
                if ours is ABSENT or not record["digest"] or record["digest"] != digest(ours):
                    raise ValueError(
                        f"{name} ({record['class']}) cannot be stored in a file, and is not known "
                        f"to be the saved one. Keep its data in arrays, lists or dicts. {LEAVE_OUT}"
                    )
                return ours
        return self._by_recipe(record, ours, name)

    def _by_recipe(self, record: Record, ours: Any, name: str) -> Any:
        take_apart, build = RECIPES[record["is"]]
        if record["is"] in DTYPES and recipe_for(ours) in DTYPES and np.dtype(ours).kind == "f":
            return ours  # A model keeps its own precision.
        is_alike = recipe_for(ours) == record["is"]
        old = list(take_apart(ours)) if is_alike else []
        parts = list(self._each(enumerate(record["parts"]), dict(enumerate(old)), name).values())
        if is_alike and _are_identical(parts, old):
            return ours
        new = build(*parts)
        return new if is_alike else self._instead(ours, new, name)

    def _numbers(self, record: Record, ours: Any, name: str) -> Any:
        is_value = isinstance(ours, Value)
        if is_value and ours in self.filled and record.get("key") in self._weights:
            return ours
        if "key" in record:
            array = self.arrays[record["key"]]
        else:
            array = np.load(io.BytesIO(base64.b64decode(record["npy"])), allow_pickle=False)
        if is_value:
            mismatch.require_precision(name, array, ours)
        has_numbers = is_value or isinstance(ours, np.ndarray)
        is_float = is_value or (has_numbers and array.dtype.kind == ours.dtype.kind == "f")
        array = array.astype(ours.dtype if is_float else array.dtype)  # A copy of its own.
        fits = has_numbers and (ours.shape, ours.dtype) == (array.shape, array.dtype)
        if is_value and fits and not _is_computed(ours) and ours not in self.filled:
            self.filled.add(ours)
            ours.write(array.copy())
        if fits and np.asarray(ours.read() if is_value else ours).tobytes() == array.tobytes():
            return ours if is_value or record["is"] == "array" else _constant(array)
        new = _constant(array) if record["is"] == "value" else array
        is_routine = (has_numbers or type(ours) is float) and array.dtype.kind in "fiub"
        return new if is_routine else self._instead(ours, new, name)

    def _each(self, saved: Any, ours: dict[Any, Any], name: str, dot: bool = False) -> Any:
        """Restore pairs of a key and a part. What is no data stays, and else it is left out."""
        new = {
            key: self.restore(part, ours.get(key, ABSENT), joined(name, key) if dot else name)
            for key, part in saved
        }
        new |= {key: x for key, x in ours.items() if key not in new and stays(x, self.contents)}
        return {key: part for key, part in new.items() if part is not ABSENT}

    def _holder(self, record: Record, ours: Any, name: str, pair: tuple[int, int]) -> Any:
        if record["is_function"] and is_function(ours) and name_of(ours) != record["class"]:
            return ours  # It may be the same function all the same, which is tried later.
        kind = self._class(record, ours, name)
        maxlen = ours.maxlen if isinstance(ours, collections.deque) else None
        is_alike = type(ours) is kind and maxlen == record.get("maxlen")
        new = _empty(kind, record, ours if is_alike else None, name)
        self._done[pair] = new, ours  # For the parts that point back to it.
        old_items, old_data = items_of(ours), data_of(ours) if is_alike else {}
        keys = list(range(len(record["parts"])))
        if "keys" in record:
            old_keys = dict(enumerate(old_items))
            keys = list(self._each(enumerate(record["keys"]), old_keys, name).values())
        items = self._each(zip(keys, record["parts"], strict=True), old_items, name)
        if items and "keys" not in record:  # The others must keep their positions.
            items = dict.fromkeys(keys) | items
        skipped = left_out(ours)
        saved = [(key, part) for key, part in record["data"].items() if key not in skipped]
        data = self._each(saved, old_data, name, dot=True)
        if not is_alike and (lacking := record["data"].keys() - data.keys() - skipped):
            raise ValueError(
                f"{name} holds a {kind.__name__} whose {min(lacking)} is no data. Give the model "
                f"a {kind.__name__} there, made or fitted in the same way on any data. {LEAVE_OUT}"
            )
        if not is_alike or old_data.keys() - data.keys() or old_items.keys() - items.keys():
            self._instead(ours, new, name)
        elif list(items) == list(old_items) and data.keys() == old_data.keys():
            parts = [*items.values(), *map(data.get, old_data)]
            if _are_identical(parts, [*old_items.values(), *old_data.values()]):
                return ours
        kept = {key: part for key, part in attributes_of(ours) if key in skipped}
        return _filled(new, kind, items, kept | data)

    def _class(self, record: Record, ours: Any, name: str) -> Any:
        """A file may ask for a class that is mere data, or from a package that the model uses."""
        wanted = record["class"]
        if type(ours).__name__ == wanted:
            return type(ours)
        if not has_attributes(ours) or isinstance(ours, Enum) or recipe_for(ours):
            if wanted in USUAL or wanted in self.contents.classes:
                return USUAL.get(wanted) or self.contents.classes[wanted]
            found: Any = getattr(sys.modules.get(record["module"]), "__dict__", {}).get(wanted)
            if isinstance(found, type) and not issubclass(found, Module):
                is_data = issubclass(found, Enum | tuple) or dataclasses.is_dataclass(found)
                is_familiar = package_of(found) in self.contents.packages
                if (is_data or is_familiar) and not hasattr(found, "__del__"):
                    return found
        has = "nothing" if ours is ABSENT or ours is None else f"a {type(ours).__name__}"
        raise ValueError(
            f"{name} holds a {wanted} in the file, where the model has {has}. Give the model a "
            f"{wanted} there, with any data in it. {LEAVE_OUT}"
        )


def _empty(kind: Any, record: Record, ours: Any, name: str) -> Any:
    """An object to fill, or None if the class takes its items only at the start."""
    if not issubclass(kind, MutableMapping | MutableSequence | MutableSet):
        return None if issubclass(kind, tuple | frozenset | Mapping) else kind.__new__(kind)
    if ours is not None:
        (new := copy.copy(ours)).clear()
        return new
    if "factory" in record and record["factory"] not in USUAL:
        raise ValueError(f"{name} holds a defaultdict in the file. Give the model one there.")
    if "factory" in record:
        return kind(USUAL[record["factory"]])
    return kind(maxlen=record["maxlen"]) if "maxlen" in record else kind()


def _filled(new: Any, kind: Any, items: dict[Any, Any], data: dict[str, Any]) -> Any:
    if new is None:
        new = getattr(kind, "_make", kind)(items if issubclass(kind, Mapping) else items.values())
    elif isinstance(new, MutableMapping):
        MutableMapping.update(new, items)  # A Counter's own would add them up.
    else:
        for item in items.values():
            new.add(item) if isinstance(new, MutableSet) else new.append(item)
    for name, part in data.items():
        if getattr(kind, name, ABSENT) is not part or has_attributes(new):
            object.__setattr__(new, name, part)
    return new


def _constant(array: Array) -> Value:
    return Value(array, requires_grad=False).detach()


def _are_identical(these: list[Any], those: list[Any]) -> bool:
    return list(map(id, these)) == list(map(id, those))


def _is_computed(thing: Any) -> bool:
    return isinstance(thing, Value) and not (thing.is_parameter or thing.is_input)


def _is_blank(thing: Any) -> bool:
    """Whether it only waits to be filled in: None, an empty container or a count of 0."""
    is_number = isinstance(thing, Value | np.ndarray) and not thing.ndim
    is_empty = isinstance(thing, Sized) and not is_number and len(thing) == 0
    return thing is ABSENT or thing is None or is_empty or (type(thing) is int and thing == 0)
