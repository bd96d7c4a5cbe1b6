"""A layer that keeps a network from relying on any one of its units."""

from typing import Any

from tinygrad_edu import randomness
from tinygrad_edu.nn.module import Module
from tinygrad_edu.ops.arrays import number_up_to
from tinygrad_edu.ops.dropout import dropout_mask, dropout_op
from tinygrad_edu.ops.shapes import float_operand


class Dropout(Module):
    """In training, sets each entry to 0 with the chance `p`, and divides the others by 1 - p.

    In evaluation mode it does nothing. Each call draws a new mask, from the package's random
    stream or, given a `seed`, from one of its own.

    >>> nn.Dropout(0.5).eval()([1.0, 2.0]).tolist()
    [1.0, 2.0]
    """

    not_saved = ("p", "counter")

    def __init__(self, p: float = 0.5, *, seed: Any = None) -> None:
        self.p = number_up_to("p, the chance to drop an entry,", p, 1)
        self.counter = None if seed is None else randomness.new_counter(seed)

    def forward(self, x: Any) -> Any:
        return dropped(x, self.p if self.p and self.training else 0, self.counter)

    def __repr__(self) -> str:
        return f"Dropout({self.p})"


def dropped(x: Any, p: float, counter: Any = None) -> Any:
    """x under a new mask, which comes from the counter or else from the package's stream."""
    x = float_operand(x)
    if p == 0:
        return x
    counter = randomness.stream() if counter is None else counter
    keep = dropout_mask(counter, shape=x.shape, p=p)
    counter.data += 1
    return dropout_op(x, keep, p=p)
