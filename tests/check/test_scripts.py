"""The check of a whole script: its command, its rules, and other people's programs."""

import json
import re
from pathlib import Path

import pytest

from tinygrad_edu import check
from tinygrad_edu.check.__main__ import main

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
MANUAL = (ROOT / "docs/guides/check-a-script.md").read_text("utf-8")
WRONG = re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1]
RIGHT = WRONG.replace("W2.T @ dZ2", "W2.T @ dZ2 * (1 - A1**2)")
# The start of a script that fits a line.
LINE = """import numpy as np
rng = np.random.default_rng(0)
X, y, w, b = rng.normal(size=(8, 3)), rng.normal(size=8), np.zeros(3), np.zeros(1)
"""


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(code, name="homework.py"):
        Path(name).write_text(re.sub(r" *# FAULT.*", "", code), "utf-8")
        return name

    return save


@pytest.mark.parametrize("page", ["README.md", "docs/guides/check-a-script.md"])
def test_the_command_prints_what_the_manual_shows(page, saved, capsys):
    shown = re.search(r"```console\n.*?\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert main([saved(WRONG)]) == 1
    assert set(shown[1].splitlines()) <= set(capsys.readouterr().out.splitlines())


def test_a_pass_names_its_weights_and_its_loss(saved, capsys):
    assert main([saved(RIGHT)]) == 0
    printed = capsys.readouterr().out
    assert "updates of W1 and W2" in printed and "the variable loss in line 11" in printed


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("x = (", "Line 1 of homework.py is not valid Python"),
        ("import numpy as np\nnp.ones(2) @ np.ones(3)", "Line 2 of homework.py"),
        ("print(1)", "No weights were found"),
    ],
)
def test_no_verdict_comes_with_its_reason(code, words, saved, capsys):
    assert main([saved(code)]) == 2
    assert words in capsys.readouterr().out


def test_a_missing_file_is_named(saved):
    with pytest.raises(check.CannotTell, match=r"no file nothing\.py"):
        check.gradcheck_script("nothing.py")


def test_the_script_is_quiet_and_stops_early(saved, capsys):
    noisy = "import matplotlib.pyplot as plt\nprint('hello')\nplt.plot([1]); plt.show()\n"
    endless = RIGHT.replace("range(100)", "range(10**12)") + "open('weights.txt', 'w')"
    assert check.gradcheck_script(saved(noisy + endless))
    assert not capsys.readouterr().out and [*Path().iterdir()] == [Path("homework.py")]


def test_a_script_cannot_overwrite_a_file(saved):
    saved("precious", "results.txt")
    assert check.gradcheck_script(saved("log = open('results.txt', 'w')\nlog.write('x')\n" + RIGHT))
    assert Path("results.txt").read_text() == "precious"


def test_a_fault_in_an_imported_file_is_found_there(saved):
    saved("def slope(a):\n    return 1 - a\n", "helpers.py")
    code = "from helpers import slope\n" + RIGHT.replace("(1 - A1**2)", "slope(A1)")
    mistake = check.gradcheck_script(saved(code)).mistake
    assert (Path(mistake.file).name, mistake.line) == ("helpers.py", 2)


def test_scalar_weights_on_an_array_of_data_are_held_to_the_scripts_own_loss(saved):
    code = """import numpy as np
x, y, w, b = np.array([1.0, 2.0, 3.0]), np.array([0.2, 0.5, 0.6]), -0.5, 1.5
for step in range(100):
    a = np.tanh(w * x + b)
    loss = np.sum((a - y) ** 2)
    dz = 2 * (a - y)
    w -= 0.1 * np.sum(dz * x)
    b -= 0.1 * np.sum(dz)
"""
    report = check.gradcheck_script(saved(code))
    assert "The loss is the variable loss in line 5" in report.coverage
    assert report.mistake.line == 6


def test_a_notebook_is_checked_by_its_cells(saved):
    pytest.importorskip("IPython")
    start, _, loop = WRONG.partition("for step")
    sources = ["%matplotlib inline\n!ls", start, "undefined_name", "%%time\nfor step" + loop]
    cells = [{"cell_type": "code", "source": source.splitlines(True)} for source in sources]
    report = check.gradcheck_script(saved(json.dumps({"cells": cells}), "homework.ipynb"))
    assert report.mistake.message.startswith("Line 9 of homework.ipynb, code cell 4:")


def test_a_standard_loss_can_be_named(saved):
    code = f"""{LINE}
for step in range(9):
    p = 1 / (1 + np.exp(-X @ w))
    w -= 0.1 * X.T @ (p - (y > 0))
"""
    assert check.gradcheck_script(saved(code), loss="binary_cross_entropy")
    assert not check.gradcheck_script(saved(code), loss="squared_error")


def test_a_loss_that_is_not_there_gives_no_verdict(saved):
    with pytest.raises(check.CannotTell, match="No loss called cost"):
        check.gradcheck_script(saved(RIGHT), loss="cost")


def test_explain_writes_the_equations_in_the_students_names(saved):
    assert main([saved(WRONG), "--explain", "page.html"]) == 1
    assert "A1 = tanh(Z1)" in Path("page.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("loop", "kind"),
    [
        ("w += 0.1 * X.T @ e; b += 0.1 * e.sum()", "sign"),
        ("w -= 0.1 * X.T @ e; b -= 0.1 * e.mean()", "scale"),
        ("w -= 0.1 * X.T @ e", "missing_update"),
        ("g += X.T @ e; w -= 0.1 * g; b -= 0.1 * e.sum()", "not_reset"),
    ],
)
def test_faults_in_the_update(loop, kind, saved):
    steps = "".join(f"    {line}\n" for line in ["e = X @ w + b - y", *loop.split("; ")])
    code = f"{LINE}g = np.zeros(3)\nfor step in range(9):\n{steps}"
    assert check.gradcheck_script(saved(code)).mistake.kind == kind


def test_momentum_must_go_on_in_the_same_direction(saved):
    code = f"""{LINE}v = 0
for step in range(9):
    v = X.T @ (X @ w - y) SIGN 0.9 * v
    w -= 0.01 * v
"""
    assert check.gradcheck_script(saved(code.replace("SIGN", "+")))
    mistake = check.gradcheck_script(saved(code.replace("SIGN", "-"))).mistake
    assert (mistake.kind, mistake.line) == ("sign", 6)


def test_a_step_is_not_failed_for_a_loss_that_was_only_guessed(saved):
    code = f"{LINE}for step in range(9):\n    w -= 0.01 * X.T @ np.arctan(X @ w - y)"
    with pytest.raises(check.CannotTell, match="--loss squared_error"):
        check.gradcheck_script(saved(code))


@pytest.mark.sweep
def test_a_gradient_is_not_taken_for_an_output():
    with pytest.raises(check.CannotTell, match="does not show that this is its loss"):
        check.gradcheck_script(ROOT / "benchmarks/scripts/tiled_softmax_assignment_right.py")


def test_adam_does_not_hide_a_factor_on_one_gradient(saved):
    code = f"""{LINE}vw = vb = 0
for step in range(9):
    e = X @ w + b - y
    dw, db = X.T @ e, FACTOR e.sum()
    vw, vb = 0.9 * vw + 0.1 * dw**2, 0.9 * vb + 0.1 * db**2
    w, b = w - 0.1 * dw / np.sqrt(vw + 1e-8), b - 0.1 * db / np.sqrt(vb + 1e-8)
"""
    assert "not its own formula" in str(check.gradcheck_script(saved(code.replace("FACTOR", ""))))
    assert not check.gradcheck_script(saved(code.replace("FACTOR", "0.8 *")))


FIRST = sorted((HERE / "scripts/first").glob("*_right.py"))
# Each of these has once had a wrong verdict, or none.
LATER = ["lstm_gradients_once", "softmax_assignment_once", "units_in_one_list", "gated_cell_once"]
LATER += ["cubic_lambdas_until_flat", "getters_setters_inertia", "logit_short_names"]
PAIRS = FIRST + [next(HERE.glob(f"scripts/*/{name}_right.py")) for name in LATER]
MENDED = ["dropout_shared_buffers", "film_ratings_factors", "penalty_skips_top_adam"]
PAIRS += [ROOT / f"benchmarks/scripts/{name}_right.py" for name in MENDED]


@pytest.mark.parametrize("path", PAIRS, ids=lambda path: path.stem)
@pytest.mark.sweep
def test_a_right_script_passes(path):
    assert check.gradcheck_script(path)


@pytest.mark.native("the speed for many searches")
@pytest.mark.sweep
def test_the_wrong_twins_fail_and_most_get_their_line(saved):
    firsts = []
    for right in FIRST:
        code = right.with_name(right.name.replace("_right", "")).read_text("utf-8")
        mistake = check.gradcheck_script(saved(code)).mistake
        firsts.append("# FAULT" in code.splitlines()[mistake.line - 1])
    assert sum(firsts) >= 0.75 * len(FIRST)


def reported(name):
    return check.gradcheck_script(HERE / "scripts" / "sixth" / f"{name}.py")


def test_an_output_is_not_called_the_loss():
    assert "∂L/∂s = ∂L/∂out · out · (1 − out)" in str(reported("one_neuron_while"))


def test_no_correction_rests_on_one_of_two_possible_losses():
    report = reported("auto_width_tuples")
    assert not report.mistake.correction and "or --loss squared_error" in str(report)


@pytest.mark.sweep
def test_one_edit_comes_before_factors_that_make_up_for_it():
    assert reported("mean_pool_lenet").mistake.fix.endswith("/ self.window**2")
