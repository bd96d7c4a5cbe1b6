"""`draw`: the graph behind a Value, or the neurons of a model."""

from collections.abc import Mapping
from typing import Any

from tinygrad_edu import core
from tinygrad_edu.engine import Value
from tinygrad_edu.nn import Module
from tinygrad_edu.printing import allow_symbols
from tinygrad_edu.viz.from_core import as_public
from tinygrad_edu.viz.graphs.diagram import Diagram
from tinygrad_edu.viz.models.network import draw_model
from tinygrad_edu.viz.style import type_name


def draw(
    value: Value | core.Value | Module, *, names: Mapping[str, Any] | None = None, **options: Any
) -> Any:
    """A `graphviz.Digraph`, which displays in a notebook. `.render("graph.svg")` saves it.

    Of a Value, it shows the graph, with values, gradients and local derivatives. A Value with no
    label is named after the variable that holds it, or after its key in `names`. `direction` is
    "LR" (left to right) or "TB" (top to bottom). `boxes` lists Modules, or classes of them, to show
    as one box each. `fold` puts like scalars or a Module's steps into one box, and `wrap` breaks a
    long graph into rows that fit a slide. Both happen by default where they are needed. If there
    are still more than `max_nodes=150` boxes, those nearest to the output are drawn.

    Of a model, it shows the neurons and weights, or with `style="blocks"` the forward and the
    backward pass. `max_neurons=16` and `max_layers` say where it begins to leave some out. A model
    that is no chain of dense layers gets a block for each of its parts.

    >>> picture = tg.draw(Value(2.0, label="w") * 3 + 1)
    """
    allow_symbols()
    if isinstance(value, Value | core.Value):
        root, variables, _ = as_public(value, names)
        return Diagram(root, variables, **options).picture()
    if isinstance(value, Module):
        return draw_model(value, **options)
    raise TypeError(
        f"draw takes a tg.Value, such as the loss, or an nn.Module, not {type_name(value)}."
    )
