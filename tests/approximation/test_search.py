import numpy as np
import pytest

from tests.approximation.functions import hills, step, waves
from tinygrad_edu import nn
from tinygrad_edu.approximation import error, staircase, within


def zero(X):
    return np.zeros(len(X))


def spike(x, width=1e-6):
    return np.exp(-(((x - 0.61234) / width) ** 2))


def test_the_norms_of_a_known_difference():
    def f(x):
        return x * x

    assert error(zero, f, (0, 2)) == pytest.approx(4)
    assert error(zero, f, (0, 2), norm="L1") == pytest.approx(4 / 3, rel=1e-3)
    assert error(zero, f, (0, 2), outside=0.5) == pytest.approx(1, rel=1e-3)
    assert error(zero, f, (0, 2), norm="L1", outside=0.5) == pytest.approx(1 / 3, rel=1e-3)


def test_a_spike_between_the_samples_is_found():
    assert error(zero, spike) == pytest.approx(1, rel=1e-3)
    assert error(zero, lambda x: 1e6 * spike(x), norm="L1") == pytest.approx(np.pi**0.5, rel=1e-2)
    assert error(zero, lambda x, y: spike(x, 5e-4) * spike(y, 5e-4)) == pytest.approx(1, rel=1e-2)
    with pytest.raises(ValueError, match=r"worst at x = 0\.61234\."):
        within(lambda x: np.sin(x) + spike(x), 0.1, max_size=16)


@pytest.mark.parametrize(
    "f, n, net, size_of",
    [
        (waves, 1, "sigmoid", np.max),
        (np.sqrt, 1, "staircase", np.max),
        (step, 1, "relu", np.mean),
        (hills, 2, "sigmoid", np.max),
        (hills, 2, "relu", np.mean),
    ],
)
def test_the_promise_holds_on_other_points(f, n, net, size_of):
    found = within(f, 0.03, net=net)
    X = np.random.default_rng(7).random((50_000, n))
    measured = size_of(abs(found.model(X).data[:, 0] - f(*X.T)))
    assert measured < 0.03
    assert measured < 1.1 * found.error
    assert f"{found.size}, whose" in str(found)


def test_a_step_is_met_outside_a_set_as_small_as_one_likes():
    x = np.linspace(0, 1, 20_001)
    for share in [0.1, 0.01]:
        model = within(step, 0.01, net="staircase", outside=share).model
        assert np.mean(abs(model(x[:, None]).data[:, 0] - step(x)) > 0.01) < share
        assert error(model, step) >= 0.5


def test_a_jump_is_refused_in_the_maximum_norm():
    with pytest.raises(ValueError, match=r"up to width 50 .* x = 0\.37\..* half of the jump"):
        within(step, 0.4, max_size=50)


def test_the_limit_itself_is_tried():
    epsilon = 1.06 * error(staircase(waves, 24), waves)
    assert within(waves, epsilon, net="staircase", max_size=24).size == 24


@pytest.mark.parametrize(
    "call, words",
    [
        (lambda: within(waves, 0), "positive number"),
        (lambda: within(waves, np.nan), "positive number"),
        (lambda: within(waves, (0, 1)), "positive number"),
        (lambda: within(waves, 0.1, net="tanh"), "'sigmoid', 'staircase', 'relu'"),
        (lambda: within(waves, 0.1, norm="L2"), '"max" or "L1"'),
        (lambda: within(waves, 0.1, outside=1e-9), "from 0.001"),
        (lambda: within(waves, 0.1, max_size=10**6), "4096 or less"),
        (lambda: error(within(waves, 5), waves), r"pass \.model"),
        (lambda: error(nn.MLP([1, 2]), waves), "gives 2 outputs"),
    ],
)
def test_bad_input(call, words):
    with pytest.raises((TypeError, ValueError), match=words):
        call()
