"""One training step in each library: zero_grad, forward, cross-entropy, backward, SGD.

Each builder takes the same starting weights and data. It returns the step, and a function that
reads the weights back.
"""

import autograd
import autograd.numpy as anp
import jax
import jax.numpy as jnp
import mygrad
import numpy as np
import torch
from mygrad import nnet

from tinygrad_edu import nn, optim

jax.config.update("jax_enable_x64", True)
LR = 0.01


def tinygrad_edu(start, activation, X, y):
    model = nn.MLP([X.shape[1], *map(len, start[1::2])], activation, dtype=X.dtype)
    for parameter, numbers in zip(model.parameters(), start, strict=True):
        parameter.data = numbers
    optimizer = optim.SGD(model.parameters(), lr=LR)

    def step():
        optimizer.zero_grad()
        nn.cross_entropy(model(X), y).backward()
        optimizer.step()

    return step, lambda: [p.data.copy() for p in model.parameters()]


def pytorch(start, activation, X, y):
    kind = {"tanh": torch.nn.Tanh, "sigmoid": torch.nn.Sigmoid, "relu": torch.nn.ReLU}[activation]
    layers = [part for W in start[::2] for part in (torch.nn.Linear(*W.T.shape), kind())]
    model = torch.nn.Sequential(*layers[:-1])
    for parameter, numbers in zip(model.parameters(), start, strict=True):
        parameter.data = torch.tensor(numbers)
    optimizer = torch.optim.SGD(model.parameters(), lr=LR)
    X, y = torch.tensor(X), torch.tensor(y)

    def step():
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(X), y).backward()
        optimizer.step()

    return step, lambda: [p.detach().numpy() for p in model.parameters()]


def _activation(xp, name):
    return {
        "tanh": xp.tanh,
        "sigmoid": lambda z: 1 / (1 + xp.exp(-z)),
        "relu": lambda z: xp.maximum(z, 0),
    }[name]


def _logits(weights, sigma, a):
    for W, b in zip(weights[:-2:2], weights[1:-2:2], strict=True):
        a = sigma(a @ W.T + b)
    return a @ weights[-2].T + weights[-1]


def hips_autograd(start, activation, X, y):
    weights, sigma, rows = (
        [w.copy() for w in start],
        _activation(anp, activation),
        np.arange(len(y)),
    )

    def loss(weights):
        z = _logits(weights, sigma, X)
        z = z - anp.max(z, axis=1, keepdims=True)
        return anp.mean(anp.log(anp.sum(anp.exp(z), axis=1)) - z[rows, y])

    gradient = autograd.grad(loss)

    def step():
        for w, g in zip(weights, gradient(weights), strict=True):
            w -= LR * g

    return step, lambda: weights


def my_grad(start, activation, X, y):
    weights, sigma = [mygrad.tensor(w) for w in start], getattr(nnet.activations, activation)

    def step():  # MyGrad resets the gradients by itself.
        nnet.losses.softmax_crossentropy(_logits(weights, sigma, X), y).backward()
        for w in weights:
            w.data -= LR * w.grad

    return step, lambda: [w.data for w in weights]


def jax_update(activation):
    sigma = getattr(jax.nn, activation)

    def loss(weights, X, y):
        scores = jax.nn.log_softmax(_logits(weights, sigma, X))
        return -jnp.take_along_axis(scores, y[:, None], axis=1).mean()

    @jax.jit
    def update(weights, X, y):
        return [w - LR * g for w, g in zip(weights, jax.grad(loss)(weights, X, y), strict=True)]

    return update


def jax_jit(start, activation, X, y):
    weights, update = [jnp.array(w) for w in start], jax_update(activation)
    X, y = jnp.array(X), jnp.array(y)

    def step():
        weights[:] = update(weights, X, y)
        weights[0].block_until_ready()

    return step, lambda: weights


def by_hand(start, activation, X, y):
    weights, sigma, rows = [w.copy() for w in start], _activation(np, activation), np.arange(len(y))
    slope = {"tanh": lambda a: 1 - a * a, "sigmoid": lambda a: a * (1 - a), "relu": lambda a: a > 0}
    layers = list(zip(weights[::2], weights[1::2], strict=True))

    def step():
        a = [X]
        for W, b in layers[:-1]:
            a.append(sigma(a[-1] @ W.T + b))
        z = a[-1] @ weights[-2].T + weights[-1]
        p = np.exp(z - z.max(axis=1, keepdims=True))
        p /= p.sum(axis=1, keepdims=True)
        loss = -np.log(p[rows, y]).mean()
        p[rows, y] -= 1
        delta = p / len(y)
        for i, (W, b) in reversed(list(enumerate(layers))):
            grad_W, grad_b = delta.T @ a[i], delta.sum(axis=0)
            if i:
                delta = (delta @ W) * slope[activation](a[i])
            W -= LR * grad_W
            b -= LR * grad_b
        return loss

    return step, lambda: weights


BUILDERS = {
    "tinygrad_edu": tinygrad_edu,
    "PyTorch": pytorch,
    "NumPy by hand": by_hand,
    "HIPS autograd": hips_autograd,
    "MyGrad": my_grad,
    "jax.jit": jax_jit,
}
