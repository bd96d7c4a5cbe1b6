"""Random inputs. A shape is written in letters, such as "m n", and each letter is a random size."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np


class Input(NamedTuple):
    """What a statement says about an input, and how to draw one. A `constant` has no gradient.

    >>> die = exercises.Input("a whole number from 1 to 6", lambda trial: trial.rng.integers(1, 7))
    """

    description: str
    draw: Callable[["Trial"], Any]
    constant: bool = False


class Trial:
    """One draw of all inputs. Different letters get different sizes, unless it is `square`.

    `passes()` makes the whole check again, to try a correction. Without it only the verdict is
    wanted, and no search for its cause. If `verdicts` is a dictionary, a judge fills in whether
    each gradient is right.
    """

    verdicts: dict[str, bool] | None = None

    def __init__(
        self,
        wanted: Mapping[str, Input],
        seed: int,
        number: int,
        passes: Callable[[], bool] | None,
        square: bool = False,
    ) -> None:
        self.number, self.passes = number, passes
        self.rng = np.random.default_rng([seed, number])
        self.sizes: dict[str, int] = {}
        self._square = square
        # From 3 up, so that a factor of 2 is not taken for a size.
        self._first_sizes = self.rng.permutation(range(3, 8)).tolist()
        self.inputs = {name: each.draw(self) for name, each in wanted.items()}

    def size(self, letter: str) -> int:
        """The size that a letter has throughout this trial. Digits stand for themselves."""
        if letter.isdecimal():
            return int(letter)
        if letter not in self.sizes:
            unused = self._first_sizes.pop() if self._first_sizes else len(self.sizes) + 3
            self.sizes[letter] = 4 if self._square else unused
        return self.sizes[letter]

    def uniform(self, shape: str, low: float, high: float) -> Any:
        """An array of numbers from low to high, or one number if the shape is ""."""
        return self.rng.uniform(low, high, [self.size(each) for each in _letters(shape)])[()]

    def signed(self, shape: str) -> Any:
        """Numbers of both signs: not so small as to hide a term, nor so large as to saturate."""
        numbers = self.uniform(shape, -1, 1)
        return numbers + np.copysign(0.2, numbers)


def signed(shape: str) -> Input:
    """The usual input, which a bare shape stands for."""
    return Input(_described(shape), lambda trial: trial.signed(shape))


def between(low: float, high: float, shape: str = "") -> Input:
    """Random inputs from low to high, for a rate, or for a function with a narrow domain.

    >>> exercises.between(1, 2, "m n").description
    'an array of shape (m, n), between 1 and 2'
    """
    return Input(
        f"{_described(shape)}, between {low} and {high}",
        lambda trial: trial.uniform(shape, low, high),
    )


def labels(shape: str, classes: str) -> Input:
    """Integer class labels. `classes` is the letter for the number of classes.

    >>> exercises.labels("n", "k").description
    'an array of shape (n,), integers from 0 to k - 1'
    """
    return Input(
        f"{_described(shape)}, integers from 0 to {classes} - 1",
        lambda trial: trial.uniform(shape, 0, trial.size(classes)).astype(int),
        constant=True,
    )


def _letters(shape: str) -> list[str]:
    letters = shape.replace(",", " ").split() if isinstance(shape, str) else None
    if letters is None or not all(letter.isalnum() or letter.isidentifier() for letter in letters):
        raise ValueError(f'A shape is text such as "m n", or "" for a number, not {shape!r}.')
    return letters


def _described(shape: str) -> str:
    letters = _letters(shape)
    comma = "," if len(letters) == 1 else ""
    return f"an array of shape ({', '.join(letters)}{comma})" if letters else "a number"
