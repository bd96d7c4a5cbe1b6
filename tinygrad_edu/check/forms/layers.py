"""`gradcheck_layer`: a forward pass, and a backward pass that is handed `dout`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tinygrad_edu.check.forms.functions import Form, can_take, is_floats, parameters_of
from tinygrad_edu.check.subject import Subject
from tinygrad_edu.check.verdict.checker import RTOL, SAMPLE_ABOVE, check_subject
from tinygrad_edu.check.verdict.report import Report
from tinygrad_edu.containers import flatten
from tinygrad_edu.tables import numbers
from tinygrad_edu.transforms import Function, as_output


def gradcheck_layer(
    forward: Function,
    backward: Function,
    *inputs: Any,
    rtol: float = RTOL,
    sample_above: int | None = SAMPLE_ABOVE,
) -> Report:
    """Check that `backward(dout)` gives the gradients of sum(out × dout), for a random `dout`.

    `forward(*inputs)` returns `out` or `(out, cache)`, and a cache goes to `backward(dout, cache)`.
    That returns a gradient for each float array among the inputs. The others are passed untouched.

    >>> bool(check.gradcheck_layer(lambda x: (x**2, x), lambda dout, x: dout * 2 * x, [1.0, 2.0]))
    True
    """
    if not (callable(forward) and callable(backward)):
        raise TypeError("Pass both functions first: gradcheck_layer(forward, backward, x).")
    arrays = [i for i, x in enumerate(inputs) if _holds_arrays(x)]
    arrays = arrays or [i for i, x in enumerate(inputs) if isinstance(x, float)]
    if not arrays:
        raise TypeError(
            "gradcheck_layer needs an array of floats among the inputs of forward, as in "
            "gradcheck_layer(forward, backward, np.array([1.0, 2.0]))."
        )
    takes_cache, douts = can_take(backward, 2), {}

    def run(*arguments: Any) -> tuple[Any, Any, tuple[Any, ...]]:
        returned = forward(*arguments)
        out, *cache = returned if isinstance(returned, tuple) else [returned]
        out = as_output(out)
        if out.shape not in douts:
            douts[out.shape] = np.random.default_rng(1).normal(size=out.shape)
        return out, douts[out.shape], tuple(cache)

    def loss(*arguments: Any) -> Any:
        out, dout, _ = run(*arguments)
        return (out * dout).sum()

    def gradients(*arguments: Any) -> Any:
        _, dout, cache = run(*arguments)
        given = (dout.copy()[()], *cache)[: None if takes_cache or len(cache) > 1 else 1]
        if len(given) not in fitting:
            if not can_take(backward, len(given)):
                raise TypeError(
                    "backward is called as backward(dout), or as backward(dout, cache) if forward "
                    "returns (out, cache). Let forward put all that backward needs into that cache."
                )
            fitting.add(len(given))
        return backward(*given)

    def advice(_: Sequence[Any]) -> str:
        return (
            "Pass forward just the arrays that get a gradient, as in lambda x: forward(x, y). For "
            "weights in an object, use tg.gradcheck(net.loss, net.W, grad=net.gradients)."
        )

    fitting: set[int] = set()
    own = dict(enumerate(parameters_of(forward)))
    call = Form(loss, inputs, gradients, arrays, [own.get(i, f"input {i + 1}") for i in arrays])
    call.advice, call.words = advice, "sum(out × dout), for a random dout,"

    def check(subject: Subject) -> Report:
        subject.summands = lambda point: [tuple(map(numbers, run(*call.arguments(point))[:2]))]
        return check_subject(subject, rtol, sample_above)

    return call.with_subject(check)


def _holds_arrays(x: Any) -> bool:
    """Python's own numbers are settings, such as eps, and so is a dict with any of them in it."""
    leaves = flatten(x)[0]
    return bool(leaves) and all(is_floats(each) and not isinstance(each, float) for each in leaves)
