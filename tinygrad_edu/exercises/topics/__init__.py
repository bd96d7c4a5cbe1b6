"""The built-in exercises, in the order of a course: that of TOPICS, and then of each file.

Statements and hints keep to ASCII, so a starter file survives any editor's choice of encoding.
"""

from importlib import import_module

from tinygrad_edu.exercises.sheet import Sheet, exercises_among

TOPICS = """
    scalars order slopes differences layers misprints batches networks
    primitive steps upstream convolutional scalar_engine sequences
"""
_modules = [import_module(f"{__name__}.{topic}") for topic in TOPICS.split()]
catalogue = Sheet(each for module in _modules for each in exercises_among(vars(module)))
