"""Two independent ways to get a gradient, and a checker that holds any gradient against them.

Beside them stands `find_nan`, which says where a NaN or inf comes from.
"""

from tinygrad_edu.check.checker import gradcheck
from tinygrad_edu.check.delta import LayerTrace, backprop_by_hand
from tinygrad_edu.check.differences import finite_differences
from tinygrad_edu.check.mistake import Mistake
from tinygrad_edu.check.nans import Fault, find_nan
from tinygrad_edu.check.report import Report

__all__ = [
    "Fault",
    "LayerTrace",
    "Mistake",
    "Report",
    "backprop_by_hand",
    "find_nan",
    "finite_differences",
    "gradcheck",
]
