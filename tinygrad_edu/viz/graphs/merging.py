"""Several steps as one box: a call of a function or a Module, or the formula of a named Value."""

import bisect
import functools
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from typing import Any

import numpy as np

from tinygrad_edu import nn
from tinygrad_edu.engine.graph import results_since
from tinygrad_edu.engine.node import Node
from tinygrad_edu.ops.op import Data, Op, Settings
from tinygrad_edu.viz.graphs.box import Box, Use, parent_of
from tinygrad_edu.viz.graphs.composite import Composite
from tinygrad_edu.viz.graphs.layering import WHOLE_STEPS
from tinygrad_edu.viz.style import name_of

LONGEST_FORMULA = 12  # In steps.


def own_steps(last: Any, uses: Counter[Any], may_join: Callable[[Any], bool]) -> list[Any]:
    """`last`, a node or a box, and the results that serve it alone, each before its parents."""
    steps, seen = [last], Counter[Any]()
    for step in steps:
        for parent in step.parents:
            seen[parent] += 1
            if parent.op and seen[parent] == uses[parent] and may_join(parent):
                steps.append(parent)
    return steps


def modules_by_level(results: list[Node]) -> Iterator[list[nn.Module]]:
    """The Modules that call no others, then those that call only these, and so on outwards.

    One that made over half of the `results` is left out, since its box would hide the picture.
    """
    births = [node.birth for node in reversed(results)]
    levels: dict[int, dict[int, nn.Module]] = {}
    finished: list[tuple[int, int]] = []  # The end and the level of calls in no other so far.
    for count, node in enumerate(reversed(results), 1):
        for (maker, *_), start in node.scopes:
            if isinstance(maker, nn.Module):
                first = bisect.bisect(finished, (start, np.inf))
                level = 1 + max((inner for _, inner in finished[first:]), default=0)
                finished[first:] = [(node.birth, level)]
                if 2 * (count - bisect.bisect(births, start)) <= len(results):
                    levels.setdefault(level, {})[id(maker)] = maker
    return (list(levels[level].values()) for level in sorted(levels))


class Call:
    """One call that `mark` has noted."""

    def __init__(self, what: tuple[Any, ...], start: int) -> None:
        self.maker, self.args, self.kwargs, *positions = what
        self.start, self.name = start, name_of(self.maker) + "".join(f"[{i}]" for i in positions)
        self._given = [*_flat(self.args), *_flat(self.kwargs.values())]

    def place(self, node: Node) -> float:
        """Where a node stands among the arguments. inf if it is none of them."""
        for place, thing in enumerate(self._given):
            if thing is node:
                return place
        raw = [*enumerate(self._given), *enumerate(self.args)] if node.ndim else []
        found = (
            place for place, x in raw if not node.requires_grad and _has_entries(x, node.array)
        )
        return next(found, np.inf)

    def with_repeats(self, operands: list[Node]) -> list[int]:
        """Their positions, as in [0, 0] for `vstack([W, W])`. Empty if none was given twice."""
        places = [
            (place, position)
            for position, node in enumerate(operands)
            for place in [float(p) for p, x in enumerate(self._given) if x is node]
            or [self.place(node)]
        ]
        return [position for _, position in sorted(places)] if len(places) > len(operands) else []

    def shows(self, node: Node) -> bool:
        """A constant that the call made for itself, such as a mask, is no operand."""
        is_older = node.birth < self.start and not node.is_literal
        return node.requires_grad or is_older or self.place(node) < np.inf

    def settings(self, operands: list[Node]) -> Settings:
        """The arguments that are no operands. Those given by position go by their numbers."""
        typed = {str(position): arg for position, arg in enumerate(self.args)} | self.kwargs
        return {
            key: ... if np.ndim(arg if hasattr(arg, "__array__") else 0) else arg
            for key, arg in typed.items()
            if not any(isinstance(part, Node) for part in _flat([arg]))
            and not any(node.is_literal and _has_entries(arg, node.array) for node in operands)
        }


class Merger:
    """Finds the merged boxes among `results`, which come youngest first."""

    def __init__(self, results: list[Node], name_of: Callable[[Node], str]) -> None:
        self.results, self.name_of = results, name_of
        self.boxes: dict[Node, Box] = {}  # Also under each of their inner nodes.

    @functools.cached_property
    def _uses(self) -> Counter[Node]:
        return Counter(parent for node in self.results for parent in node.parents)

    def merge_calls(self, chosen: Collection[Any]) -> None:
        """A box for each outermost call of a NumPy function, a marked one, or a `chosen` Module."""
        calls: dict[int, dict[Node, Call]] = {}  # Under each start, the results of that call.
        for node in self.results:
            for what, start in reversed(node.scopes):
                if _is_closed(what[0]) or _is_among(what[0], chosen):
                    calls.setdefault(start, {})[node] = Call(what, start)
                    break
        for start in sorted(calls):  # A call starts before those that it makes.
            outputs = {node: call for node, call in calls[start].items() if node not in self.boxes}
            shared = self._shared_steps(outputs, start) if len(outputs) > 1 else {}
            for node, call in outputs.items():
                steps = shared.get(node) or self._call_steps(node, outputs, start)
                is_chosen = _is_among(call.maker, chosen)
                if steps[1:] or is_chosen or not _is_spelling(call, node.primitive):
                    box = self._add(steps, call)
                    box.shares_steps = bool(shared)
                    box.hidden = self._own_leaves(steps, call) if is_chosen else frozenset()

    def merge_formulas(self) -> None:
        """A box for each named Value, with the unnamed steps that lead to it."""

        def is_free(node: Node) -> bool:
            return node not in self.boxes and node.primitive.name not in WHOLE_STEPS

        def may_join(node: Node) -> bool:
            return is_free(node) and not self.name_of(node)

        # A named call, such as np.squeeze(...), ends the formulas of its arguments too.
        operands = (uses for box in self.boxes.values() if box.name for uses in box.operands or [])
        arguments = {parent_of(uses[0]) for uses in operands}
        for node in self.results:
            if (self.name_of(node) or node in arguments) and is_free(node):
                steps = own_steps(node, self._uses, may_join)
                if len(steps) > 1:
                    self._add(steps[:LONGEST_FORMULA])

    def _call_steps(self, last: Node, outputs: Collection[Node], start: int) -> list[Node]:
        return own_steps(last, self._uses, lambda step: step.birth > start and step not in outputs)

    def _shared_steps(self, outputs: Collection[Node], start: int) -> dict[Node, list[Node]]:
        """The steps of each of a call's results, if it has some in common that nobody else uses."""
        steps = {output: results_since(output, start, set(outputs)) for output in outputs}
        every = {step for some in steps.values() for step in some}
        inside = Counter(parent for step in every for parent in step.parents)
        is_closed = all(inside[step] == self._uses[step] for step in every.difference(outputs))
        return steps if is_closed and len(every) < sum(map(len, steps.values())) else {}

    def _own_leaves(self, steps: list[Node], call: Call) -> frozenset[Node]:
        inside = Counter(parent for step in steps for parent in step.parents)
        leaves = (node for node in inside if not node.op and call.place(node) == np.inf)
        return frozenset(n for n in leaves if inside[n] == self._uses[n] and not n.is_literal)

    def _add(self, steps: list[Node], call: Call | None = None) -> Box:
        """Its operands are what the steps read from outside, in the order of the call or of use."""
        inside, operands = set(steps), dict[Node, list[Use]]()
        for step in sorted(steps, key=lambda step: step.birth):
            for position, parent in enumerate(step.parents):
                if parent in inside:
                    continue
                if call.shows(parent) if call else parent.ndim or not parent.is_literal:
                    operands.setdefault(parent, []).append((step, position))
        arguments, node = sorted(operands, key=call.place) if call else list(operands), steps[0]
        name, settings = (call.name, call.settings(arguments)) if call else ("", {})
        op, uses = Composite(name, steps, arguments), [operands[parent] for parent in arguments]
        op.given = call.with_repeats(arguments) if call else []
        box = Box([node], self.name_of(node), node.array, op, settings, uses, steps[1:])
        self.boxes |= dict.fromkeys(steps, box)
        return box


def _is_spelling(call: Call, op: Op) -> bool:
    """Whether a call of one step is just another way to write it, as np.dot is for @."""
    if isinstance(call.maker, nn.Module):
        return True
    is_numpy = str(getattr(call.maker, "__module__", "")).startswith("numpy")
    return is_numpy and (op.name in call.name or not op.name.isalpha())


def _is_among(maker: Any, chosen: Collection[Any]) -> bool:
    return any(isinstance(maker, x) if isinstance(x, type) else maker is x for x in chosen)


def _is_closed(maker: Any) -> bool:
    """Whether it is one box without being asked: a function, or a layer such as batch norm."""
    if not isinstance(maker, nn.Module):
        return True
    home = type(maker).__module__
    is_layer = home.startswith("tinygrad_edu.nn.") and home != nn.scalar.__name__
    return is_layer and not isinstance(maker, nn.Sequential | nn.Activation)


def _flat(things: Any) -> Iterator[Any]:
    for thing in things:
        yield from thing if isinstance(thing, list | tuple) else [thing]


def _is_data(thing: Any) -> bool:
    if isinstance(thing, list | tuple):
        return all(isinstance(part, int | float) or _is_data(part) for part in thing)
    return hasattr(thing, "__array__") and not isinstance(thing, Node)


def _has_entries(data: Any, entries: Data) -> bool:
    """Whether the graph's raw `entries` are this argument, perhaps reshaped or rounded."""
    if not _is_data(data):
        return False
    entries, parts = np.ravel(entries), data if isinstance(data, list | tuple) else [data]
    flat = np.concatenate([np.zeros(0), *parts], axis=None)
    return flat.shape == entries.shape and np.allclose(flat, entries, 1e-6, 0, equal_nan=True)
