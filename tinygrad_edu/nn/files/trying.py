"""Calling a model's functions on made-up numbers, without any effect on the world."""

from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar

import numpy as np

from tinygrad_edu import randomness
from tinygrad_edu.engine import no_grad
from tinygrad_edu.nn.modes import switch
from tinygrad_edu.nn.notes import modules_among
from tinygrad_edu.state.code import reachable
from tinygrad_edu.state.effects import refuse_effects
from tinygrad_edu.state.surroundings import LARGEST_COPY, Surroundings
from tinygrad_edu.state.walk import OUTSIDE, is_outside, package_of

T = TypeVar("T")


def quietly(model: Any, functions: list[Any], work: Callable[[Callable[[], None]], T]) -> T:
    """`work(restart)` in evaluation mode, with no trace. `restart()` repeats the draws."""
    things = reachable([model, *functions])
    state = Surroundings(things, LARGEST_COPY)

    def restart() -> None:
        randomness.stream().write(np.float64(0))
        for generator in state.generators:
            if isinstance(generator, np.random.Generator):
                generator.bit_generator.state = type(generator.bit_generator)(0).state
            else:
                generator.seed(0)

    def in_silence() -> T:
        if any(package_of(function) != "tinygrad_edu" for function in functions):
            refuse_effects()  # A callback that writes a file must not do so with our numbers.
        switch(modules_among(things), False)
        with no_grad():
            return work(restart)

    return state.quietly(in_silence)


def leads_outside(function: Any) -> bool:
    """Whether it can get at an open file, a logger, a figure or the like."""
    return any(
        thing.__name__.partition(".")[0] in OUTSIDE
        if isinstance(thing, ModuleType)
        else is_outside(type(thing)) or thing is breakpoint
        for thing in reachable([function])
    )
