"""Weights that a model uses and that nothing trains. They are found on the graph.

Training only some weights is often meant. So a weight may be in no optimizer, if the model holds it
and did so already when the optimizer was made. Any other that gets a gradient stops the step.
"""

import math
import weakref
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

from tinygrad_edu.engine import Value
from tinygrad_edu.engine.backward import reviewers
from tinygrad_edu.engine.graph import parents_in
from tinygrad_edu.engine.node import next_birth
from tinygrad_edu.nn.notes import ModuleBase, notes_of
from tinygrad_edu.state.walk import held_by, walk

# For each weight that some optimizer has, the rosters of those optimizers.
_trained: dict[Value, list["weakref.ref[Roster]"]] = {}
_all_trained = _trained.keys()
_last_cleared: list[int] = []  # The births of the leaves of a pass in which nothing was amiss.


class Roster:
    """The weights of one optimizer, and what `review` has found to be missing from them."""

    def __init__(self, weights: list[Value], birth: float | None = None) -> None:
        self.weights, self.birth = list(weights), next_birth() if birth is None else birth
        self.missing: dict[Value, ValueError] = {}
        reference = weakref.ref(self)
        for weight in weights:
            _trained.setdefault(weight, []).append(reference)
        weakref.finalize(self, _forget, self.weights, reference)

    def require_complete(self, is_used: Callable[[Value], bool]) -> None:
        """Raise ValueError for a missing weight, unless it is frozen or in an optimizer by now."""
        missing, self.missing = self.missing, {}
        for weight, error in missing.items():
            if weight.requires_grad and weight not in _trained and is_used(weight):
                raise error

    def __reduce__(self) -> tuple[Any, ...]:
        return Roster, (self.weights, math.inf)  # The copy's birth is set once all is copied.


def _forget(weights: list[Value], roster: "weakref.ref[Roster]") -> None:
    for weight in weights:
        _trained[weight].remove(roster)
        if not _trained[weight]:
            del _trained[weight]


class ModelCall(NamedTuple):
    """One call of a model: the results that were born from `start` to `end`."""

    arguments: Any
    start: int
    end: int


def review(order: list[Value], leaves: dict[Value, Any]) -> None:
    """After a backward pass, tell each optimizer what its model is missing."""
    if _all_trained >= leaves.keys() or _all_trained.isdisjoint(leaves.keys()):
        return
    births = [leaf.birth for leaf in leaves]
    if births == _last_cleared:  # As in each step of training a new head on an old body.
        return
    untrained = [leaf for leaf in leaves if leaf not in _trained and leaf.is_parameter]
    is_cleared = True
    for model, calls in _outermost_calls(order):
        held = set(model.parameters())
        rosters = {roster for w in held for each in _trained.get(w, ()) if (roster := each())}
        if not rosters:
            continue
        for roster in rosters:
            roster.birth = min(roster.birth, next_birth())
        since = max(roster.birth for roster in rosters)
        # An optimizer that has a layer which the model has lost was not meant for this model.
        lost = listing.lost if (listing := notes_of(model).listing) else ()
        is_outdated = lost and any(
            w.birth in lost and w not in leaves for roster in rosters for w in roster.weights
        )

        start = calls[-1].start
        lasting = [w for w in untrained if not _is_made_for_one_call(w, start)]
        late = [w for w in lasting if w in held and (is_outdated or w.birth > since)]
        # A Value with no layer that is younger than the optimizer is data, such as one batch.
        others = [w for w in lasting if w not in held and (w.home or w.birth < since)]
        if others:
            inside = (n for n in order if any(call.start < n.birth <= call.end for call in calls))
            used = parents_in(inside)
            others = outsiders(model, [w for w in others if w in used], [c[0] for c in calls])
        missing = {w: _not_in_optimizer(model, w) for w in late[:1] if not _is_given(w, calls)}
        missing |= {w: not_held(model, w, "trained") for w in others}
        for roster in rosters:
            roster.missing |= missing
        is_cleared &= not missing and held.issuperset(lasting) and len(lasting) == len(untrained)
    _last_cleared[:] = births if is_cleared else ()


reviewers.append(review)


def _outermost_calls(order: list[Value]) -> Iterable[tuple[ModuleBase, list[ModelCall]]]:
    """The models that these results went through, each with its calls, the latest first."""
    found: dict[int, tuple[ModuleBase, list[ModelCall]]] = {}
    inside_until = math.inf
    for node in order:
        for (maker, *arguments), start in reversed(node.scopes):
            if node.birth < inside_until and isinstance(maker, ModuleBase):
                calls = found.setdefault(id(maker), (maker, []))[1]
                calls.append(ModelCall(arguments, start, node.birth))
                inside_until = start
    return found.values()


def _is_made_for_one_call(leaf: Value, start: int) -> bool:
    """As a hidden state of zeros is. The weights of a layer that the call has made are not."""
    if leaf.birth < start or leaf.home is None:
        return leaf.birth > start
    return (layer := leaf.home()) is not None and notes_of(layer).birth < start


def _is_given(leaf: Value, calls: list[ModelCall]) -> bool:
    return any(part is leaf for part in held_by([call.arguments for call in calls]))


def outsiders(model: ModuleBase, used: Collection[Value], arguments: Any) -> list[Value]:
    """Those of the parameters that are neither the model's nor were passed to it."""
    known = set(map(id, held_by([model, arguments]))) if used else set()
    return [w for w in used if id(w) not in known and not (w.home and id(w.home()) in known)]


def refuse_left_behind(model: ModuleBase) -> None:
    """A loop with no optimizer shows its intent too: it has moved some weights, but not these."""
    notes = notes_of(model)
    assert notes.first_numbers
    still = {weight for weight, numbers in notes.first_numbers.items() if weight.array is numbers}
    if len(still) < len(notes.first_numbers):
        for w in notes.outsiders:
            if w in still and w.requires_grad and w.has_gradient and w not in _trained:
                raise not_held(model, w, "trained")
        notes.first_numbers = None


def refuse_outsiders(model: ModuleBase) -> None:
    """Raise ValueError if the model has been seen to use a weight that a file would lack."""
    for weight in outsiders(model, notes_of(model).outsiders, ()):
        raise not_held(model, weight, "saved")


def _not_in_optimizer(model: ModuleBase, weight: Value) -> ValueError:
    names = (".".join(map(str, keys)) for keys, _, part in walk(model) if part is weight)
    return ValueError(
        f"The model's {next(names, 'weight')}, in {_owner(weight)}, is not in the optimizer, so it "
        "would never move. Make each layer once, in __init__. After you add, replace or unfreeze "
        "one, make a new optimizer from model.parameters(). If it is not meant to be trained, set "
        "its requires_grad to False."
    )


def not_held(model: ModuleBase, weight: Value, verb: str) -> ValueError:
    """The error for a weight that is no part of the model."""
    return ValueError(
        f"{type(model).__name__} uses {_owner(weight)} but does not hold it, so it would not be "
        f"{verb}. Make it once, and keep it as an attribute of the model or as a layer of "
        "nn.Sequential, not only in a lambda or a global variable. Make a Value that is no weight "
        "with requires_grad=False."
    )


def _owner(weight: Value) -> str:
    if weight.home is None:
        return f"{weight.describe(capital=False)}, of shape {weight.shape},"
    if (layer := weight.home()) is None:
        return f"a new layer in each call, with a weight of shape {weight.shape},"
    return f"{layer!r:.60}"
