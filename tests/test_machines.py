"""Students' own machines: other shells, missing wheels, and pipes that cannot hold Greek."""

import io
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from packaging.requirements import Requirement

import tinygrad_edu as tg
from tinygrad_edu import exercises, nn
from tinygrad_edu.__main__ import main

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def test_no_command_needs_a_newer_powershell():
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("notebooks/*.md")]
    blocks = [re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.DOTALL) for page in pages]
    assert blocks[0] and "&&" not in str(blocks)


@pytest.mark.parametrize(
    ("system", "machine", "python", "llvmlite", "has_graphviz"),
    [
        ("linux", "x86_64", "3.11", ["<any>"], True),
        ("win32", "AMD64", "3.14", ["<any>"], True),
        ("darwin", "arm64", "3.14", ["<any>"], True),
        ("darwin", "x86_64", "3.13", ["0.45"], True),
        ("darwin", "x86_64", "3.14", [], True),
        ("win32", "ARM64", "3.11", [], False),
        ("win32", "ARM64", "3.13", ["<any>"], False),
    ],
)
def test_only_wheels_that_exist_are_asked_for(system, machine, python, llvmlite, has_graphviz):
    here = {"sys_platform": system, "platform_machine": machine, "python_version": python}
    everything = sum(PROJECT["optional-dependencies"].values(), PROJECT["dependencies"])
    asked = [r for r in map(Requirement, everything) if not r.marker or r.marker.evaluate(here)]
    versions = [r.specifier for r in asked if r.name == "llvmlite"]
    assert ["<any>" if "0.50" in each else "0.45" for each in versions] == llvmlite
    assert any(r.name == "pygraphviz" for r in asked) == has_graphviz


def test_the_demonstration_runs_without_graphviz(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    monkeypatch.setenv("PATH", "")
    assert main(["--epochs", "1", "--out", str(tmp_path)]) == 0
    assert "needs Graphviz" in capsys.readouterr().out
    assert [file.name for file in tmp_path.iterdir()] == ["boundary.png"]


def network():
    return nn.half_squared_error(nn.MLP([2, 2], output="sigmoid", seed=0)([1.0, 2.0]), [0.0, 1.0])


def wrong_deltas():
    return tg.check.compare_deltas(nn.MLP([2, 2]), nn.cross_entropy, [[1, 2]], [0], [[[1, 1]]])


def forgot_tanh():
    return tg.gradcheck(lambda x: np.sum(np.tanh(x**2)), [0.5, 2.0], grad=lambda x: 2 * x)


@pytest.mark.parametrize(
    ("make", "spelled"),
    [
        (lambda: tg.explain(network()), "dL/d"),
        (lambda: tg.explain(network()).summary.backward, "delta"),
        (forgot_tanh, "dL/d"),
        (lambda: tg.Value(1.0, label="θ₁"), "theta1"),
        (lambda: nn.BatchNorm1d(2).parameters(), "gamma"),
        (lambda: forgot_tanh().mistake.derivation, "dL/d"),
        (lambda: exercises.get("relu_slope").check(lambda z: -1.0 * (z > 0), 0), "a - y"),
        (wrong_deltas, "delta"),
        (lambda: tg.optim.minimize(lambda w: w.sum(), [1.0], method="newton").reason, "grad L"),
    ],
)
def test_text_prints_into_a_windows_pipe(make, spelled, monkeypatch):
    pipe = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", pipe)
    print(made := make())
    assert spelled in pipe.buffer.getvalue().decode("cp1252")
    assert not str(made).isascii()  # The text itself stays exact, for files and pages.


def test_importing_leaves_the_streams_alone():
    program = (
        "import sys; from tinygrad_edu import *; import tinygrad_edu.playground.views; "
        "print(sys.stdout.errors)"
    )
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment).split() == [
        b"strict"
    ]
