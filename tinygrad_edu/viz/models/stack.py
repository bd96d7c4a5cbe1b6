"""Any model as blocks within blocks, with arrows where its parts make a chain."""

import itertools
from typing import Any

import numpy as np

from tinygrad_edu import nn
from tinygrad_edu.engine import Value
from tinygrad_edu.viz.models.parts import Part, is_our_layer, parameters_of
from tinygrad_edu.viz.models.sheet import ALARM, FAINT, NEURON, PARAMETER, Sheet
from tinygrad_edu.viz.style import as_label, name_of

IN_A_ROW, NARROW = 4, 32  # The most blocks in a row, and letters in a line.


def draw_stack(model: Part) -> Any:
    """A block for each part, with the count of its parameters."""
    note = "tg.draw(model(x)) shows shapes, and how the blocks without arrows are joined."
    rows = [_block(model), f'<font color="{FAINT}">{note}</font>']
    sheet = Sheet()
    sheet.node(0, 0, f"<{_table([[row] for row in rows])}>", shape="plain", fontsize=14)
    return sheet.picture


def _block(part: Part, names: tuple[str, ...] = ("",)) -> str:
    """It stands for one part under each of `names`, which are all alike."""
    arrays = [parameter.read() for parameter in parameters_of(part.thing)]
    size, bad = sum(map(np.size, arrays)), sum(np.sum(~np.isfinite(array)) for array in arrays)
    listed = ", ".join(filter(None, names if len(names) <= 4 else [names[0], "…", names[-1]]))
    lines = [f"<b>{as_label(listed, NARROW)}</b>"] if names[0].strip() else []
    lines.append(f"{len(names)} × " * (len(names) > 1) + as_label(_title(part.thing), NARROW))
    count = f"{size:,} parameter{'s' * (size > 1)}{' each' * (len(names) > 1)}"
    lines += [f'<font color="{FAINT}">{count}</font>'] * bool(size)
    lines += [f"<b>{bad:,} NaN or inf</b>"] * bool(bad)
    look = f'border="1" style="rounded" color="{FAINT}"'
    if part.inside:
        return _table([[" · ".join(lines)], *([row] for row in _rows(part))], look)
    fill = ALARM if bad else PARAMETER if size else NEURON
    return _table([["<br/>".join(lines)]], f'{look} bgcolor="{fill}"')


def _rows(part: Part) -> list[str]:
    """The blocks inside, to be read like text. One with blocks of its own has a row to itself."""
    rows: list[list[str]] = []
    room = 0
    for _, group in itertools.groupby(part.inside, _block):
        alike = list(group)
        need = IN_A_ROW if alike[0].inside else 1
        arrow = ['<font point-size="20">→</font>'] * (part.is_chain and bool(rows))
        if need > room:
            rows, room = [*rows, []], IN_A_ROW
        rows[-1] += [*arrow, _block(alike[0], tuple(each.name for each in alike))]
        room -= need
    return [_table([row]) for row in rows]


def _table(rows: list[list[str]], look: str = 'border="0"') -> str:
    cells = ("".join(f"<td>{cell}</td>" for cell in row) for row in rows)
    body = "".join(f"<tr>{row}</tr>" for row in cells)
    return f'<table cellborder="0" cellspacing="0" cellpadding="3" {look}>{body}</table>'


def _title(thing: Any) -> str:
    if isinstance(thing, Value):
        return f"shape {' × '.join(map(str, thing.shape))}" if thing.ndim else "scalar"
    return repr(thing) if isinstance(thing, nn.Module) and is_our_layer(thing) else name_of(thing)
