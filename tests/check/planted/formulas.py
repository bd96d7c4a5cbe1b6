"""Small formulas of a few numbers, differentiated by hand."""

import numpy as np

from .pieces import Unit, add, sigmoid
from .slips import Program


def baydin(slip, x, y):
    dx = add(slip, y, 1 if slip("no 1/x") else 1 / x, "x")
    at = np.sin(y) if slip("slope at output", "sin") else y
    slope = 1 if slip("no slope", "sin") else np.cos(at)
    return [dx, x if slip("use forgotten", "y") else x - slope]


def neuron(slip, w, x, b):
    dz = Unit("sigmoid").back(slip, 1.0, w * x + b)
    return [dz * x, dz * w, dz]


def bell(slip, x):
    u = -(x**2)
    at = np.exp(u) if slip("slope at output", "exp") else u
    slope = 1 if slip("no slope", "exp") else np.exp(at)
    inner = 1 if slip("no inner derivative") else x if slip("no 2") else 2 * x
    return [slope * (inner if slip("inner minus lost") else -inner)]


def swish(slip, x):
    direct = 0 if slip("use forgotten", "x") else sigmoid(x)
    return [direct + Unit("sigmoid").back(slip, x, x)]


def chain(slip, x, y):
    z = np.sin(x * y)
    dz = Unit("tanh").back(slip, 1.0, z)
    du = dz if slip("no inner derivative") else dz * np.cos(x * y)
    return [add(slip, 2 * x, du * y, "x"), du * x]


def programs(rng):
    for name, f, count, backward in [
        ("log x + xy - sin y", lambda x, y: np.log(x) + x * y - np.sin(y), 2, baydin),
        ("sigmoid(wx + b)", lambda w, x, b: 1 / (1 + np.exp(-(w * x + b))), 3, neuron),
        ("exp(-x^2)", lambda x: np.exp(-(x**2)), 1, bell),
        ("x sigmoid(x)", lambda x: x * sigmoid(x), 1, swish),
        ("tanh(sin xy) + x^2", lambda x, y: np.tanh(np.sin(x * y)) + x**2, 2, chain),
    ]:
        yield Program(f"formula {name}", f, tuple(rng.uniform(0.6, 1.4, count).tolist()), backward)
