"""Every public feature at a usual size and at ten times that, with its peak memory."""

import importlib


def report():
    # One at a time: once PyTorch is loaded, each garbage collection takes much longer.
    for part in "features", "primitives", "functions", "training":
        importlib.import_module(f"benchmarks.survey_{part}").report()
