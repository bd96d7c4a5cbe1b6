"""The package as it is started from outside."""

import os
import re
import subprocess
import sys

import pytest

import tinygrad_edu as tg
from tinygrad_edu.__main__ import main


def python(*arguments, cwd):
    """Run Python with no `dot`, or any other program, on the PATH."""
    env = {**os.environ, "PATH": "", "PYTHONPATH": os.path.dirname(tg.__path__[0])}
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=True)


def test_the_main_job(tmp_path):
    printed = python("-m", "tinygrad_edu", cwd=tmp_path).stdout
    assert float(re.search(r"Held-out accuracy: ([\d.]+)%", printed)[1]) >= 99
    gaps = [float(gap) for gap in re.findall(r" vs .*: +(\S+)", printed)]
    assert len(gaps) == 3 and gaps[0] < 1e-12 and max(gaps) < 1e-6
    (folder,) = tmp_path.iterdir()
    assert folder.name in printed
    assert "W3" in (folder / "graph.svg").read_text(encoding="utf-8")
    assert "δ1 = (W2ᵀ δ2) ⊙ tanh′(z1)" in (folder / "backprop.html").read_text(encoding="utf-8")
    for name in "graph.png", "boundary.png":
        assert (folder / name).read_bytes().startswith(b"\x89PNG")


def test_it_fails_if_the_gradients_disagree(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(tg.tanh, "rules", (lambda grad, out, x: grad,))
    assert main(["--epochs", "1", "--out", str(tmp_path)]) == 1
    assert "DISAGREE" in capsys.readouterr().out


@pytest.mark.parametrize(
    "arguments, status, text",
    [
        (["--help"], 0, "--epochs"),
        (["--epochs", "-1"], 2, "whole"),
        (["--out", __file__], 2, "folder"),
    ],
)
def test_options(arguments, status, text, capsys):
    with pytest.raises(SystemExit) as stop:
        main(arguments)
    assert stop.value.code == status and text in "".join(capsys.readouterr())


def test_only_numpy_is_imported(tmp_path):
    code = "import sys; from tinygrad_edu import *; print(*sys.modules)"
    loaded = set(python("-c", code, cwd=tmp_path).stdout.split())
    assert "numpy" in loaded and not loaded & {
        "graphviz",
        "pygraphviz",
        "matplotlib",
        "tqdm",
        "pandas",
    }
