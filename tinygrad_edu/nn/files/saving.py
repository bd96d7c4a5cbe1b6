"""`save` and `load`. docs/reference/saving.md describes the format."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.nn.files import checkpoints, earlier, functions, mismatch, storage
from tinygrad_edu.nn.files.contents import Contents, joined, settings_of
from tinygrad_edu.nn.files.describing import Description
from tinygrad_edu.nn.files.restoring import LEAVE_OUT, Restorer
from tinygrad_edu.nn.lost_weights import refuse_outsiders
from tinygrad_edu.nn.modes import put_to_rest, switch, switchable
from tinygrad_edu.nn.module import Module
from tinygrad_edu.nn.notes import notes_of
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.phrases import listed
from tinygrad_edu.state.snapshot import Snapshot, uninterrupted
from tinygrad_edu.state.walk import held_by
from tinygrad_edu.tables import numbers

COUNT = "num_batches_tracked"  # Batch norm's. A Value holds floats, and PyTorch an integer.
Model = TypeVar("Model", bound=Module)


def save(model: Module, path: str | os.PathLike[str], *, optimizer: Any = None) -> None:
    """Write the model's weights to `path`. If that is interrupted, an older file stays whole.

    With an `optimizer`, or a list of them, the file is a checkpoint: it also has their state and
    that of the random numbers, so that training can go on from there.

    >>> nn.save(nn.MLP([2, 4, 1]), "model.safetensors")
    """
    _require_module(model)
    refuse_outsiders(model)
    description, notes = Description(contents := _contents(model)), notes_of(model)
    about = description.of_model() | {"columns": notes.columns if notes.is_fitted else None}
    about["functions"] = functions.tried(model, contents)
    tensors = _tensors_of(description)
    if optimizer is not None:
        about["checkpoint"] = checkpoints.described(contents, _optimizers(optimizer), tensors)
    storage.write(Path(path).expanduser().resolve(), tensors, about)
    if blind := [x["class"] for x in description.records if x.get("digest", "") is None]:
        message = f"The model holds a {listed(blind)}, which load can neither restore nor compare."
        warnings.warn(f"{message} {LEAVE_OUT}", stacklevel=2)


def load(
    model: Model,
    path: str | os.PathLike[str],
    *,
    optimizer: Any = None,
    check_activations: bool = True,
) -> Model:
    """Put the state from `path` into `model`, in its own dtype, and return it in evaluation mode.

    The model then computes what the saved one did, or else a ValueError names the difference and
    the model is as it was. Gradients are reset, as they belong to the old weights.
    `check_activations=False` accepts weights that were saved with other functions.

    With the `optimizer` of a checkpoint, the run goes on where it was, in training mode.

    >>> nn.save(nn.MLP([2, 4, 1]), "model.safetensors")
    >>> model = nn.load(nn.MLP([2, 4, 1]), "model.safetensors")
    """
    _require_module(model)
    contents, path = _contents(model), Path(path).expanduser()
    arrays, about, version = storage.read(path)
    optimizers, resume = _optimizers(optimizer), None
    extras = {key: arrays.pop(key) for key in [*arrays] if key.startswith(checkpoints.PREFIX)}
    before = Snapshot(held_by(model))
    try:
        old = about
        if optimizers:
            resume = checkpoints.resumer(contents, optimizers, about.get("checkpoint"), extras)
        if version < storage.FORMAT:
            arrays, about = earlier.upgraded(model, arrays, old)
        restorer = Restorer(contents, arrays, about)
        restorer.filled = _fill_weights(contents, arrays, set(about["buffers"]))
        unsure = _fill_modules(restorer, about)
        # Functions come last, since they may read the weights and the data.
        if check_activations and "activations" in old:
            earlier.require_same_activations(model, old)
        elif check_activations and version == storage.FORMAT:
            ours = functions.tried(model, Contents(model))
            unsure += functions.require_same(about["functions"], ours)
        _warn(path, list(restorer.replaced), unsure)
    except BaseException as error:  # Ctrl-C too, and a warning that was turned into an error.
        before.restore()
        if type(error) is not ValueError:
            raise
        raise ValueError(f"{path} does not fit the model, which is unchanged. {error}") from None

    def finish() -> None:
        for value in restorer.filled:
            value.zero_grad()
        notes_of(model).fit_to(about["columns"])
        if resume:
            resume()
            switch(switchable(model), True)
        else:
            put_to_rest(switchable(model))

    uninterrupted(finish)
    return model


def state_of(model: Module) -> dict[str, Array]:
    """Copies of the arrays that a file would hold."""
    description = Description(Contents(model))
    description.of_model()
    return {key: np.array(array) for key, array in _tensors_of(description).items()}


def put_state(model: Module, state: Mapping[str, Any], strict: bool) -> None:
    """The way back from `state_of`. If anything does not fit, the model is unchanged."""
    contents, ours = Contents(model), state_of(model)
    if strict:
        mismatch.require_same_keys(set(ours), set(state))
    given = {key: numbers(state[key], key) for key in ours if key in state}
    for key, array in given.items():
        mismatch.require_shape(key, array, ours[key].shape)
    filled = _fill_weights(
        contents, {k: x for k, x in (ours | given).items() if k in contents.weights}, set()
    )
    for key in given.keys() - contents.weights.keys():
        if isinstance(buffer := contents.buffers[key], Value):
            buffer.data = given[key]
        else:
            buffer[...] = given[key]
    for value in filled:
        value.zero_grad()


def _tensors_of(description: Description) -> dict[str, Array]:
    tensors = description.tensors
    return tensors | {key: x.astype(np.int64) for key, x in tensors.items() if key.endswith(COUNT)}


def _optimizers(given: Any) -> list[Any]:
    optimizers = list(given) if isinstance(given, list | tuple) else [given] * (given is not None)
    if not all(hasattr(each, "states") for each in optimizers):
        raise TypeError(
            "optimizer= takes an optimizer, such as optim.Adam(...), or a list of them."
        )
    return optimizers


def _require_module(model: Any) -> None:
    if not isinstance(model, Module):
        raise TypeError(
            f"The first argument must be an nn.Module, not {type(model).__name__}. "
            "Make the model, then call nn.save(model, path) or nn.load(model, path)."
        )


def _contents(model: Module) -> Contents:
    contents = Contents(model)
    reached = {value for tensor in contents.weights.values() for value in tensor.values}
    if hidden := [value for value in model.parameters() if value not in reached]:
        raise ValueError(
            f"{hidden[0].describe()} is a parameter of the model but has no key of its own. "
            "Keep it in an attribute, or in a list, tuple or dict there."
        )
    if not contents.weights and not contents.buffers:
        raise ValueError(f"{type(model).__name__} has no weights. Keep them as Values.")
    return contents


def _fill_weights(contents: Contents, arrays: dict[str, Array], buffers: set[str]) -> set[Value]:
    """Both must have the same weights. One that is a buffer on either side is data instead."""
    weights = {key: tensor for key, tensor in contents.weights.items() if key not in buffers}
    given = {value for key in weights.keys() & arrays for value in weights[key].values}
    # A shared weight needs only one of its keys.
    needed = {key for key in weights if key in arrays or not given.issuperset(weights[key].values)}
    mismatch.require_same_keys(needed, arrays.keys() - buffers - contents.buffers.keys())
    numbers: dict[Value, Array] = {}
    for key in filter(arrays.__contains__, weights):
        mismatch.require_shape(key, arrays[key], weights[key].shape)
        mismatch.require_precision(key, arrays[key], weights[key].values[0])
        for value, part in weights[key].scatter(arrays[key]):
            first = numbers.setdefault(value, part)
            if first is not part and not np.array_equal(first, part, equal_nan=True):
                raise ValueError(
                    f"The model shares {key} with another layer, but the file has different "
                    "numbers for the two. Give each layer its own weights."
                )
    for value, part in numbers.items():
        value.write(part.astype(value.dtype))
    return set(numbers)


def _fill_modules(restorer: Restorer, about: dict[str, Any]) -> list[str]:
    """Compare each Module's settings, and restore its data. Return those of another class."""
    unsure, contents = [], restorer.contents
    for key, saved in about["modules"].items():
        module, is_function = contents.modules.get(key), key in about.get("functions", ())
        if module is not None:
            mismatch.require_same_settings(key, saved["settings"], settings_of(module))
        is_other = type(module).__name__ != saved["class"]
        if module is None or (is_other and is_function):  # Then what it gives decides.
            lost = {joined(key, name) for name in saved["data"]} - contents.weights.keys()
            mismatch.require_same_keys(
                set(), lost & restorer.arrays.keys() if is_function else lost
            )
            continue
        restorer.module(saved["data"], module, key)
        if is_other and not {saved["class"], type(module).__name__} <= {"MLP", "Sequential"}:
            unsure.append(f"{key or 'the model'} (saved as a {saved['class']})")
    return unsure


def _warn(path: Path, replaced: list[str], unsure: list[str]) -> None:
    news = []
    if replaced:
        news.append(
            f"The model had other data in {listed(replaced, 40, 30)}, and now has the file's."
        )
    if unsure:
        news.append(
            f"The code of {listed(unsure)} could not be compared. Check that it is the same."
        )
    if news:
        warnings.warn(" ".join([f"Loaded {path}.", *news]), stacklevel=3)
