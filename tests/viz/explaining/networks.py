"""Small networks of many kinds. Each takes a generator, and returns a loss and its variables."""

import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import Value, nn

LOSSES = ["mse_loss", "half_squared_error", "cross_entropy", "binary_cross_entropy_with_logits"]


def data(rng, *shape):
    """Often zeros, ones or both, which are the numbers that happen to fit other arrays."""
    kinds = np.zeros(shape), np.ones(shape), 1.0 * rng.integers(2, size=shape), rng.random(shape)
    return kinds[rng.integers(4)]


def weights(rng, *shapes):
    return [Value(rng.normal(size=shape)) for shape in shapes]


def any_loss(rng, out):
    name, shape = rng.choice(LOSSES), np.shape(out)
    if name == "cross_entropy" and shape[-1:] > (1,):
        return nn.cross_entropy(out, rng.integers(shape[-1], size=shape[:-1]))
    return getattr(nn, "mse_loss" if name == "cross_entropy" else name)(out, data(rng, *shape))


def mlp(rng):
    sizes, rows = rng.integers(1, 4, 4).tolist(), [(), (1,), (3,)][rng.integers(3)]
    model = nn.MLP(sizes, str(rng.choice(["tanh", "relu", "sigmoid", "leaky_relu"])), seed=rng)
    return any_loss(rng, model(data(rng, *rows, sizes[0]))), {}


def logistic_regression(rng):
    X, y, (w, b) = rng.normal(size=(3, 2)), data(rng, 3), weights(rng, 2, ())
    z = X @ w + b
    a = 1 / (1 + np.exp(-z))
    return -np.mean(y * np.log(a) + (1 - y) * np.log(1 - a)), locals()


def one_likelihood(rng):
    x, (w, b) = data(rng, 2), weights(rng, 2, ())
    z = w @ x + b
    a = z.sigmoid()
    return -np.log(a if rng.integers(2) else 1 - a), locals()


def softmax_by_hand(rng):
    X, labels, (W,) = rng.normal(size=(3, 2)), rng.integers(4, size=3), weights(rng, (2, 4))
    scores = X @ W
    chances = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
    return -np.log(chances[range(3), labels]).mean(), locals() if rng.integers(2) else {}


def rnn(rng):
    Wx, Wh, b = weights(rng, (3, 2), (3, 3), 3)
    h, loss = data(rng, 3), 0
    for x, y in zip(data(rng, 3, 2), data(rng, 3, 3), strict=True):
        h = np.tanh(Wh @ h + Wx @ x + b)
        loss = loss + ((h - y) ** 2).sum()
    return loss, locals()


def gated_rnn(rng):
    class Cell(nn.Module):
        def __init__(self):
            self.gate, self.new, self.old = (nn.Linear(2, 2, seed=rng) for _ in range(3))

        def forward(self, x, h):
            gate = self.gate(x).sigmoid()
            return gate * h + (1 - gate) * (self.new(x) + self.old(h)).tanh()

    cell, h = Cell(), np.zeros((3, 2))
    for x in data(rng, 3, 3, 2):
        h = cell(x, h)
    return any_loss(rng, h), {}


class Residual(nn.Module):
    def __init__(self, rng):
        self.norm, self.inner = nn.LayerNorm(3), nn.MLP([3, 2, 3], seed=rng)

    def forward(self, x):
        return x + self.inner(self.norm(x))


def residual_blocks(rng):
    return any_loss(rng, nn.Sequential(Residual(rng), Residual(rng))(rng.normal(size=(2, 3)))), {}


def attention(rng):
    E, Wq, Wk, Wv = weights(rng, (5, 2), (2, 2), (2, 2), (2, 2))
    X = E[rng.integers(5, size=3)]
    Q, K, V = X @ Wq, X @ Wk, X @ Wv
    A = tg.where(np.tri(3, dtype=bool), Q @ K.T / np.sqrt(2), -1e9).softmax()
    return any_loss(rng, X + A @ V), locals()


def batch_norm(rng):
    first, last = nn.Linear(2, 3, seed=rng), nn.Linear(3, 2, seed=rng)
    model = nn.Sequential(first, nn.BatchNorm1d(3), "relu", nn.Dropout(0.5, seed=rng), last)
    return any_loss(rng, model(0.01 * rng.normal(size=(4, 2)))), {}


def scalar_model(rng, outputs=None):
    n_in, width, last = rng.integers(1, 4, 3).tolist()
    model = nn.scalar.MLP(n_in, [width, outputs or last], "tanh", seed=int(rng.integers(99)))
    return model, data(rng, rng.integers(1, 4), n_in)


def scalar_network(rng):
    model, X = scalar_model(rng)
    return any_loss(rng, tg.stack(model(X))), {}


def scalar_hinge_loss(rng):
    model, X = scalar_model(rng, 1)
    margins = [(1 - int(rng.choice([-1, 1])) * score).relu() for score in model(X)]
    return sum(margins) / len(X) + 0.1 * sum(p * p for p in model.parameters()[:4]), {}


def scalar_softmax(rng):
    model, X = scalar_model(rng, 3)
    loss = 0
    for scores in model(X):
        counts = [score.exp() for score in scores]
        loss = loss - (counts[rng.integers(3)] / sum(counts)).log()
    return loss, {}


def scalar_choices(rng):
    """Each sample uses one output, as Q-learning does."""
    model, X = scalar_model(rng, 3)
    return sum(
        (row[rng.integers(3)] - rng.integers(2)) ** int(rng.integers(2, 4)) for row in model(X)
    ), {}


def scalar_rnn(rng):
    layer, h = nn.scalar.Layer(3, 2, activation="tanh", seed=int(rng.integers(99))), [0.0, 0.0]
    for x in data(rng, 3):
        h = layer([x, *h])
    return h[0] * h[1], {}


ON_TENSORS = [mlp, logistic_regression, one_likelihood, softmax_by_hand, rnn, gated_rnn]
ON_TENSORS += [residual_blocks, attention, batch_norm]
ON_SCALARS = [scalar_network, scalar_hinge_loss, scalar_softmax, scalar_choices, scalar_rnn]
