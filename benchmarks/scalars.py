"""Training steps on scalar Values, with one program for both libraries."""

import gc
import random
import time
import tracemalloc

import micrograd.nn
import numpy as np

import tinygrad_edu as tg
from benchmarks.timing import duration, race, table, verdict
from tinygrad_edu import optim
from tinygrad_edu.nn import scalar

# Inputs, widths, samples, and the target speed-up.
WORK = [(3, [4, 4, 1], 4, 2), (2, [16, 16, 1], 100, 4)]


def problem(library, n_in, widths, samples):
    random.seed(1)  # Both libraries draw their weights from `random`, in the same order.
    model = library.MLP(n_in, widths)
    X = [[random.uniform(-1, 1) for _ in range(n_in)] for _ in range(samples)]
    y = [random.choice([-1.0, 1.0]) for _ in range(samples)]
    return model, X, y


def loss(model, X, y):
    """Squared error, since micrograd has no exp or log."""
    return sum((model(x) - target) ** 2 for x, target in zip(X, y, strict=True)) / len(X)


def build(library, n_in, widths, samples):
    model, X, y = problem(library, n_in, widths, samples)

    def step():
        model.zero_grad()
        loss(model, X, y).backward()
        for p in model.parameters():
            p.data -= 0.001 * p.grad

    return step, model


def peak_memory(step):
    step()  # Whatever is loaded on first use does not count.
    gc.collect()
    tracemalloc.start()
    step()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def compiled():
    theirs, their_model = build(micrograd.nn, 2, [16, 16, 1], 100)
    model, X, y = problem(scalar, 2, [16, 16, 1], 100)
    X, y = np.array(X), np.array(y)
    step = tg.compile_step(lambda X, y: loss(model, X, y), optim.SGD(model.parameters(), 0.001))
    start = time.perf_counter()
    step(X, y)
    compiling = time.perf_counter() - start
    step(X, y), theirs(), theirs()
    weights = ([p.data for p in each.parameters()] for each in (model, their_model))
    np.testing.assert_allclose(*weights, rtol=0, atol=1e-13)
    ours, micro = race(
        {0: lambda: step(X, y), 1: theirs}, rounds=9, seconds=0.5, between=gc.collect
    ).values()
    row = [
        duration(ours),
        duration(micro),
        verdict(f"{micro / ours:,.0f}×, target 1,000×", micro / ours >= 1000),
        verdict(f"{duration(compiling)}, target 1.5 s", compiling <= 1.5),
    ]
    table(
        "Scalar 2-16-16-1 on 100 samples, compiled",
        ["Compiled", "micrograd", "Speed-up", "Compiling"],
        [row],
    )


def report():
    rows = []
    for n_in, widths, samples, target in WORK:
        ours, our_model = build(scalar, n_in, widths, samples)
        theirs, their_model = build(micrograd.nn, n_in, widths, samples)
        memory = [peak_memory(step) for step in (ours, theirs)]
        weights = ([p.data for p in model.parameters()] for model in (our_model, their_model))
        np.testing.assert_allclose(*weights, rtol=0, atol=1e-13)

        # micrograd leaves cycles behind. They are collected between turns, on nobody's clock.
        steps = {"ours": ours, "theirs": theirs}
        times = race(steps, rounds=9, seconds=0.5, between=gc.collect)
        gc.disable()
        bare = race(steps, rounds=5, seconds=0.02, between=gc.collect)
        gc.enable()
        speed, share = times["theirs"] / times["ours"], memory[0] / memory[1]
        rows.append(
            [
                f"{'-'.join(map(str, [n_in, *widths]))} on {samples} samples",
                *map(duration, times.values()),
                verdict(f"{speed:.2f}×, target {target}×", speed >= target),
                f"{bare['theirs'] / bare['ours']:.2f}×",
                " against ".join(f"{peak / 1e6:.2f} MB" for peak in memory),
                verdict(f"{share:.2f}, target 0.5", share <= 0.5),
            ]
        )
    header = [
        "Work",
        "tinygrad_edu",
        "micrograd",
        "Speed-up",
        "Collector off",
        "Peak memory",
        "Share",
    ]
    table("One training step on scalars", header, rows)
    compiled()
