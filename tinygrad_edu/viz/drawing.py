"""`draw`: the graph behind a Value, or the neurons of a model."""

from typing import Any

from tinygrad_edu.engine import Value
from tinygrad_edu.nn import Module
from tinygrad_edu.viz.graphs.boxes import diagram
from tinygrad_edu.viz.models.network import draw_model


def draw(value: Value | Module, **options: Any) -> Any:
    """A `graphviz.Digraph`, which displays in a notebook. `.render("graph.svg")` saves it.

    Of a Value, it shows the graph, with labels, values, gradients and local derivatives.
    `direction` is "LR" (left to right) or "TB" (top to bottom). `fold` puts scalars that play the
    same part into one box, as happens by default to all but the smallest scalar networks. If there
    are still more than `max_nodes=150` boxes, those nearest to the output are drawn.

    Of a model, it shows the neurons and weights, or with `style="blocks"` the forward and the
    backward pass. `max_neurons=16` and `max_layers` say where it begins to leave some out.
    """
    if isinstance(value, Value):
        return diagram(value, **options).picture
    if isinstance(value, Module):
        return draw_model(value, **options)
    raise TypeError(
        f"draw takes a Value, such as the loss, or an nn.Module, not {type(value).__name__}."
    )
