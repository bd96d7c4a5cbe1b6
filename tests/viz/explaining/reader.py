"""Evaluates a printed formula as a student would, by the manual's notation and with NumPy."""

import re

import numpy as np


class UndefinedError(Exception):
    """The text has a symbol that nothing has defined."""


class Row:
    """A transposed vector."""

    def __init__(self, vector):
        self.vector = vector


def times(a, b):
    if isinstance(b, Row):
        assert a.ndim == 1, "Only a column can stand before a row."
        return np.outer(a, b.vector)
    assert isinstance(a, Row) or a.ndim > 1, "A column cannot stand before a matrix."
    return (a.vector if isinstance(a, Row) else a) @ b


def softmax(z, axis=-1):
    weights = np.exp(z - z.max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)


def std(x, axis=None, eps=None, **how):
    if eps is None:
        return np.std(x, axis, **how)
    return np.sqrt(x.var(axis, keepdims=True) + eps)


def standardise(x, eps, axis=None):
    return (x - x.mean(axis, keepdims=True)) / std(x, axis, eps)


FUNCTIONS = {
    "σ": lambda z: 1 / (1 + np.exp(-z)),
    "relu": lambda z: np.maximum(z, 0),
    "leaky_relu": lambda z, slope: np.where(z > 0, z, slope * z),
    "softplus": lambda z: np.logaddexp(0, z),
    "√": np.sqrt,
    "exp⊙": np.exp,
    "log⊙": np.log,
    "softmax": softmax,
    "log_softmax": lambda z, axis=-1: np.log(softmax(z, axis)),
    "cross_entropy": lambda z, y, n=1: -np.sum(y * np.log(softmax(z))) / n,
    "binary_cross_entropy": lambda z, y: np.logaddexp(0, z) - y * z,
    "std": std,
    "standardise": standardise,
    "layer_norm": lambda x, gain, shift, eps: standardise(x, eps, -1) * gain + shift,
    "batch_norm": lambda x, gain, shift, eps: standardise(x, eps, 0) * gain + shift,
    "dropout": lambda x, mask, p: x * mask / (1 - p),
    "zeros": lambda *shape: np.zeros(shape),
    "ones": lambda *shape: np.ones(shape),
    "range": np.arange,
    "reshape": lambda x, shape: np.reshape(x, shape),
    "stack": lambda *pieces, axis=None: pieces[0] if axis is None else np.stack(pieces, axis),
    "concatenate": lambda *pieces, axis=0: np.concatenate([*map(np.atleast_1d, pieces)], axis),
    "vstack": lambda *pieces: np.vstack(pieces),
    "broadcast": np.broadcast_to,
}
FUNCTIONS["sigmoid"] = FUNCTIONS["σ"]
LEVELS = [
    {" and ": np.logical_and, " or ": np.logical_or},
    {" < ": np.less, " > ": np.greater, " ≤ ": np.less_equal, " ≥ ": np.greater_equal}
    | {" = ": np.equal, " ≠ ": np.not_equal},
    {" + ": np.add, " − ": lambda a, b: 1.0 * a - b, " - ": np.subtract},
    {" · ": np.multiply, " ⊙ ": np.multiply, " / ": np.divide, " ⊘ ": np.divide}
    | {" * ": np.multiply, " @ ": np.matmul},
]
NUMBER = r"-?(\d+(\.\d+)?(e[-+]\d+)?|inf\b)"
SETTING = rf"(\w+)=(\([^)]*\)|True|False|{NUMBER})"


class Reader:
    """`known` has the numbers of each symbol. The text leaves the width of `onehot` unsaid."""

    def __init__(self, text, known, classes=0):
        self.rest, self.known, self.classes = text, known, classes

    def whole(self):
        value = self.formula()
        if self.take(" if "):
            assert np.all(self.formula())
        assert not self.rest, f"Cannot read {self.rest!r}."
        return value

    def take(self, *signs):
        sign = next(filter(self.rest.startswith, signs), "")
        self.rest = self.rest[len(sign) :]
        return sign

    def match(self, pattern):
        if found := re.match(pattern, self.rest):
            self.rest = self.rest[found.end() :]
        return found

    def until(self, closing):
        value = self.formula()
        assert self.take(closing), f"{closing} is missing before {self.rest!r}."
        return value

    def formula(self, level=0):
        if level == len(LEVELS):
            return self.product()
        value = self.formula(level + 1)
        while sign := self.take(*LEVELS[level]):
            value = LEVELS[level][sign](value, self.formula(level + 1))
        return value

    def product(self):
        if self.take("−"):
            return -1.0 * self.product()
        if sign := self.take("Σ_rows ", "Σ "):
            return np.sum(self.power(), 0 if "rows" in sign else None)
        if self.take("not "):
            return np.logical_not(self.formula(1))
        value = self.power()
        while self.match(r" (?!and |or |if )(?=[\w(\[∂√\"])"):
            value = times(value, self.power())
        return value

    def power(self):
        value = self.atom()
        while sign := self.take("ᵀ", "²", "^⊙½", "^⊙", "^", " ** ", "["):
            if sign == "ᵀ":
                value = Row(value) if value.ndim == 1 else value.T
            elif sign == "[":
                value = value[self.key()]
            else:
                value = (1.0 * value) ** ({"²": 2, "^⊙½": 0.5}.get(sign) or self.exponent())
        return value

    def exponent(self):
        value = self.atom()
        return value[self.key()] if self.take("[") else value

    def key(self):
        parts = []
        while not self.take("]"):
            if found := self.match(r"(-?\d*):(-?\d*)(?::(-?\d+))?"):
                parts.append(slice(*(int(x) if x else None for x in found.groups())))
            elif word := self.take("None", "..."):
                parts.append(None if word == "None" else ...)
            else:
                index = np.asarray(self.formula())
                parts.append(index if index.dtype == bool else index.astype(int)[()])
            self.take(", ")
        return tuple(parts)

    def atom(self):
        if self.take("("):
            return self.until(")")
        if self.take("|"):
            return abs(self.until("|"))
        if self.take("½‖"):
            return np.sum(self.until("‖²_F" if re.match("[^‖]*‖²_F", self.rest) else "‖²") ** 2) / 2
        if self.take("["):
            entries = [self.formula()]
            while self.take(", "):
                entries.append(self.formula())
            assert self.take("]"), f"Cannot read {self.rest!r}."
            is_condition = np.result_type(entries[0]).kind == "b"
            return 1.0 * entries[0] if is_condition else np.array(entries)
        if found := self.match(NUMBER):
            return int(found[0]) if found[0].lstrip("-").isdecimal() else float(found[0])
        for name in sorted(filter(self.rest.startswith, self.known), key=len, reverse=True):
            if not re.match(r"(?![ᵀ²])[\w(′]", self.rest[len(name) :]):
                self.take(name)
                return np.asarray(self.known[name])
        if found := self.match(r"(\w+⊙?|√)\("):
            return self.call(found[1])
        raise UndefinedError(self.rest)

    def call(self, name):
        if name == "place":
            entries, key = self.until(", ["), self.key()
            whole = np.zeros(eval(self.match(r", shape=(\([^)]*\))\)")[1]))
            np.add.at(whole, key, np.squeeze(entries) if np.size(entries) == 1 else entries)
            return whole
        args, settings = [], {}
        while not self.take(")"):
            if found := self.match(SETTING):
                settings[found[1]] = eval(found[2])
            else:
                args.append(self.formula())
            self.take(", ")
        if name == "onehot":
            return np.eye(self.classes)[np.asarray(args[0], int)]
        if name not in FUNCTIONS and not hasattr(np, name):
            raise UndefinedError(name)
        return (FUNCTIONS.get(name) or getattr(np, name))(*args, **settings)
