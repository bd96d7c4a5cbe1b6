"""A script repeats, and yet no two draws in it are alike."""

import multiprocessing
import random
import subprocess
import sys

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.helpers import all_weights, close
from tinygrad_edu import datasets, nn

ROWS = np.arange(12.0)[:, None]


def shuffled(**options):
    seen = []

    def spy(prediction, target):
        seen.extend(target.ravel())
        return nn.mse_loss(prediction, target)

    tg.fit(nn.Linear(1, 1, seed=0), ROWS, ROWS, spy, epochs=1, batch_size=6, **options)
    return np.array(seen)


DRAWS = {
    "MLP": lambda **seed: all_weights(nn.MLP([2, 4, 3], **seed)),
    "Linear": lambda **seed: all_weights(nn.Linear(2, 4, **seed)),
    "Embedding": lambda **seed: all_weights(nn.Embedding(2, 4, **seed)),
    "scalar": lambda **seed: all_weights(nn.scalar.MLP(2, [2, 1], **seed)),
    "fit": lambda **seed: shuffled(progress=False, **seed),
    "data": lambda seed=None: datasets.moons(3, seed=seed)[0],
}


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_two_draws_differ_and_the_seed_brings_both_back(draw):
    tg.seed(3)
    first, second = draw(), draw()
    tg.seed(3)
    given = draw(seed=3)  # It takes nothing from the stream.
    assert np.array_equal([draw(), draw()], [first, second])
    tg.seed(4)
    assert len({x.tobytes() for x in (first, second, given, draw())}) == 4
    assert np.array_equal(draw(seed=3), given)


def test_a_process_starts_at_seed_0():
    code = "from tinygrad_edu import nn; print(nn.Linear(1, 1).weight.item())"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert float(printed) == nn.Linear(1, 1).weight.item()


def test_a_given_seed_keeps_its_numbers_from_release_to_release():
    close(nn.MLP([1, 1], seed=0)[0].weight.item(), 1.4436909546981256)


def test_scalar_networks_follow_pythons_random_as_micrograds_do():
    random.seed(1337)
    weights = [w.data for w in nn.scalar.Neuron(3).w]
    random.seed(1337)
    assert weights == [random.uniform(-1, 1) for _ in range(3)]


def test_no_seed_is_never_the_same():
    first, second = (tg.seed(None) or DRAWS["MLP"]() for _ in range(2))
    assert not np.array_equal(first, second)


@pytest.mark.parametrize("seed", [-1, 0.5, "a"])
def test_a_bad_seed(seed):
    with pytest.raises(ValueError, match="seed must be a whole number"):
        tg.seed(seed)


PYTHONS_OWN = {"fork", "forkserver", "spawn"}  # joblib adds its own, once it is imported.
WORKERS = """
import multiprocessing, sys
import tinygrad_edu as tg
tg.seed(5)
def member(seed):
    if seed is not None:
        tg.seed(seed)
    return tg.nn.Linear(2, 1).weight.data[0, 0]
if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool(2, maxtasksperchild=1) as pool:
        *unseeded, seeded = pool.map(member, [None, None, None, 1], 1)
    print(len({*unseeded, member(None)}), seeded == member(1))
"""


@pytest.mark.parametrize(
    "method", sorted(PYTHONS_OWN.intersection(multiprocessing.get_all_start_methods()))
)
def test_each_worker_process_draws_its_own_weights_unless_it_is_seeded(method, tmp_path):
    (tmp_path / "main.py").write_text(WORKERS)
    printed = subprocess.check_output([sys.executable, "main.py", method], cwd=tmp_path, text=True)
    assert printed.split() == ["4", "True"]
