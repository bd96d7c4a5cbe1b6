"""An exercise: a statement, a stub, hints, and a judge that tries an answer on random inputs."""

import ast
import inspect
import secrets
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from tinygrad_edu.check import Mistake
from tinygrad_edu.exercises.answers import Answer, Rejected
from tinygrad_edu.exercises.display import Card, code, columns, paragraphs_of
from tinygrad_edu.exercises.inputs import Input, Trial, signed
from tinygrad_edu.exercises.results import Result
from tinygrad_edu.ops.arrays import whole_number
from tinygrad_edu.transforms import Function

Judge: TypeAlias = Callable[[Answer, Trial], Mistake | None]
Inputs: TypeAlias = Mapping[str, str | Input]

TRIALS = 5
BLANK = "raise NotImplementedError"


class Exercise(Card):
    """Displays as its statement and stub. `from_forward` and `from_reference` make one.

    The name is that of `source`, and its docstring gives the title and the statement. `returns`
    ends the statement, `start` is the body of the stub, and `points` is what it is worth.
    """

    def __init__(
        self,
        source: Function,
        inputs: Inputs,
        judge: Judge,
        *,
        hints: Sequence[str] = (),
        start: str = BLANK,
        returns: str = "",
        points: float = 1,
    ) -> None:
        self.name = source.__name__
        if not (isinstance(points, int | float | np.number) and 0 <= points < np.inf):
            raise ValueError(
                f"The points of {self.name} must be a number from 0 up, not {points!r}."
            )
        self.points = points
        if not (docstring := inspect.getdoc(source)):
            raise ValueError(f"{self.name} needs a docstring: a title, and then the statement.")
        title, *paragraphs = paragraphs_of(docstring)
        self.title = " ".join(title.split()).rstrip(".")
        self.inputs = {n: x if isinstance(x, Input) else signed(x) for n, x in inputs.items()}
        self.hints = [hints] if isinstance(hints, str) else list(hints)
        self.judge = judge
        self.latest: Result | None = None
        self.stub = f"def {self.name}({', '.join(inputs)}):\n{code(inspect.cleandoc(start))}"
        table = columns([(name, each.description) for name, each in self.inputs.items()])
        task = [*paragraphs, "You are given:" if table else "", table, returns]
        heading = f"{self.name}: {self.title}"
        self.task = Card(heading, *task)
        super().__init__(heading, *task, "Start from:", code(self.stub))

    @property
    def statement(self) -> str:
        """The task as text, without the stub."""
        return repr(self.task)

    def hint(self, level: int = 1) -> Card:
        """The hints up to `level`. The last one also corrects the answer that was checked last."""
        shown = self.hints[: whole_number("The level of a hint", level)]
        heading = f"{len(shown)} of {len(self.hints)} hints" if shown else "no hints"
        paragraphs = [f"{i}. {hint}" for i, hint in enumerate(shown, 1)]
        mistake = None if self.latest is None else self.latest.mistake
        if shown == self.hints and mistake and mistake.correction:
            paragraphs += ["For your own code:", code(mistake.correction)]
        return Card(f"{self.name}: {heading}", *paragraphs)

    def check(self, answer: Any, seed: int | None = None, *, explain: bool = True) -> Result:
        """Try the function `answer` on fresh random inputs, or on those that `seed` gives.

        `explain=False` saves the search for the cause of a wrong gradient.
        """
        self.latest = self._result(answer, chosen_seed(seed), explain)
        return self.latest

    def share_of(self, answer: Any, seed: int) -> float:
        """The fraction of the answer's gradients that are right in every trial."""
        verdicts: dict[str, bool] = {}
        for number in range(TRIALS):
            trial = Trial(self.inputs, seed, number, None)
            trial.verdicts = {}
            self._judged(answer, trial)
            if not trial.verdicts:  # It raised, or the exercise asks for no gradients.
                return 0.0
            verdicts |= {
                name: ok and verdicts.get(name, True) for name, ok in trial.verdicts.items()
            }
        return sum(verdicts.values()) / len(verdicts)

    def assert_correct(self, answer: Any, seed: int | None = None) -> None:
        """`check` for pytest and nbgrader: the feedback is the message of an AssertionError."""
        __tracebackhide__ = True
        if not (result := self.check(answer, seed)):
            raise AssertionError(repr(result))

    def _result(self, answer: Any, seed: int, explain: bool) -> Result:
        if answer is None:
            message = f"There is no function {self.name}."
            return Result(self.name, seed, Mistake("missing", message, "Start from the stub."))
        if _body(answer) == _body(self.stub):
            message = f"{self.name} is still the stub."
            return Result(self.name, seed, Mistake("not_started", message, "Edit its body."))
        passes = (lambda: bool(self._result(answer, seed, False))) if explain else None
        for number in range(TRIALS):
            trial = Trial(self.inputs, seed, number, passes)
            if mistake := self._judged(answer, trial):
                if explain and mistake.kind in ("raised", "shape") and len(trial.sizes) > 1:
                    square = Trial(self.inputs, seed, number, passes, square=True)
                    mistake = self._explained(mistake, answer, square)
                return Result(self.name, seed, mistake, trial.inputs)
        return Result(self.name, seed)

    def _judged(self, answer: Any, trial: Trial) -> Mistake | None:
        try:
            return self.judge(Answer(answer, self.name, trial.verdicts is not None), trial)
        except Rejected as rejection:
            return rejection.mistake
        except Exception as error:
            error.add_note(f"This is a fault in the exercise {self.name}, not in the answer.")
            raise

    def _explained(self, clash: Mistake, answer: Any, square: Trial) -> Mistake:
        """Shapes that clash leave no numbers to diagnose. With all sizes equal there are some."""
        cause = self._judged(answer, square)
        if cause is None:
            return clash.replace(cure="It works when all sizes are equal. Are two mixed up?")
        if cause.kind in ("raised", "shape", "unknown"):
            return clash
        if clash.kind == "shape" and cause.kind == "wrong_argument":
            cause = cause.replace(kind="shape")
        return cause.replace(message=f"{clash.message}\nWith all sizes equal:\n{cause.message}")


def from_judge(inputs: Inputs, **options: Any) -> Callable[[Judge], Exercise]:
    """Make an exercise from `judge(answer, trial)`, which returns a Mistake or None.

    >>> @exercises.from_judge({"x": ""})
    ... def larger(answer, trial):
    ...     "Return a number above x."
    ...     if not answer(trial.inputs) > trial.inputs["x"]:
    ...         return check.Mistake("too_small", "That is not above x.")
    >>> larger.check(lambda x: x + 1)
    larger: passed
    """
    require_shapes(inputs)
    return lambda judge: Exercise(judge, inputs, judge, **options)


def require_shapes(inputs: object) -> None:
    """A decorator without brackets gets the function here, and would make no exercise of it."""
    if not isinstance(inputs, Mapping):
        raise TypeError('Give the shape of each input first, as in @from_forward({"x": "n"}).')


def in_order_of(function: Function, inputs: Inputs) -> Inputs:
    """The inputs in the order of the function's parameters, which must be the same names."""
    names = list(inspect.signature(function).parameters)
    if set(names) != set(inputs):
        raise ValueError(
            f"{function.__name__} takes ({', '.join(names)}), but there are shapes for "
            f"({', '.join(inputs)}). Give one for each parameter."
        )
    return {name: inputs[name] for name in names}


def chosen_seed(seed: int | None) -> int:
    """A fresh seed is short, so that a student can type it to see a failure again."""
    return secrets.randbelow(10**6) if seed is None else whole_number("seed", seed, least=0)


def _body(function: Any) -> list[str] | None:
    """The statements of a function or of its text, whatever its layout and comments."""
    try:
        text = function if isinstance(function, str) else inspect.getsource(function)
        return [ast.dump(each) for each in ast.parse(textwrap.dedent(text)).body[0].body]  # type: ignore[attr-defined]
    except (OSError, TypeError, SyntaxError, AttributeError, IndexError):  # A lambda, or no source.
        return None
