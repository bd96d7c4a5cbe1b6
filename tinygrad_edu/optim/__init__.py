"""Optimizers: what to do with a gradient."""

from tinygrad_edu.optim.optimizers import SGD, Adam, Optimizer

__all__ = ["SGD", "Adam", "Optimizer"]
