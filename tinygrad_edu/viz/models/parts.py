"""A model as a tree of parts, which are put in order wherever they make a plain chain."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from tinygrad_edu import nn
from tinygrad_edu.engine import Value
from tinygrad_edu.engine.mode import recording
from tinygrad_edu.nn.calls import intercepted
from tinygrad_edu.nn.preserving import preserved
from tinygrad_edu.state.walk import is_parameter, walk

SIDES = (28, 32, *range(4, 65), 96, 128, 224)  # Of the square images that are tried.


class Part(NamedTuple):
    """A Module, a function or a parameter. In a chain, each part inside feeds the next."""

    thing: Any
    name: str
    inside: list["Part"]
    is_chain: bool = False


def read_part(thing: Any, name: str = "", above: tuple[Any, ...] = ()) -> Part:
    """`above` are the Modules that it is inside of, to which it may refer back."""
    if works_as(thing, nn.Activation):
        return Part(thing.function, name, [])
    above = (*above, thing)
    if works_as(thing, nn.Sequential) or works_as(thing, nn.scalar.MLP):
        steps = list(thing.layers)
    elif not parameters_of(thing) or is_parameter(thing) or is_our_layer(thing):
        return Part(thing, name, [])
    else:
        steps = _by_running(thing)
    if steps:
        return Part(thing, name, [read_part(step, "", above) for step in steps], True)
    held = [
        read_part(part, ".".join(map(str, keys)), above)
        for keys, _, part in walk(thing, stop=lambda x: x is not thing and isinstance(x, nn.Module))
        if is_parameter(part) or isinstance(part, nn.Module)
        if not any(part is outer for outer in above)
    ]
    return Part(thing, name, held)


def parameters_of(thing: Any) -> list[Value]:
    return thing.parameters() if isinstance(thing, nn.Module) else [thing] * is_parameter(thing)


def is_our_layer(thing: Any) -> bool:
    return type(thing).__module__.startswith(nn.__name__) and not isinstance(thing, nn.Sequential)


def works_as(model: Any, kind: type[nn.Module]) -> bool:
    """Whether it computes what `kind` does. A subclass with its own forward may do anything."""
    is_kind = isinstance(model, kind) and type(model).__call__ is kind.__call__
    return is_kind and getattr(model.forward, "__func__", None) is kind.forward


def _by_running(model: nn.Module) -> list[Any]:
    """The Modules that it calls and the operations between them, if they make a plain chain."""
    calls: dict[Value, tuple[nn.Module, Value]] = {}  # For each output: who made it, and of what.

    def note(module: nn.Module, args: tuple[Any, ...], proceed: Callable[[], Any]) -> Any:
        out = proceed()
        is_step = isinstance(out, Value) and len(args) == 1 and isinstance(args[0], Value)
        if is_step and module is not model and out is not args[0]:
            calls[out] = module, args[0]
        return out

    with preserved(model), intercepted(note), recording(True), np.errstate(all="ignore"):
        model.train()  # Else dropout would not show.
        for shape in _input_shapes(model):
            x, out = Value(np.zeros(shape)), None
            with suppress(Exception):  # We made this input up, so it may be refused in any way.
                out = model(x)
            if out is not None:
                steps = _chain(out, x, calls)
                used = {parameter for step in steps for parameter in parameters_of(step)}
                return steps if used.issuperset(model.parameters()) else []
    return []


def _input_shapes(model: nn.Module) -> Iterator[tuple[int, ...]]:
    shapes = [parameter.shape for parameter in model.parameters()]
    for channels in dict.fromkeys(shape[1] for shape in shapes if len(shape) == 4):
        yield from ((2, channels, side, side) for side in SIDES)
    for width in dict.fromkeys(shape[1] for shape in shapes if len(shape) == 2):
        yield from [(2, width), (width,)]


def _chain(node: Any, x: Value, calls: dict[Value, tuple[nn.Module, Value]]) -> list[Any]:
    """The steps from x to `node`, if each is a layer or a function of the one before alone."""
    steps: list[Any] = []
    while node is not x:
        if not isinstance(node, Value) or node.op is None:
            return []
        sources = [parent for _, parent in node.edges()]
        if node not in calls and len(sources) > 1:
            return []
        step, node = calls.get(node, (node.op, sources[0]))
        steps.append(step)
    return steps[::-1]
