"""How to take apart the data of Python, NumPy and pandas, and how to put it together again."""

import datetime
import decimal
import fractions
import re
import sys
from collections.abc import Callable
from operator import attrgetter
from typing import Any

import numpy as np

from tinygrad_edu.state.walk import package_of


def _pandas() -> Any:
    if "pandas" not in sys.modules:  # Loading never imports.
        raise ValueError("The file holds a pandas table. Import pandas before you load it.")
    return sys.modules["pandas"]


def _column(x: Any) -> tuple[Any, Any]:
    """The entries and the dtype."""
    entries = x.to_numpy() if isinstance(x.dtype, np.dtype) else list(x)
    return entries, x.dtype if x.dtype.name == "category" else str(x.dtype)


def _series(entries: Any, dtype: Any, index: Any = None, name: Any = None) -> Any:
    return _pandas().Series(entries, index, dtype, name)


def _frame(data: list[Any], index: Any, columns: Any) -> Any:
    numbered = {i: _series(*column) for i, column in enumerate(data)}
    return (
        _pandas().DataFrame(numbered, range(len(index))).set_axis(index).set_axis(columns, axis=1)
    )


# By package and class: a function that gives an object's ingredients, and one that takes them.
RECIPES: dict[str, tuple[Callable[[Any], Any], Callable[..., Any]]] = {
    "builtins.complex": (attrgetter("real", "imag"), complex),
    "builtins.bytes": (lambda x: [x.hex()], bytes.fromhex),
    "builtins.range": (attrgetter("start", "stop", "step"), range),
    "builtins.slice": (attrgetter("start", "stop", "step"), slice),
    "datetime.date": (lambda x: [x.isoformat()], datetime.date.fromisoformat),
    "datetime.datetime": (lambda x: [x.isoformat()], datetime.datetime.fromisoformat),
    "datetime.timedelta": (attrgetter("days", "seconds", "microseconds"), datetime.timedelta),
    "decimal.Decimal": (lambda x: [str(x)], decimal.Decimal),
    "fractions.Fraction": (lambda x: [str(x)], fractions.Fraction),
    "re.Pattern": (attrgetter("pattern", "flags"), re.compile),
    "numpy.dtype": (lambda x: [x.str], np.dtype),
    "numpy.type": (lambda x: [np.dtype(x).str], lambda name: np.dtype(name).type),
    "numpy.generic": (
        lambda x: (float(x) if x.dtype.kind == "f" else x.item(), x.dtype.str),
        lambda number, dtype: np.array(number, dtype)[()],
    ),
    "numpy.MaskedArray": (
        attrgetter("data", "mask", "fill_value"),
        lambda data, mask, fill: np.ma.array(data, mask=mask, fill_value=fill),
    ),
    "pandas.DataFrame": (lambda x: ([_column(c) for _, c in x.items()], *x.axes), _frame),
    "pandas.Series": (lambda x: (*_column(x), x.index, x.name), _series),
    "pandas.ExtensionArray": (_column, lambda *column: _series(*column).array),
    "pandas.Index": (
        lambda x: (list(x), _column(x)[1], x.name),
        lambda labels, dtype, name: _pandas().Index(labels, dtype, name=name, tupleize_cols=False),
    ),
    "pandas.MultiIndex": (
        lambda x: [x.get_level_values(i) for i in range(x.nlevels)],
        lambda *levels: _pandas().MultiIndex.from_arrays(levels),
    ),
    "pandas.CategoricalDtype": (
        attrgetter("categories", "ordered"),
        lambda *parts: _pandas().CategoricalDtype(*parts),
    ),
    "pandas.Interval": (attrgetter("left", "right", "closed"), lambda *x: _pandas().Interval(*x)),
    "pandas.Timestamp": (lambda x: [x.isoformat()], lambda text: _pandas().Timestamp(text)),
    "pandas.Period": (lambda x: (str(x), x.freqstr), lambda *parts: _pandas().Period(*parts)),
    "pandas.NAType": (lambda x: [], lambda: _pandas().NA),
    "pandas.NaTType": (lambda x: [], lambda: _pandas().NaT),
}


def recipe_for(thing: Any) -> str | None:
    """The name of the recipe for its class, or for the nearest base class that has one."""
    if isinstance(thing, type):
        return "numpy.type" if thing in np.sctypeDict.values() else None
    if isinstance(thing, np.generic):
        return "numpy.generic"
    names = (f"{package_of(kind)}.{kind.__name__}" for kind in type(thing).__mro__)
    return next((name for name in names if name in RECIPES), None)
