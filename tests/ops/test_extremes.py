"""Overflow and cancellation."""

import math

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.helpers import INF, NAN_IS_MEANT, close, gradient
from tinygrad_edu import Value, nn

pytestmark = NAN_IS_MEANT


def test_saturated_activations():
    for x, value in [(-1000.0, 0.0), (1000.0, 1.0)]:
        close(tg.Value(x).sigmoid().data, value)
        close(gradient(lambda v: v.sigmoid(), x), 0.0)
    close(gradient(lambda v: v.tanh().sum(), [-1000.0, 0.0, 1000.0]), [0.0, 1.0, 0.0])


def test_softmax_extremes():
    # Each row needs its own shift, and -inf masks an entry out.
    logits = [[1000.0, 1000.0, -INF], [-1000.0, -INF, -1000.0]]
    close(tg.Value(logits).softmax(axis=1).data, [[0.5, 0.5, 0.0], [0.5, 0.0, 0.5]])
    got = gradient(lambda x: x.softmax(axis=1)[:, 0].sum(), logits)
    close(got, [[0.25, -0.25, 0.0], [0.25, 0.0, -0.25]])


def test_cross_entropy_extremes():
    # A mean over the batch, as in PyTorch. The second row's loss is log 2 at any offset.
    logits = tg.Value([[0.0, 2000.0], [1e17, 1e17]])
    loss = tg.nn.cross_entropy(logits, np.array([0, 1]))
    loss.backward()
    close(loss.data, (2000.0 + math.log(2.0)) / 2)
    close(logits.grad, [[-0.5, 0.5], [0.25, -0.25]])


def test_binary_cross_entropy_at_zero_and_extremes():
    # The loss is smooth at 0, even though its usual stable formula has two kinks there.
    logits = tg.Value([0.0, 0.0, 800.0, -800.0])
    loss = tg.nn.binary_cross_entropy_with_logits(logits, np.array([0.0, 1.0, 0.0, 1.0]))
    loss.backward()
    close(loss.data, (2 * math.log(2.0) + 1600.0) / 4)
    close(logits.grad, [0.125, -0.125, 0.25, -0.25])


def test_variance_far_from_zero():
    # Shifting the data changes neither the variance nor its gradient.
    near = np.array([1.0, 2.0, 3.0, 6.0])
    close(tg.Value(near + 1e9).var().data, tg.Value(near).var().data, rtol=1e-6)
    got = gradient(lambda x: x.var().log(), near + 1e9)
    close(got, [-2 / 7, -1 / 7, 0.0, 3 / 7], atol=1e-6)


def test_losses_reject_mismatched_shapes():
    # (3, 1) against (3,) would broadcast to (3, 3) and train towards the mean.
    with pytest.raises(ValueError):
        tg.nn.mse_loss(tg.Value(np.ones((3, 1))), np.array([1.0, 2.0, 3.0]))
    with pytest.raises(ValueError):
        tg.nn.cross_entropy(tg.Value(np.zeros((3, 2))), np.array([1]))


def test_softplus_and_logsumexp_extremes():
    close(Value([-1000.0, 0.0, 1000.0]).softplus().data, [0.0, math.log(2), 1000.0])
    close(tg.grad(tg.grad(tg.softplus))(0.0), 0.25)
    close(
        Value([[1000.0, 1000.0], [-INF, -INF], [INF, 0]]).logsumexp(1).data,
        [1000 + math.log(2), -INF, INF],
    )
    close(gradient(lambda x: x.logsumexp(), [1e17, 1e17, -INF]), [0.5, 0.5, 0.0])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("size", [1, 28, 60, 212, 400, 1e6])
def test_cross_entropy_at_every_size_of_logit(dtype, size):
    logits = Value(np.array([[size, -size]], dtype))
    loss = nn.cross_entropy(logits, [1])
    nn.cross_entropy(np.zeros((1, 2)), [0])  # Another call between forward and backward.
    loss.backward()
    close(loss.data, np.logaddexp(0, 2 * size), rtol=1e-6)
    close(logits.grad, np.array([[1, -1]]) / (1 + math.exp(-2 * size)), rtol=1e-6)
    assert loss.dtype == dtype


def test_masked_logits():
    close(gradient(lambda z: nn.cross_entropy(z, [0]), [[0.0, 0.0, -INF]]), [[-0.5, 0.5, 0.0]])
    close(nn.cross_entropy([[0.0, 0.0, -INF]], [0]), math.log(2))


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_norm_range(scale):
    close(gradient(np.linalg.norm, [3 * scale, 4 * scale]), [0.6, 0.8])
