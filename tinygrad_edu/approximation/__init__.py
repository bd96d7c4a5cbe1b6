"""Universal approximation: ordinary `nn` models, constructed for a function of your own."""

from tinygrad_edu.approximation.deep import relu_net
from tinygrad_edu.approximation.error_plot import plot_errors
from tinygrad_edu.approximation.fit_plot import plot_fit
from tinygrad_edu.approximation.measuring import error
from tinygrad_edu.approximation.search import Approximation, within
from tinygrad_edu.approximation.trained import trained_like
from tinygrad_edu.approximation.wide import sigmoid_net, staircase

__all__ = [
    "Approximation",
    "error",
    "plot_errors",
    "plot_fit",
    "relu_net",
    "sigmoid_net",
    "staircase",
    "trained_like",
    "within",
]
