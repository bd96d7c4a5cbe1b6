"""Errors for the names of PyTorch that we lack. The `spellings` modules have the others."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any, ParamSpec, Self, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def _each(cures: dict[str, str]) -> dict[str, str]:
    """One entry for each of the names in a key, with that name in the place of {}."""
    return {name: cure.format(name) for names, cure in cures.items() for name in names.split()}


KEYWORDS = _each(
    {
        "weight pos_weight": 'Pass reduction="none", and multiply each loss by its weight.',
        "label_smoothing": "Pass rows of probabilities as the target.",
        "device": "Leave it out: all is on the CPU.",
        "nesterov amsgrad": "Write that rule as the update method of an optim.Optimizer.",
        "gradient": "Write seed=.",
        "learning_rate": "Write lr=.",
        "retain_graph": "Leave it out: a graph can always be walked again.",
        "create_graph": "For a derivative that can be differentiated again, use tg.grad(f).",
    }
)
ON_VALUE = _each(
    {
        "norm": "Write np.linalg.norm(x).",
        "float double to": "For another precision, write x.astype(np.float32). All is on the CPU.",
        "cpu cuda device": "Leave it out: all is on the CPU.",
        "long int": "A Value holds floats. For whole numbers, write x.data.astype(int).",
        "masked_fill_": "Write x = x.masked_fill(mask, value).",
        "zero_ fill_ copy_ normal_ uniform_ add_ mul_": "Assign to x.data, as in x.data *= 0.1.",
        "repeat": "Write np.tile(x, counts), or for NumPy's repeat, np.repeat(x, count, axis).",
        "view_as": "Write x.view(other.shape).",
        "requires_grad_": "Assign to x.requires_grad, which is True by default.",
        "grad_fn": "The operation that made it is x.op, and its inputs are x.parents.",
        "cumsum cumprod take diagonal trace argsort": "Write np.{}(x, ...).",
    }
)
ON_MODULE = _each(
    {
        "to cuda": "All is on the CPU. For another precision, pass dtype= to the layers.",
        "fit": "Write tg.fit(model, X, y).",
        "predict": "Call model(X) for the scores, and nn.classify(model(X)) for the classes.",
    }
)
IN_TG = _each(
    {
        "tensor Tensor from_numpy": "Write tg.Value(data), or use the array as a constant.",
        "zeros ones arange eye linspace": "Use np.{}, inside tg.Value(...) if it needs a gradient.",
        "randn rand": "Draw from np.random.default_rng(seed).",
        "manual_seed": "Write tg.seed(n).",
        "multinomial": "Draw with rng.choice(len(p), p=p), where p = probabilities.data.",
        "MLP Linear Sequential Module cross_entropy mse_loss accuracy": "Write nn.{}.",
        "SGD Adam AdamW RMSprop clip_grad_norm minimize": "Write optim.{}.",
        "autograd": "Derivatives are functions of functions: tg.grad(f)(x).",
        "save load": "Use nn.{}(model, path).",
    }
)
IN_NN = _each(
    {
        "SiLU ELU Softplus": "Any function is a layer, as in "
        "nn.Sequential(nn.Linear(2, 8), lambda x: x * x.sigmoid(), tg.softplus).",
        "ModuleDict ParameterList": "Use a plain dict or list: parameters() looks inside them.",
        "L1Loss": "Write abs(prediction - target).mean().",
        "init": "Assign to .data, as in w.data = rng.normal(0, 0.02, w.shape).",
        "utils": "To clip gradients, call optim.clip_grad_norm(model.parameters(), max_norm).",
        "softmax relu sigmoid tanh": "Write tg.{}.",
        "Conv1d": "Use nn.Conv2d(n_in, n_out, (1, size)) on x[:, :, None].",
        "AdaptiveAvgPool2d": "For the mean of each whole image, write x.mean((2, 3)).",
        "Dropout2d": "With an nn.Dropout, write x * dropout(np.ones_like(x[:, :, :1, :1])).",
        "RNN GRU LSTM MultiheadAttention": "It takes a few lines "
        "of your own: see docs/reference/switching.md.",
    }
)


def no_attribute(owner: str, name: str, cures: dict[str, str]) -> AttributeError:
    """Python's error for a missing attribute, with the cure if there is one."""
    cure = f". {cures[name]}" if name in cures else ""
    return AttributeError(f"{owner} has no attribute {name!r}{cure}")


def no_keyword(function: str, name: str) -> TypeError:
    """The error for a keyword that a function does not take, with the cure if there is one."""
    return TypeError(f"{function}() does not take {name}=. {KEYWORDS.get(name, '')}".rstrip())


class _Absent:
    """An attribute that says what to write in its place. `__getattr__` would slow all others."""

    def __init__(self, name: str, cures: dict[str, str]) -> None:
        self.name, self.cures = name, cures
        self.__doc__ = f"Does not exist here. {cures[name]}"

    def __get__(self, instance: object, owner: type) -> Self:
        if instance is None:  # Tools such as help() go through all members of a class.
            return self
        raise no_attribute(owner.__name__, self.name, self.cures)


def explains_keywords(function: Callable[P, T]) -> Callable[P, T]:
    """The same function, with a cure in the error for one of PyTorch's keywords."""

    @functools.wraps(function)
    def explaining(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return function(*args, **kwargs)
        except TypeError:
            for name in filter(KEYWORDS.__contains__, kwargs):
                raise no_keyword(function.__qualname__, name) from None
            raise

    return explaining


def explains(cures: dict[str, str]) -> Callable[[type[T]], type[T]]:
    """A class decorator, for the errors of the attributes in `cures`."""

    def visible(self: object) -> Iterable[str]:
        names = object.__dir__(self)
        return [n for n in names if not isinstance(inspect.getattr_static(self, n, None), _Absent)]

    def decorate(cls: type[T]) -> type[T]:
        members: dict[str, Any] = {name: _Absent(name, cures) for name in cures}
        members["__dir__"] = visible  # Completion offers only what works.
        for name, member in members.items():
            setattr(cls, name, member)
        return cls

    return decorate
