"""Pictures of graphs."""

from tinygrad_edu.viz.boxes import draw

__all__ = ["draw"]
