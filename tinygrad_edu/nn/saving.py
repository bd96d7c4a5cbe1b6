"""A model's weights to and from a safetensors file, which PyTorch can read and write too."""

import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.nn.contents import Contents
from tinygrad_edu.nn.module import Module
from tinygrad_edu.nn.phrases import first_few
from tinygrad_edu.ops.arrays import Array

FORMAT_KEY, FORMAT = "tinygrad_edu_format", 1
FLOATS = {"F64": "<f8", "F32": "<f4", "F16": "<f2"}
Model = TypeVar("Model", bound=Module)


def save(model: Module, path: str | os.PathLike[str]) -> None:
    """Write the model's weights to `path`. If that is interrupted, an older file stays whole."""
    import safetensors.numpy

    contents = Contents(model)
    arrays = {key: tensor.gather() for key, tensor in contents.tensors.items()}
    metadata = {
        FORMAT_KEY: str(FORMAT),
        "activations": json.dumps(contents.activations),
        "constants": json.dumps(contents.constants),
    }
    _replace(Path(path).expanduser().resolve(), safetensors.numpy.save(arrays, metadata))


def load(model: Model, path: str | os.PathLike[str], *, check_activations: bool = True) -> Model:
    """Put the weights from `path` into `model`, in its own dtype, and return the model.

    Gradients are reset, as they belong to the old weights. After an error, the model is as it was.
    `check_activations=False` accepts weights that were saved with other activations.
    """
    contents, path = Contents(model), Path(path).expanduser()
    arrays, metadata = _read(path)
    try:
        # A constant may be an output that forward has kept, which a fresh model does not have yet.
        optional = {*contents.constants, *json.loads(metadata.get("constants", "[]"))}
        weights = _match(arrays, contents, optional)
        homes = {key: _home(model, key) for key in arrays.keys() - contents.tensors.keys()}
        if check_activations and "activations" in metadata:
            _compare_activations(json.loads(metadata["activations"]), contents.activations)
    except ValueError as error:
        raise ValueError(f"{path} does not fit the model, which is unchanged. {error}") from None
    for value, numbers in weights.items():
        value.data = numbers
        value.zero_grad()
    for key, (owner, name) in homes.items():
        setattr(owner, name, Value(arrays[key], requires_grad=False))
    return model


def _home(model: Module, key: str) -> tuple[Module, str]:
    """The attribute for a constant that the saved model got later, such as the data's mean."""
    *path, name = key.split(".")
    owner: Any = model
    with suppress(LookupError, AttributeError, TypeError):
        for part in path:
            if part.isdecimal():
                owner = owner[int(part)]
            elif isinstance(owner, dict):
                owner = owner[part]
            else:
                owner = getattr(owner, part)
        if isinstance(owner, Module):
            return owner, name
    raise ValueError(f"Only the file has the constant {key}. Put a Value of its shape there first.")


def _replace(path: Path, content: bytes) -> None:
    """Write beside the file and then rename, which either happens wholly or not at all."""
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {path.parent} to save in. Make it first.")
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a file. Pass a file's name, such as model.safetensors.")
    with tempfile.TemporaryDirectory(prefix=".saving-", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())  # Or a power cut could leave the new name on an empty file.
        draft.replace(path)


def _read(path: Path) -> tuple[dict[str, Array], dict[str, str]]:
    """The file's arrays and its metadata."""
    from safetensors import SafetensorError, deserialize, safe_open

    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path.absolute()}. Pass one that nn.save wrote.")
    content = path.read_bytes()
    try:
        tensors = deserialize(content)  # type: ignore[no-untyped-call]
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
    except SafetensorError as error:
        if content.startswith(b"PK\x03\x04"):
            raise ValueError(
                f"{path} is a zip archive, as from torch.save, and not a safetensors file. "
                "In PyTorch, save with safetensors.torch.save_model(model, path)."
            ) from None
        raise ValueError(
            f"{path} is cut off, damaged or not a safetensors file ({error}). "
            "Copy it or save it again."
        ) from None
    version = metadata.get(FORMAT_KEY)  # A file from PyTorch has none.
    if version not in (None, str(FORMAT)):
        raise ValueError(
            f"{path} has format version {version}, but this tinygrad_edu reads version {FORMAT}. "
            "Upgrade to a newer tinygrad_edu to load it."
        )
    return {key: _decode(tensor, f"{key} in {path}") for key, tensor in tensors}, metadata


def _decode(tensor: dict[str, Any], name: str) -> Array:
    kind, data = tensor["dtype"], tensor["data"]
    if kind == "BF16":  # NumPy lacks bfloat16, which is the upper half of a float32.
        kind, data = "F32", (np.frombuffer(data, "<u2").astype(np.uint32) << 16).astype("<u4")
    if kind not in FLOATS:
        raise ValueError(
            f"{name} has the type {kind}. Save the weights as floats of 16, 32 or 64 bits."
        )
    return np.frombuffer(data, FLOATS[kind]).reshape(tensor["shape"])


def _match(arrays: dict[str, Array], contents: Contents, optional: set[str]) -> dict[Value, Array]:
    """The new numbers for each Value, or a ValueError that says why the arrays do not fit."""
    weights: dict[Value, Array] = {}
    for key, tensor in contents.tensors.items():
        if key not in arrays:
            continue
        _check_array(key, arrays[key], tensor.shape, tensor.values[0].dtype)
        for value, part in tensor.scatter(arrays[key]):
            first = weights.setdefault(value, part)
            if first is not part and not np.array_equal(first, part, equal_nan=True):
                raise ValueError(
                    f"The model shares {key} with another layer, but the file has different "
                    "numbers for the two. Give each layer its own weights."
                )
    # A shared weight needs only one of its keys.
    unfilled = {k for k, tensor in contents.tensors.items() if set(tensor.values) - weights.keys()}
    only_in = {"model": unfilled, "file": arrays.keys() - contents.tensors.keys()}
    if problems := [
        f"Only the {side} has {first_few(sorted(keys - optional))}."
        for side, keys in only_in.items()
        if keys - optional
    ]:
        raise ValueError(
            f"{' '.join(problems)} Build the model with the saved one's layers, in the same "
            "places. In nn.Sequential, None holds the place of PyTorch's Flatten or Dropout."
        )
    return weights


def _check_array(key: str, array: Array, shape: tuple[int, ...], dtype: Any) -> None:
    if array.shape != shape:
        cure = "Build the model with the saved one's sizes."
        if array.shape == shape[::-1]:
            cure += " Or it is transposed: a weight has one row for each output."
        raise ValueError(
            f"{key} has shape {array.shape} in the file but {shape} in the model. {cure}"
        )
    if np.any(np.isfinite(array) & (abs(array) > np.finfo(dtype).max)):
        raise ValueError(f"{key} has numbers too large for {dtype}. Use a float64 model.")


def _compare_activations(saved: dict[str, str], ours: dict[str, str]) -> None:
    for key in saved | ours:
        if saved.get(key) != ours.get(key):
            raise ValueError(
                f"The activation at position {key} is {saved.get(key)} in the file but "
                f"{ours.get(key)} in the model, so the outputs would differ. Use the saved "
                "activation, or pass check_activations=False."
            )
