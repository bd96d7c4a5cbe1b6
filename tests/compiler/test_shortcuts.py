"""The engine's short cuts must not hide anything from a recording."""

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.compiler.twins import Twins
from tinygrad_edu import Value

RNG = np.random.default_rng(0)


def lookups(E, tokens):
    return sum((E[token] ** 3).sum() for token in tokens) / 100


@pytest.mark.parametrize("f", [lookups, lambda E, tokens: (tg.grad(lookups)(E, tokens) ** 2).sum()])
def test_many_picks_follow_their_indices(f):
    batches = [(RNG.integers(9, size=(20, 2)),) for _ in range(4)]
    assert Twins.of(f, RNG.normal(size=(9, 3))).run(*batches) == 3


def test_an_activation_of_a_constant_follows_the_batch():
    batches = [(Value(RNG.normal(size=3), requires_grad=False),) for _ in range(4)]
    assert Twins.of(lambda w, x: (w * x.tanh()).sum(), np.ones(3)).run(*batches) == 3
