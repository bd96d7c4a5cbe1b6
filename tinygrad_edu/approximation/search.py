"""For every ε there is a net: double its size until it is close enough."""

import dataclasses
from typing import Any

from tinygrad_edu import nn
from tinygrad_edu.approximation.kinds import KINDS, Kind
from tinygrad_edu.approximation.measuring import Norm
from tinygrad_edu.approximation.models import LIMITS, checked_size
from tinygrad_edu.approximation.target import Function, Target, describe
from tinygrad_edu.tables import numbers

MARGIN = 1.05  # A measured error is an estimate, so it must pass with room to spare.
USUAL_LIMITS = {"width": 1024, "depth": 512}  # Small enough for a quick refusal.


@dataclasses.dataclass(frozen=True, repr=False)
class Approximation:
    """A `model`, its width or depth as `size`, and its measured `error`."""

    model: nn.MLP
    size: int
    error: float
    summary: str

    def __repr__(self) -> str:
        return self.summary


def within(
    f: Function,
    epsilon: float,
    box: Any = None,
    *,
    net: str = "sigmoid",
    norm: str | None = None,
    outside: float = 0,
    max_size: int | None = None,
) -> Approximation:
    """A net whose error on fresh points is below epsilon, or a ValueError at `max_size`.

    `net` is "sigmoid" or "staircase", which grow in width and are judged by the maximum error, or
    "relu", which grows in depth and is judged in L1. `norm` and `outside` are those of `error`.

    >>> approximation.within(np.sin, 0.01).error < 0.01
    True
    """
    if not isinstance(net, str) or net not in KINDS:
        raise ValueError(f"net must be one of {', '.join(map(repr, KINDS))}, not {net!r:.60}.")
    if numbers(epsilon, "epsilon").ndim or not epsilon > 0:
        raise ValueError(f"epsilon must be a positive number, such as 0.01, not {epsilon!r}.")
    kind, target = KINDS[net], Target(f, box)
    judge = Norm(norm or kind.norm, outside)
    limit = checked_size(kind.grows, USUAL_LIMITS[kind.grows] if max_size is None else max_size)

    for size in [*(2**k for k in range((limit - 1).bit_length())), limit]:
        model = kind.construct(f, size, box)
        if size < limit and judge.measure(model, target, count=4096)[0] > 2 * epsilon:
            continue  # A glance shows that it is far off.
        error, worst = judge.measure(model, target)
        if MARGIN * error <= epsilon:
            summary = f"A {kind.title} of {kind.grows} {size}, whose {judge} is {error:.2g}"
            return Approximation(model, size, error, summary)
    raise ValueError(
        f"No {kind.title} up to {kind.grows} {limit} is safely within {epsilon:g}. At that size "
        f"the {judge} is {error:.3g}, and the fit is worst at {describe(worst)}. "
        + _cure(kind, judge, limit)
    )


def _cure(kind: Kind, judge: Norm, limit: int) -> str:
    most = LIMITS[kind.grows]
    cure = f"Raise epsilon, or max_size up to {most}." if limit < most else "Raise epsilon."
    if judge == Norm("max"):
        cure += (
            " If f jumps there, no continuous net comes closer than half of the jump: "
            'pass outside=0.01 or norm="L1".'
        )
    elif judge.outside and kind is KINDS["sigmoid"]:
        cure += ' Least squares rings around a jump, and on one axis net="staircase" does not.'
    return cure
