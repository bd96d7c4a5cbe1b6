"""The core works alone, stays small, and is what the public Value is held to."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tinygrad_edu as tg
from tests.helpers import close, generators
from tinygrad_edu import core
from tinygrad_edu.engine.backward import backprop
from tinygrad_edu.engine.shares import share_of

FOLDER = Path(core.__file__).parent
ON_ENTRIES = [
    lambda a, b: a + b * 2,
    lambda a, b: 1 - a * b,
    lambda a, b: -a / (1 + b**2) - a**0,
    lambda a, b: 2 / (a.tanh() + 2) + b.relu(),
    lambda a, b: (a.tanh().exp() + b.tanh() ** 4).log(),
    lambda a, b: (a.tanh() + 2) ** b.tanh(),
]
ONES = np.ones((3, 3))
ON_TENSORS = [
    lambda a, b: (ONES * a).tanh() @ (b * ONES).T,
    lambda a, b: (a * ONES).sum(0) @ (b * ONES).tanh() + b.sum(),
    lambda a, b: ONES @ (a * ONES).sum(-1) + (b * ONES).sum(1).reshape(3, 1),
]
picks = st.integers(0, 100)


def programs(operations):
    return st.lists(st.tuples(st.sampled_from(operations), picks), min_size=1, max_size=8)


def run(program, leaves):
    results = list(leaves)
    for operation, i in program:
        results.append(operation(results[-1], results[i % len(results)]).tanh())
    return results[-1].sum() + results[len(results) // 2].sum()


@given(programs(ON_ENTRIES + ON_TENSORS), generators)
def test_the_core_and_the_public_value_agree(program, rng):
    point = [rng.normal(size=shape) for shape in [(3, 3), (3, 1), (3,), ()]]
    small, full = list(map(core.Value, point)), list(map(tg.Value, point))
    for leaves in small, full:
        run(program, leaves).backward()
    for ours, theirs in zip(small, full, strict=True):
        close(ours.grad, theirs.grad, 1e-9, 1e-12)


def without_short_cuts(root, seed):
    return core.backprop(root, seed, share_of, core.backward_order(root))


@given(programs(ON_ENTRIES * 3 + ON_TENSORS), generators)
def test_the_short_cut_for_scalars_gives_what_the_cores_loop_gives(program, rng):
    root = run(program, map(tg.Value, rng.normal(size=3)))
    quick, plain = backprop(root, np.float64(1)), without_short_cuts(root, np.float64(1))
    assert quick.keys() == plain.keys()
    for node, grad in plain.items():
        close(quick[node], grad, 0)


def test_the_short_cuts_for_tensors_do_too():
    x = tg.Value([0.5, -1.0])
    root = run([(ON_ENTRIES[i % 5], i) for i in range(50)], [x, x.detach()]).reshape(1)
    quick, plain = backprop(root, np.ones(1)), without_short_cuts(root, np.ones(1))
    close(quick[x], plain[x], 0)


def test_a_new_primitive_and_a_changed_leaf():
    sin = core.Op("sin", np.sin, lambda grad, out, x: grad * np.cos(x))
    x = core.Value([0.0, 1.0])
    y = sin(x).sum()
    x.data[1] = 5
    y.backward()
    close(x.grad, np.cos([0, 1]))
    with pytest.raises(ValueError, match="one number"):
        x.backward()
    with pytest.raises(TypeError, match="no rule"):
        core.Op("abs", np.abs)(x).sum().backward()
    with pytest.raises(TypeError, match="lose the gradient"):
        np.dot(x, x)
    with pytest.raises(ValueError, match="read-only"):
        x.exp().data[0] = 1


def test_a_rule_of_the_wrong_shape():
    flip = core.Op("flip", np.transpose, lambda grad, out, x: grad)
    with pytest.raises(ValueError, match=r"flip.*\(3, 1\) for shape \(1, 3\)"):
        flip(core.Value([[1, 2, 3]])).sum().backward()


@pytest.mark.native("subprocesses")
def test_a_copy_of_the_folder_works_alone(tmp_path):
    shutil.copytree(FOLDER, tmp_path / "mine")
    script = "import sys, mine; a = mine.Value(3); (a * a).backward(); print(a.grad, *sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()
    assert words[0] == "6.0" and "tinygrad_edu" not in words


def test_it_can_be_read_in_one_sitting():
    assert sum(len(file.read_bytes().splitlines()) for file in FOLDER.glob("*.py")) <= 400


def neuron(cls):
    w, b, x = cls([[1.0, -2.0]]), cls([0.5]), cls([[3.0], [1.0]], requires_grad=False)
    z = w @ x + b
    loss = ((z.tanh() - 1) ** 2).relu().T.sum(0).reshape(()) / 2
    return {"w": w, "b": b, "x": x, "z": z, "loss": loss}


@pytest.mark.parametrize("has_run", [False, True])
def test_it_is_drawn_and_explained_as_the_public_value_is(has_run):
    shown = []
    for names in neuron(core.Value), neuron(tg.Value):
        if has_run:
            names["loss"].backward()
        explanation = tg.explain(names["loss"], names=names, tangent={names["b"]: [1.0]})
        picture = tg.draw(names["loss"], names=names)
        shown.append((picture.source, str(explanation), str(explanation.trace)))
    assert shown[0] == shown[1]


def test_a_new_primitive_is_explained_in_the_callers_names():
    sin = core.Op("sin", np.sin, lambda grad, out, x: grad * np.cos(x))
    angle = core.Value(0.5)
    assert str(tg.explain(sin(angle)).summary["∂L/∂angle"]) == "∂L/∂angle = cos(angle)"


def test_it_passes_the_check_of_engines():
    assert tg.check.gradcheck_engine(core.Value)


@pytest.mark.parametrize(
    "column, cls, a, b", [(2, core.Value, 2.0, 3.0), (3, tg.Value, [2], [3]), (4, tg.Value, 2, 3)]
)
def test_the_steps_of_the_architecture_page_are_those_that_run(column, cls, a, b, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/explanations/architecture.md").read_text("utf-8")
    cells = [row.split("|")[column] for row in page.splitlines() if re.match(r"\| \d\.", row)]
    a, b, ran = cls(a), cls(b), {}

    def note(frame, event, arg):
        file, name = Path(frame.f_code.co_filename), frame.f_code.co_name
        is_comprehension = name.endswith(("comp>", "genexpr>"))
        if file.name == "freeing.py":  # In a browser, it runs whenever a Value is freed.
            return
        if event == "call" and file.is_relative_to(FOLDER.parent) and not is_comprehension:
            ran[f"{file.relative_to(FOLDER.parent).as_posix()}:{name}"] = None

    monkeypatch.setattr("tinygrad_edu.engine.backward.reviewers", [])  # As before nn is imported.
    sys.setprofile(note)
    try:
        (a * b).backward()
    finally:
        sys.setprofile(None)
    assert list(ran) == re.findall(r"`(\S+\.py:\S+?)`", " ".join(cells))
