"""`fit`: check what the user passed, set the training up, and say how it ended."""

import contextvars
import sys
import warnings
from collections.abc import Callable
from typing import Any

from tinygrad_edu import nn, optim
from tinygrad_edu.engine import Value
from tinygrad_edu.nn.notes import notes_of
from tinygrad_edu.ops.arrays import Array, whole_number
from tinygrad_edu.optim.searching import Searching
from tinygrad_edu.optim.settings import Schedule
from tinygrad_edu.optim.stopping import StoppingRules
from tinygrad_edu.tables.checks import samples, validation_samples
from tinygrad_edu.tables.columns import columns_of
from tinygrad_edu.training.after_epoch import EarlyStopping
from tinygrad_edu.training.bad_weights import bad_start
from tinygrad_edu.training.compiled import CompiledSteps
from tinygrad_edu.training.epochs import Epochs, steps_ahead
from tinygrad_edu.training.first_loss import blocked_weights
from tinygrad_edu.training.history import History
from tinygrad_edu.training.payoff import RECORDING, is_all_ours
from tinygrad_edu.training.steps import SearchingSteps, Steps

ORDER = "The order is fit(model, X, y, loss, optimizer, epochs)."


def fit(
    model: nn.Module,
    X: Any,
    y: Any,
    loss: Callable[[Any, Any], Value] = nn.cross_entropy,
    optimizer: optim.Optimizer | None = None,
    epochs: int = 500,
    batch_size: int | None = None,
    validation: tuple[Any, Any] | None = None,
    seed: Any = None,
    progress: bool = True,
    compile: bool | None = None,
    *,
    lr: float | None = None,
    schedule: Schedule | None = None,
    gtol: float | None = None,
    rtol: float | None = None,
    target: float | None = None,
    patience: int | None = None,
) -> History:
    """Train `model` on the rows of X and their targets y: lists, arrays or pandas tables.

    `batch_size=None` takes one step on all rows in each epoch. With a size, the rows are shuffled
    by `seed` or else by the package's stream, and size 1 is the per-sample rule. `validation` is a
    pair (X, y) that is measured in such batches too, in evaluation mode. The default optimizer is
    Adam, with `lr` or else 0.01. Afterwards the model is in evaluation mode.

    `schedule(t)` gives the learning rate of step t = 0, 1, 2, ... After each epoch, `gtol`, `rtol`
    and `target` can stop the training, as in `optim.minimize`. So can `patience`: that many epochs
    without a lower validation loss. The model then goes back to its best epoch.

    The step becomes native code, as in `compile_step`, if llvmlite is installed, the model, the
    loss and the optimizer hold none of your own code, and enough steps lie ahead. That changes only
    the rounding. `compile=True` insists on it, and `compile=False` keeps to the engine.

    Ctrl-C ends the training early: the model keeps its progress and the history is returned.
    A loss or a weight that stops being finite ends it with a FloatingPointError that says why.

    >>> X, y = datasets.xor()
    >>> model = nn.MLP([2, 8, 2], seed=0)
    >>> history = tg.fit(model, X, y, epochs=100, lr=0.1, progress=False)
    >>> len(history.loss), nn.accuracy(model(X), y)
    (100, 1.0)
    """
    whole_number("epochs", epochs, least=0)
    if batch_size is not None:
        whole_number("batch_size", batch_size)
    if not callable(loss):
        raise TypeError(f"loss must be a function, such as nn.mse_loss, not {loss!r:.60}. {ORDER}")
    if not isinstance(model, nn.Module):
        raise TypeError(
            f"fit trains an nn.Module, such as nn.MLP([2, 16, 3]), not {model!r:.60}. {ORDER}"
        )
    parameters = list(model.parameters())
    optimizer = _optimizer_for(parameters, optimizer, lr)
    _warn_if_squashed_twice(model, loss)
    _check_schedule(schedule, optimizer)
    rules = StoppingRules(gtol, rtol, target)
    if patience is not None and validation is None:
        raise ValueError("patience watches the validation loss. Pass validation=(X_val, y_val).")
    early = None if patience is None else EarlyStopping(patience)
    notes, columns, held_out = notes_of(model), columns_of(X), None
    notes.require_columns(X)
    if validation is not None:
        X_held, y_held = validation_samples(validation, X, y)
        held_out = loss, X_held, _targets(y_held, loss)
    X, y = samples(X, y)
    y = _targets(y, loss)
    if cause := bad_start([*dict.fromkeys([*parameters, *optimizer.parameters])]):
        raise FloatingPointError(f"{cause} Make a new model, or set that weight's .data.")

    def loss_on(rows: Array | None) -> Value:
        return loss(model(X), y) if rows is None else loss(model(X.take(rows, 0)), y.take(rows, 0))

    def inspect(first_loss: Value) -> None:
        if message := blocked_weights(first_loss, optimizer.parameters):
            warnings.warn_explicit(message, UserWarning, caller.f_code.co_filename, caller.f_lineno)

    caller = sys._getframe(1)  # noqa: SLF001  It is public in all but name.
    parts = model, loss_on, optimizer, schedule, inspect
    is_searching = isinstance(optimizer, Searching)
    ahead = steps_ahead(model, len(X), batch_size, epochs)
    if validation is not None or gtol is not None:
        # Handing the weights to the engine after an epoch costs about what one native step saves.
        ahead.subtract(dict.fromkeys(ahead, epochs))
    may_pay = not is_searching and ahead.total() > RECORDING
    steps: Steps
    if compile or (compile is None and may_pay and is_all_ours(model, loss, optimizer)):
        counts = None if compile else ahead
        steps = CompiledSteps(lambda X, y: loss(model(X), y), (X, y), counts, *parts)
    else:
        steps = SearchingSteps(*parts) if is_searching else Steps(*parts)
    run = Epochs(steps, len(X), batch_size, seed, held_out, early, rules)
    try:
        # In a context of its own, a Ctrl-C at the edge of no_grad cannot leave recording off.
        contextvars.copy_context().run(run.until_done, epochs, progress)
    except (TypeError, ValueError) as error:
        if X.ndim < y.ndim:
            error.add_note(f"Are X and y swapped? {ORDER}")
        raise
    run.history.compiled = steps.has_compiled
    if columns:
        notes.fit_to(columns)
    _announce(run.history, epochs, progress)
    return run.history


def _announce(history: History, epochs: int, progress: bool) -> None:
    """Say if training ended early or badly. With no progress bar, only if nobody asked for it."""
    count = f"after {len(history.loss)} of {epochs} epochs"
    is_asked_for = history.status in ("converged", "rtol", "target", "patience")
    if history.interrupted:
        print(f"Interrupted {count}.", file=sys.stderr)
    elif history.status != "epochs" and (progress or not is_asked_for):
        print(f"Stopped {count}. {history.reason}", file=sys.stderr)
    elif history.loss and not history.best_epoch and history.loss[-1] > 10 * history.loss[0] > 0:
        rise = f"from {history.loss[0]:.3g} to {history.loss[-1]:.3g}"
        print(f"The loss rose {rise}. Try a smaller learning rate.", file=sys.stderr)


def _warn_if_squashed_twice(model: nn.Module, loss: Any) -> None:
    """Such a model still trains, but slowly, and its loss can never come near 0."""
    last = model[-1] if isinstance(model, nn.Sequential) and len(model) else None
    if isinstance(last, nn.Activation):
        function, loss = (
            getattr(last.function, "func", last.function),
            getattr(loss, "function", loss),
        )
        name, loss_name = getattr(function, "__name__", function), getattr(loss, "__name__", "")
        doubles = {("softmax", "cross_entropy"), ("sigmoid", "binary_cross_entropy_with_logits")}
        if (name, loss_name) in doubles:
            warnings.warn(
                f"The model ends in {name}, and {loss_name} applies it again. Leave it out of "
                "the model.",
                stacklevel=3,
            )


def _check_schedule(schedule: Schedule | None, optimizer: optim.Optimizer) -> None:
    if schedule is not None and not callable(schedule):
        raise TypeError(
            f"schedule must be a function of the step, such as lambda t: 0.1 / (1 + t / 100), not "
            f"{schedule!r:.60}."
        )
    if schedule is not None and isinstance(optimizer, Searching):
        raise ValueError(
            f"{type(optimizer).__name__} chooses its own step, so it takes no schedule. Leave the "
            "schedule out, or use optim.SGD."
        )


def _targets(y: Array, loss: Any) -> Array:
    """A table's one column of labels becomes the vector that the cross-entropy expects."""
    return y[:, 0] if loss is nn.cross_entropy and y.shape[1:] == (1,) else y


def _optimizer_for(
    parameters: list[Value], optimizer: optim.Optimizer | None, lr: float | None
) -> optim.Optimizer:
    if optimizer is None:
        return optim.Adam(parameters, lr=0.01 if lr is None else lr)
    if lr is not None:
        raise ValueError("An optimizer has its own learning rate. Give lr= to it, and not to fit.")
    if not isinstance(optimizer, optim.Optimizer):
        raise TypeError(
            f"optimizer must be like optim.Adam(model.parameters()), not {optimizer!r}."
        )
    if set(parameters).isdisjoint(optimizer.parameters):
        raise ValueError(
            "The optimizer holds none of this model's parameters, so nothing would be trained. "
            "After making a new model, make a new optimizer from model.parameters()."
        )
    return optimizer
