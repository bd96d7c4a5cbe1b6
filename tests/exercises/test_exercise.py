"""Seeds, hints, display, and exercises of an instructor's own."""

import numpy as np
import pytest

from tests.exercises import solutions
from tinygrad_edu import exercises


def inputs_seen(seed):
    seen = []

    def answer(z):
        seen.append(z.tolist())
        return solutions.tanh_slope(z)

    return exercises.get("tanh_slope").check(answer, seed).seed, seen


def test_inputs_are_fresh_not_square_and_repeatable_from_the_seed(monkeypatch):
    fresh = iter([5, 6])
    monkeypatch.setattr("secrets.randbelow", lambda _: next(fresh))
    (seed, first), (_, second) = inputs_seen(None), inputs_seen(None)
    assert first != second
    assert inputs_seen(seed)[1] == first
    shapes = {np.shape(z) for z in first}
    assert len(shapes) > 1
    assert all(m != n for m, n in shapes)


def test_the_asserting_form_carries_the_feedback():
    exercise = exercises.get("tanh_slope")
    exercise.assert_correct(solutions.tanh_slope, seed=1)
    with pytest.raises(AssertionError, match=r"(?s)returns None.*seed 7"):
        exercise.assert_correct(lambda z: None, seed=7)


def test_hints_come_one_level_at_a_time():
    exercise = exercises.get(1)
    assert exercise.hint().paragraphs == [f"1. {exercise.hints[0]}"]
    assert "3 of 3 hints" in str(exercise.hint(9))
    with pytest.raises(ValueError, match="1 or more"):
        exercise.hint(0)


def test_feedback_shows_the_line_and_only_the_last_hint_corrects_it():
    def answer(z, y):
        a = 1 / (1 + np.exp(-z))
        delta = a - y
        return delta

    exercise = exercises.get("output_delta")
    result = exercise.check(answer, seed=0)
    assert result.mistake.line == answer.__code__.co_firstlineno + 2
    assert "\n    delta = a - y\n" in str(result)
    fix = result.mistake.fix
    shown = [result, result._repr_html_(), exercise.hint(2), exercise.hint(3)]
    assert [fix in str(each) for each in shown] == [False, False, False, True]
    exercise.check(solutions.output_delta)
    assert fix not in str(exercise.hint(3))


def test_step_by_step_feedback_blames_no_step_that_is_right():
    def answer(dout, x, gamma, eps):
        centred, spread = x - x.mean(axis=0), np.sqrt(x.var(axis=0) + eps)
        dvar = (dout * gamma * centred).sum(axis=0) * -0.5 / spread**3  # A mean here mends dx too.
        dcentred = dout * gamma / spread + dvar * 2 * centred
        dmean = -dcentred.sum(axis=0)
        return dout * gamma, dvar, dcentred, dmean, dcentred + dmean / len(x)

    mistake = exercises.get("batch_norm_steps").check(answer, seed=0).mistake
    assert mistake.message.startswith("dcentred is the first gradient that is wrong.")
    assert mistake.fix.startswith("dcentred =")
    assert "len(" in mistake.fix or "shape" in mistake.fix  # Not / 4, which fits only seed 0.


def test_text_stays_text_in_html():
    def answer(z):
        raise ValueError("<img src=x> `<b>`")

    result = exercises.get("tanh_slope").check(answer, seed=0)
    page = exercises.Summary([result])._repr_html_()
    assert "<img" not in page
    assert "&lt;img src=x&gt; <code>&lt;b&gt;</code>" in page


def fit(W, x, y):
    """A fit.

    L = sum(log(y) * (W @ x))
    """
    return np.sum(np.log(y) * (W @ x))


SHAPES = {"x": "n", "W": "m, n", "y": exercises.between(1, 2, "m")}


def test_a_forward_function_is_enough():
    exercise = exercises.from_forward(SHAPES, by="W")(fit)
    assert exercise.stub == "def fit(W, x, y):\n    raise NotImplementedError"
    assert "W  an array of shape (m, n)" in exercise.statement
    assert "no hints" in str(exercise.hint())
    assert exercise.check(lambda W, x, y: np.outer(np.log(y), x), seed=0)
    wrong = exercise.check(lambda W, x, y: np.outer(x, np.log(y)), seed=0)
    assert wrong.mistake.kind == "transposed"


@pytest.mark.parametrize(
    ("shapes", "by", "forward", "words"),
    [
        ({"W": "m n"}, "", fit, "one for each parameter"),
        (SHAPES, "V", fit, "must choose from"),
        (SHAPES | {"x": (3,)}, "", fit, "A shape is text"),
        ({"x": "n"}, "", lambda x: x, "needs a docstring"),
    ],
)
def test_a_bad_definition_is_refused(shapes, by, forward, words):
    with pytest.raises(ValueError, match=words):
        exercises.from_forward(shapes, by=by)(forward)


def test_a_broken_forward_is_not_blamed_on_the_student():
    exercise = exercises.from_forward(SHAPES | {"x": "k"})(fit)
    with pytest.raises(ValueError, match="fault in the exercise fit"):
        exercise.check(lambda W, x, y: (W, x, y), seed=0)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda w, v: (w + v, v @ v), None),
        (lambda w, v: [w + v, v @ v], None),
        (lambda w, v: (w + v, -v @ v), "The sign."),
        (lambda w, v: (w + v, v), "As its result 2, step returns shape"),
        (lambda w, v: (w - v, v @ v), "As its result 1, step gives"),
        (lambda w, v: w + v, "step returns 1 result(s), but the task asks for 2"),
    ],
)
def test_a_reference_may_have_several_results(answer, message):
    slip = exercises.Slip("sign", lambda right, w, v: (right[0], -right[1]), "The sign.")

    @exercises.from_reference({"w": "n", "v": "n"}, slips=[slip])
    def step(w, v):
        """A step."""
        return w + v, v @ v

    mistake = step.check(answer, seed=0).mistake
    assert mistake.message.startswith(message) if message else mistake is None
