"""Bookkeeping for the backward pass on tensors, done here once and not in each rule."""

import numpy as np

from tinygrad_edu.engine.node import Node
from tinygrad_edu.ops.arrays import real_array
from tinygrad_edu.ops.indexing import add_at
from tinygrad_edu.ops.op import Data, Op, Recorder
from tinygrad_edu.ops.shapes import broadcast, cast, unbroadcast


def fit_to(parent: Node, share: Data, op: Op) -> Data:
    """A rule's result in the shape and dtype of the parent that receives it."""
    if not isinstance(share, np.ndarray | np.generic | Recorder):
        share = real_array(share, f"The result of a rule of {op.name}")
    have, want = share.shape, parent._data.shape
    if have != want:
        added = len(have) - len(want)
        if not have:
            share = broadcast(share, shape=want)
        elif added >= 0 and all(w in (1, h) for h, w in zip(have[added:], want, strict=True)):
            share = unbroadcast(share, shape=want)
        else:
            raise ValueError(
                f"A rule of {op.name} gave shape {have} for {parent._name(capital=False)}, which "
                f"has shape {want}. A rule must return one number for each entry of its input."
            )
    dtype = parent._data.dtype
    return share if share.dtype == dtype else cast(share, dtype=dtype)


def add_picked(grads: dict[Node, Data], writable: set[Node], picked: Node) -> None:
    """The rule of x[key], added in place: a full array for each x[i] would be quadratic."""
    source = picked._parents[0]
    if source not in writable:
        grads[source] = np.full(source.shape, grads[source], source.dtype)
        writable.add(source)
    add_at(grads[source], grads[picked], *picked._inputs[1:], **picked._params or {})
