"""What `minimize` takes, and what it says about how a run ended."""

import numpy as np
import pytest
from hypothesis import given, settings

import tinygrad_edu as tg
from tests.helpers import INF, NAN, close, generators
from tests.optim.problems import quadratics, rosenbrock
from tinygrad_edu import Value, optim, plots
from tinygrad_edu.optim.descent import METHODS

every_method = pytest.mark.parametrize("method", METHODS)
searches = pytest.mark.parametrize("method", ["line_search", "damped_newton"])


def bowl(w):
    return np.sum((w - 1) ** 2)


@every_method
@pytest.mark.parametrize("x0", [3, [3, 4], np.full((2, 3), 3.0), np.float32([3, 4]), Value([3.0])])
def test_x0_keeps_its_numbers_and_gives_x_its_form(method, x0):
    before, like = repr(x0), Value(x0.data if isinstance(x0, Value) else x0).data
    run = optim.minimize(bowl, x0, method, lr=0.25, gtol=1e-5)
    assert run.converged and repr(x0) == before
    assert type(run.x) is type(like) and np.result_type(run.x) == np.result_type(like)
    close(run.x, np.ones_like(like), atol=1e-5)
    close(run.path[[0, -1]], [like, run.x])
    close(run.values, [bowl(w) for w in run.path], rtol=1e-6)
    assert (run.value, run.steps + 1) == (run.values[-1], len(run.path))


def test_values_from_outside_keep_their_gradient():
    centre = Value([1.0, 2.0])
    with tg.no_grad():
        run = optim.minimize(lambda w: (w - centre).exp().sum() - w.sum(), [0, 0], "newton")
    close([run.x, centre.grad], [[1, 2], [0, 0]], atol=1e-6)


@every_method
def test_evaluations_are_counted(method):
    seen = []
    run = optim.minimize(lambda w: seen.append(w) or rosenbrock(w), [0, 1], method, max_steps=2)
    counts = run.evaluations
    assert counts.function == len(seen) >= counts.gradient >= 3
    assert counts.hessian == (2 if "newton" in method else 0)
    assert run.status == "max_steps" and f"{counts.function} function" in repr(run)
    close(seen[0].data, [0, 1])


def test_a_schedule():
    run = optim.minimize(lambda x: x, 0, lr=lambda t: 1 / (1 + t), max_steps=3)
    close([run.lrs, -np.diff(run.path)], [[1, 1 / 2, 1 / 3]] * 2)


def test_each_stopping_rule():
    def run(**rules):
        result = optim.minimize(lambda x: x * x + 1, 1, lr=0.25, **rules)  # It halves x.
        return result.status, result.steps, result.converged

    assert run(gtol=0.25) == ("converged", 3, True)
    assert run(gtol=0.25, max_steps=3) == ("converged", 3, True)
    assert run(gtol=None, max_steps=50) == ("max_steps", 50, False)
    assert run(max_steps=0) == ("max_steps", 0, False)
    assert run(target=1.1) == ("target", 2, False)
    assert run(rtol=0.05) == ("rtol", 3, False)


@every_method
@pytest.mark.parametrize(
    "f, x0, status",
    [
        (lambda w: w[0] ** 2 - w[1] ** 2, [1, 0], "saddle"),
        (lambda w: w[0] ** 2 - 1e-3 * w[1] ** 2, [1, 0], "saddle"),
        (lambda w: 1e9 + w[0] * w[1], [0, 0], "saddle"),
        (lambda x: x**3, 0, "saddle"),
        (lambda w: w[0] ** 2 - w[1] ** 4, [1, 0], "saddle"),
        (lambda w: np.r_[np.linspace(1, 5, 299), -0.1] @ w**2, [1] * 299 + [0], "saddle"),
        (np.cos, 0, "maximum"),
        (tg.sign, 1, "flat"),
        (lambda x: 1e-9 * x, 0, "unbounded"),
        (np.log, -1, "nan"),
        (np.sqrt, 0, "nan"),
    ],
)
def test_what_is_no_minimum_is_named(method, f, x0, status):
    run = optim.minimize(f, x0, method, lr=0.1)
    assert run.status == status and not run.converged
    assert {"unbounded": "no bottom"}.get(status, status) in run.reason.lower()


@pytest.mark.parametrize(
    "f, x0, method, status",
    [
        (rosenbrock, [-1.2, 1], "gradient_descent", "diverged"),
        (lambda x: -(x**2), 1, "gradient_descent", "diverged"),
        (np.sqrt, 1, "gradient_descent", "nan"),
        (lambda x: -(x**2), 1, "line_search", "unbounded"),
        (np.exp, 0, "line_search", "unbounded"),
        (lambda x: -np.log(x), 1, "line_search", "unbounded"),
        (np.sqrt, 1, "line_search", "no_decrease"),
        (lambda x: INF if x < 0 else (x + 1) ** 2, 2, "line_search", "no_decrease"),
        (lambda x: x**3, 1, "newton", "saddle"),
        (np.log, 1, "newton", "diverged"),
        (lambda x: -np.log(x), 1, "newton", "unbounded"),
        (lambda x: x - np.log(x), 5, "newton", "nan"),
        (lambda x: abs(x) ** 1.5 + x, 0, "newton", "nan"),
        (lambda w: w[0] ** 2 + w[1], [1, 2], "newton", "singular"),
        (lambda w: (w[0] + w[1]) ** 2, [1, 2], "newton", "singular"),
        (lambda x: 3 * x, 1, "damped_newton", "diverged"),
        (lambda x: abs(x - 0.3) + x / 2, 1, "damped_newton", "no_decrease"),
    ],
)
def test_a_run_that_fails_keeps_its_last_finite_point(f, x0, method, status):
    run = optim.minimize(f, x0, method, lr=0.1)
    assert run.status == status and not run.converged
    assert np.isfinite(run.path).all() and np.isfinite(run.value)


@searches
@pytest.mark.parametrize(
    "f, x0, least",
    [
        (lambda x: x - np.log(x), 50, 1),
        (lambda x: x * np.log(x), 3, -1 / np.e),
        (lambda x: x**4 - 2 * x**2, 4, -1),
        (np.cosh, 30, 1),
        (np.cos, 0.01, -1),
        (lambda x: x**4, 1, 0),
        (lambda x: (x - 1e8) ** 2, 0, 0),
        (lambda x: tg.relu(x) ** 2, 1, 0),
        (lambda w: (w[0] * w[1] - 1) ** 2, [2, 1.3], 0),
        (lambda w: 1e-10 * w[0] ** 2 + 1e10 * w[1] ** 2, [1e6, 1], 0),
        (lambda w: w.sum() ** 2, np.ones(250), 0),
    ],
)
def test_hard_minima_are_found(method, f, x0, least):
    run = optim.minimize(f, x0, method)
    assert run.converged
    close(run.value, least, atol=1e-8)


@searches
@settings(max_examples=30)
@given(generators)
def test_a_search_never_climbs_on_a_bumpy_function(method, rng):
    A, c = rng.normal(size=(4, 2)) * 5, rng.normal(size=4)
    run = optim.minimize(lambda w: c @ np.sin(A @ w) + w @ w, [3, -2], method, max_steps=20)
    assert run.status in ("converged", "max_steps") and np.diff(run.values).max() < 1e-13


@searches
@settings(max_examples=5)
@given(quadratics())
def test_the_gradient_can_get_far_below_where_the_loss_stops_changing(method, problem):
    f, _, best, x0 = problem
    assert optim.minimize(lambda w: f(w) - f(best), x0, method, gtol=1e-11).converged


def test_a_rule_without_a_second_derivative_still_descends():
    square = tg.Op("square", np.square, lambda g, out, x: 2 * np.asarray(g) * np.asarray(x))
    run = optim.minimize(square, 1, lr=0.25)
    assert run.converged and "curvature is unknown" in run.reason


def test_a_result_can_be_plotted():
    run = optim.minimize(rosenbrock, [-1.2, 1], "damped_newton")
    close(plots.path(rosenbrock, run, resolution=10).lines[0].get_xydata(), run.path)


@pytest.mark.parametrize("method", ["newton", "damped_newton"])
def test_a_huge_hessian_is_refused_before_f_is_called(method):
    with pytest.raises(MemoryError, match=r"1,000,000 × 1,000,000 entries and takes 8,000.0 GB"):
        optim.minimize(lambda w: 1 / 0, np.zeros(10**6), method)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"f": 3}, "order is"),
        ({"f": lambda w: w}, "not one number"),
        ({"f": lambda w: None}, "return"),
        ({"f": lambda w: w.data.sum()}, "does not depend on x"),
        ({"x0": [1, NAN]}, "finite"),
        ({"x0": []}, "one or more"),
        ({"x0": "3"}, "x0 must hold real numbers"),
        ({"method": "bfgs"}, "damped_newton"),
        ({"lr": -1}, "lr must"),
        ({"lr": lambda t: 0.1 - t}, r"(?s)schedule's learning rate.*schedule\(1\)"),
        ({"gtol": -1}, "gtol must"),
        ({"rtol": "small"}, "rtol must"),
        ({"target": NAN}, "target must"),
        ({"max_steps": 1.5}, "max_steps must"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        optim.minimize(**{"f": bowl, "x0": [3, 4], **options})


def test_a_saddle_that_no_single_direction_shows():
    assert optim.minimize(lambda w: w.prod() + (w**4).sum(), np.zeros(3)).status == "saddle"
