"""The course's examples."""

import numpy as np


def waves(x):
    return np.sin(2 * np.pi * x) + np.sin(6 * np.pi * x) / 2


def hills(x, y):
    return np.sin(2 * np.pi * x) * np.cos(2 * np.pi * y)


def step(x):
    return x > 0.37
