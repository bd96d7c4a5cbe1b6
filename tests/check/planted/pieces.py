"""Activations, losses and backward steps that the programs share, each with its slips."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import nn

BATCH = 7  # Unlike any layer's width, so that a wrong axis shows in the shape.


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def sigmoid_slope(z):
    return sigmoid(z) * (1 - sigmoid(z))


def tanh_slope(z):
    return 1 - np.tanh(z) ** 2


class Activation(NamedTuple):
    plain: Callable
    slope: Callable
    from_output: Callable | None  # The slope as students write it in terms of a.
    spellings: dict


ACTIVATIONS = {
    "sigmoid": Activation(
        sigmoid,
        sigmoid_slope,
        lambda a: a * (1 - a),
        {"": tg.sigmoid, "/exp": sigmoid, "/ratio": lambda z: np.exp(z) / (1 + np.exp(z))},
    ),
    "tanh": Activation(
        np.tanh,
        tanh_slope,
        lambda a: 1 - a**2,
        {
            "": np.tanh,
            "/exp": lambda z: (np.exp(z) - np.exp(-z)) / (np.exp(z) + np.exp(-z)),
            "/sigmoid": lambda z: 2 / (1 + np.exp(-2 * z)) - 1,
        },
    ),
    "relu": Activation(
        lambda z: np.maximum(z, 0),
        lambda z: 1.0 * (z > 0),
        None,
        {
            "": tg.relu,
            "/maximum": lambda z: np.maximum(0, z),
            "/where": lambda z: np.where(z > 0, z, 0),
            "/mask": lambda z: z * (z > 0),
        },
    ),
    "leaky": Activation(
        lambda z: np.maximum(z, 0.1 * z),
        lambda z: np.where(z > 0, 1, 0.1),
        None,
        {
            "": lambda z: tg.leaky_relu(z, 0.1),
            "/maximum": lambda z: np.maximum(0.1 * z, z),
            "/where": lambda z: np.where(z > 0, z, 0.1 * z),
        },
    ),
    "softplus": Activation(
        lambda z: np.logaddexp(0, z),
        sigmoid,
        None,
        {
            "": tg.softplus,
            "/log": lambda z: np.log(1 + np.exp(z)),
            "/log1p": lambda z: np.log1p(np.exp(z)),
        },
    ),
}


class Unit:
    """An activation in one spelling, such as "tanh/exp"."""

    def __init__(self, name):
        self.name = name
        self.family = name.partition("/")[0]
        self.plain, self.slope, self.from_output, spellings = ACTIVATIONS[self.family]
        self.spelled = spellings[name.removeprefix(self.family)]

    def back(self, slip, grad, z, step=None, site=None):
        site = site or self.family
        if slip("no slope", site, step):
            return grad
        if slip("slope at output", site, step):
            return grad * self.slope(self.plain(z))
        if self.from_output and slip("input for output", site, step):
            return grad * self.from_output(z)
        if slip("other slope", site, step):
            return grad * (sigmoid_slope if self.family == "tanh" else tanh_slope)(z)
        return grad * self.slope(z)


def any_unit(rng, family):
    return Unit(family + str(rng.choice(list(ACTIVATIONS[family].spellings))))


def draw(rng, *shapes):
    return tuple(rng.normal(0, 0.6, shape) for shape in shapes)


def flipped(slip, W, site, step=None):
    """W.T, for passing δ back. Only a square W lets a student forget it and get numbers."""
    return W if W.shape[0] == W.shape[1] and slip("W for W.T", site, step) else W.T


def bias_gradient(slip, delta, site, step=None):
    """The sum over a batch of rows."""
    if delta.ndim == 1:
        return delta
    if slip("axis kept", site, step):
        return delta
    if slip("first row", site, step):
        return delta[0]
    if slip("last row", site, step):
        return delta[-1]
    if slip("wrong axis", site, step):
        return delta.sum(axis=1)
    return delta.mean(axis=0) if slip("bias mean", site, step) else delta.sum(axis=0)


def outer(a, delta):
    """The gradient of W in a @ W, for one sample or a batch."""
    return np.outer(a, delta) if a.ndim == 1 else a.T @ delta


def add(slip, total, term, site):
    return term if slip("= for +=", site) else total + term


class Loss:
    """A loss on outputs in rows, with random targets. `own` uses the ones in `nn`."""

    def __init__(self, rng, name, shape, mean=False, own=False):
        self.name, self.own, self.mean = name, own, mean
        self.samples = shape[0] if len(shape) == 2 else 1
        self.shifted = rng.random() < 0.5
        if name == "softmax":
            self.y = np.eye(shape[-1])[rng.integers(shape[-1], size=shape[:-1])]
        elif name == "logistic":
            self.y = rng.integers(2, size=shape).astype(float)
        else:
            self.y = rng.normal(size=shape)

    def __str__(self):
        return f"{self.name}-{'mean' if self.mean else 'sum'}"

    def __call__(self, out):
        y = self.y
        if self.own:
            reduction = "mean" if self.mean else "sum"
            if self.name == "softmax":
                return nn.cross_entropy(out, y.argmax(axis=-1), reduction)
            if self.name == "half":
                return nn.half_squared_error(out, y, reduction)
            loss = nn.mse_loss if self.name == "squared" else nn.binary_cross_entropy_with_logits
            return loss(out, y, reduction) * (y.shape[-1] if self.mean else 1)
        if self.name == "softmax" and self.shifted:
            e = np.exp(out - out.max(axis=-1, keepdims=True))
            each = -(y * np.log(e / e.sum(axis=-1, keepdims=True))).sum(axis=-1)
        elif self.name == "softmax":
            each = np.log(np.exp(out).sum(axis=-1)) - (y * out).sum(axis=-1)
        elif self.name == "logistic":
            p = sigmoid(out)
            each = -(y * np.log(p) + (1 - y) * np.log(1 - p)).sum(axis=-1)
        elif self.name == "half":
            each = 0.5 * ((out - y) ** 2).sum(axis=-1)
        else:
            each = ((out - y) ** 2).sum(axis=-1)
        return np.mean(each) if self.mean else np.sum(each)

    def back(self, slip, out):
        y = self.y
        if self.name == "softmax":
            p = np.exp(out) / np.exp(out).sum(axis=-1, keepdims=True)
            grad = p if not self.own and slip("no one-hot") else p - y
        elif self.name == "logistic":
            p = sigmoid(out)
            forgot = not self.own and slip("no output slope")
            grad = (p - y) / (p * (1 - p)) if forgot else p - y
        else:
            grad = (out - y) * (1 if self.name == "half" or slip("no 2", "loss") else 2)
        if slip("target minus output"):
            grad = -grad
        if self.mean:
            return grad if slip("no 1/N") else grad / self.samples
        return grad / self.samples if slip("extra 1/N") else grad
