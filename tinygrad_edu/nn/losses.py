"""Loss functions. Each takes `(prediction, target, reduction)`, and none of them broadcasts.

`reduction` is "mean" or "sum" over the samples, or "none" to keep them apart.
"""

import functools
import math
from typing import Any

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.ops import losses, reductions
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.ops.elementwise import log
from tinygrad_edu.ops.op import Data, Op, Tracer
from tinygrad_edu.ops.piecewise import where
from tinygrad_edu.ops.probabilities import log_softmax
from tinygrad_edu.ops.shapes import float_operand, operand
from tinygrad_edu.tables import numbers
from tinygrad_edu.tables.cells import FOR_LABELS, FOR_MISSING


def mse_loss(prediction: Data, target: Data, reduction: str = "mean") -> Any:
    """The mean of all squared errors. The prediction and the target have the same shape.

    In every loss, `reduction="sum"` adds up in place of the mean, and "none" keeps the terms apart.

    >>> nn.mse_loss(Value([1, 5]), [1, 3]).data
    2.0
    """
    prediction, target = _same_shape(prediction, target)
    return _over_entries((prediction - target) ** 2, reduction)


def half_squared_error(prediction: Data, target: Data, reduction: str = "mean") -> Any:
    """Half the sum of a row's squared errors, ½‖a - y‖², averaged over the rows (the samples).

    >>> nn.half_squared_error(Value([[1, 5]]), [[0, 3]]).data
    2.5
    """
    prediction, target = _same_shape(prediction, target)
    if prediction.ndim == 0:
        prediction, target = prediction[None], target[None]
    return _over_samples(losses.half_squared_error, prediction, target, reduction)


def cross_entropy(
    prediction: Data, target: Data, reduction: str = "mean", *, ignore_index: int | None = None
) -> Any:
    """The loss for classes: -log of the probability that softmax gives to the right one, averaged.

    Each row of predictions has a score (a logit) for each class. `target` has each row's label,
    from 0, or else rows of probabilities. A label equal to `ignore_index` does not count at all.

    >>> round(nn.cross_entropy(Value([[0, 0]]), [1]).data, 3)  # -log(1/2)
    0.693
    """
    logits = prediction if type(prediction) is Value else float_operand(prediction)
    if getattr(target, "ndim", None) != logits.ndim - 1 and np.shape(target) == logits.shape:
        rows = _probabilities(logits, target)
        if isinstance(rows, Value) and rows.requires_grad:  # Rare, as in distillation both ways.
            return _over_entries(-(rows * log_softmax(logits)).sum(-1), reduction)
    elif ignore_index is not None and _may_hold(target, ignore_index):
        rows, n = _rows_without(ignore_index, target, logits, reduction)
        return _labelled(losses.cross_entropy(logits, rows, n=n, weighted=True))
    else:
        rows = _as_rows(target, logits.shape, logits.dtype)
    return _over_samples(losses.cross_entropy, logits, rows, reduction)


def nll_loss(prediction: Data, target: Data, reduction: str, *, ignore_index: int) -> Any:
    """-prediction[label], for logarithms of probabilities."""
    logs = float_operand(prediction)
    rows, n = _rows_without(ignore_index, target, logs, reduction)
    each = -(where(rows != 0, logs, 0) * rows).sum(-1)
    return _labelled(each.sum() if n else each)


def _probabilities(logits: Data, target: Data) -> Data:
    rows = _same_shape(logits, target)[1]
    if np.count_nonzero(rows < 0) or np.count_nonzero(~(abs(rows.sum(-1) - 1) < 1e-3)):
        raise ValueError(
            f"The prediction and the target both have shape {rows.shape}, so the target must be "
            "rows of probabilities that add up to 1. Or give one label for each row."
        )
    return rows


def _may_hold(labels: Data, label: int) -> bool:
    """A compiled step cannot look at its labels beforehand."""
    return isinstance(labels, Tracer) or bool(np.any(np.asarray(labels) == label))


def _rows_without(ignored: int, target: Data, scores: Data, reduction: str) -> tuple[Data, Any]:
    """One-hot rows, with zeros for the ignored. For a mean, they are divided by their sum."""
    labels = numbers(target, "Class labels", FOR_LABELS)
    kept = labels != ignored
    rows = one_hot(labels * kept, scores.shape).astype(scores.dtype)
    shares = kept.astype(scores.dtype)
    if reduction == "mean":
        if not np.count_nonzero(kept):
            raise ValueError(
                f"Every label is {ignored}, which is ignored, so the loss has no mean."
            )
        shares = shares / shares.sum()
    return rows * shares[..., None], _divisor(reduction, 1)


def _as_rows(labels: Data, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Data:
    """`one_hot` as floats. For a small batch, it is quicker to look the rows up."""
    is_vector = type(labels) is np.ndarray and labels.ndim == 1 and labels.dtype.kind == "i"
    if is_vector and labels.shape == shape[:-1] and 0 < len(labels) <= 32 and 1 < shape[1] <= 100:
        listed = labels.tolist()
        if min(listed) >= 0 and max(listed) < shape[1]:
            return _identity(shape[1], dtype).take(labels, 0)
    return one_hot(labels, shape).astype(dtype)


@functools.lru_cache(maxsize=16)
def _identity(classes: int, dtype: np.dtype[Any]) -> Array:
    return np.eye(classes, dtype=dtype)


def binary_cross_entropy_with_logits(
    prediction: Data, target: Data, reduction: str = "mean"
) -> Any:
    """The mean of -y log σ(z) - (1 - y) log(1 - σ(z)), for scores z and targets y from 0 to 1.

    >>> round(nn.binary_cross_entropy_with_logits(Value([0]), [1]).data, 3)  # σ(0) is 1/2.
    0.693
    """
    logits, target = _same_shape(prediction, target)
    _require_targets(target)
    return _over_entries(losses.binary_cross_entropy(logits, target), reduction)


def binary_cross_entropy(prediction: Data, target: Data, reduction: str = "mean") -> Any:
    """The mean of -y log p - (1 - y) log(1 - p), for probabilities p. log 0 counts as -100.

    >>> round(nn.functional.binary_cross_entropy(Value([0.5]), [1]).data, 3)
    0.693
    """
    p, y = _same_shape(prediction, target)
    _require_targets(y)
    if np.count_nonzero(p < 0) or np.count_nonzero(p > 1):
        raise ValueError(
            "The predictions must be probabilities, from 0 to 1. End the model with a sigmoid, or "
            "use the loss with logits in its name."
        )
    yes, no = (where(x > np.finfo(p.dtype).tiny, log(x + (x == 0)), -100) for x in (p, 1 - p))
    return _over_entries(-(y * yes + (1 - y) * no), reduction)


def _require_targets(target: Data) -> None:
    valid = (target >= 0) & (target <= 1)
    if np.count_nonzero(valid) < target.size:
        raise ValueError(
            f"Targets must lie from 0 to 1, but one is {numbers(target)[~np.array(valid)][0]:g}. "
            "For labels of -1 and +1, pass (y + 1) / 2, and for 1 and 2, pass y - 1."
        )


def one_hot(target: Data, shape: tuple[int, ...]) -> Array:
    """A mask of the given shape that marks the class of each label."""
    labels = numbers(target, "Class labels", FOR_LABELS)
    if not shape or labels.shape != shape[:-1]:
        if labels.ndim > len(shape):
            raise ValueError(
                f"The prediction has shape {shape} and the labels have shape {labels.shape}. Are "
                "they swapped? Pass the class scores first, then one label for each row of them."
            )
        cure = "For one-hot rows, pass y.argmax(axis=-1)." if labels.shape == shape else ""
        raise ValueError(
            f"The prediction has shape {shape} and the labels have shape {labels.shape}. Give one "
            f"label for each row of class scores, so shape {shape[:-1]}. {cure}".rstrip()
        )
    classes = shape[-1]
    if classes == 1:
        raise ValueError(
            f"The prediction has shape {shape}: with one class, the loss is always 0. Give the "
            "model one output for each class, or use binary_cross_entropy_with_logits."
        )
    marks: Array = labels[..., None] == _labels_up_to(classes)
    if np.count_nonzero(marks) < labels.size:
        bad = labels[~marks.any(-1)][0]
        raise ValueError(
            f"Class label {bad} is not possible: with {classes} outputs, a label is a whole "
            f"number from 0 to {classes - 1}. {_cure_for_label(bad, classes)}"
        )
    return marks


@functools.lru_cache(maxsize=16)
def _labels_up_to(classes: int) -> Array:
    return np.arange(classes)


def _cure_for_label(label: Any, classes: int) -> str:
    if np.isnan(label):
        return FOR_MISSING
    if label != np.round(label):
        return "To predict a quantity and not a class, use nn.mse_loss."
    if label == classes:
        return "If your labels start at 1, subtract 1. If not, the model needs more outputs."
    if label == -1:
        return f"Drop the rows where -1 marks a missing value, as in pandas' codes. {FOR_LABELS}"
    return f"{FOR_LABELS} Give the model one output for each class."


def _same_shape(prediction: Data, target: Data) -> tuple[Data, Data]:
    if type(prediction) is Value and type(target) is np.ndarray:  # The usual call needs no more.
        scores = prediction.array
        if target.shape == scores.shape and target.dtype is scores.dtype:
            return prediction, target
    prediction, target = float_operand(prediction), operand(target)
    if prediction.shape != target.shape:
        if prediction.size == target.size:
            cure = f"Reshape the target to {prediction.shape}."
        else:
            cure = "Give one target for each output. For class labels, use cross_entropy."
        raise ValueError(
            f"The prediction has shape {prediction.shape} and the target has shape "
            f"{target.shape}, but they must be equal. {cure}"
        )
    if not isinstance(target, Value):
        target = target.astype(prediction.dtype, copy=False)
    return prediction, target


def _divisor(reduction: str, count: int) -> int | None:
    """What the sum of `count` losses is divided by, or None if they are not to be summed."""
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f'reduction must be "mean", "sum" or "none", not {reduction!r}.')
    if reduction == "mean" and count == 0:
        raise ValueError("The batch is empty, so its loss has no mean. Pass at least one sample.")
    return count if reduction == "mean" else 1 if reduction == "sum" else None


def _over_samples(op: Op, prediction: Data, target: Data, reduction: str) -> Any:
    n = _divisor(reduction, len(target) if target.ndim == 2 else math.prod(target.shape[:-1]))
    if type(prediction) is Value:  # The usual case, which needs no search for a Value.
        return _labelled(prediction.apply(op, (prediction, target), {"n": n}))
    return _labelled(op(prediction, target, n=n))


def _over_entries(each: Data, reduction: str) -> Any:
    if _divisor(reduction, each.size):
        each = reductions.mean(each) if reduction == "mean" else reductions.sum(each)
    return _labelled(each)


def _labelled(loss: Data) -> Any:
    if isinstance(loss, Value):
        loss.label = "loss"
    return loss
