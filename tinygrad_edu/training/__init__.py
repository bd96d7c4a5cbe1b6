"""Training a model on data."""

from tinygrad_edu.training.history import History
from tinygrad_edu.training.loop import fit

__all__ = ["History", "fit"]
