"""Random correct programs, on which gradcheck must raise no alarm. The tests run some of them."""

import functools
import warnings

import autograd
import autograd.numpy as anp
import numpy as np

import tinygrad_edu as tg

# Each takes NumPy, or autograd's copy of it, and two square matrices. Some have kinks, some
# saturate, some cancel, and some change the scale.
OPERATIONS = [
    lambda xp, a, b: a + b,
    lambda xp, a, b: a - b,
    lambda xp, a, b: a * xp.tanh(b),
    lambda xp, a, b: a / (1 + b**2),
    lambda xp, a, b: xp.sin(xp.tanh(a) * 3) * b,
    lambda xp, a, b: xp.exp(-(a**2)) - b,
    lambda xp, a, b: xp.log(1 + a * a) + xp.sqrt(2 + xp.tanh(b)),
    lambda xp, a, b: 1 / (1 + xp.exp(-xp.clip(a + b, -30, 30))),
    lambda xp, a, b: xp.tanh(a @ b.T),
    lambda xp, a, b: xp.maximum(a, 0) @ xp.tanh(b),
    lambda xp, a, b: xp.abs(a) - xp.minimum(b, 0.5),
    lambda xp, a, b: xp.where(a > 0.123, a, 0.1 * a + 0.9 * 0.123) + b,
    lambda xp, a, b: a - xp.mean(a, axis=0) + xp.max(b, axis=1, keepdims=True),
    lambda xp, a, b: a / xp.sqrt(xp.sum(a * a, axis=1, keepdims=True) + 1e-3),
    lambda xp, a, b: xp.exp(xp.tanh(a)) / xp.sum(xp.exp(xp.tanh(a)), axis=0),
    lambda xp, a, b: xp.concatenate([a[1:], b[:1]])[:, ::-1],
    lambda xp, a, b: 1e-4 * a + 30 * b,
]


def random_program(seed):
    """A function of NumPy and four inputs, with a point for it. It has 9 to 157 entries in all."""
    rng = np.random.default_rng(seed)
    n = rng.choice([2, 3, 4, 7, 8, 12])
    point = [rng.normal(0, 10 ** rng.uniform(-2, 1), shape) for shape in [(), n, (n, 1), (n, n)]]
    steps = rng.integers(0, [len(OPERATIONS), 3, 100], (rng.integers(1, 13), 3))
    spread, factor = rng.normal(size=(4, n, n)), 10.0 ** rng.choice([0, 0, -8, 8])

    def program(xp, *inputs):
        results = [x * weights for x, weights in zip(inputs, spread, strict=True)]
        for operation, back, other in steps:
            a, b = results[-1 - back], results[other % len(results)]
            results.append(OPERATIONS[operation](xp, a, b))
        return factor * (xp.sum(results[-1]) + xp.mean(xp.tanh(results[len(results) // 2])))

    return program, point


def false_alarms(seeds, outside):
    """The failed reports by seed: on the engine's gradient or, with `outside`, on autograd's."""
    failed = {}
    for seed in seeds:
        program, point = random_program(seed)
        grad = autograd.grad(functools.partial(program, anp), (0, 1, 2, 3)) if outside else None
        with warnings.catch_warnings(action="ignore"):  # autograd's, on unused inputs and overflow.
            report = tg.gradcheck(functools.partial(program, np), *point, grad=grad)
        if not report:
            failed[seed] = report
    return failed
