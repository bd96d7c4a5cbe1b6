"""What the course proves about gradient descent, line search, SGD and Newton."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinygrad_edu as tg
from tests.helpers import close, generators
from tests.optim.problems import quadratics, rosenbrock, spiral_net
from tinygrad_edu import nn, optim

few = settings(max_examples=20)


def largest_curvature(f, w, rng):
    """The power method, on Hessian-vector products."""
    v = rng.normal(size=len(w))
    for _ in range(40):
        v = tg.hvp(f)(w, v / np.linalg.norm(v))
    return np.linalg.norm(v)


@few
@given(generators, st.floats(0.05, 1))
def test_the_descent_lemma(rng, share):
    X, y = rng.normal(size=(30, 4)), rng.integers(2, size=30)

    def f(w):
        return nn.binary_cross_entropy_with_logits(X @ w, y)

    # The sigmoid is steepest at 0, so the curvature there bounds the curvature everywhere.
    lr = share / largest_curvature(f, np.zeros(4), rng)
    run = optim.minimize(f, rng.normal(size=4), lr=lr, max_steps=15)
    promised = [lr / 2 * np.sum(tg.grad(f)(w) ** 2) for w in run.path[:-1]]
    assert run.steps and (-np.diff(run.values) >= np.array(promised) - 1e-15).all()


@settings(max_examples=10)
@given(quadratics())
def test_gradient_descent_diverges_just_past_2_over_K(problem):
    f, H, best, x0 = problem
    K = np.linalg.eigvalsh(H)[-1]
    below, past = (optim.minimize(f, x0, lr=share / K) for share in (1.95, 2.05))
    assert below.converged and past.status == "diverged" and "smaller lr" in past.reason
    close(below.x, best, atol=1e-4)


@few
@given(generators, st.integers(1, 6))
def test_the_mean_over_all_batches_of_one_size_is_the_full_gradient(rng, size):
    model, X, y = nn.MLP([2, 3, 3], seed=rng), rng.normal(size=(6, 2)), rng.integers(3, size=6)

    def gradient(rows):
        model.zero_grad()
        nn.cross_entropy(model(X[rows]), y[rows]).backward()
        return np.concatenate([p.grad for p in model.parameters()], axis=None)

    batches = [gradient(list(rows)) for rows in itertools.combinations(range(6), size)]
    close(np.mean(batches, 0), gradient(slice(None)), atol=1e-14)


@settings(max_examples=3)
@given(generators)
def test_sgd_has_a_noise_floor_unless_its_step_decays(rng):
    X = rng.normal(size=(20, 3))
    y = X @ rng.normal(size=(3, 1)) + rng.normal(size=(20, 1))
    least = np.linalg.lstsq(np.c_[X, np.ones(20)], y)[1][0] / 20

    def excess(schedule):
        model = nn.Linear(3, 1, seed=0)
        options = {"validation": (X, y), "schedule": schedule, "progress": False}
        history = tg.fit(model, X, y, nn.mse_loss, optim.SGD(model.parameters()), 200, 1, **options)
        return np.reshape(history.validation_loss, (4, 50)).mean(1) - least

    constant, decaying = excess(lambda t: 0.05), excess(lambda t: 0.05 / (1 + t / 40))
    assert constant[3] > constant[1] / 2 > 0
    assert decaying[3] < decaying[1] / 3 and decaying[3] < constant[3] / 1000


@given(quadratics(), st.sampled_from([1e-8, 1, 1e8]))
def test_line_search_has_a_closed_form_and_turns_at_right_angles(problem, scale):
    f, H, best, x0 = problem
    run = optim.minimize(lambda w: scale * f(w), x0, "line_search", gtol=None, max_steps=2)
    first, second, _ = scale * (run.path - best) @ H
    close(run.lrs[0], first @ first / (scale * first @ H @ first), rtol=1e-12)
    assert abs(first @ second) < 1e-12 * (first @ first)


@few
@given(generators)
def test_line_search_also_turns_at_right_angles_in_a_curved_valley(rng):
    run = optim.minimize(rosenbrock, rng.uniform(-2, 2, 2), "line_search", max_steps=5)
    slopes = [g / np.linalg.norm(g) for g in map(tg.grad(rosenbrock), run.path)]
    close([a @ b for a, b in itertools.pairwise(slopes)], np.zeros(5), atol=1e-8)
    assert (np.diff(run.values) < 0).all()


@given(quadratics(), st.sampled_from(["newton", "damped_newton"]))
def test_newton_solves_a_quadratic_in_one_step(problem, method):
    f, _, best, x0 = problem
    run = optim.minimize(f, x0, method, gtol=1e-10)
    assert run.converged and run.steps == 1
    close(run.x, best, atol=1e-11)


def test_newton_matches_pycutests_rosenbrock_run():
    run = optim.minimize(rosenbrock, [-1.2, 1], "newton", gtol=1e-10)
    assert run.converged and run.steps == 7 and run.values.max() > 1000
    close(run.path[1], [-1.1752809, 1.38067416], atol=5e-8)
    close(run.x, [1, 1])


def test_newton_can_diverge_on_a_convex_function():
    plain, damped = (
        optim.minimize(lambda w: np.sqrt(1 + w * w), 2, method)
        for method in ("newton", "damped_newton")
    )
    close(plain.path[:3], [2, -8, 512])
    assert plain.status == "diverged" and damped.converged


@pytest.mark.parametrize("seed", range(3))
def test_a_fresh_network_needs_damping(seed):
    loss, w = spiral_net(seed)
    assert 0.25 < np.mean(np.linalg.eigvalsh(tg.hessian(loss)(w)) < -1e-12) < 0.6
    plain, damped = (optim.minimize(loss, w, m, max_steps=15) for m in ("newton", "damped_newton"))
    assert plain.values[:3].max() > plain.values[0] and not plain.converged
    assert damped.steps == 15 and (np.diff(damped.values) < 0).all() and damped.value < 0.5
