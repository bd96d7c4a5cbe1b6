"""From a model's outputs to classes, and how many of those are right."""

import numpy as np

from tinygrad_edu.nn.losses import one_hot
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.ops.op import Data
from tinygrad_edu.ops.shapes import operand
from tinygrad_edu.tables import numbers
from tinygrad_edu.tables.cells import FOR_LABELS


def classify(prediction: Data, threshold: float | None = None) -> Array:
    """The class of each row of scores: the position of the largest. A row with a NaN gets -1.

    A single output gives 1 above `threshold`, and otherwise 0. Without a threshold it could be a
    logit, a probability or a class, so it is refused if those readings disagree.

    >>> nn.classify([[2.0, 1.0], [0.0, 3.0]]).tolist()
    [0, 1]
    """
    scores = numbers(operand(prediction))
    if scores.ndim < 2:
        scores = scores.reshape(-1, 1)
    if scores.shape[-1] > 1:
        classes = scores.argmax(-1)
    elif threshold is None and np.any(doubtful := (scores > 0) & (scores <= 0.5)):
        raise ValueError(
            f"The output {scores[doubtful][0]:.3g} is class 1 as a logit, but class 0 as a "
            "probability. Pass threshold=0 for logits and for a fit to -1 and +1, or "
            "threshold=0.5 for probabilities and for a fit to 0 and 1."
        )
    elif threshold is None and _are_whole(scores) and np.any(scores > 1) and not np.any(scores < 0):
        raise ValueError(
            "The outputs are whole numbers, so they could be classes already, or scores. Give "
            "classes to accuracy as integers, with .astype(int). For scores, pass threshold=0."
        )
    else:
        classes = scores[..., 0] > (threshold or 0)
    return np.where(np.isnan(scores).any(-1), -1, classes)


def accuracy(prediction: Data, target: Data, threshold: float | None = None) -> float:
    """The share of samples that `classify` gets right, or of predicted classes that are right.

    `target` holds labels from 0 or one-hot rows. With one output, it may also hold -1 and +1.
    Given a `threshold` and a target for each output, every output counts as a sample.

    >>> nn.accuracy([[2.0, 1.0], [0.0, 3.0], [5.0, 4.0], [1.0, 0.0]], [0, 1, 1, 0])
    0.75
    """
    scores, labels = numbers(operand(prediction)), numbers(target, "Class labels", FOR_LABELS)
    if scores.ndim == 1 and labels.ndim == 0:  # One sample.
        scores, labels = scores[None], labels[None]
    if threshold is None and scores.squeeze().shape == labels.squeeze().shape:
        is_column = scores.shape[:1] == (scores.size,)
        are_counted = is_column and scores.dtype.kind != "f" and np.all(scores >= 0)
        # No threshold gives a class above 1, so such a label settles what whole numbers mean.
        if np.all(labels >= 0) and (are_counted or (_are_whole(scores) and np.any(labels > 1))):
            return float(np.mean(scores.ravel() == labels.ravel()))
        if is_column and np.any(labels == -1) and np.any(scores < 0):
            threshold = 0  # These are neither probabilities nor a fit to 0 and 1.
    if scores.shape == labels.shape and scores.ndim > 1 and scores.shape[-1] > 1:
        if threshold is not None:  # Each output is a decision of its own.
            scores, labels = scores[..., None], labels[..., None]
        elif np.all(np.sum(labels == labels.max(-1, keepdims=True), -1) == 1):
            labels = labels.argmax(-1)
        else:
            raise ValueError(
                f"The labels have the scores' shape, {scores.shape}, but are not one-hot rows. "
                "If each entry is a label of its own, 0 or 1, pass threshold=0 for logits or "
                "threshold=0.5 for probabilities. With a sample in each column, transpose both."
            )
    shape = scores.shape
    if scores.ndim < 2 or shape[-1] == 1:
        samples = shape[:-1] if scores.ndim > 1 else (scores.size,)
        labels = np.where(labels == -1, 0, labels)
        labels = labels.reshape(samples) if labels.size == scores.size else labels
        shape = (*samples, 2) if labels.ndim <= len(samples) else shape
    return float(np.mean(one_hot(labels, shape).argmax(-1) == classify(scores, threshold)))


def _are_whole(scores: Array) -> bool:
    return not np.any(scores > np.floor(scores))
