"""Users' data, from lists, arrays or pandas tables, as checked arrays."""

from typing import Any

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.ops.arrays import Array, real_array


def numbers(x: Any, what: str = "Class labels") -> Array:
    """The numbers of a Value or of plain data, for uses that have no gradient."""
    return real_array(x._current_data() if isinstance(x, Value) else x, what)


def validation_samples(validation: Any, X: Any) -> tuple[Array, Array]:
    """The pair `validation` as arrays, checked against the training inputs X."""
    if not isinstance(validation, tuple | list) or len(validation) != 2:
        raise TypeError("validation must be a pair (X, y). datasets.train_test_split makes one.")
    ours, theirs = (list(getattr(table, "columns", [])) for table in (X, validation[0]))
    if ours and theirs and ours != theirs:
        raise ValueError(
            f"X has the columns {ours} but the validation data has {theirs}. "
            "Select the same columns, in the same order."
        )
    return samples(validation[0], validation[1], "validation ")


def samples(X: Any, y: Any, kind: str = "") -> tuple[Array, Array]:
    """Inputs and targets as arrays of finite numbers, with equally many rows."""
    X, y = _table(X, f"{kind}X"), _table(y, f"{kind}y")
    if len(X) != len(y):
        raise ValueError(
            f"{kind}X has {len(X)} rows but y has {len(y)}. Give one sample in each row, and one "
            "target for each sample."
        )
    return X, y


def _table(table: Any, name: str) -> Array:
    """The numbers of a list, an array or a pandas table, all finite."""
    columns = list(getattr(table, "columns", []))
    if columns:
        array = np.column_stack(
            [numbers(part, f"Column {c!r} of {name}") for c, part in table.items()]
        )
    else:
        array = numbers(table, name)
    if array.ndim == 0 or array.size == 0:
        raise ValueError(f"{name} has no rows. Give one sample in each row.")
    if not np.isfinite(array).all():
        place = tuple(np.argwhere(~np.isfinite(array))[0])
        column = f", column {(columns or range(array.shape[1]))[place[1]]!r}" if place[1:] else ""
        raise ValueError(
            f"{name} has {array[place]} in row {place[0]}{column} (counting from 0). "
            "Drop or fill the missing values first."
        )
    return array
