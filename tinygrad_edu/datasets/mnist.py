"""MNIST (LeCun, Cortes and Burges) and Fashion-MNIST, from their four IDX files.

An IDX file starts with the bytes 0, 0, 8 and its number of axes. Then comes each axis's length as
a big-endian 32-bit integer, and then one byte for each entry.
"""

import gzip
import itertools
import math
import os
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from tinygrad_edu.nn.layers import precision
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.phrases import first_few

NAMES = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)
SOURCES = (
    "https://github.com/cvdfoundation/mnist, or for Fashion-MNIST from "
    "https://github.com/zalandoresearch/fashion-mnist"
)
HEADS = {"images": b"\0\0\x08\x03", "labels": b"\0\0\x08\x01"}
ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".7z", ".rar")
GZIP_HEAD = b"\x1f\x8b"


def load_mnist(
    folder: str | os.PathLike[str], dtype: Any = np.float64
) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    """`(X_train, y_train), (X_test, y_test)` from the files in `folder`, gzipped or not.

    A row of X holds an image's 784 pixels, from 0 for the background to 1, and y holds labels from
    0 to 9. For a float32 model, `dtype=np.float32` halves the memory. Nothing is downloaded.

    >>> (X, y), (X_test, y_test) = datasets.load_mnist("mnist")  # Your folder with the four files.
    """
    dtype, paths = precision(dtype), _four_files(Path(folder).expanduser())
    return _samples(paths[0], paths[1], dtype), _samples(paths[2], paths[3], dtype)


def _four_files(folder: Path) -> list[Path]:
    home = _home(folder)
    found = {name: _copies(home, name) for name in NAMES}
    if missing := [f"{name}.gz" for name in NAMES if not found[name]]:
        problem = "lacks" if home.is_dir() else "is not a folder. Pass one that holds"
        raise FileNotFoundError(
            f"{home.absolute()} {problem} {', '.join(missing)} (gzipped or unpacked). "
            f"{_found_instead(home) or f'Download from {SOURCES}.'}"
        )
    return [copies[0] for copies in found.values()]


def _found_instead(home: Path) -> str | None:
    """What is there in place of the files, with the cure."""
    if home.is_file() and not home.name.endswith(ARCHIVES):
        return None
    entries = sorted(home.iterdir()) if home.is_dir() else [home] * home.is_file()
    below = [*entries, *itertools.islice(home.glob("*/*"), 200)]  # It may be a huge folder.
    whole = [str(p) for p in below if p.is_dir() and all(_copies(p, name) for name in NAMES)]
    if whole:
        return f"They are further down. Pass {' or '.join(whole)}."
    if archives := [path.name for path in entries if path.name.endswith(ARCHIVES)]:
        return f"If they are in the archive {first_few(archives)}, unpack it first."
    if names := [path.name for path in entries if not path.name.startswith(".")]:
        return f"It holds {first_few(names)}. Download the IDX files from {SOURCES}."
    return None


def _home(folder: Path) -> Path:
    """The one folder that all four files come from, since two data sets must not be mixed."""
    places = [folder, folder / "raw", *sorted(folder.glob("*/raw"))]  # torchvision uses MNIST/raw.
    homes = [place for place in places if any(_copies(place, name) for name in NAMES)]
    if len(homes) > 1 and folder not in homes:
        raise ValueError(
            f"{folder} holds several data sets. Pass one of: {', '.join(map(str, homes))}."
        )
    return homes[0] if homes else folder


def _copies(folder: Path, name: str) -> list[Path]:
    """The file in either spelling. Kaggle and 7-Zip put it in a folder that is named like it."""
    stems = name, name.replace("-idx", ".idx")
    spellings = [stem + ending for ending in (".gz", "") for stem in stems]
    paths = [folder / inner / spelling for inner in ("", *stems) for spelling in spellings]
    return [path for path in paths if path.is_file()]


def _samples(image_path: Path, label_path: Path, dtype: Any) -> tuple[Array, Array]:
    images, labels = _read_idx(image_path, "images"), _read_idx(label_path, "labels")
    if images.shape[1:] != (28, 28):
        raise _bad(image_path, f"holds images of shape {images.shape[1:]}, not (28, 28)")
    if np.any(labels > 9):
        raise _bad(label_path, f"holds the label {labels.max()}, but labels run from 0 to 9")
    if len(images) != len(labels):
        raise ValueError(
            f"{image_path} has {len(images):,} images but {label_path} has {len(labels):,} labels, "
            f"so they do not belong together. Download both again from {SOURCES}."
        )
    # Labels must not stay bytes, in which 0 - 1 is 255.
    return np.divide(images.reshape(-1, 784), 255, dtype=dtype), labels.astype(np.int64)


def _read_idx(path: Path, kind: str) -> Array:
    content = _unpacked(path)
    if not HEADS[kind].startswith(content[:4]):
        raise _bad(path, f"is not an IDX file of {kind}: {_describe(content)}")
    axes = HEADS[kind][-1]
    start = 4 + 4 * axes
    if len(content) < start:
        raise _bad(path, f"is cut off after {len(content)} bytes")
    shape = struct.unpack(f">{axes}I", content[4:start])
    size = start + math.prod(shape)  # Only a claim, so we set aside no memory for it.
    if len(content) != size:
        raise _bad(
            path,
            f"is {'cut off' if len(content) < size else 'too long'}: its header announces "
            f"{shape[0]:,} {kind} in {size:,} bytes, but it has {len(content):,}",
        )
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape)


def _unpacked(path: Path) -> bytes:
    content = path.read_bytes()
    if not content.startswith(GZIP_HEAD):  # The name cannot tell: browsers unpack and keep ".gz".
        return content
    try:
        return gzip.decompress(content)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise _bad(path, f"is cut off or damaged ({error})") from None


def _describe(content: bytes) -> str:
    """What a file is that has the right name but the wrong start."""
    for kind, head in HEADS.items():
        if content.startswith(head):
            return f"it holds {kind}"
    if b"<" in content[:8]:
        return "it is a web page, probably an error that was saved in place of the download"
    return f"it starts with {content[:24]!r}"


def _bad(path: Path, problem: str) -> ValueError:
    return ValueError(f"{path} {problem}. Delete it and download it again from {SOURCES}.")
