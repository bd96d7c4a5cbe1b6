"""The picture of a model: a circle for each neuron, and a line for each weight."""

import itertools
import math
from typing import Any

from tinygrad_edu import nn
from tinygrad_edu.ops.arrays import whole_number
from tinygrad_edu.viz.models.blocks import draw_blocks
from tinygrad_edu.viz.models.layers import Layer, read_layers, shown
from tinygrad_edu.viz.models.parts import read_part
from tinygrad_edu.viz.models.sheet import FAINT, INPUT, NEURON, Sheet, indexed, paper_of, short
from tinygrad_edu.viz.models.single import draw_neuron
from tinygrad_edu.viz.models.stack import draw_stack
from tinygrad_edu.viz.style import SIZE

NUMBER_HEIGHT, TALLEST = 18, 560  # Weights get their numbers if the columns then stay this short.
Column = dict[int, tuple[str, float]]  # For each neuron that is drawn: its id and its y.


def draw_model(
    model: nn.Module,
    *,
    style: str = "neurons",
    max_neurons: int = 16,
    max_layers: int | None = None,
) -> Any:
    """The neurons and weights of `model`, or with `style="blocks"` its forward and backward pass.

    A layer of more than `max_neurons` shows its first and last ones. A model of more than
    `max_layers` (by default 7, or 4 as blocks) does the same with its layers. One that is not
    a chain of layers a = σ(W x + b) gets a block for each of its parts.
    """
    if style not in ("neurons", "blocks"):
        raise ValueError(f'style must be "neurons" or "blocks", not {style!r}.')
    if max_layers is None:
        max_layers = 4 if style == "blocks" else 7
    whole_number("max_neurons", max_neurons, least=3)
    whole_number("max_layers", max_layers, least=3)
    layers, notes = read_layers(whole := read_part(model))
    if not layers:
        return draw_stack(whole)
    if style == "blocks":
        return draw_blocks(layers, notes, max_layers)
    if len(layers) == len(layers[0].bias) == 1:
        return draw_neuron(layers[0], notes, max(3, max_neurons // 2))
    return _draw_network(layers, notes, max_neurons, max_layers)


def _draw_network(layers: list[Layer], notes: list[str], max_neurons: int, max_layers: int) -> Any:
    widths = [layers[0].weight.shape[1], *(len(layer.bias) for layer in layers)]
    numbers = shown(len(widths), max_layers + 1)  # Of the columns: 0 is the input.
    sample = max_neurons // 3 * 2 + 1  # A layer that is cut anyway reads better with fewer lines.
    rows = {
        n: shown(widths[n], sample if widths[n] > max_neurons else max_neurons)
        for n in numbers
        if n is not None
    }
    weights = {
        (n, i, j): float(layers[n - 1].weight[i, j])
        for n in rows
        for i, j in itertools.product(rows[n], rows.get(n - 1, []))
        if i is not None and j is not None
    }

    # Between two columns, the numbers stand in one stack, with `fan` of them for each neuron.
    fans = {n: min(len(rows[n]), len(rows[n - 1])) for n in rows if n - 1 in rows}
    tallest = max(map(len, rows.values()))
    pitch = max(60, NUMBER_HEIGHT * (max(fans.values()) + 1))
    has_numbers = tallest * pitch <= TALLEST and len(numbers) <= 5
    if has_numbers:
        gap, radius = max(220, 3 * pitch), 21
    else:
        pitch = max(38, min(60, TALLEST // tallest))
        gap, radius = max(140, min(260, 900 // (len(numbers) - 1))), 17
    sheet = Sheet(list(weights.values()), is_dense=not has_numbers)
    reach = (tallest - 1) * pitch / 2 + radius

    columns: dict[int, Column] = {}
    for place, n in enumerate(numbers):
        x = place * gap
        if n is None:
            sheet.text(x, 0, "· · ·", 28)
            sheet.text(x, 28, f"{_count(len(widths) - len(rows), 'layer')} left out", 13, FAINT)
            continue
        layer = layers[n - 1] if n else None
        _caption(sheet, x, -reach, layer, widths[n])
        columns[n] = _column(sheet, x, layer, rows[n], widths[n], pitch, radius)
    for i, (name, y) in columns[len(layers)].items():
        output = indexed("ŷ", i) if widths[-1] > 1 else "ŷ"
        sheet.line(name, sheet.text(x + radius + 46, y, output, radius - 4))

    for (n, i, j), weight in sorted(weights.items(), key=lambda item: _strength(item[1])):
        (tail, y0), (head, y1) = columns[n - 1][j], columns[n][i]
        sheet.weight(tail, head, weight)
        if has_numbers:
            # At this share of the way, the lines between two columns are evenly spaced.
            t = (fans[n] if fans[n] == len(rows[n - 1]) else 1) / (fans[n] + 1)
            spot = (numbers.index(n) - 1 + t) * gap, y0 + t * (y1 - y0)
            sheet.number(*spot, weight, 12)

    total = sum(layer.weight.size for layer in layers)
    folded = [f"Drawn: {len(weights):,} of {total:,} weights."] if len(weights) < total else []
    sheet.legend(x / 2, reach + 32)
    sheet.notes(x / 2, reach + 46, ["The number in a neuron is its bias.", *folded, *notes])
    return sheet.picture


def _column(
    sheet: Sheet,
    x: float,
    layer: Layer | None,
    rows: list[int | None],
    width: int,
    pitch: float,
    radius: int,
) -> Column:
    """The circles of a layer, or with None those of the input."""
    column = {}
    for row, i in enumerate(rows):
        y = (row - (len(rows) - 1) / 2) * pitch
        if i is None:
            sheet.text(x, y, f"{width - len(rows) + 1:,} more", 13, FAINT, "white")
        elif layer is None:
            column[i] = sheet.circle(x, y, indexed("x", i), radius, INPUT, radius - 4), y
        else:
            bias = float(layer.bias[i])
            fill, size = paper_of(bias, NEURON), max(SIZE, radius // 2 + 3)
            column[i] = sheet.circle(x, y, short(bias), radius, fill, size), y
    return column


def _caption(sheet: Sheet, x: float, top: float, layer: Layer | None, width: int) -> None:
    if layer is None:
        sheet.text(x, top - 56, "Input", 17)
        sheet.text(x, top - 36, _count(width, "value"), 13, FAINT)
        return
    sheet.text(x, top - 56, f"Layer {layer.number}", 17)
    sheet.text(x, top - 36, f"{_count(width, 'neuron')}, {layer.activation or 'linear'}", 13, FAINT)
    sheet.text(x, top - 19, f"{layer.weight_name}, {layer.bias_name or 'no bias'}", 13, FAINT)
    sheet.alarm(x, top - 80, layer.bad_count)


def _strength(weight: float) -> float:
    return math.inf if math.isnan(weight) else abs(weight)


def _count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
