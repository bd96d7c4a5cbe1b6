"""The switches that plant a slip in a hand-written backward pass."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

# Every slip, under the kind that it is meant to be. The kinds are in order of precedence.
SLIPS = {
    "transposed": ["transposed"],
    "sign": ["negated", "target minus output", "inner minus lost"],
    "scale": ["doubled", "no 2", "no 2 in the penalty", "no 1/N", "extra 1/N", "bias mean"],
    "missing_derivative": [
        "no slope",
        "no inner derivative",
        "no output slope",
        "no sign",
        "no 1/x",
    ],
    "wrong_argument": ["slope at output", "input for output"],
    "missing_transpose": ["W for W.T"],
    "missing_path": [
        "= for +=",
        "use forgotten",
        "no carry",
        "no skip",
        "no branch",
        "no one-hot",
        "no penalty",
        "one factor of W*W",
    ],
    "missing_sum": ["axis kept", "first row", "last row"],
    "shape": ["flattened", "extra axis", "wrong axis"],
    "unknown": ["other slope"],
}
KIND = {slip: kind for kind, slips in SLIPS.items() for slip in slips}


class Program(NamedTuple):
    """`backward(slip, *inputs)` returns a list with the gradient of `f` for each input."""

    name: str
    f: Callable
    inputs: tuple
    backward: Callable


class Switches:
    """A backward pass asks `slip(what, site, step)` wherever it could go wrong.

    Each planted slip is `(what, site, step)`, where None stands for every site or every step.
    The questions are kept in `asked`, so one clean run lists all the slips that a pass offers.
    """

    def __init__(self, *planted):
        self.planted = planted
        self.asked = []

    def __call__(self, what, site="", step=None):
        self.asked.append((what, site, step))
        return any(
            w == what and s in (None, site) and t in (None, step) for w, s, t in self.planted
        )

    def offered(self):
        """Each slip at one place, at every step of one site, and everywhere."""
        wider = [(what, site, None) for what, site, _ in self.asked]
        sites = Counter(what for what, _, _ in dict.fromkeys(wider))
        widest = [(what, None, None) for what, count in sites.items() if count > 1]
        return list(dict.fromkeys(self.asked + wider + widest))
