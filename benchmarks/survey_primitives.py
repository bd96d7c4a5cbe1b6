"""Each primitive alone, forward and backward, beside PyTorch and beside NumPy by hand."""

import inspect

import numpy as np
import torch
from torch.nn import functional

import tinygrad_edu as tg
from benchmarks.survey_measures import both, least_times, megabytes, peak, times
from benchmarks.timing import table
from tinygrad_edu import Value, nn

ROWS, COLUMNS = (64, 640), 64
SQUARE = np.random.default_rng(1).normal(size=(COLUMNS, COLUMNS)) + 20 * np.eye(COLUMNS)
TORCH_SQUARE = torch.tensor(SQUARE)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    weights = np.exp(x - x.max(1, keepdims=True))
    return weights / weights.sum(1, keepdims=True)


def logsumexp(x):
    top = x.max(1, keepdims=True)
    return top + np.log(np.exp(x - top).sum(1, keepdims=True))


def centred(x):
    return x - x.mean(1, keepdims=True)


def scattered(x, key, grad):
    total = np.zeros_like(x)
    np.add.at(total, key, grad)
    return total


def same(forward, backward):
    """A case that all three libraries spell alike."""
    return forward, forward, forward, backward


def named(name, backward):
    """A case that all three libraries call by one name."""
    return getattr(np, name), getattr(torch, name), getattr(np, name), backward


def over_rows(name, backward):
    def forward(x):
        return getattr(x, name)(1, keepdims=True)

    return forward, lambda x: getattr(torch, name)(x, 1, keepdim=True), forward, backward


# Ours, PyTorch's, NumPy's, and NumPy's backward pass from the gradient g and the output o. The
# names of the arguments choose the inputs, as `inputs` lists them.
CASES = {
    "x + y": same(lambda x, y: x + y, lambda g, o, x, y: (g, g)),
    "x + row": same(lambda x, row: x + row, lambda g, o, x, row: (g, g.sum(0))),
    "x - y": same(lambda x, y: x - y, lambda g, o, x, y: (g, -g)),
    "x * y": same(lambda x, y: x * y, lambda g, o, x, y: (g * y, g * x)),
    "2 * x": same(lambda x: 2 * x, lambda g, o, x: 2 * g),
    "x / p": same(lambda x, p: x / p, lambda g, o, x, p: (g / p, -g * o / p)),
    "x ** 2": same(lambda x: x**2, lambda g, o, x: g * 2 * x),
    "x ** 3": same(lambda x: x**3, lambda g, o, x: g * 3 * x**2),
    "p ** y": same(lambda p, y: p**y, lambda g, o, p, y: (g * y * o / p, g * o * np.log(p))),
    "exp": named("exp", lambda g, o, x: g * o),
    "log": named("log", lambda g, o, p: g / p),
    "sqrt": named("sqrt", lambda g, o, p: g / (2 * o)),
    "sin": named("sin", lambda g, o, x: g * np.cos(x)),
    "tanh": named("tanh", lambda g, o, x: g * (1 - o * o)),
    "abs": named("abs", lambda g, o, x: g * np.sign(x)),
    "sigmoid": (tg.sigmoid, torch.sigmoid, sigmoid, lambda g, o, x: g * o * (1 - o)),
    "softplus": (
        tg.softplus,
        functional.softplus,
        lambda x: np.log1p(np.exp(x)),
        lambda g, o, x: g * sigmoid(x),
    ),
    "relu": (tg.relu, torch.relu, lambda x: np.maximum(x, 0), lambda g, o, x: g * (x > 0)),
    "leaky_relu": (
        tg.leaky_relu,
        functional.leaky_relu,
        lambda x: np.maximum(x, 0.01 * x),
        lambda g, o, x: np.where(x > 0, g, 0.01 * g),
    ),
    "maximum": named("maximum", lambda g, o, x, y: (g * (x > y), g * (x <= y))),
    "clip": same(lambda x: x.clip(-1, 1), lambda g, o, x: g * (o == x)),
    "where": (
        lambda x, y: tg.where(x > 0, x, y),
        lambda x, y: torch.where(x > 0, x, y),
        lambda x, y: np.where(x > 0, x, y),
        lambda g, o, x, y: (g * (x > 0), g * (x <= 0)),
    ),
    "sum": over_rows("sum", lambda g, o, x: g.repeat(COLUMNS, 1)),
    "mean": over_rows("mean", lambda g, o, x: (g / COLUMNS).repeat(COLUMNS, 1)),
    "max": (
        lambda x: x.max(1),
        lambda x: x.amax(1),
        lambda x: x.max(1),
        lambda g, o, x: g[:, None] * (x == o[:, None]),
    ),
    "prod": over_rows("prod", lambda g, o, x: g * o / x),
    "var": (
        lambda x: x.var(1),
        lambda x: x.var(1, correction=0),
        lambda x: x.var(1),
        lambda g, o, x: (2 / COLUMNS * g)[:, None] * centred(x),
    ),
    "std": (
        lambda x: x.std(1),
        lambda x: x.std(1, correction=0),
        lambda x: x.std(1),
        lambda g, o, x: (g / o / COLUMNS)[:, None] * centred(x),
    ),
    "norm": (np.linalg.norm, torch.linalg.norm, np.linalg.norm, lambda g, o, x: g / o * x),
    "cumsum": (
        lambda x: np.cumsum(x, 1),
        lambda x: x.cumsum(1),
        lambda x: x.cumsum(1),
        lambda g, o, x: g[:, ::-1].cumsum(1)[:, ::-1],
    ),
    "softmax": (
        tg.softmax,
        lambda x: x.softmax(1),
        softmax,
        lambda g, o, x: o * (g - (g * o).sum(1, keepdims=True)),
    ),
    "log_softmax": (
        tg.log_softmax,
        lambda x: x.log_softmax(1),
        lambda x: x - logsumexp(x),
        lambda g, o, x: g - np.exp(o) * g.sum(1, keepdims=True),
    ),
    "logsumexp": (
        lambda x: x.logsumexp(1, keepdims=True),
        lambda x: x.logsumexp(1, keepdim=True),
        logsumexp,
        lambda g, o, x: g * np.exp(x - o),
    ),
    "x @ W": same(lambda x, W: x @ W, lambda g, o, x, W: (g @ W.T, x.T @ g)),
    "einsum": (
        lambda x, W: tg.einsum("ij,jk->ik", x, W),
        lambda x, W: torch.einsum("ij,jk->ik", x, W),
        lambda x, W: x @ W,
        lambda g, o, x, W: (g @ W.T, x.T @ g),
    ),
    "solve": (
        lambda x: np.linalg.solve(SQUARE, x.T),
        lambda x: torch.linalg.solve(TORCH_SQUARE, x.T),
        lambda x: np.linalg.solve(SQUARE, x.T),
        lambda g, o, x: np.linalg.solve(SQUARE.T, g).T,
    ),
    "reshape": same(lambda x: x.reshape(-1, 8), lambda g, o, x: g.reshape(x.shape)),
    "x.T": same(lambda x: x.T, lambda g, o, x: g.T),
    "x[:, :32]": same(lambda x: x[:, :32], lambda g, o, x: np.hstack([g, np.zeros_like(g)])),
    "W[labels]": same(lambda W, labels: W[labels], lambda g, o, W, labels: scattered(W, labels, g)),
    "stack": (
        lambda x, y: tg.stack([x, y]),
        lambda x, y: torch.stack([x, y]),
        lambda x, y: np.stack([x, y]),
        lambda g, o, x, y: (g[0], g[1]),
    ),
    "concatenate": (
        lambda x, y: tg.concatenate([x, y]),
        lambda x, y: torch.cat([x, y]),
        lambda x, y: np.concatenate([x, y]),
        lambda g, o, x, y: (g[: len(x)], g[len(x) :]),
    ),
    "mse_loss": (
        nn.mse_loss,
        functional.mse_loss,
        lambda x, target: ((x - target) ** 2).mean(),
        lambda g, o, x, target: 2 * g / x.size * (x - target),
    ),
    "cross_entropy": (
        nn.cross_entropy,
        functional.cross_entropy,
        lambda x, labels: (logsumexp(x)[:, 0] - x[np.arange(len(x)), labels]).mean(),
        lambda g, o, x, labels: g / len(x) * (softmax(x) - np.eye(COLUMNS)[labels]),
    ),
    "binary_cross_entropy": (
        nn.binary_cross_entropy_with_logits,
        functional.binary_cross_entropy_with_logits,
        lambda x, target: (np.log1p(np.exp(x)) - x * target).mean(),
        lambda g, o, x, target: g / x.size * (sigmoid(x) - target),
    ),
}
CONSTANTS = ("labels", "target")


def inputs(rows):
    rng, shape = np.random.default_rng(0), (rows, COLUMNS)
    return {
        "x": rng.normal(size=shape),
        "y": rng.normal(size=shape),
        "p": rng.uniform(0.5, 2, shape),
        "unit": rng.uniform(0.2, 0.8, shape),
        "row": rng.normal(size=COLUMNS),
        "W": rng.normal(size=(COLUMNS, COLUMNS)),
        "labels": rng.integers(COLUMNS, size=rows),
        "target": rng.integers(2, size=shape).astype(float),
    }


def measure(ours, theirs, forward, backward, rows):
    """Our forward time, the three libraries' times for both passes, and our peak memory."""
    available = inputs(rows)
    names = inspect.signature(backward or ours).parameters
    arrays = {name: available[name] for name in names if name not in ("g", "o")}
    values = [x if name in CONSTANTS else Value(x) for name, x in arrays.items()]
    tensors = [torch.tensor(x, requires_grad=name not in CONSTANTS) for name, x in arrays.items()]
    leaves = [(v, t) for v, t in zip(values, tensors, strict=True) if t.requires_grad]
    seed = np.random.default_rng(2).normal(size=np.shape(forward(*arrays.values())))
    torch_seed = torch.tensor(seed)

    def with_ours():
        for value, _ in leaves:
            value.zero_grad()
        ours(*values).backward(seed)

    def with_torch():
        for _, tensor in leaves:
            tensor.grad = None
        theirs(*tensors).backward(torch_seed)

    def by_hand():
        out = forward(*arrays.values())
        return backward(seed, out, *arrays.values()) if backward else out

    with_ours()
    with_torch()
    shares = by_hand() if backward and len(leaves) > 1 else [by_hand()] * len(leaves)
    for (value, tensor), share in zip(leaves, shares, strict=True):
        np.testing.assert_allclose(value.grad, tensor.grad, 1e-7, 1e-12)
        if backward:
            np.testing.assert_allclose(value.grad, share, 1e-7, 1e-12)
    return *least_times(lambda: ours(*values), with_ours, with_torch, by_hand), peak(with_ours)


def microseconds(seconds):
    return f"{seconds * 1e6:,.0f}"


def compare(title, cases, floor):
    rows = []
    for name, case in cases.items():
        *spent, memory = np.transpose([measure(*case, size) for size in ROWS])
        cells = [both(pair, microseconds) for pair in spent]
        rows.append([f"`{name}`", *cells, both(spent[2] / spent[1], times), megabytes(memory[1])])
    header = ["Forward", "Both passes", "PyTorch", floor, "As fast as PyTorch", "Peak"]
    table(title, ["Primitive", *header], rows)


def report():
    title = f"Primitives in µs, on {ROWS[0]} → {ROWS[1]} rows of {COLUMNS} in float64"
    compare(title, CASES, "NumPy by hand")
