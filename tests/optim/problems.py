"""Functions to minimise."""

import numpy as np
from hypothesis import strategies as st

from tests.helpers import generators
from tinygrad_edu import datasets, nn


def rosenbrock(w):
    return (1 - w[0]) ** 2 + 100 * (w[1] - w[0] ** 2) ** 2


@st.composite
def quadratics(draw):
    """f with curvatures from 0.1 to 10, its Hessian, its minimum and a start."""
    rng, n = draw(generators), draw(st.integers(2, 6))
    axes = np.linalg.qr(rng.normal(size=(n, n)))[0]
    H, best = axes * 10 ** rng.uniform(-1, 1, n) @ axes.T, rng.normal(size=n)
    return (lambda w: w @ H @ w / 2 - (H @ best) @ w), H, best, 3 * rng.normal(size=n)


def spiral_net(seed, step=1):
    """The loss of a 2-12-3 tanh network as a function of its 75 weights, and fresh weights."""
    X, y = (part[::step] for part in datasets.spiral())

    def loss(w):
        hidden = np.tanh(X @ w[:24].reshape(12, 2).T + w[24:36])
        return nn.cross_entropy(hidden @ w[36:72].reshape(3, 12).T + w[72:], y)

    fresh = nn.MLP([2, 12, 3], seed=seed).parameters()
    return loss, np.concatenate([p.data for p in fresh], axis=None)
