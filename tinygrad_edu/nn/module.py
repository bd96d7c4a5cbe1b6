"""The base class of everything that has parameters."""

from collections.abc import Iterable
from typing import Any

from tinygrad_edu.engine import Value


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

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Compute the output. Calling the module calls this."""
        raise NotImplementedError(f"{type(self).__name__} needs a forward(self, x) method.")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.forward(*args, **kwargs)

    def parameters(self) -> list[Value]:
        """Each trainable or frozen leaf among the attributes, once, in the order of assignment."""
        return list(dict.fromkeys(_parameters_in(vars(self).values())))

    def zero_grad(self) -> None:
        """Reset the gradient of every parameter."""
        for parameter in self.parameters():
            parameter.zero_grad()


def _parameters_in(things: Iterable[Any]) -> list[Value]:
    found = []
    for thing in things:
        if isinstance(thing, Value):
            if thing._op is None and thing._is_parameter:
                found.append(thing)
        elif isinstance(thing, Module):
            found += thing.parameters()
        elif isinstance(thing, (list, tuple, dict)):
            found += _parameters_in(thing.values() if isinstance(thing, dict) else thing)
    return found
