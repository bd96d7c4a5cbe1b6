import signal

import pytest
from hypothesis import HealthCheck, settings

import tinygrad_edu as tg
from tests.helpers import IN_PYODIDE

if IN_PYODIDE:
    collect_ignore = ["check/real_mistakes.py"]  # It holds no tests, and imports SciPy.
else:
    import matplotlib

    matplotlib.use("Agg")
    # A shell's background job ignores Ctrl-C, and the tests that press it would never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def fresh_stream():
    """No test's random numbers depend on which tests ran before it."""
    tg.seed(0)


def pytest_runtest_setup(item):
    if IN_PYODIDE and (mark := item.get_closest_marker("native")):
        pytest.skip(f"Pyodide lacks {mark.args[0]}")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="a test that is skipped fails")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker("browser")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"--no-skips forbids this: {report.longrepr}"
    return report
