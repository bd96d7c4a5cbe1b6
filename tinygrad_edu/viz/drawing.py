"""`draw`: the graph behind a Value, or the neurons of a model."""

from typing import Any

from tinygrad_edu.engine import Value
from tinygrad_edu.nn import Module


def draw(subject: Value | Module, **options: Any) -> Any:
    """A `graphviz.Digraph`, which displays in a notebook. `.render("graph.svg")` saves it.

    For a Value it is the graph, with labels, values, gradients and local derivatives. A graph of
    more than `max_nodes=150` is folded, and `direction` is "LR" (left to right) or "TB".
    For a model it is the neurons and their weights.
    """
    if isinstance(subject, Value):
        from tinygrad_edu.viz import boxes

        return boxes.draw(subject, **options)
    if isinstance(subject, Module):
        from tinygrad_edu.viz.models import network

        return network.draw_model(subject, **options)
    raise TypeError(
        f"draw takes a Value, such as the loss, or an nn.Module, not {type(subject).__name__}."
    )
