import numpy as np
import pytest

from tests.helpers import close, r_spiral
from tinygrad_edu import datasets


def test_the_noise_free_spiral_is_rs():
    for ours, rs in zip(datasets.spiral(noise=0), r_spiral("spiral_r_noise_free.csv"), strict=True):
        close(ours, rs, rtol=0, atol=1e-12)


def test_the_spirals_noise_is_on_the_angle():
    t = np.tile(np.linspace(0, 1, 2000), 3)
    noisy, clean = (datasets.spiral(2000, noise)[0] for noise in (0.3, 0))
    noisy, clean = (
        X[:, 1] / (0.8 * t + 0.2) + 1j * X[:, 0] / (0.9 * t + 0.1) for X in (noisy, clean)
    )
    close(abs(noisy), np.ones(6000))
    close(np.angle(noisy / clean).std(), 0.3, rtol=0.05)


@pytest.mark.parametrize("make", [datasets.spiral, datasets.moons, datasets.xor])
def test_sizes_and_seeds(make):
    (X, y), (same, _), (other, _) = (make(10, 0.1, seed) for seed in (1, 1, 2))
    assert X.shape == (len(y), 2) and set(np.bincount(y)) == {10}
    assert np.array_equal(X, same) and not np.array_equal(X, other)
    for bad in {"points_per_class": 0}, {"noise": -1}:
        with pytest.raises(ValueError, match=next(iter(bad))):
            make(**bad)


def test_moons_and_xor():
    close(
        datasets.moons(3, 0)[0],
        [[1, 0], [0, 1], [-1, 0], [0, 0.5], [1, -0.5], [2, 0.5]],
        atol=1e-15,
    )
    close(np.column_stack(datasets.xor()), [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]])
