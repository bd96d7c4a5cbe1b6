"""Models that are too large for a screen, and their losses."""

import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import nn

X, y = np.random.default_rng(0).normal(size=(6, 2)), np.arange(6) % 2


class Attention(nn.Module):
    def __init__(self):
        self.query, self.key, self.value = (nn.Linear(8, 8) for _ in range(3))

    def forward(self, x):
        q, k, v = (
            layer(x).reshape(-1, 5, 2, 4).swapaxes(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        weights = tg.where(np.tri(5), q @ k.mT / 2, -1e9).softmax()
        return (weights @ v).swapaxes(1, 2).reshape(x.shape)


class Block(nn.Module):
    def __init__(self):
        self.first, self.attention = nn.LayerNorm(8), Attention()
        self.second, self.mlp = nn.LayerNorm(8), nn.MLP([8, 32, 8], "relu")

    def forward(self, x):
        x = x + self.attention(self.first(x))
        return x + self.mlp(self.second(x))


class Transformer(nn.Module):
    def __init__(self, depth=2):
        self.tokens, self.places = nn.Embedding(11, 8), tg.Value(np.zeros((5, 8)))
        self.blocks, self.head = [Block() for _ in range(depth)], nn.Linear(8, 11)

    def forward(self, tokens):
        assert tokens.dtype.kind == "i"
        x = self.tokens(tokens) + self.places
        for block in self.blocks:
            x = block(x)
        return self.head(x)


class Skip(nn.Module):
    def __init__(self):
        self.mix, self.mlp = nn.Linear(2, 2), nn.MLP([2, 3, 2])

    def forward(self, x):
        return x + self.mlp(self.mix(x))


def transformer(depth=2):
    tokens = np.arange(15) % 11
    return nn.cross_entropy(Transformer(depth)(tokens.reshape(3, 5)).reshape(15, 11), tokens)


def residual():
    return nn.cross_entropy(nn.Sequential(nn.Linear(2, 2), Skip(), nn.Linear(2, 2))(X), y)


def batch_of_six():
    return nn.cross_entropy(nn.Sequential(nn.Linear(2, 4), nn.BatchNorm1d(4), "tanh")(X), y)
