"""Hand-written gradients with planted mistakes, for testing the diagnosis.

`cases` have one slip each, `controls` have none, and `strangers` are wrong in ways that have no
name. A case's name starts with its family. Its `kinds` come from the slip and the numbers alone,
never from the checker.
"""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from . import feedforward, formulas, sharing
from .slips import KIND, SLIPS, Switches

MEASURABLE = 1e-3
ORDER = list(SLIPS)
# Slips that any program offers are drawn less often, or they would swamp the rest.
COMMON = {"transposed": 0.6, "sign": 0.6, "scale": 0.8, "shape": 0.5}


class Case(NamedTuple):
    name: str
    f: Callable
    inputs: tuple
    grad: Callable
    kinds: frozenset


def controls(seed=0):
    """Every program with its right gradient."""
    for program in _programs(seed):
        yield _case(program, "no slip", _student(program), [])


def cases(seed=0):
    """For every program, a sample of the slips that make a measurable difference."""
    rng = np.random.default_rng([seed, 1])
    for program in _programs(seed):
        trial = _Trial(program, rng)
        for kind in ORDER[:-1]:
            wanted = int(rng.random() < COMMON[kind]) if kind in COMMON else 2
            wanted += kind == "missing_path"  # It has the most forms.
            for slip in trial.sample(kind, wanted):
                yield _case(program, _words(slip), _student(program, slip), trial.kinds(slip))


def strangers(seed=0):
    """Wrong gradients that no single named mistake reproduces."""
    rng = np.random.default_rng([seed, 2])
    makers = itertools.cycle([_noise, _offset, _one_entry, _two_slips, _other_slope, _lucky_factor])
    for program in _programs(seed):
        trial = _Trial(program, rng)
        for maker in itertools.islice(makers, 2 if program.name.startswith("formula") else 1):
            for words, grad in itertools.islice(maker(trial), 1):
                if _differ(grad(*program.inputs), trial.truth):
                    yield _case(program, words, grad, ["unknown"])


def _programs(seed):
    rng = np.random.default_rng(seed)
    every = (p for module in (feedforward, sharing, formulas) for p in module.programs(rng))
    return [p._replace(name=f"{p.name} #{i}") for i, p in enumerate(every)]


def _case(program, words, grad, kinds):
    def returned(*inputs):
        grads = grad(*inputs)
        return tuple(grads) if len(grads) > 1 else grads[0]

    return Case(f"{program.name}: {words}", program.f, program.inputs, returned, frozenset(kinds))


def _words(slip):
    what, site, step = slip
    place = "everywhere" if site is None else site and f"at {site}"
    return " ".join(str(word) for word in (what, place, step) if word not in ("", None))


def _run(program, slip, inputs):
    """The backward pass, then the slips that can befall any finished gradient."""
    grads = []
    for i, grad in enumerate(program.backward(slip, *inputs)):
        grad, site = np.asarray(grad, float), ("scalar", "vector", "matrix")[np.ndim(inputs[i])]
        if slip("negated", site, i):
            grad = -grad
        if slip("doubled", site, i):
            grad = 2 * grad
        if site == "matrix" and slip("transposed", site, i):
            grad = grad.T
        if site == "matrix" and slip("flattened", site, i):
            grad = grad.ravel()
        if site == "vector" and slip("extra axis", site, i):
            grad = grad[:, None]
        grads.append(grad)
    return grads


def _student(program, *planted):
    return lambda *inputs: _run(program, Switches(*planted), inputs)


def _apart(a, b, tolerance=1e-9):
    size = max(np.linalg.norm(a), np.linalg.norm(b))
    return np.shape(a) != np.shape(b) or np.linalg.norm(a - b) > tolerance * size + 1e-12


def _differ(grads, others, tolerance=MEASURABLE):
    return any(_apart(a, b, tolerance) for a, b in zip(grads, others, strict=True))


class _Trial:
    """One program's slips, and what each does to the numbers."""

    def __init__(self, program, rng):
        self.program, self.rng = program, rng
        switches = Switches()
        self.truth = _run(program, switches, program.inputs)
        self.results = {s: _student(program, s)(*program.inputs) for s in switches.offered()}
        self.near, self.far = (
            [tuple(x * rng.uniform(*span, np.shape(x)) for x in program.inputs) for _ in range(n)]
            for span, n in [((0.99, 1.01), 1), ((-1.5, 1.5), 6)]
        )

    def sample(self, kind, count):
        """Measurable slips with different results, spread over what goes wrong and how widely."""
        groups = {}
        for slip, grads in self.results.items():
            if KIND[slip[0]] == kind and _differ(grads, self.truth):
                groups.setdefault((slip[0], slip[1] is None, slip[2] is None), []).append(slip)
        groups, chosen = list(groups.values()), []
        for i in self.rng.permutation(len(groups)):
            slip = groups[i][self.rng.integers(len(groups[i]))]
            if all(_differ(self.results[slip], self.results[other]) for other in chosen):
                chosen.append(slip)
        return chosen[:count]

    def twins(self, grads):
        """The kinds of all the single slips that give these numbers."""
        return {KIND[s[0]] for s, other in self.results.items() if not _differ(grads, other, 1e-9)}

    def plain_kind(self, slip, points):
        """The kind that the numbers show by themselves, on every wrong input at every point."""
        pairs = [
            pair
            for point in [self.program.inputs, *points]
            for pair in zip(
                _student(self.program, slip)(*point),
                _student(self.program)(*point),
                strict=True,
            )
            if _apart(*pair)
        ]
        if not any(_apart(mine, true.T) for mine, true in pairs):
            return "transposed"
        mine, true = max(pairs, key=lambda pair: np.linalg.norm(pair[1]))
        if mine.shape != true.shape or not mine.any() or not true.any():
            return None
        factor = np.vdot(mine, true) / np.vdot(true, true)
        if any(_apart(mine, factor * true) for mine, true in pairs):
            return None
        return "sign" if np.isclose(factor, -1) else "scale"

    def kinds(self, slip):
        if kind := self.plain_kind(slip, self.far):
            return [kind]
        kind = min(self.twins(self.results[slip]), key=ORDER.index)
        if local := self.plain_kind(slip, self.near):
            # While all its units stay on one side, a piecewise linear slope is a constant factor.
            return [kind, local]
        if kind in ("sign", "scale"):
            # One term of a sum has the wrong sign or factor, so the whole is no multiple of the
            # truth. Naming the term's slip is true, and so is declining to.
            return [kind, "unknown"]
        if slip[0] == "one factor of W*W":
            return [kind, "scale"]
        return [kind]


def _altered(trial, change):
    """The right gradient with `change(grad, input, position)` applied for one of the inputs."""
    live = [i for i, grad in enumerate(trial.truth) if grad.any()] or [0]
    i = live[trial.rng.integers(len(live))]

    def grad(*inputs):
        grads = _student(trial.program)(*inputs)
        grads[i] = change(grads[i], inputs[i], i)
        return grads

    return grad


def _noise(trial):
    noise = [0.1 * np.abs(g).max() * trial.rng.normal(size=g.shape) for g in trial.truth]
    yield "noise", _altered(trial, lambda g, x, i: g + noise[i])


def _offset(trial):
    yield "offset", _altered(trial, lambda g, x, i: g + 0.137)


def _one_entry(trial):
    def change(g, x, i):
        return g + 0.731 * (np.arange(g.size) == g.size // 2).reshape(g.shape)

    yield "one wrong entry", _altered(trial, change)


def _lucky_factor(trial):
    factor = trial.rng.choice([-1, 2, 0.5])

    def change(g, x, i):
        return g * (factor + np.abs(x - trial.program.inputs[i]).sum())

    yield f"{factor:g} times the truth at this point only", _altered(trial, change)


def _other_slope(trial):
    for slip in trial.sample("unknown", 3):
        if trial.kinds(slip) == ["unknown"]:
            yield _words(slip), _student(trial.program, slip)


def _two_slips(trial):
    kinds = ["transposed", "missing_derivative", "wrong_argument", "missing_transpose"]
    slips = [slip for kind in [*kinds, "missing_path"] for slip in trial.sample(kind, 1)]
    pairs = list(itertools.combinations(slips, 2))
    for i in trial.rng.permutation(len(pairs)):
        grad = _student(trial.program, *pairs[i])
        grads = grad(*trial.program.inputs)
        shaped = all(a.shape == b.shape for a, b in zip(grads, trial.truth, strict=True))
        if shaped and all(_differ(grads, single) for single in trial.results.values()):
            yield " and ".join(map(_words, pairs[i])), grad
