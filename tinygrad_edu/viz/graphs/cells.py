"""The inside of a box and the label of an arrow, as Graphviz's HTML.

Its other kind of label, the record, would break on ordinary text such as `a|b`. Whatever a colour
says here, a word or a shape says too.
"""

import functools
import html
import re
import unicodedata
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from tinygrad_edu.ops.op import Data
from tinygrad_edu.optim.objective import length
from tinygrad_edu.viz.algebra.spelling import in_figures
from tinygrad_edu.viz.graphs.box import Box
from tinygrad_edu.viz.style import SIZE, as_label

INK, FAINT, LINE, GRADIENT = "#111111", "#555555", "#555555", "#a83200"
FILLS = {
    "parameter": "#c5dff6",
    "frozen": "#e6eff8",
    "input": "#cdebd8",
    "constant": "#eeeeee",
    "result": "#fdeccb",
}
FRAMES = {
    "parameter": 'border="2"',
    "frozen": 'border="1" style="dashed"',
    "input": 'border="1" style="rounded"',
    "constant": 'border="0" style="rounded"',
    "result": 'border="1"',
}
# The ink and the paper of each flag.
NOT_FINITE, ZERO, VANISHING = ("white", "#b00020"), ("white", "#555555"), (INK, "#ffe14d")
VANISHES_BELOW = 1e-6
MOST_ROWS, MOST_COLUMNS = 6, 4  # A larger tensor shows a summary in place of its entries.
MOST_BRIEF = 16  # Entries of a box in the stepper, where two must fit on a phone.
NARROW = 23  # The letters in one line of a small label.

Writer: TypeAlias = Callable[[Data, str], str]  # Writes numbers in some ink.


def label(box: Box, box_id: str, name: str, formula: str, grad: Data, is_brief: bool) -> str:
    """A heading, then the value, then the gradient if there is one."""
    data = np.asarray(box.array)
    has_entries = fits(data) and not (is_brief and data.size > MOST_BRIEF)
    written = _entries if has_entries else functools.partial(_span, digits=3)
    cells = {"value": _value_cell(f"{box_id}_value", data, written)}
    if grad is not None:
        cells["grad"] = _grad_cell(f"{box_id}_grad", np.asarray(grad), is_brief, written)
    captions = [_cell(_font(word, GRADIENT if word == "grad" else FAINT)) for word in cells]
    if grad is None and (_is_rounded(box) or data.ndim):
        rows = [[cells["value"].replace("<td", '<td colspan="2"', 1)]]
    elif data.ndim == 1 and fits(data):  # Column vectors, side by side.
        rows = [captions, list(cells.values())]
    else:
        rows = list(map(list, zip(captions, cells.values(), strict=True)))
    notes = [] if is_brief and has_entries else _notes(box)
    lines = _title(name, formula, 26 if is_brief else 60) + [_font(note, FAINT) for note in notes]
    return _framed(box, lines, rows, 2 if is_brief else 4)


def small_label(box: Box, box_id: str, name: str, formula: str, grad: Data) -> str:
    """The same in few lines, with the range of each tensor for its entries."""
    data, rows, name = np.asarray(box.array), [], as_label(name, NARROW)
    shape = _font("×".join(map(str, data.shape)), FAINT) if data.ndim else ""
    rows.append([_value_cell(f"{box_id}_value", data, _span)])
    if grad is not None:
        rows.append([_grad_cell(f"{box_id}_grad", np.asarray(grad), True, _span)])
    title = " ".join(filter(None, [f"<b>{name}</b>" if name else "", shape]))
    lines = [title, "= " * bool(name) + as_label(formula, NARROW) if formula else ""]
    return _framed(box, [line for line in lines if line] or [box.kind], rows, 1)


def size_of(label: str) -> tuple[float, float]:
    """At most how wide and high a small label is, in points."""
    lines = re.sub("<[^>]*>", "", re.sub("<br/>|</td>", "\n", label[1:-1])).split("\n")
    lines = [html.unescape(line) for line in lines if line]
    return SIZE * max(sum(map(_width, line)) for line in lines) + 8, SIZE * 1.15 * len(lines) + 8


def _width(letter: str) -> float:
    """In units of the font's size, for the widest of the usual fonts."""
    if letter in "MWmw@%" or unicodedata.east_asian_width(letter) in "WF":
        return 1.1
    return 0.42 if letter in "fijlrt.,:()[] -" else 0.86 if letter.isupper() else 0.68


def arrow_label(arrow_id: str, slope: Data | None, mark: str) -> str:
    """The local derivative and a mark such as "1st". Empty if there is neither."""
    rows = [[_cell(_font(mark, FAINT))]] if mark else []
    if slope is not None:
        rows.append([_findable(f"{arrow_id}_slope", _entries(np.asarray(slope), GRADIENT))])
    style = 'border="0" cellpadding="2"'
    return f"<{_table(rows, style)}>" if rows else ""


def _is_rounded(box: Box) -> bool:
    return "rounded" in FRAMES[box.kind]


def _framed(box: Box, heading: list[str], rows: list[list[str]], padding: int) -> str:
    # A filled heading would stick out of rounded corners, so such a box is filled all over.
    head, body = ("", FILLS[box.kind]) if _is_rounded(box) else (FILLS[box.kind], "white")
    room = f' colspan="{max(2, len(rows[0])) if padding > 1 else 1}" cellpadding="{padding + 1}"'
    top = [[_cell("<br/>".join(heading), head, room)]] if heading else []
    style = f'{FRAMES[box.kind]} color="{LINE}" bgcolor="{body}" cellpadding="{padding}"'
    return f"<{_table(top + rows, style)}>"


def _title(name: str, formula: str, width: int) -> list[str]:
    if name and formula and len(name + formula) < 14:
        return [f"<b>{as_label(name)}</b> = {as_label(formula)}"]
    lines = [f"<b>{as_label(name)}</b>"] if as_label(name) else []
    return lines + (["= " * bool(name) + as_label(formula, width)] if formula else [])


def _notes(box: Box) -> list[str]:
    notes = [] if box.op else [box.kind]
    if box.ndim:
        shape = " × ".join(map(str, np.shape(box.array)))
        notes.append(f"{shape} scalars" if len(box.nodes) > 1 else f"shape {shape}")
    if notes and not _is_rounded(box):  # The others are narrow.
        notes = [", ".join(notes)]
    if count := sum(leaf.size for leaf in box.hidden if leaf.is_parameter):
        notes.append(f"{count:,} parameter{'s' * (count > 1)} inside")
    elif box.inner and box.op is box.nodes[0].op:
        notes.append(f"{len(box.inner):,} more folded in")
    return notes


def _value_cell(cell_id: str, data: Data, written: Writer) -> str:
    if not np.isfinite(data).all():
        return _flagged(cell_id, written, data, _not_finite(data), *NOT_FINITE)
    return _findable(cell_id, written(data, INK))


def _grad_cell(cell_id: str, grad: Data, is_brief: bool, written: Writer) -> str:
    largest = np.abs(grad).max() if grad.size else 1.0
    if not np.isfinite(largest):
        return _flagged(cell_id, written, grad, _not_finite(grad), *NOT_FINITE)
    if largest == 0:
        return _flagged(cell_id, written, grad, "○ zero", *ZERO)
    summary = []
    if grad.size and not fits(grad) and not is_brief:
        summary = [f"norm {in_figures(length(grad), 3)}"]
    if largest < VANISHES_BELOW:
        return _flagged(cell_id, written, grad, "<br/>".join([*summary, "▼ vanishing"]), *VANISHING)
    if not is_brief and (zeros := grad.size - np.count_nonzero(grad)):
        summary.append(f"<b>○ {zeros:,} of {grad.size:,} zero</b>")
    lines = [written(grad, GRADIENT), *(_font(line, GRADIENT) for line in summary)]
    return _findable(cell_id, _stacked(lines))


def _not_finite(data: Data) -> str:
    nans = np.count_nonzero(np.isnan(data))
    count, word = (nans, "NaN") if nans else (np.count_nonzero(np.isinf(data)), "inf")
    return f"▲ {count:,} of {data.size:,} {word}" if data.ndim else "▲ not finite"


def _flagged(cell_id: str, written: Writer, data: Data, flag: str, ink: str, paper: str) -> str:
    lines = [written(data, ink), _font(f"<b>{flag}</b>", ink)]
    return _findable(cell_id, _stacked(lines), paper)


def fits(data: Data) -> bool:
    """Whether a tensor is small enough to show its entries."""
    rows, columns = (*data.shape, 1, 1)[:2]
    return bool(data.ndim <= 2 and 0 < rows <= MOST_ROWS and 0 < columns <= MOST_COLUMNS)


def _span(data: Data, ink: str, digits: int = 2) -> str:
    if data.size <= 1:
        return _font(in_figures(data.flat[0]) if data.size else "empty", ink)
    low = in_figures(np.fmin.reduce(data, axis=None), digits)  # Unlike min, fmin skips NaN.
    high = in_figures(np.fmax.reduce(data, axis=None), digits)
    return _font(f"all {low}" if low == high else f"{low} to {high}", ink)


def _entries(data: Data, ink: str) -> str:
    if data.ndim == 0:
        return _font(in_figures(data, 4), ink)
    columns = [
        "".join(f'{in_figures(entry, 3)}<br align="right"/>' for entry in column)
        for column in data.reshape(len(data), -1).T
    ]
    if len(columns) == 1:  # A table would be stretched, and its rows miss those beside it.
        return _font(columns[0], ink)
    row = [_cell(" " * bool(k)) + _cell(_font(column, ink)) for k, column in enumerate(columns)]
    return _table([row], 'border="0" cellpadding="1"')


def _font(text: str, ink: str) -> str:
    return f'<font color="{ink}">{text}</font>'


def _cell(text: str, paper: str = "", attributes: str = "") -> str:
    fill = f' bgcolor="{paper}"' if paper else ""
    return f"<td{fill}{attributes}>{text}</td>"


def _findable(cell_id: str, text: str, paper: str = "") -> str:
    room = ' width="56"' if cell_id.endswith("grad") else ""  # For the stepper's running sums.
    # Graphviz keeps the id of a cell only if it has a link or a tooltip, and puts "a_" before it.
    return _cell(text, paper, f' id="{cell_id}" tooltip=" " valign="top"{room}')


def _stacked(lines: list[str]) -> str:
    if len(lines) == 1:
        return lines[0]
    return _table([[_cell(line)] for line in lines], 'border="0" cellpadding="0"')


def _table(rows: list[list[str]], style: str) -> str:
    body = "".join(f"<tr>{''.join(row)}</tr>" for row in rows)
    return f'<table cellborder="0" cellspacing="0" {style}>{body}</table>'
