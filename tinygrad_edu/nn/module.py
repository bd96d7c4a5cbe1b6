"""The base class of everything that has parameters."""

from collections.abc import Iterable
from typing import Any

from tinygrad_edu.engine import Value
from tinygrad_edu.engine.graph import backward_order, parents_in


class Module:
    """A function with parameters. Keep Values and Modules as attributes, and write `forward`.

    >>> class Line(Module):
    ...     def __init__(self):
    ...         self.slope, self.offset = Value(2.0), Value(1.0)
    ...
    ...     def forward(self, x):
    ...         return self.slope * x + self.offset
    >>> Line()(3.0).data, len(Line().parameters())
    (7.0, 2)
    """

    _has_run = False

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Compute the output. Calling the module calls this."""
        raise NotImplementedError(f"{type(self).__name__} needs a forward(self, x) method.")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not self._has_run:
            vars(self)["_has_run"] = True
        return self.forward(*args, **kwargs)

    def parameters(self) -> list[Value]:
        """Each trainable or frozen leaf among the attributes, once, in the order of assignment."""
        values = _values_in(vars(self).values(), {id(self)})
        found = dict.fromkeys(v for v in values if v._op is None and v._is_parameter)
        if not self._has_run:  # Later on, a result may be an output that forward has kept.
            for value in values:
                if value._op is not None and not _leaves_behind(value) <= found.keys():
                    raise ValueError(
                        f"{type(self).__name__} holds {value._name(capital=False)}, which is not a "
                        "leaf and would never be trained. Do the arithmetic before making the "
                        "Value: Value(0.1 * w), not 0.1 * Value(w)."
                    )
        return list(found)

    def zero_grad(self) -> None:
        """Reset the gradient of every parameter."""
        for parameter in self.parameters():
            parameter.zero_grad()


def _values_in(things: Iterable[Any], seen: set[int]) -> list[Value]:
    found = []
    for thing in things:
        if isinstance(thing, Value):
            found.append(thing)
        elif isinstance(thing, (Module, list, tuple, dict)) and id(thing) not in seen:
            seen.add(id(thing))  # A child may point back to its parent.
            if isinstance(thing, Module) and type(thing).parameters is not Module.parameters:
                found += thing.parameters()
            else:
                parts = vars(thing) if isinstance(thing, Module) else thing
                found += _values_in(parts.values() if isinstance(parts, dict) else parts, seen)
    return found


def _leaves_behind(value: Value) -> set[Any]:
    parents = parents_in(backward_order(value))
    return {parent for parent in parents if parent._op is None and parent._requires_grad}
