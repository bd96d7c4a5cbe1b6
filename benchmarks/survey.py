"""Every public feature at a usual size and at ten times that, with its peak memory."""

from benchmarks import survey_features, survey_primitives, survey_training


def report():
    survey_features.report()
    survey_primitives.report()
    survey_training.report()
