"""Layers as courses write them: the gradient `dout` arrives from upstream."""

import numpy as np

from tinygrad_edu.check import Mistake
from tinygrad_edu.engine import Value
from tinygrad_edu.exercises.answers import Answer
from tinygrad_edu.exercises.exercise import from_judge
from tinygrad_edu.exercises.gradients import from_forward, gradient_mistake
from tinygrad_edu.exercises.inputs import Input, Trial, between
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.ops.op import Data


def _random_cache(trial: Trial) -> tuple[Array, ...]:
    x, W, b = trial.signed("N n"), trial.signed("n m"), trial.signed("m")
    return x, W, b, np.tanh(x @ W + b)


@from_judge(
    {"dout": "N m", "cache": Input("the tuple (x, W, b, out)", _random_cache)},
    start="x, W, b, out = cache\nraise NotImplementedError",
    returns="Return `dx, dW, db`: each gradient in the shape of its input.",
    hints=[
        "dout is the gradient by out. Take it back through tanh first, and call that dz.",
        "The shapes allow only one product for dx and one for dW. All N rows share b.",
        "dz = dout * (1 - out ** 2). Then dx = dz @ W.T, dW = x.T @ dz, and db sums dz's rows.",
    ],
)
def layer_backward(answer: Answer, trial: Trial) -> Mistake | None:
    """A layer with dout and a cache.

    A layer need not know the loss. Its backward pass is handed dout = dL/dout, and the cache of
    its forward pass. Here x has shape (N, n), W has shape (n, m), and b has shape (m,):

        out = tanh(x @ W + b)
    """
    dout, (x, W, b, _) = trial.inputs.values()

    def claim(x: Array, W: Array, b: Array) -> tuple[Array, ...]:
        cache = x, W, b, np.tanh(x @ W + b)
        return answer.arrays({"dout": dout, "cache": cache}, ["dx", "dW", "db"])

    def loss(x: Value, W: Value, b: Value) -> Data:
        return (dout * (x @ W + b).named("z").tanh().named("out")).sum()

    return gradient_mistake(loss, claim, {"x": x, "W": W, "b": b}, trial)


def _normalised(x: Value, eps: float) -> Value:
    mean = x.mean(axis=0).named("mean")
    centred = (x - mean).named("centred")
    var = (centred**2).mean(axis=0).named("var")
    return (centred / (var + eps).sqrt()).named("xhat")


EPS = between(0.05, 0.2)  # Large enough that it shows when it is forgotten.


@from_forward(
    {"dout": "N n", "x": "N n", "gamma": "n", "eps": EPS},
    by="xhat var centred mean x",
    hints=[
        "Go up the lines one at a time. The check tells you the first gradient that is wrong.",
        "What is broadcast over the rows gets a sum. centred and x are each used twice.",
        "With s = sqrt(var + eps): dvar = sum(dxhat * centred) * -0.5 / s ** 3 over the rows; "
        "dcentred = dxhat / s + dvar * 2 * centred / N; dx = dcentred + dmean / N.",
    ],
)
def batch_norm_steps(dout: Data, x: Value, gamma: Value, eps: float) -> Data:
    """Batch norm backwards, step by step.

    Each of the N rows of x is a sample, and you have dout = dL/dout:

        mean = x.mean(axis=0)
        centred = x - mean
        var = (centred ** 2).mean(axis=0)
        xhat = centred / sqrt(var + eps)
        out = gamma * xhat + beta
    """
    return (dout * gamma * _normalised(x, eps)).sum()


@from_forward(
    {"dout": "N n", "x": "N n", "gamma": "n", "beta": "n", "eps": EPS},
    by="x gamma beta",
    hints=[
        "dgamma and dbeta are as in the exercise broadcasting. For dx, see batch_norm_steps.",
        "x reaches xhat directly, through the mean, and through the variance: three terms.",
        "With g = dout * gamma: dx = (g - mean(g) - xhat * mean(g * xhat)) / sqrt(var + eps).",
    ],
)
def batch_norm_backward(dout: Data, x: Value, gamma: Value, beta: Value, eps: float) -> Data:
    """Batch norm backwards, in one go.

    With the mean and the variance of each column over the N rows, and dout = dL/dout:

        xhat = (x - x.mean(axis=0)) / sqrt(x.var(axis=0) + eps)
        out = gamma * xhat + beta
    """
    return (dout * (gamma * _normalised(x, eps) + beta).named("out")).sum()
