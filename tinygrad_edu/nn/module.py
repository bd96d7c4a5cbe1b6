"""The base class of everything that has parameters."""

import functools
import inspect
import reprlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np

from tinygrad_edu.advice import ON_MODULE, explains
from tinygrad_edu.engine import Value
from tinygrad_edu.engine.graph import backward_order, parents_in, results_since
from tinygrad_edu.engine.node import next_birth
from tinygrad_edu.nn.calls import call_inside, current_call, intercepted, interceptors
from tinygrad_edu.nn.listing import Listing, adopt
from tinygrad_edu.nn.lost_weights import outsiders, refuse_left_behind
from tinygrad_edu.nn.modes import HasMode
from tinygrad_edu.nn.notes import notes_of
from tinygrad_edu.state.walk import Keys, has_attributes, held_by, is_parameter, walk
from tinygrad_edu.tables.columns import columns_of


@explains(ON_MODULE)
class Module(HasMode):
    """A function with parameters. Keep Values and Modules as attributes, and write `forward`.

    >>> class Line(nn.Module):
    ...     def __init__(self):
    ...         self.slope, self.offset = Value(2.0), Value(1.0)
    ...
    ...     def forward(self, x):
    ...         return self.slope * x + self.offset
    >>> Line()(3.0).data, len(Line().parameters())
    (7.0, 2)

    The first call gives labels to what has none: a parameter takes the name of its attribute, and
    layers are numbered in the order of assignment. `training` is True until `eval()` is called.
    """

    not_saved: ClassVar[tuple[str, ...]] = ()  # The attributes that files leave out.
    _is_one_step = False  # Then it has no mode and is one box anyway, which makes calls quicker.
    _is_inside_a_model = staticmethod(current_call)

    def __init_subclass__(cls, one_step: bool = False, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._is_one_step = one_step
        # A model may be entered by `forward`, or by a `__call__` of its own as in micrograd. Our
        # own layers are parts of models, and are spared the time that this takes.
        for name in () if cls.__module__.startswith(f"{__package__}.") else ("forward", "__call__"):
            if inspect.isfunction(method := vars(cls).get(name)):
                setattr(cls, name, _as_a_call(method))

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Compute the output. Calling the module calls this."""
        raise NotImplementedError(f"{type(self).__name__} needs a forward(self, x) method.")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not self._notes.is_routine or interceptors():
            return _call_with_care(self, self.forward, args, kwargs, self._is_one_step)
        if not self._is_one_step:
            return call_inside(self, self.forward, args, kwargs)
        if len(args) == 1 and not kwargs:  # The usual call, which Python then makes much faster.
            return self.forward(args[0])
        return self.forward(*args, **kwargs)

    def parameters(self) -> list[Value]:
        """Each trainable or frozen leaf that it holds, once, in the order of assignment."""
        notes = self._notes
        if not (notes.listing and notes.listing.is_current(self)):
            listing = Listing(self, notes.listing)
            if current_call() is None:  # In the middle of a call, it may hold anything.
                _refuse_results(self, listing)
            notes.listing = listing
        return list(notes.listing.parameters)

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Reset the gradient of every parameter. PyTorch's `set_to_none` changes nothing."""
        for parameter in self.parameters():
            parameter.zero_grad()

    def named_parameters(self) -> list[tuple[str, Value]]:
        """Each parameter with its key in a saved file, such as "blocks.0.weight"."""
        from tinygrad_edu.nn.files.contents import Contents

        keys = Contents(self).keys_of_weights()
        return [
            (keys.get(parameter, parameter.label), parameter) for parameter in self.parameters()
        ]

    def state_dict(self) -> dict[str, Any]:
        """Copies of its weights and buffers as arrays, under the keys of a saved file."""
        from tinygrad_edu.nn.files.saving import state_of

        return state_of(self)

    def load_state_dict(self, state: Mapping[str, Any], strict: bool = True) -> None:
        """Take the numbers of a `state_dict`. Unless `strict`, keys may be missing or left over."""
        from tinygrad_edu.nn.files.saving import put_state

        put_state(self, state, strict)

    def register_buffer(self, name: str, buffer: Any) -> None:
        """Keep numbers as an attribute that is saved and never trained."""
        setattr(self, name, buffer.detach() if isinstance(buffer, Value) else buffer)

    def apply(self, function: Callable[["Module"], Any]) -> Self:
        """Call the function on each Module inside it, inner ones first, and then on itself."""
        found = {keys: part for keys, _, part in walk(self) if isinstance(part, Module)}
        path: list[Keys] = []  # The Modules that the walk has entered and not yet left.
        for keys in [*found, None]:
            while path and (keys is None or keys[: len(path[-1])] != path[-1]):
                function(found[path.pop()])
            path += [] if keys is None else [keys]
        return self

    @reprlib.recursive_repr()
    def __repr__(self) -> str:
        inside = walk(self, stop=lambda part: isinstance(part, Module) and part is not self)[1:]
        layers = [(keys, part) for keys, _, part in inside if isinstance(part, Module)]
        lines = "".join(f"\n{'.'.join(map(str, keys))}: {layer!r}" for keys, layer in layers)
        indented = lines.replace("\n", "\n  ") + "\n" * bool(lines)
        return f"{type(self).__name__}({indented})"

    def __setattr__(self, name: str, new: Any) -> None:
        if is_parameter(new):
            adopt(self, new)
        elif is_parameter(old := _attribute(self, name)):
            is_state = current_call() is not None or (name,) in self._notes.scratch
            if not is_state and _is_update(old, new):
                raise _replaced(self, (name,))
        super().__setattr__(name, new)


def _as_a_call(method: Callable[..., Any]) -> Callable[..., Any]:
    """The same method. From outside of any model, it counts as a call of its Module."""

    @functools.wraps(method)
    def call(module: Module, /, *args: Any, **kwargs: Any) -> Any:
        if module._is_inside_a_model():  # noqa: SLF001  joblib could not copy `current_call`.
            return method(module, *args, **kwargs)
        return _call_with_care(module, functools.partial(method, module), args, kwargs, False)

    return call


def _call_with_care(
    module: Module, run: Any, args: tuple[Any, ...], kwargs: dict[str, Any], is_one_step: bool
) -> Any:
    """A call that has more to do than `forward`: it is the first, or is watched, or has a table."""
    notes, table = notes_of(module), args[0] if args else next(iter(kwargs.values()), None)
    notes.require_columns(table)
    if notes.first_numbers:
        refuse_left_behind(module)
    if is_one_step:
        proceed = functools.partial(run, *args, **kwargs)
    else:
        proceed = functools.partial(call_inside, module, run, args, kwargs)
    if not notes.has_run:
        label_parts(module)
        notes.columns = notes.columns or columns_of(table)
        if is_one_step:
            notes.has_run = True
        else:
            proceed = functools.partial(_first_call, module, proceed, (args, kwargs))
    for around in interceptors():
        proceed = functools.partial(around, module, args, proceed)
    output = proceed()
    notes.is_routine = not (notes.columns or notes.first_numbers)
    return output


def _first_call(module: Module, proceed: Callable[[], Any], arguments: Any) -> Any:
    """Go on with the call, and note what it shows: the Module's own state, and others' weights."""
    notes, called, start = notes_of(module), list[Module](), next_birth()
    is_outermost = current_call() is None

    def note(inner: Module, args: Any, proceed: Callable[[], Any]) -> Any:
        called.append(inner)
        return proceed()

    before = _values_in(module)
    with intercepted(note):
        output = proceed()
    after = _values_in(module)
    notes.has_run = True
    notes.scratch = {keys for keys, value in after.items() if before.get(keys) is not value}
    notes.weights = {keys for keys, value in after.items() if value.is_parameter} - notes.scratch
    if is_outermost:
        results = (part for part in held_by(output) if isinstance(part, Value))
        inside = [n for out in results for n in results_since(out, start)]
        used = [*held_by(called), *parents_in(inside)]
        older = dict.fromkeys(w for w in used if is_parameter(w) and w.birth < start)
        notes.outsiders = outsiders(module, older, [arguments, list(before.values())])
        if layers_weights := [w for w in notes.outsiders if w.home]:
            notes.first_numbers = {w: w.array for w in [*after.values(), *layers_weights]}
    return output


def _values_in(module: Module) -> dict[Keys, Value]:
    return {keys: part for keys, _, part in walk(module) if isinstance(part, Value)}


# Assignments that would lose a parameter


def _attribute(module: Module, name: str) -> Any:
    is_slot = inspect.ismemberdescriptor(getattr(type(module), name, None))
    return getattr(module, name, None) if is_slot else vars(module).get(name)


def _refuse_results(module: Module, listing: Listing) -> None:
    """Raise where a result stands in the place of a parameter."""
    notes = notes_of(module)
    for keys, value in listing.places.items():
        is_replaced = keys in notes.weights and not (value.is_parameter or value.is_input)
        if is_replaced and keys in listing.in_containers:  # `__setattr__` cannot see those.
            raise _replaced(module, keys)
        # Once it has run, a result is one that `forward` has kept.
        if value.op and not notes.has_run and _leaves_behind(value).difference(listing.parameters):
            raise ValueError(
                f"{type(module).__name__} holds {value.describe(capital=False)}, which is not a "
                "leaf and would never be trained. Do the arithmetic before making the Value: "
                "Value(0.1 * w), not 0.1 * Value(w)."
            )
    if not notes.has_run:
        notes.weights = {keys for keys, value in listing.places.items() if value.is_parameter}


def _is_update(old: Any, new: Any) -> bool:
    """Whether `new` looks like new numbers for the parameter `old`, as in w = w - lr * w.grad."""
    if not isinstance(new, Value):
        return isinstance(new, np.ndarray | np.generic | float)
    if new.op:
        return old in _leaves_behind(new)
    return not (new.is_input or new.array is old.array)  # The latter is old.detach().


def _replaced(module: Module, keys: Keys) -> TypeError:
    name = f"{keys[0]}{''.join(f'[{key!r}]' for key in keys[1:])}"
    return TypeError(
        f"{name} is a parameter of {type(module).__name__}, and what replaces it is not, so it "
        f"would no longer be trained or saved. To change its numbers, assign to .{name}.data, as "
        "in `w.data -= lr * w.grad`. To freeze it, set its requires_grad to False. If it is no "
        "weight, make it with Value(..., requires_grad=False) from the start."
    )


def _leaves_behind(value: Value) -> set[Any]:
    parents = parents_in(backward_order(value))
    return {parent for parent in parents if parent.op is None and parent.requires_grad}


# Labels


class Numbered(Module):
    """A layer with weights, whose Values are labelled after its place in a model: W1, b1, z1."""

    number: int | None = None

    def set_number(self, number: int) -> None:
        """Take this number, and label the Values after it."""
        raise NotImplementedError


def number_layers(parts: Iterable[Any]) -> None:
    """Count the layers in `parts` from 1, at any depth. One that has a number keeps it."""
    found = {id(part): part for _, _, part in walk(list(parts), stop=_labels_its_own)}
    layers = [part for part in found.values() if isinstance(part, Numbered)]
    taken = {layer.number for layer in layers}
    for number, layer in enumerate(layers, 1):
        if layer.number is None:
            while number in taken:
                number += 1
            taken.add(number)
            layer.set_number(number)


def label_parts(module: Module) -> None:
    """Label what has no label, unless the first call has done so."""
    if isinstance(module, Numbered) or notes_of(module).has_run:  # A lone layer needs no number.
        return
    number_layers([module])
    names: dict[Keys, str] = {}
    for keys, holder, part in walk(module, stop=_labels_its_own)[1:]:
        is_attribute = has_attributes(holder)
        names[keys] = keys[-1] if is_attribute else f"{names[keys[:-1]]}[{keys[-1]}]"
        if isinstance(part, Value) and part.op is None and not part.label:
            part.label = names[keys]


def _labels_its_own(part: Any) -> bool:
    return isinstance(part, Numbered)


def refuse_class(thing: Any) -> None:
    """A class can be called too, so it would pass for a layer until its first use."""
    if isinstance(thing, type) and issubclass(thing, Module):
        raise TypeError(f"{thing.__name__} is a class. Make one first: {thing.__name__}(...).")
