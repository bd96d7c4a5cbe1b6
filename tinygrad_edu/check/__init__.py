"""Two independent ways to get a gradient, and a checker that holds any gradient against them."""

from tinygrad_edu.check.checker import gradcheck
from tinygrad_edu.check.delta import LayerTrace, backprop_by_hand
from tinygrad_edu.check.differences import finite_differences
from tinygrad_edu.check.report import Mistake, Report

__all__ = ["LayerTrace", "Mistake", "Report", "backprop_by_hand", "finite_differences", "gradcheck"]
