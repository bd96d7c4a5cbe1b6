"""What a failed check comes to."""

from typing import NamedTuple


class Mistake(NamedTuple):
    """The `kind` of mistake, a `message` that describes this one, and any known `cure`."""

    kind: str
    message: str
    cure: str = ""
