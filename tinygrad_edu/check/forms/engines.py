"""`gradcheck_engine`: a student's own micrograd, on expressions that grow until one goes wrong."""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from tinygrad_edu.check.line.explanation import Explanation
from tinygrad_edu.check.line.results import plain_mistake
from tinygrad_edu.check.line.trials import Case
from tinygrad_edu.check.mistake import Mistake
from tinygrad_edu.check.subject import Point, Subject, attempt
from tinygrad_edu.check.verdict.checker import RTOL, judged, passes_twice
from tinygrad_edu.check.verdict.entries import Verdict
from tinygrad_edu.check.verdict.findings import InputReport
from tinygrad_edu.check.verdict.report import Report
from tinygrad_edu.engine import Value
from tinygrad_edu.phrases import listed

# Each operation by its name, with the ways to write it. Those that the class lacks are skipped.
OPERATIONS = {
    "+": ["a + b", "a + 2.5", "2.5 + a"],
    "*": ["a * b", "a * 2.5", "2.5 * a"],
    "negation": ["-a"],
    "**": ["a**3", "m**2", "a**-1", "a**0.5", "a**b"],
    "-": ["a - b", "a - 2.5", "2.5 - a"],
    "/": ["a / b", "a / 2.5", "2.5 / a"],
    **{name: [f"a.{name}()"] for name in ("exp", "log", "sqrt", "sin", "cos", "softplus")},
    **{name: [f"a.{name}()", f"m.{name}()"] for name in ("tanh", "sigmoid", "relu", "abs")},
}
POINT = {"a": 0.7, "b": 1.9, "m": -1.3, "c": 1.6, "d": -0.4}
SHARING = [
    "v = a * b; v * v",
    "v = a * b; v + v * c",
    "v = a * b; v * c + v",
    "v = a * b; v * c + v * d",
    "v = a * b; w = v * c; (w * d + v) * w",
    "v = a * b; w = v * c; v * (w + w * d * v)",
]
MOST_AT_ONCE = 8
LOST = "The order of the backward pass is wrong, or it stops early: no gradient gets through"
TOO_EARLY = (
    "The order of the backward pass is wrong: a result that is used twice passes its gradient on "
    "too early, or more than once"
)
UPSTREAM = "A rule must multiply its local slope by the gradient of its result."
ADD_UP = "A value that is used twice gets the sum of two shares. Add each with +=."
ORDER = (
    "A value may pass its gradient on only once, and only after all its uses have added theirs. "
    "Sort the graph so that each value comes after its parents, and walk that list backwards."
)


class Expression:
    """A `text` to run on the student's class, and what is to blame if it is the first to fail."""

    def __init__(
        self, cls: type, text: str, kind: str = "", blame: str = "", cure: str = ""
    ) -> None:
        self.cls, self.text, self.kind, self.blame, self.cure = cls, text, kind, blame, cure
        self.names = [name for name in POINT if re.search(rf"\b{name}\b", text)]
        self.point = [POINT[name] for name in self.names]
        *steps, last = text.split("; ")
        self.function = eval(
            f"lambda {', '.join(self.names)}: [{', '.join([*steps, last])}][-1]".replace(
                " = ", " := "
            )
        )

    def value(self, *point: Any) -> float:
        return float(self.function(*(self.cls(float(x)) for x in point)).data)

    def gradients(self, *point: Any) -> Point:
        leaves = [self.cls(float(x)) for x in point]
        self.function(*leaves).backward()
        return [np.array(float(leaf.grad or 0)) for leaf in leaves]

    def exists(self) -> bool:
        """Whether the class has this operation. Any other error in it is the student's to see."""
        try:
            self.value(*self.point)
        except (TypeError, AttributeError, AssertionError, NotImplementedError):
            return False
        return True

    def subject(self) -> Subject:
        return Subject(self.value, self.point, self.names, self.gradients)


def gradcheck_engine(cls: type, *, rtol: float = RTOL) -> Report:
    """Check a scalar class with `.data`, `.grad` and `.backward()`, on the operations it has.

    A failure gives the smallest expression that shows it.

    >>> bool(check.gradcheck_engine(Value))
    True
    """
    one = attempt(cls, 1.0) if callable(cls) else None
    if not all(hasattr(one, member) for member in ("data", "grad", "backward")):
        raise TypeError(
            "gradcheck_engine takes a class, as in gradcheck_engine(Value). Value(1.0) must make "
            "a number with .data, .grad and .backward()."
        )
    known = {
        n: [t for t in texts if Expression(cls, t).exists()] for n, texts in OPERATIONS.items()
    }
    known = {name: texts for name, texts in known.items() if texts}
    if not known:
        raise TypeError(f"{type(one).__name__} has no operation to check. Begin with __add__.")
    expressions = [Expression(cls, *parts) for parts in _growing(known)]
    failed: list[tuple[Expression, Report]] = []
    passed = failed.copy()
    for each in expressions:
        value, true = each.value(*each.point), each.function(*map(Value, each.point)).item()
        if not failed and not math.isclose(value, true, rel_tol=1e-6):
            return _wrong_value(each, value, true)
        try:
            report = judged(each.subject(), rtol, np.inf)[0]
        except Exception as error:
            error.add_note(f"This happened in {each.text}.")
            raise
        # A gradient that gets through at all has not been lost by a wrong order.
        if each.blame == LOST and report.inputs[0].claimed:
            continue
        (passed if report else failed).append((each, report))
    report = (failed or passed[::-1])[0][1]
    report.source = "your engine"
    report.notes = [f"{len(expressions)} expressions were checked, with {listed(list(known), 20)}."]
    if failed:
        chosen = [*{each.blame: each for each, _ in failed[::-1]}.values()][-MOST_AT_ONCE:]
        chosen += [each for each, _ in passed[:: len(passed) // MOST_AT_ONCE + 1]]
        case = _together(chosen, expressions, rtol)
        report.diagnosis = Explanation(case, _named(*failed[0]))
    return report


def _at(expression: Expression) -> str:
    numbers = [f"{name} = {POINT[name]}" for name in expression.names]
    return f"{expression.text} at {listed(numbers)}"


def _wrong_value(expression: Expression, value: float, true: float) -> Report:
    finding = InputReport("result", (), np.array(value), {0: Verdict(False, true)}, False)
    report = Report("your engine", [finding], [])
    message = f"The forward pass is wrong: {_at(expression)} gives {value:.6g}, not {true:.6g}."
    report.diagnosis = Mistake("value", message)
    return report


def _named(expression: Expression, report: Report) -> Mistake:
    wrong = next(each for each in report.inputs if not each.passed)
    message = (
        f"{expression.blame}. The smallest expression that shows it is {_at(expression)}: "
        f"{wrong.name}.grad is {wrong.claimed:.6g}, and should be {wrong.measured:.6g}."
    )
    plain = plain_mistake(
        Case(expression.subject(), report.inputs, report.__bool__).trials, expression.names
    )
    kind = expression.kind or (plain.kind if plain else "unknown")
    return Mistake(kind, message, expression.cure)


def _together(chosen: list[Expression], expressions: list[Expression], rtol: float) -> Case:
    """Some expressions as one function, on which to look for the line. Each is one input of it."""

    def values(*points: Any) -> list[float]:
        return [each.value(*point) for each, point in zip(chosen, points, strict=True)]

    def gradients(*points: Any) -> Point:
        return [np.array(each.gradients(*x)) for each, x in zip(chosen, points, strict=True)]

    def passes() -> bool:
        return all(passes_twice(each.subject(), rtol, np.inf) for each in expressions)

    names = [each.text for each in chosen]
    subject = Subject(lambda *x: sum(values(*x)), [e.point for e in chosen], names, gradients)
    subject.summands = lambda points: [(value, 1.0) for value in values(*points)]
    return Case(subject, judged(subject, rtol, np.inf)[0].inputs, passes, builds_graphs=True)


def _growing(known: dict[str, list[str]]) -> Iterator[tuple[str, ...]]:
    """Each expression needs one thing more to be right than those before it.

    + and * go through all stages first, since the other operations may be built from them.
    """
    joins = [sign for sign in "*+" if f"a {sign} b" in known.get(sign, ())]
    for is_basic in True, False:
        own = [
            (n, text) for n, texts in known.items() for text in texts if (n in joins) == is_basic
        ]
        yield from ((text, "", f"The rule of {name} is wrong") for name, text in own)
        if not joins:
            continue
        join = joins[0]
        if is_basic:
            yield f"(a {join} b) {join} c", "order", LOST, ORDER
        for name, text in own:
            blame = f"The rule of {name} does not use the gradient that arrives"
            yield f"{_operand(text)} {join} c", "unknown", blame, UPSTREAM
        twice = [(name, text.replace("b", "a")) for name, text in own if " b" in text]
        twice += [
            (n, f"{_operand(t)} {join} {x}") for n, t in own for x in re.findall(r"\b[abm]\b", t)
        ]
        for name, text in twice:
            blame = f"The rule of {name} overwrites a gradient where it should add to it"
            yield text, "missing_path", blame, ADD_UP
        for text in SHARING if is_basic else ():
            signs: dict[int, Any] = str.maketrans("*+", join + joins[-1])
            yield text.translate(signs), "order", TOO_EARLY, ORDER


def _operand(text: str) -> str:
    return f"({text})" if " " in text else text
