"""From the classes as a file names them to the labels that a loss takes."""

import unicodedata
from typing import Any

import numpy as np

from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.tables.cells import FOR_MISSING

MARKS_OF_A_GAP = ("", "?", "nan", "None", "<NA>", "NaT")


def encode_labels(classes: Any) -> tuple[Array, Array]:
    """The names of the classes, sorted, and each sample's label: its position among those names.

    Spaces around a name do not count.

    >>> names, y = datasets.encode_labels(["red", "blue", "red "])
    >>> names.tolist(), y.tolist()
    (['blue', 'red'], [1, 0, 1])
    """
    cells = np.asarray(classes, dtype=object)
    if cells.shape[1:] not in ((), (1,)) or not cells.ndim:
        raise ValueError(f"The classes have shape {cells.shape}. Pass one column of them.")
    tidy = [_tidy(cell) if isinstance(cell, str) else cell for cell in cells.flat]
    spellings: dict[str, str] = {}
    for row, text in enumerate(map(str, tidy)):
        if text in MARKS_OF_A_GAP and not (text == "None" and tidy[row] == text):
            raise ValueError(f"The class is {text!r} in row {row} (counting from 0). {FOR_MISSING}")
        if (first := spellings.setdefault(text.casefold().rstrip(".,;"), text)) != text:
            raise ValueError(
                f"The class is {text!r} in row {row} (counting from 0), but {first!r} before. If "
                "they are one class, correct it, as with classes.str.lower(). If not, use "
                "np.unique(classes, return_inverse=True)."
            )
    return np.unique(tidy, return_inverse=True)


def _tidy(name: str) -> str:
    """Names that look alike on screen become equal."""
    return " ".join(unicodedata.normalize("NFKC", name).split())
