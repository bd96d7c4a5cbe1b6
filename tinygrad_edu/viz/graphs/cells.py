"""The inside of a box and the label of an arrow, as Graphviz's HTML.

Its other kind of label, the record, would break on ordinary text such as `a|b`. Whatever a colour
says here, a word or a shape says too.
"""

import numpy as np

from tinygrad_edu.ops.op import Data
from tinygrad_edu.optim.objective import length
from tinygrad_edu.viz.algebra.spelling import in_figures
from tinygrad_edu.viz.graphs.outline import Box
from tinygrad_edu.viz.style import as_text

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


def box_label(box: Box, box_id: str, formula: str, grad: Data | None) -> str:
    """A heading, then the value, then the gradient if there is one."""
    data = np.asarray(box.data)
    # A filled heading would stick out of rounded corners, so such a box is filled all over.
    head, body = ("", FILLS[box.kind]) if _is_rounded(box) else (FILLS[box.kind], "white")
    cells = {"value": _value_cell(f"{box_id}_value", data)}
    if grad is not None:
        cells["grad"] = _grad_cell(f"{box_id}_grad", np.asarray(grad))
    captions = [_cell(_font(word, GRADIENT if word == "grad" else FAINT, 10)) for word in cells]
    rows = [[_cell(_heading(box, formula, data), head, ' colspan="2" cellpadding="5"')]]
    if grad is None and (_is_rounded(box) or data.ndim):
        rows.append([cells["value"].replace("<td", '<td colspan="2"', 1)])
    elif data.ndim == 1 and _fits(data):  # Column vectors, side by side.
        rows += [captions, list(cells.values())]
    else:
        rows += map(list, zip(captions, cells.values(), strict=True))
    style = f'{FRAMES[box.kind]} color="{LINE}" bgcolor="{body}" cellpadding="4"'
    return f"<{_table(rows, style)}>"


def arrow_label(arrow_id: str, slope: Data | None, mark: str) -> str:
    """The local derivative and a mark such as "1st". Empty if there is neither."""
    rows = [[_cell(_font(mark, FAINT, 10))]] if mark else []
    if slope is not None:
        rows.append([_findable(f"{arrow_id}_slope", _entries(np.asarray(slope), GRADIENT, 11))])
    style = 'border="0" cellpadding="2"'
    return f"<{_table(rows, style)}>" if rows else ""


def _is_rounded(box: Box) -> bool:
    return "rounded" in FRAMES[box.kind]


def _heading(box: Box, formula: str, data: Data) -> str:
    name, bundle = as_text(box.bundle.name), box.bundle
    lines = [f"<b>{name}</b>"] if name else []
    if name and formula and len(bundle.name + formula) < 14:
        lines = [f"<b>{name}</b> = {as_text(formula)}"]
    elif formula:
        lines.append(as_text(f"= {formula}" if name else formula))
    notes = [] if box.kind == "result" else [box.kind]
    if data.ndim:
        shape = " × ".join(map(str, data.shape))
        notes.append(f"{shape} scalars" if len(bundle.nodes) > 1 else f"shape {shape}")
    if notes and not _is_rounded(box):  # The others are narrow.
        notes = [", ".join(notes)]
    if bundle.inner:
        notes.append(f"{len(bundle.inner):,} more folded in")
    return "<br/>".join(lines + [_font(note, FAINT, 10) for note in notes])


def _value_cell(cell_id: str, data: Data) -> str:
    if not np.isfinite(data).all():
        return _flagged(cell_id, data, _not_finite(data), *NOT_FINITE)
    return _findable(cell_id, _numbers(data, INK))


def _grad_cell(cell_id: str, grad: Data) -> str:
    largest = np.abs(grad).max() if grad.size else 1.0
    if not np.isfinite(largest):
        return _flagged(cell_id, grad, _not_finite(grad), *NOT_FINITE)
    if largest == 0:
        return _flagged(cell_id, grad, "○ zero", *ZERO)
    summary = []
    if grad.size and not _fits(grad):
        summary = [f"norm {in_figures(length(grad), 3)}"]
    if largest < VANISHES_BELOW:
        return _flagged(cell_id, grad, "<br/>".join([*summary, "▼ vanishing"]), *VANISHING)
    if zeros := grad.size - np.count_nonzero(grad):
        summary.append(f"<b>○ {zeros:,} of {grad.size:,} zero</b>")
    lines = [_numbers(grad, GRADIENT), *(_font(line, GRADIENT, 10) for line in summary)]
    return _findable(cell_id, _stacked(lines))


def _not_finite(data: Data) -> str:
    nans = np.count_nonzero(np.isnan(data))
    count, word = (nans, "NaN") if nans else (np.count_nonzero(np.isinf(data)), "inf")
    return f"▲ {count:,} of {data.size:,} {word}" if data.ndim else "▲ not finite"


def _flagged(cell_id: str, data: Data, flag: str, ink: str, paper: str) -> str:
    lines = [_numbers(data, ink), _font(f"<b>{flag}</b>", ink, 10)]
    return _findable(cell_id, _stacked(lines), paper)


def _fits(data: Data) -> bool:
    rows, columns = (*data.shape, 1, 1)[:2]
    return bool(data.ndim <= 2 and 0 < rows <= MOST_ROWS and 0 < columns <= MOST_COLUMNS)


def _numbers(data: Data, ink: str) -> str:
    if _fits(data):
        return _entries(data, ink, 12)
    if not data.size:
        return _font("empty", ink, 12)
    low = in_figures(np.fmin.reduce(data, axis=None), 3)  # Unlike min and max, these skip NaN.
    high = in_figures(np.fmax.reduce(data, axis=None), 3)
    return _font(f"all {low}" if low == high else f"{low} to {high}", ink, 12)


def _entries(data: Data, ink: str, size: int) -> str:
    if data.ndim == 0:
        return _font(in_figures(data, 4), ink, size)
    columns = [
        "".join(f'{in_figures(entry, 3)}<br align="right"/>' for entry in column)
        for column in data.reshape(len(data), -1).T
    ]
    if len(columns) == 1:  # A table would be stretched, and its rows miss those beside it.
        return _font(columns[0], ink, size)
    row = [_cell(_font(column, ink, size)) for column in columns]
    return _table([row], 'border="0" cellpadding="0"', gap=7)


def _font(html: str, ink: str, size: int) -> str:
    return f'<font color="{ink}" point-size="{size}">{html}</font>'


def _cell(html: str, paper: str = "", attributes: str = "") -> str:
    fill = f' bgcolor="{paper}"' if paper else ""
    return f"<td{fill}{attributes}>{html}</td>"


def _findable(cell_id: str, html: str, paper: str = "") -> str:
    room = ' width="46"' if cell_id.endswith("grad") else ""  # For the stepper's running sums.
    # Graphviz keeps the id of a cell only if it has a link or a tooltip, and puts "a_" before it.
    return _cell(html, paper, f' id="{cell_id}" tooltip=" " valign="top"{room}')


def _stacked(lines: list[str]) -> str:
    if len(lines) == 1:
        return lines[0]
    return _table([[_cell(line)] for line in lines], 'border="0" cellpadding="0"')


def _table(rows: list[list[str]], style: str, gap: int = 0) -> str:
    body = "".join(f"<tr>{''.join(row)}</tr>" for row in rows)
    return f'<table cellborder="0" cellspacing="{gap}" {style}>{body}</table>'
