"""Bookkeeping for the backward pass on tensors, done here once and not in each rule."""

import numpy as np

from tinygrad_edu.engine.node import Node
from tinygrad_edu.ops.arrays import real_array
from tinygrad_edu.ops.op import Data, Op, Recorder
from tinygrad_edu.ops.shapes import broadcast, cast, copied_axes, unbroadcast

SHAPED = (np.ndarray, np.generic, Recorder)


def checked_seed(root: Node, seed: Data) -> Data:
    """The gradient that a backward pass starts from: the user's, or 1."""
    if not root._requires_grad:
        raise RuntimeError(
            f"{root._name()} does not depend on any Value that needs a gradient. "
            "Compute it outside no_grad(), and from Values, not from their .data."
        )
    if seed is None and root.size != 1:
        raise ValueError(
            f"{root._name()} has shape {root.shape}, and a gradient is of one number. Reduce "
            "it first with .sum(), or pass a seed of that shape."
        )
    if seed is None:
        return np.ones_like(root._data) if root.ndim else root._data.dtype.type(1)
    if np.shape(seed) != root.shape:
        raise ValueError(f"The seed has shape {np.shape(seed)}, but needs shape {root.shape}.")
    return root._conform(seed, "grad")


def fit_to(parent: Node, share: Data, op: Op) -> Data:
    """A rule's result in the shape and dtype of the parent that receives it."""
    data = parent._data
    if type(share) is np.ndarray and share.shape == data.shape and share.dtype is data.dtype:
        return share
    if isinstance(share, tuple):
        raise TypeError(
            f"A rule of {op.name} returned a tuple. Give tg.Op one rule for each input."
        )
    if not isinstance(share, SHAPED):
        share = real_array(share, f"The result of a rule of {op.name}")
    have, want = share.shape, data.shape
    if have != want:
        if copied_axes(want, have) is not None:
            share = unbroadcast(share, shape=want)
        elif not have:
            share = broadcast(share, shape=want)
        else:
            raise ValueError(
                f"A rule of {op.name} gave shape {have} for {parent._name(capital=False)}, which "
                f"has shape {want}. A rule must return one number for each entry of its input."
            )
    return share if share.dtype == data.dtype else cast(share, dtype=data.dtype)
