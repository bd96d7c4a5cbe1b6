"""Checks of a whole model: the gradients of its parameters, and the δ of each layer."""

from typing import Any

import numpy as np

from tinygrad_edu.check.forms.functions import Form, name_of_function
from tinygrad_edu.check.oracles.delta_layers import Layers
from tinygrad_edu.check.oracles.delta_report import DeltaReport
from tinygrad_edu.check.subject import Subject
from tinygrad_edu.check.verdict.checker import FLOAT32_RTOL, RTOL, SAMPLE_ABOVE, check_subject
from tinygrad_edu.check.verdict.report import Report
from tinygrad_edu.nn.preserving import preserved
from tinygrad_edu.tables import numbers
from tinygrad_edu.transforms import Function


def gradcheck_model(
    model: Any,
    loss: Function,
    x: Any,
    y: Any,
    grad: Function | None = None,
    *,
    rtol: float = RTOL,
    sample_above: int | None = SAMPLE_ABOVE,
) -> Report:
    """`gradcheck` of `loss(model(x), y)` by every parameter. Weights and `.grad` stay as they are.

    `grad` takes the parameters in the order of `model.parameters()`, as in `grad(W1, b1, W2, b2)`,
    and returns their gradients in that order.

    >>> bool(check.gradcheck_model(nn.MLP([2, 4, 3]), nn.cross_entropy, [[0.5, -1.0]], [2]))
    True
    """
    form = Form(lambda: loss(model(x), y), _parameters(model, loss, x), grad)
    form.words = f"{name_of_function(loss, 'loss')}(model(x), y)"
    return form.with_subject(lambda subject: check_subject(subject, rtol, sample_above))


def compare_deltas(
    model: Any, loss: Function, x: Any, y: Any, deltas: Any, *, rtol: float = RTOL
) -> DeltaReport:
    """Hold your δ = ∂L/∂z of each Linear layer against the true one, for L = `loss(model(x), y)`.

    `deltas` is a list from the first layer to the last, with one row for each sample. The report
    is true if all are right. Else it says where the error begins, going back from the output.

    >>> model, x, y = nn.MLP([2, 1]), np.eye(2), np.ones((2, 1))
    >>> check.compare_deltas(model, nn.half_squared_error, x, y, [model(x).data - y]).message
    'δ1 is N = 2 times the true one. The loss is a mean over the samples, so δ includes the 1/N.'
    """
    if not isinstance(deltas, list | tuple):
        raise TypeError(
            f"deltas must be a list with one δ for each layer, not {type(deltas).__name__}."
        )
    claims = [numbers(delta, f"δ{number}") for number, delta in enumerate(deltas, 1)]
    outputs = []

    def f() -> Any:
        outputs.append(model(x))
        return loss(outputs[-1], y)

    def compare(subject: Subject) -> DeltaReport:
        with subject.recorded(subject.point) as (_, out), np.errstate(all="ignore"):
            return DeltaReport(Layers(out, outputs[-1]), claims, rtol)

    parameters = _parameters(model, loss, x)
    if any(array.dtype == np.float32 for array in [*claims, *parameters]):
        rtol = max(rtol, FLOAT32_RTOL)
    return Form(f, parameters).with_subject(compare)


def _parameters(model: Any, loss: Function, x: Any) -> list[Any]:
    if not (callable(model) and hasattr(model, "parameters")):
        raise TypeError(
            f"The model must be an nn.Module, not {type(model).__name__}. For a function of "
            "its weights, use tg.gradcheck(f, *weights)."
        )
    if not callable(loss):
        raise TypeError(f"loss must be a function, such as nn.cross_entropy, not {loss!r:.60}.")
    parameters = list(model.parameters())
    if not (parameters and all(parameter.label for parameter in parameters)):
        with preserved(model):
            model(x)  # The first call labels the parameters.
        parameters = list(model.parameters())
    if not parameters:
        raise ValueError("The model has no parameters. Keep its Values and layers as attributes.")
    return parameters
