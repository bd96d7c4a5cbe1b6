"""Points, steps, partial marks, the table of mistakes, and Gradescope's file."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.exercises import solutions
from tinygrad_edu import exercises
from tinygrad_edu.exercises.__main__ import main

SHEET = """
from tinygrad_edu import exercises

@exercises.from_forward({"w": "n", "x": "n"}, points=3)
def dot(w, x):
    "A <b>dot</b> product."
    return w @ x

warm_up = exercises.get("relu_slope")
"""
RESULTS = {"a": "x, w", "b": "x, -w", "c": "x, -w", "d": "None, w", "e": "x.sum(), -w"}


@pytest.fixture(autouse=True)
def homework(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("week.py").write_text(SHEET)
    Path("in").mkdir()
    for name, results in RESULTS.items():
        Path(f"in/{name}.py").write_text(f"def dot(w, x):\n    return {results}\n")


def table(file):
    return list(csv.reader(Path(file).read_text("utf-8-sig").splitlines()))


@pytest.mark.parametrize(
    ("options", "totals"), [([], "3 0 0 0 0"), (["--partial"], "3 1.5 1.5 1.5 0")]
)
def test_points_are_earned(options, totals):
    main(["mark", "in", "--from", "week.py", "--csv", "marks.csv", *options])
    rows = table("marks.csv")[1:]
    assert [row[1] for row in rows] == [row[3] for row in rows] == totals.split()


def test_the_summary_begins_with_the_commonest_mistake_and_ends_with_blanks():
    main(["mark", "in", "--from", "week.py", "--summary", "mistakes.csv"])
    rows = table("mistakes.csv")
    assert rows[:2] == [["exercise", "kind", "students"], ["dot", "sign", "2"]]
    assert rows[-1] == ["relu_slope", "missing", "5"]


@pytest.mark.parametrize(("file", "score", "words"), [("a", 3, "passed"), ("b", 1.5, "negative")])
def test_gradescope_gets_a_test_for_each_exercise(file, score, words):
    main(["--from", "week.py", "check", f"in/{file}.py", "--partial", "--gradescope", "o/r.json"])
    results = json.loads(Path("o/r.json").read_text())
    assert [(t["score"], t["max_score"]) for t in results["tests"]] == [(score, 3), (0, 1)]
    assert words in results["tests"][0]["output"]
    assert results["test_name_format"] == results["test_output_format"] == "text"


def test_gradescope_is_told_of_a_file_that_is_not_there():
    assert main(["--from", "week.py", "check", "no.py", "--gradescope", "r.json"]) == 2
    results = json.loads(Path("r.json").read_text())
    assert "There is no file no.py" in results["output"]
    assert [test["score"] for test in results["tests"]] == [0, 0]


@pytest.mark.parametrize("points", [-1, "2", np.nan])
def test_points_are_a_number_from_zero_up(points):
    with pytest.raises(ValueError, match="must be a number from 0 up"):
        exercises.from_forward({"x": "n"}, points=points)(lambda x: x.sum())


def attention(dout, Q, K):
    """Attention."""
    S = Q @ K.T
    return np.sum(dout * tg.softmax(S).named("P"))


def in_steps(by):
    return exercises.from_forward({"dout": "T T", "Q": "T d", "K": "T d"}, by=by)(attention)


def attention_backward(dout, Q, K):
    P = np.exp(Q @ K.T) / np.exp(Q @ K.T).sum(axis=1, keepdims=True)
    dS = P * (dout - (dout * P).sum(axis=1, keepdims=True))
    return dout, dS, dS @ K


def with_a_wrong_sign(dout, Q, K):
    P = np.exp(Q @ K.T) / np.exp(Q @ K.T).sum(axis=1, keepdims=True)
    dS = P * (dout + (dout * P).sum(axis=1, keepdims=True))
    return dout, dS, dS @ K


def test_labels_and_variables_can_be_steps():
    assert in_steps("P S Q").check(attention_backward, seed=0)


def test_the_first_wrong_step_is_the_one_nearest_to_the_loss():
    result = in_steps("Q S P").check(lambda *inputs: with_a_wrong_sign(*inputs)[::-1], seed=0)
    assert result.mistake.message.startswith("dS is the first gradient that is wrong.")
    assert result.mistake.fix == "dS = P * (dout - (dout * P).sum(axis=1, keepdims=True))"


def test_each_right_step_earns_its_share():
    assert in_steps("P S Q").share_of(with_a_wrong_sign, 0) == 1 / 3


def test_an_exercise_with_a_judge_of_its_own_is_shared_too():
    def answer(dout, cache):
        dx, dW, db = solutions.layer_backward(dout, cache)
        return dx, 2 * dW, db

    assert exercises.get("layer_backward").share_of(answer, 0) == 2 / 3


def test_a_step_that_is_not_computed_is_refused_at_once():
    with pytest.raises(ValueError, match=r"computes no Z\. .*S, P"):
        in_steps("Z")


def test_a_label_that_several_values_have_is_refused():
    with pytest.raises(ValueError, match="Several Values are named h"):
        exercises.from_forward({"x": "n"}, by="h")(twice)


def twice(x):
    """Twice."""
    return x.tanh().named("h").tanh().named("h").sum()


@pytest.mark.parametrize("between", ["\n\nA net:\n", "\n\n", "\n"])
def test_formulas_keep_their_lines(between):
    def forward(x):
        return x.sum()

    forward.__doc__ = f"A title.{between}h = tanh(x)\nL += h ** 2"
    exercise = exercises.from_forward({"x": "n"})(forward)
    assert exercise.title == "A title"
    assert "\n    h = tanh(x)\n    L += h ** 2\n" in exercise.statement
