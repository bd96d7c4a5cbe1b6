"""Pictures of graphs and models, and a backward pass that explains itself."""

from tinygrad_edu.viz.drawing import draw
from tinygrad_edu.viz.explaining.explanation import explain

__all__ = ["draw", "explain"]
