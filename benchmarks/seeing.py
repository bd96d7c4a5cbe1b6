"""Pictures, explanations and the search for a NaN, on graphs of usual and of extreme size."""

import time

import numpy as np

import tinygrad_edu as tg
from benchmarks.timing import duration, table, verdict
from tinygrad_edu import Value, nn


def scalar_net(widths, samples):
    model, rng = nn.scalar.MLP(widths[0], widths[1:], seed=0), np.random.default_rng(0)
    return sum((model(x) - 1) ** 2 for x in rng.normal(size=(samples, widths[0])))


def tensor_net(sizes, samples):
    return nn.cross_entropy(nn.MLP(sizes)(np.ones((samples, sizes[0]))), [0] * samples)


def chain(n):
    w = y = Value(1.000001)
    for _ in range(n):
        y = y * w
    return y


GRAPHS = {
    "2-16-16-3, batch 32": lambda: tensor_net([2, 16, 16, 3], 32),
    "784-256-256-10, batch 128": lambda: tensor_net([784, 256, 256, 10], 128),
    "Scalar 3-4-4-1 on 4 samples": lambda: scalar_net([3, 4, 4, 1], 4),
    "Scalar 2-16-16-1 on 23 samples (15,000 nodes)": lambda: scalar_net([2, 16, 16, 1], 23),
    "Scalar 2-16-16-1 on 230 samples (150,000 nodes)": lambda: scalar_net([2, 16, 16, 1], 230),
    "Chain of 150,000 with one shared weight": lambda: chain(150_000),
}


def once(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def picture(subject):
    return tg.draw(subject).pipe("svg")


def report():
    picture(Value(1.0))
    rows = []
    for name, build in GRAPHS.items():
        loss = build()
        loss.backward()
        drawing = once(picture, loss)
        others = [
            once(lambda value: str(tg.explain(value)), loss),
            once(lambda value: tg.explain(value)._repr_html_(), loss),
            once(tg.find_nan, loss),
        ]
        result = verdict(f"{duration(drawing)}, target 2 s", drawing < 2)
        rows.append([name, result, *map(duration, others)])
    for name, sizes in ("784-256-256-10", [784, 256, 256, 10]), ("100 layers of 16", [16] * 101):
        drawing = once(picture, nn.MLP(sizes))
        result = verdict(f"{duration(drawing)}, target 2 s", drawing < 2)
        rows.append([f"The model {name}", result, "", "", ""])
    header = ["Graph", "draw, to SVG", "explain, printed", "explain, as a page", "find_nan"]
    table("Looking at a graph", header, rows)
