"""Everything above the primitives: how its time and memory grow with a tenfold job."""

import gzip
import struct
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import tinygrad_edu as tg
from benchmarks.seeing import picture, scalar_net
from benchmarks.survey_measures import both, least_times, megabytes, peak, times
from benchmarks.timing import duration, table
from tinygrad_edu import Value, approximation, check, datasets, exercises, nn, optim, plots

FOLDER = tempfile.TemporaryDirectory()
FEATURES = []


def feature(name, usual):
    """Register a function that prepares a job of size n, and returns the call to be timed."""
    return lambda prepare: FEATURES.append((name, usual, prepare))


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def cubes(x):
    return sum(x[i] ** 3 for i in range(len(x)))


def bowl(x):
    return ((x[1:] - x[:-1] / 2) ** 2).sum() + ((x - 1) ** 4).sum()


def wave(x):
    return np.sin(6 * x)


def spiral(samples):
    return datasets.spiral(samples // 3)


def drawn(plot, *arguments):
    return lambda: plot(*arguments, ax=Figure().subplots())


@feature("`grad` of `x[i]` in a loop, n entries", 2000)
def _(n):
    return lambda: tg.grad(cubes)(normal(n))


@feature("`hvp` of `x[i]` in a loop, n entries", 1000)
def _(n):
    return lambda: tg.hvp(cubes)(normal(n), normal(n))


@feature("`hvp` of `X[i]` in a loop, n rows of 100", 100)
def _(n):
    return lambda: tg.hvp(lambda X: cubes(X).sum())(normal(n, 100), normal(n, 100))


@feature("`stack` of n scalars, and back", 1000)
def _(n):
    values = [Value(x) for x in normal(n)]
    return lambda: tg.stack(values).sum().backward()


@feature("Recurrent net with a `where`, n steps", 100)
def _(n):
    W, X = Value(normal(16, 16) / 4), normal(n, 16)

    def run():
        h = np.zeros(16)
        for x in X:
            h = tg.where(x > 0, tg.tanh(W @ h + x), h)
        h.sum().backward()

    return run


@feature("`jacobian`, n outputs of 50 inputs", 50)
def _(n):
    model = nn.MLP([50, 32, n])
    return lambda: tg.jacobian(model)(normal(50))


@feature("`hessian` of n inputs (n² entries)", 50)
def _(n):
    return lambda: tg.hessian(bowl)(normal(n))


for method, usual in ("gradient_descent", 1000), ("line_search", 1000), ("newton", 20):

    @feature(f"`minimize` by {method}, 10 steps, n inputs", usual)
    def _(n, method=method):
        return lambda: optim.minimize(bowl, normal(n), method, gtol=None, max_steps=10)


for name, options in {
    "whole batch": {},
    "batches of 32": {"batch_size": 32},
    "batches of 32, compiled": {"batch_size": 32, "compile": True},
}.items():

    @feature(f"`fit`, 10 epochs, {name}, n samples", 600)
    def _(n, options=options):
        X, y = spiral(n)
        return lambda: tg.fit(nn.MLP([2, 32, 32, 3]), X, y, epochs=10, progress=False, **options)


@feature("`gradcheck`, n inputs", 100)
def _(n):
    return lambda: tg.gradcheck(bowl, normal(n))


@feature("`gradcheck` of a wrong gradient, n inputs", 100)
def _(n):
    return lambda: str(tg.gradcheck(bowl, normal(n), grad=lambda x: -tg.grad(bowl)(x)))


@feature("`gradcheck_model`, 2-n-3", 16)
def _(n):
    return lambda: check.gradcheck_model(nn.MLP([2, n, 3]), nn.cross_entropy, *spiral(30))


for name, look in {
    "`draw`": picture,
    "`explain`": lambda loss: str(tg.explain(loss)),
    "`find_nan`": tg.find_nan,
}.items():

    @feature(f"{name}, scalar 3-4-4-1 on n samples", 4)
    def _(n, look=look):
        loss = scalar_net([3, 4, 4, 1], n)
        return lambda: look(loss)


@feature("`plots.data`, n samples", 600)
def _(n):
    return drawn(plots.data, *spiral(n))


@feature("`plots.decision_boundary`, 2-n-3", 32)
def _(n):
    return drawn(plots.decision_boundary, nn.MLP([2, n, 3]), *spiral(600))


@feature("`plots.history`, n epochs", 500)
def _(n):
    return drawn(plots.history, tg.History(loss=list(1 / np.arange(1, n + 1))))


@feature("`plots.path`, n points", 100)
def _(n):
    return drawn(plots.path, lambda x: x[0] ** 2 + 3 * x[1] ** 2, normal(n, 2))


@feature("`plots.gradient_sizes`, n layers", 5)
def _(n):
    model = nn.MLP([8] * (n + 1))
    model(normal(4, 8)).sum().backward()
    return drawn(plots.gradient_sizes, model)


@feature("Marking n right and n wrong answers", 2)
def _(n):
    @exercises.from_forward({"W": "m n", "x": "n"}, by="x")
    def layer(W, x):
        """A layer."""
        return tg.tanh(W @ x).sum()

    answers = [lambda W, x: W.T @ (1 - np.tanh(W @ x) ** 2), lambda W, x: W.sum(0)]
    return lambda: [str(layer.check(answer, seed)) for answer in answers for seed in range(n)]


@feature("`sigmoid_net` and its `error`, width n", 50)
def _(n):
    return lambda: approximation.error(approximation.sigmoid_net(wave, n), wave)


@feature("`relu_net` and its `error`, depth n", 10)
def _(n):
    return lambda: approximation.error(approximation.relu_net(wave, n), wave)


@feature("`within` an error of 1/n", 10)
def _(n):
    return lambda: approximation.within(wave, 1 / n)


@feature("`save` and `load`, 784-n-10", 100)
def _(n):
    model, path = nn.MLP([784, n, 10]), Path(FOLDER.name, "weights.safetensors")
    return lambda: (nn.save(model, path), nn.load(model, path))


@feature("`load_mnist`, 2 × n images", 1000)
def _(n):
    folder = Path(tempfile.mkdtemp(dir=FOLDER.name))
    for part in "train", "t10k":
        for kind, shape in ("images-idx3", (n, 28, 28)), ("labels-idx1", (n,)):
            header = struct.pack(f">{1 + len(shape)}i", 2048 + len(shape), *shape)
            body = np.random.default_rng(0).integers(10, size=shape, dtype=np.uint8).tobytes()
            (folder / f"{part}-{kind}-ubyte.gz").write_bytes(gzip.compress(header + body, 1))
    return lambda: datasets.load_mnist(folder)


def report():
    rows = []
    for name, usual, prepare in FEATURES:
        works = prepare(usual), prepare(10 * usual)
        spent = least_times(*works, rounds=2)
        sizes, memory = both([usual, 10 * usual], "{:,}".format), both(map(peak, works), megabytes)
        rows.append([name, sizes, both(spent, duration), times(spent[1] / spent[0]), memory])
    table("Features at a usual and a tenfold size", ["Work", "n", "Time", "Growth", "Peak"], rows)
