"""What a failed check comes to."""

from typing import Any

Places = tuple[tuple[str, int], ...]
MEMBERS = "kind", "message", "cure", "places", "fix", "correction", "derivation"
CURES = {
    "transposed": "A gradient has the shape of its input. For z = W a it is δ aᵀ, and for z = a W "
    "it is aᵀ δ.",
    "sign": "Check the order of a subtraction, such as a − y. The minus of gradient descent "
    "belongs in the update, not in the gradient.",
    "scale": "A factor is missing or extra, such as an inner derivative, the 1/N of a mean, the 2 "
    "of a square, or the learning rate.",
    "missing_derivative": "Every operation on the way multiplies the gradient by its own local "
    "derivative.",
    "wrong_derivative": "Differentiate the forward line by hand, and compare factor by factor.",
    "wrong_argument": "Take each local derivative at the values that this very operation had in "
    "the forward pass.",
    "missing_transpose": "If the forward pass multiplies by W, the backward pass multiplies by Wᵀ.",
    "missing_path": "The gradient by a value is the sum over all its uses.",
    "missing_sum": "A value that is broadcast is used once for each row, so add up the gradients "
    "of all rows, and of those alone.",
    "missing_update": "Every weight and bias needs a step of its own, which has to be stored where "
    "the forward pass reads it.",
    "not_reset": "Set each sum of gradients to 0 before the next backward pass.",
    "forward": "The backward pass has to go back through the very steps of the forward pass.",
}


class Mistake:
    """The `kind` of mistake, a `message` that describes this one, and any known `cure`.

    `places` are up to three pairs of a file and a line, the likeliest first. `fix` is a statement
    for the first of them with which the whole check passes, and `correction` says so in a sentence.
    `derivation` is what the chain rule makes of the forward line. Only those three give the answer
    away.
    """

    def __init__(
        self,
        kind: str,
        message: str,
        cure: str = "",
        places: Places = (),
        fix: str | None = None,
        correction: str = "",
        derivation: str = "",
    ) -> None:
        self.kind, self.message, self.cure = kind, message, cure
        self.places, self.fix, self.correction = places, fix, correction
        self.derivation = derivation

    @property
    def file(self) -> str | None:
        """The file of the likeliest place, or None."""
        return self.places[0][0] if self.places else None

    @property
    def line(self) -> int | None:
        """The line of the likeliest place, or None."""
        return self.places[0][1] if self.places else None

    def replace(self, **changes: Any) -> "Mistake":
        """A copy with some members changed."""
        return Mistake(**self._members() | changes)

    def _members(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in MEMBERS}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mistake) and self._members() == Mistake._members(other)

    def __hash__(self) -> int:
        return hash(self.message)

    def __reduce__(self) -> tuple[Any, ...]:
        return Mistake, tuple(self._members().values())

    def __repr__(self) -> str:
        return f"Mistake({', '.join(f'{k}={v!r}' for k, v in self._members().items() if v)})"


def of_kind(kind: str, message: str, **members: Any) -> Mistake:
    """A mistake with the usual cure of its kind."""
    return Mistake(kind, message, CURES.get(kind, ""), **members)
