"""The faulty line in a student's own code: found, said truthfully, and with no harm done."""

import contextlib
import itertools
import logging
import math
import pickle
import random
import sys
from pathlib import Path

import numpy as np
import pytest

import tinygrad_edu as tg
from benchmarks import mistakes
from tests.check.programs import load
from tinygrad_edu import check
from tinygrad_edu.check.line import explanation

NEEDS_SCIPY = pytest.mark.native("SciPy, which the programs in REAL import")
REAL = Path(__file__).with_name("real_mistakes.py")
MORE = REAL.with_name("more_real_mistakes.py")
rng = np.random.default_rng(0)
X, Y, y = rng.normal(size=(3, 5)), rng.normal(size=(2, 5)), np.array([0, 1, 1, 0, 1])
W1, W2 = rng.normal(size=(4, 3)), rng.normal(size=(2, 4))

HOMEWORK = """\
def loss(W1, W2):
    Z1 = W1.dot(X)
    A1 = np.tanh(Z1)
    return np.sum((W2 @ A1 - Y) ** 2) / 2

def backward(W1, W2):
    A1 = np.tanh(W1 @ X)
    dZ2 = W2 @ A1 - Y
    dW2 = dZ2 @ A1.T
    dZ1 = W2.T @ dZ2
    dW1 = dZ1 @ X.T
    return dW1, dW2
"""
FIX = "dZ1 = (W2.T @ dZ2) * (1 - A1**2)"


def checked(source=HOMEWORK, name="homework.py", **given):
    program = load(source, name, np=np, X=X, Y=Y, y=y, **given)
    return tg.gradcheck(program["loss"], W1, W2, grad=program["backward"])


def with_line(line):
    return HOMEWORK.replace("    dW1 =", f"    {line}\n    dW1 =")


def test_the_note():
    report = checked()
    assert str(report).splitlines()[4:] == [
        "Line 10 of homework.py:  dZ1 = W2.T @ dZ2",
        "dZ2 and dW2 are right. dZ1 is the gradient by A1, not by Z1: "
        "the slope of tanh is missing.",
        "It has to go back through line 3:  A1 = np.tanh(Z1)",
        "The gradient is wrong for W1. It is right for W2.",
        "The chain rule gives  ∂L/∂Z1 = ∂L/∂A1 ⊙ (1 − A1^⊙2)",
        f"With  {FIX}  the whole check passes.",
    ]
    mistake = pickle.loads(pickle.dumps(report.mistake))
    assert (mistake.file, mistake.line, mistake.fix) == ("homework.py", 10, FIX)
    assert mistake.kind == "missing_derivative" and mistake.places[0] == ("homework.py", 10)
    assert "Line 10" in report.text(correction=False) and "A1**2" not in report.text(False)
    assert f"<code>{FIX}</code>" in report._repr_html_()


def test_a_notebooks_cell_goes_by_its_function():
    message = checked(name="/tmp/ipykernel_7/123.py").mistake.message
    assert message.startswith("Line 10 of the cell that defines backward:")


def test_a_correction_has_to_pass_what_else_is_required():
    report = checked()
    report.require(lambda: False)
    assert report.mistake.fix is None and "Hint" in report.mistake.message


def test_two_mistakes_at_once():
    mistake = checked(HOMEWORK.replace("dZ2 @ A1.T", "-dZ2 @ A1.T")).mistake
    assert {line for _, line in mistake.places[:2]} == {9, 10} and mistake.fix is None
    assert FIX in mistake.correction and "dW2 = dZ2 @ A1.T" in mistake.correction


@pytest.mark.parametrize(
    "path", [pytest.param(REAL, marks=NEEDS_SCIPY), MORE], ids=["first", "more"]
)
def test_the_real_programs_are_caught_and_their_corrections_pass(path):
    cases = mistakes.load(path.read_text("utf-8"), "real.py").values()
    assert [c["name"] for c in cases if mistakes.check(c, "wrong")] == []
    assert [c["name"] for c in cases if not mistakes.check(c, "right")] == []


@NEEDS_SCIPY
def test_the_faulty_line_of_a_real_program_comes_first():
    fixed = {"one_layer_sigmoid_twice", "maxpool_overlap_overwrites", "bias_mean_for_sum"}
    fixed |= {"relu_mask_always_true", "divides_by_feature_count", "rnn_carry_stays_zero"}
    scores = list(
        mistakes.scores(REAL, fixed | {"numpy_update_before_delta", "softmax_diagonal_only"})
    )
    assert len(scores) == 8 and [s.name for s in scores if s.rank != 1 or s.fix_fails] == []
    assert {s.name for s in scores if s.has_fix} == fixed


@pytest.mark.parametrize(
    "name, words",
    [
        ("neuron_objects_slope_at_output", "back * slope(unit.total)"),  # One slip, made twice.
        ("conv_width_padding_from_height", "pw = padding("),  # The call, and not its helper.
        ("cbow_mean_not_shared_out", "if averaged and context:"),
        ("engine_pushes_children_first", "moved"),
    ],
)
def test_of_several_corrections_the_likeliest_is_named(name, words):
    source = MORE.read_text("utf-8")
    mistake = mistakes.check(mistakes.load(source, "more.py")[name], "wrong").mistake
    assert "# FAULT" in source.splitlines()[mistake.line - 1] and words in mistake.correction
    assert len(mistake.places) == 3


def test_odd_edits_that_happen_to_work_give_way_to_the_first_wrong_value():
    case = mistakes.load(MORE.read_text("utf-8"), "more.py")["division_operation_both_rules"]
    mistake = mistakes.check(case, "wrong").mistake
    assert "return np.divide(g" in mistake.message and "Hint" in mistake.message
    assert not mistake.correction


SOFTMAX = """\
def loss(W, reg=0.5):
    e = np.exp(X.T @ W)
    p = e / e.sum(axis=1, keepdims=True)
    return -np.log(p[range(5), y]).sum() / 5 + reg * np.sum(W * W)

def backward(W, reg=0.5):
    N = len(y)
    p = np.exp(X.T @ W) / np.exp(X.T @ W).sum(axis=1, keepdims=True)
    p[range(5), y] -= 1
    dW = X @ p / N
    dW = dW + 2 * reg * W
    return dW
"""


@pytest.mark.parametrize("has_source", [True, False])
@pytest.mark.parametrize(
    "old, new, fix",
    [
        ("2 * reg", "reg", "dW = dW + 2 * reg * W"),
        ("p[range(5), y] -= 1", "pass", "p[range(5), y] -= 1; dW = X @ p / N"),
        ("X @ p / N", "X @ p", "dW = X @ p / N"),
    ],
)
def test_no_advice_that_does_not_fit(old, new, fix, has_source, request):
    program = load(SOFTMAX.replace(old, new), np=np, X=X, y=y)
    if not has_source:
        request.getfixturevalue("no_source")
    report = tg.gradcheck(program["loss"], W1[:2].T, grad=program["backward"])
    assert not any(words in str(report) for words in ("+=", "overwrites", "slope is", "derivative"))
    assert report.mistake.fix == (fix if has_source else None), report
    assert bool(report.mistake.places) == has_source


@NEEDS_SCIPY
def test_a_return_inside_a_loop_is_no_overwriting():
    case = mistakes.load(REAL.read_text("utf-8"), "real.py")["maxpool_return_inside_loop"]
    text = str(mistakes.check(case, "wrong"))
    assert "return d_image" in text and "inside the block" in text and "+=" not in text


def test_numbers_that_are_looked_up_have_no_line():
    numbers = np.array([0.3, -1.7, 0.9])
    mistake = tg.gradcheck(lambda x: np.prod(x.cumsum()), X[:, 0], grad=lambda x: numbers).mistake
    assert mistake.places == () and mistake.file is mistake.line is mistake.fix is None


def test_a_gradient_is_not_cured_by_changing_the_loss():
    source = (
        "def both(w):\n    gain = 2.0\n    out = gain * np.sin(w)\n    return out.sum(), np.cos(w)"
    )
    mistake = tg.gradcheck(load(source, np=np)["both"], X[0], grad=True).mistake
    assert mistake.line == 4 and "2 * np.cos(w)" in mistake.fix


def test_a_line_whose_edit_changes_the_loss_is_no_place():
    source = """if 1:
    def both(w):
        out = np.exp(w)
        out = out * 2
        loss = out.sum() / 2
        return loss, out
    """
    mistake = tg.gradcheck(load(source, np=np)["both"], X[0], grad=True).mistake
    assert mistake.places == (("homework.py", 6),)


def test_a_loss_that_would_be_another_on_values_goes_by_its_arrays():
    source = """if 1:
    def both(w):
        out = same = np.sin(w)
        same *= 2
        grad = np.cos(w)
        return out.sum(), grad
    """
    mistake = tg.gradcheck(load(source, np=np)["both"], X[0], grad=True).mistake
    assert mistake.fix == "grad = 2 * np.cos(w)"


def test_methods_with_super_private_names_and_slots():
    source = """if 1:
    class Base:
        __slots__ = ()
        def forward(self, x):
            return np.tanh(x)

    class Layer(Base):
        __slots__ = ("__out", "calls")
        def forward(self, x):
            self.calls = getattr(self, "calls", 0) + 1
            self.__out = super().forward(x)
            return self.__out
        @staticmethod
        def slope(a):
            return (1 -
                    a)
        def backward(self, dout):
            return dout * Layer.slope(self.__out)
    """
    layer = load(source, np=np)["Layer"]()
    mistake = check.gradcheck_layer(layer.forward, layer.backward, X).mistake
    assert mistake.line == 15 and "a**2" in mistake.fix and not hasattr(layer, "calls")


def test_the_search_waits_until_it_is_asked_for_and_sees_the_state_of_the_check(monkeypatch):
    program = load(HOMEWORK, np=np, X=X.copy(), Y=Y)
    with monkeypatch.context() as patch:
        patch.setattr(explanation, "find_line", None)
        report = tg.gradcheck(program["loss"], W1, W2, grad=program["backward"])
        assert not report
    program["X"][:], program["Y"] = 0, None
    assert report.mistake.fix == FIX and not program["X"].any() and program["Y"] is None


def test_nothing_is_printed_again(capsys, caplog):
    talk = "print('hi'); logging.warning('hi'); sys.stderr.write('hi')"
    report = checked(with_line(talk), logging=logging, sys=sys)
    capsys.readouterr(), caplog.clear()
    assert report.mistake.fix == FIX and capsys.readouterr() == ("", "") and not caplog.records


@pytest.mark.parametrize(
    "line",
    [
        "np.save(path, dZ1)",
        "path.write_text(str(dZ1))",
        "dZ1.tofile(path)",
        "(lambda f: (f.write(str(dZ1)), f.close()))(open(path, 'w'))",
    ],
)
def test_code_that_writes_a_file_is_searched_without_writing(line, tmp_path):
    path = tmp_path / "log.npy"
    report = checked(with_line(line), path=path)
    written = path.read_bytes()
    assert report.mistake.fix == FIX and path.read_bytes() == written


def test_the_numbers_still_name_the_mistake_of_such_code(tmp_path):
    path, source = tmp_path / "log", with_line("with open(path, 'a') as log: print(1, file=log)")
    report = checked(source.replace("W1.dot(X)", "W1 @ X"), path=path)
    assert report.mistake.kind == "missing_derivative" and path.read_text() == "1\n"


def test_an_edit_cannot_wake_code_that_writes_a_file(tmp_path):
    source = with_line("if len(dZ1) > 4: np.save(path, dZ1)").replace(
        "W2.T @ dZ2", "np.cbrt(W2.T @ dZ2)"
    )
    assert checked(source, path=tmp_path / "log.npy").mistake.places and not [*tmp_path.iterdir()]


def test_an_edit_that_loops_for_ever_is_stopped():
    loop = "k = 0\n    while k != 2:\n        k += 1\n        dZ1 = dZ1 * 1.0"
    assert "(1 - A1**2)" in checked(with_line(loop)).mistake.fix


CARELESS = """\
history, count = [], 0
def loss(w):
    return np.sum(np.tanh(w * data))

def backward(w):
    global count
    count += 1
    history.append(own.normal() + np.random.rand() + random.random())
    slope = data.copy()
    slope *= 1 - np.tanh(w * data)
    return slope
"""


def careless():
    program = load(CARELESS, np=np, random=random, data=X[0].copy(), own=np.random.default_rng(0))
    report = tg.gradcheck(program["loss"], X[1], grad=program["backward"])

    def state():
        generators = (
            random.getstate(),
            np.random.get_state(False),  # noqa: NPY002
            program["own"].bit_generator.state,
        )
        numbers = program["history"], program["count"], program["data"].tolist()
        return repr((generators, numbers, sys.stdout, logging.root.manager.disable)), program[
            "backward"
        ].__code__

    return report, state


def test_everything_is_as_it_was_after_the_search():
    report, state = careless()
    before = state()
    assert report.mistake.line == 10 and state() == before


# A `with` that is cut short as it begins is closed later, when its context is gone.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_everything_is_as_it_was_after_ctrl_c():
    report, state = careless()
    before, interrupted = state(), 0
    for due in (int(1.35**power) for power in range(8, 40)):
        lines = itertools.count()

        def press(frame, event, arg, lines=lines, due=due):
            if event == "line" and next(lines) == due:
                raise KeyboardInterrupt
            return press

        with contextlib.suppress(KeyboardInterrupt):
            try:
                sys.settrace(press)
                assert report.mistake.line
                break
            finally:
                sys.settrace(None)
        interrupted += 1
        assert state() == before, due
    assert interrupted > 20 and report.mistake.line == 10


def test_a_data_set_is_not_copied_and_is_writable_again():
    data = np.ones(2 * 10**6)
    report = checked(with_line("dZ1 = dZ1 * data[0]"), data=data)
    assert report.mistake.fix and data.flags.writeable and (data == 1).all()


def test_a_file_that_has_changed_since_it_ran_is_not_quoted():
    program = load(HOMEWORK, np=np, X=X, Y=Y)
    load(HOMEWORK.replace("W2.T @ dZ2", "2 * W2.T @ dZ2"))
    assert tg.gradcheck(program["loss"], W1, W2, grad=program["backward"]).mistake.places == ()


SYNTAX = '''\
import functools

def logged(function):
\t@functools.wraps(function)
\tdef wrapper(*args, **kwargs):
\t\treturn function(*args, **kwargs)
\treturn wrapper

squash = np.vectorize(lambda v: math.tanh(v))

@np.errstate(all="ignore")
def loss(W1, W2):
\treturn np.sum((W2 @ squash(W1 @ X) - Y) ** 2) / 2

@logged
def backward(*weights: "arrays", unused=lambda: None) -> tuple:
\t"""Its text has "é" and 'δ'."""
\tfrom math import pi
\tcount: int
\tfirst, *rest = weights
\tdef pairs():
\t\tnonlocal count
\t\tcount = 0
\t\tyield from enumerate(weights)
\ttry:
\t\twith np.errstate(over="raise"): A1 = squash(first @ X); name = f"{A1.shape!r:>{pi:.0f}}"
\texcept FloatingPointError as error:
\t\traise ValueError("too large") from error
\tfinally:
\t\tdel name
\tmatch {k: W for k, W in pairs()}:
\t\tcase {1: W2} if (δ := W2 @ A1 - Y) is not None:
\t\t\tassert δ.shape == Y.shape, "shape"
\t\t\tδ1 = W2.T @ \\
\t\t\t\tδ
\treturn δ1 @ X.T, δ @ A1.T
'''


def test_any_syntax():
    assert checked(SYNTAX, math=math).mistake.line == 34


def test_two_mistakes_in_one_line():
    source = """if 1:
    def f(x):
        return np.sum((x + np.tanh(W @ x)) ** 2) / 2
    def df(x):
        h = x + np.tanh(W @ x)
        delta = h * (1 - np.tanh(W @ x) ** 2)
        return W @ delta
    """
    program = load(source, np=np, W=X[:, :3])
    assert (
        tg.gradcheck(program["f"], X[:, 4], grad=program["df"]).mistake.fix
        == "return W.T @ delta + h"
    )


def test_a_missing_slope_of_single_numbers_is_no_constant_factor():
    source = """if 1:
    def f(w, b):
        z = w * 2 + b
        a = math.exp(z)
        return (a - 1) ** 2 / 2 + math.sin(b)
    def df(w, b):
        a = math.exp(w * 2 + b)
        dz = a - 1
        return dz * 2, dz + math.cos(b)
    """
    program = load(source, math=math)
    mistake = tg.gradcheck(program["f"], 0.3, 0.2, grad=program["df"]).mistake
    assert mistake.kind == "missing_derivative" and "the slope of exp is missing" in mistake.message
