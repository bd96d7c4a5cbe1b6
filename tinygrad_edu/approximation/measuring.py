"""How far a net is from f, on points that played no part in making it."""

import dataclasses
from numbers import Real
from typing import Any

import numpy as np

from tinygrad_edu.approximation import points
from tinygrad_edu.approximation.target import Function, Target
from tinygrad_edu.engine import no_grad
from tinygrad_edu.nn.preserving import preserved
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.tables import numbers

POINTS = 2**16
SMALLEST_SHARE = 0.001  # A smaller share of the box would hold too few points to count.


@dataclasses.dataclass(frozen=True)
class Norm:
    """The "max" or the mean ("L1") of |net − f|, but for the worst share `outside` of the box."""

    name: str
    outside: float = 0

    def __post_init__(self) -> None:
        if self.name not in ("max", "L1"):
            raise ValueError(f'norm must be "max" or "L1", not {self.name!r}.')
        share: Any = self.outside
        if not isinstance(share, Real) or not (share == 0 or SMALLEST_SHARE <= self.outside < 1):
            raise ValueError(
                f"outside is the share of the box to leave out, from {SMALLEST_SHARE} to below 1, "
                f"or 0 for none, not {share!r}."
            )

    def __str__(self) -> str:
        name = "maximum error" if self.name == "max" else "L1 error"
        return f"{name} outside {100 * self.outside:g}% of the box" if self.outside else name

    def measure(self, model: Any, target: Target, count: int = POINTS) -> tuple[float, Array]:
        """The error on about `count` fresh points, and the place where it is worst."""
        rng = np.random.default_rng(1)  # The constructions use seed 0.
        rows = points.scattered(count, target.n, rng)
        if self == Norm("max"):
            return _climb(model, target, rows, rng)
        if self == Norm("L1"):
            return _integrate(model, target, rows)
        gaps = _gaps(model, target, rows)
        kept = np.sort(gaps)[: len(gaps) - int(self.outside * len(gaps))]
        size = kept.max() if self.name == "max" else kept.mean()
        return float(size), target.place(rows[gaps.argmax()])


def error(
    model: Any, f: Function, box: Any = None, *, norm: str = "max", outside: float = 0
) -> float:
    """The largest gap between model and f on the box, or with `norm="L1"` the mean gap.

    `box` is the range of f's inputs: (0, 1) by default, or a list with a range for each. Of 65,536
    fresh points, `outside=0.01` leaves out the worst 1%, which is how to judge a fit to a jump.

    >>> round(approximation.error(approximation.staircase(np.sin, 8), np.sin), 2)
    0.02
    """
    return Norm(norm, outside).measure(model, Target(f, box))[0]


def outputs(model: Any, target: Target, rows: Array) -> Array:
    """The model's heights over rows of the unit cube, in batches that fit in the cache."""
    if not callable(model):
        raise TypeError(f"Expected a model, not {model!r:.60}. Of within's result, pass .model.")
    batches = np.array_split(target.place(rows), len(rows) // 1024 + 1)
    with no_grad(), preserved(model, evaluate=True):
        heights = np.concatenate([numbers(model(batch), "A model's output") for batch in batches])
    if heights.size != len(rows):
        raise ValueError(f"The model gives {heights.size // len(rows)} outputs. It must give one.")
    return heights.ravel()


def _gaps(model: Any, target: Target, rows: Array) -> Array:
    gaps: Array = abs(outputs(model, target, rows) - target(rows))
    return gaps


def _integrate(model: Any, target: Target, rows: Array) -> tuple[float, Array]:
    """A sample may miss a tall spike. So count f's rough cells one by one, and sample the rest."""
    rough = target.rough_spots
    rest = rows[~np.isin(points.fine_cell(rows), points.fine_cell(rough))]
    rows = np.vstack([rough, rest])
    gaps, share = _gaps(model, target, rows), len(rough) / points.SEARCHED
    mean = share * gaps[: len(rough)].mean() + (1 - share) * gaps[len(rough) :].mean()
    return float(mean), target.place(rows[gaps.argmax()])


def _climb(model: Any, target: Target, rows: Array, rng: Any) -> tuple[float, Array]:
    """A sample's maximum is too low. So add the likely places, and close in on the worst ones."""
    radius = len(rows) ** (-1 / target.n)
    rows = np.vstack([rows, points.grid(1024, target.n), target.rough_spots])
    for _ in range(8):
        gaps = _gaps(model, target, rows)
        worst = rows[np.argsort(gaps)[-16:]]
        nearby = worst.repeat(16, axis=0) + radius * rng.uniform(-1, 1, (256, target.n))
        rows, radius = np.vstack([worst, nearby.clip(0, 1)]), radius / 3
    return float(gaps.max()), target.place(worst[-1])
