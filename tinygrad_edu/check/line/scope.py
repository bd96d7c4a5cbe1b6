"""The student's variables at one moment of a run, and text that is put together from them."""

import ast
import functools
import inspect
import itertools
import math
import re
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np

from tinygrad_edu.check.line.suspects import Backward
from tinygrad_edu.check.recording.hooks import Site
from tinygrad_edu.check.recording.probe import Guard, Probe, Stop
from tinygrad_edu.engine import Value
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.state.code import is_users
from tinygrad_edu.state.snapshot import ABSENT
from tinygrad_edu.state.surroundings import LARGEST_COPY

MOST_TERMS, MOST_MEMBERS, LONGEST_AXIS = 90, 12, 3000
MIXTURE = np.random.default_rng(0).uniform(1, 2, 1000)
# Brackets that an edit adds are written with these, so that `tidy` can drop the needless ones.
OPEN, CLOSE = "⟦", "⟧"
SCALED = re.compile(
    r"(\+ )?‹(.*)›", re.DOTALL
)  # An expression times a factor that is to be fitted.


class Scope:
    """It is made inside the probe, while the student's function waits at `site`."""

    def __init__(self, backward: Backward, probe: Probe, site: Site, frame: Any) -> None:
        self.is_script = probe.students is None
        self.backward, self.probe, self.site = backward, probe, site
        self.own: dict[str, Any] = dict(frame.f_locals)
        while re.fullmatch("<(.*comp|genexpr)>", frame.f_code.co_name):
            frame = frame.f_back
            self.own = {**frame.f_locals, **self.own}
        self.variables = {**frame.f_globals, **self.own}
        self.value = functools.cache(self._value)

    def _value(self, text: str) -> Any:
        """What an expression gives here, or ABSENT if it fails."""
        source = f"({plain(text)})"
        try:
            if re.search(r"\b(if|and|or|lambda)\b", source):  # It may call what has never run.
                tree = ast.fix_missing_locations(Guard().visit(ast.parse(source, mode="eval")))
                return eval(self.probe.placed_in(compile(tree, "", "eval")), self.variables)
            return eval(source, self.variables)
        except (Exception, Stop):  # Most edits are wrong, and may fail in any way.
            return ABSENT

    def numbers(self, text: str) -> Array | None:
        return numbers_in(self.value(text))

    @functools.cached_property
    def _written(self) -> list[str]:
        """Each expression of the program that gave numbers, those of this function first."""
        here = self.site.statement.function
        found = [suspect for suspect in self.backward.results.values() if suspect.sights]
        found.sort(key=lambda x: (x.site.statement.function is not here, x.is_in_loss))
        texts = dict.fromkeys(text for suspect in found for text in suspect.site.parts[::-1])
        return [t for t in texts if len(t) < 60 and not re.search(r"\bpop|next\(|:=|random", t)]

    @functools.cached_property
    def _names(self) -> list[str]:
        names = [name for name in reversed(self.own) if name.isidentifier() and name.strip("_")]
        names = [name for name in names if not name.startswith("__")]
        return names + [text for text in self._written if text.isidentifier()]

    @functools.cached_property
    def held(self) -> list[str]:
        """The variables, and then their attributes and items."""
        members = (
            text for name in self._names for text in _members(name, self.variables.get(name))
        )
        return [*self._names, *members]

    @functools.cached_property
    def terms(self) -> dict[str, Array]:
        """The different numbers that can be written here, each in the plainest way."""
        names = self._names
        counts = [n for n in names if n in self.own and isinstance(self.own[n], int)][:4]
        rows = [n for n in names if isinstance(self.variables.get(n), list | dict)]
        items = [f"{name}[{count}]" for name in rows for count in counts][:MOST_MEMBERS]
        found: dict[Any, tuple[str, Array]] = {}
        for text in dict.fromkeys(
            [*names, *self._written[:30], *self.held, *items, *self._written]
        ):
            numbers = self.numbers(text) if len(found) < MOST_TERMS else None
            if numbers is not None and is_modest(numbers):
                # Two zeros, counts or settings may be equal by chance.
                is_telling = numbers.any() and (numbers.ndim or self.backward.labels.moves(numbers))
                key = contents(numbers) if is_telling else text
                found.setdefault(key, (bracketed(text), numbers))
        return dict(found.values())

    @functools.cached_property
    def fractions(self) -> dict[str, Array]:
        """The terms that are single floats."""
        return {t[1:-1]: x for t, x in self.terms.items() if not x.ndim and x.dtype.kind == "f"}

    @functools.cached_property
    def settings(self) -> set[str]:
        """The names of the fractions that do not depend on the inputs, such as `reg`."""
        return {text for text, x in self.fractions.items() if not self.backward.labels.moves(x)}

    def functions(self, count: int) -> list[str]:
        """The student's functions that can be called here with so many arguments."""
        return [text for text, needed in self._functions.items() if needed == count]

    @functools.cached_property
    def _functions(self) -> dict[str, int]:
        nodes = (node for site in self.backward.results for node in ast.walk(site.node))
        calls = [ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)]
        texts = dict.fromkeys([*self.own, *calls])
        own, found = getattr(self.site.statement.function.node, "name", ""), {}
        for text in texts:
            is_other = re.fullmatch(r"[\w.]+", text) and text.split(".")[-1] != own
            function = self.value(text) if is_other else None
            if hasattr(function, "__code__") and self.probe.allow(function) is function:
                parameters = inspect.signature(function).parameters.values()
                found[text] = sum(p.default is p.empty for p in parameters)
        return found

    def _is_weight(self, x: Array) -> bool:
        """A mean is over data. That a script's weight has as many rows would be chance."""
        weights = self.backward.recording.inputs if self.is_script else []
        return any(np.array_equal(x, weight.value) for weight in weights)

    def factors(self, factor: float) -> Iterator[str]:
        """Ways to write a positive factor times "{}", in the student's own terms if they can be."""
        scalars = {t: float(x) for t, x in self.terms.items() if not x.ndim and x not in (0, 1)}
        scalars |= {f"(1 - {t})": 1 - x for t, x in scalars.items() if 0 < x < 1 and "-" not in t}
        steps = [(f"{t} * {{}}", x) for t, x in scalars.items() if "{" not in t]
        areas = {f"{t}**2": x * x for t, x in scalars.items() if x > 1}  # As of a pooling window.
        for text, x in self.terms.items():
            if x.ndim and re.fullmatch(r"\W[\w.]+\W", text) and not self._is_weight(x):
                scalars |= {f"len({text})": len(x), f"{text}.shape[-1]": x.shape[-1]}
                scalars[f"{text}.size"] = x.size
        constants = [("{}", 1.0), ("2 * {}", 2.0), ("{} / 2", 0.5)]
        steps += [(f"{{}} / {t}", 1 / x) for t, x in (scalars | areas).items() if "{" not in t]
        for count in range(3):
            for parts in itertools.product(constants, *[steps] * count):
                if math.isclose(math.prod(x for _, x in parts), factor, rel_tol=1e-6):
                    yield functools.reduce(str.format, (form for form, _ in parts))
            # One count over another, such as epochs / len(X), fits only by chance.
            steps = [(form, x) for form, x in steps if not count or x < 2 or x % 1]
            is_whole = factor < 1 and math.isclose(1 / factor, round(1 / factor), rel_tol=1e-6)
            if count == 1 and (is_whole or float(f"{factor:.2g}") == float(f"{factor:.6g}")):
                yield f"{{}} / {1 / factor:.0f}" if is_whole else f"{factor:.2g} * {{}}"


def _members(name: str, thing: Any) -> Iterator[str]:
    if isinstance(thing, dict):
        yield from (f"{name}[{key!r}]" for key in itertools.islice(thing, MOST_MEMBERS))
    elif isinstance(thing, list | tuple) and not all(isinstance(x, float | int) for x in thing):
        yield from (f"{name}[{i}]" for i in range(min(len(thing), MOST_MEMBERS // 2)))
    elif is_users(type(thing)):
        yield from (f"{name}.{member}" for member in getattr(thing, "__dict__", ()))


def numbers_in(value: Any) -> Array | None:
    """The numbers of an array, a Value, a number or a list of floats. Anything else has none."""
    if isinstance(value, Value):
        value = value.read()
    elif isinstance(value, list) and value and all(isinstance(x, float) for x in value):
        value = np.array(value)
    if not isinstance(value, np.ndarray | np.generic | float | int):
        return None
    array = np.asarray(value)
    return array if array.dtype.kind in "fiub" and 0 < array.size <= LARGEST_COPY else None


def is_count(numbers: Array) -> bool:
    """Whether it is one whole number, such as an index."""
    return numbers.ndim == 0 and numbers.dtype.kind in "iu"


def contents(numbers: Array) -> Hashable:
    """The same for arrays that are equal but for rounding."""
    flat = numbers.flat[:: numbers.size // len(MIXTURE) + 1]
    return numbers.shape, f"{flat @ MIXTURE[: flat.size]:.9e}"


def is_modest(x: Array) -> bool:
    """Whether it cannot fill the memory, in an outer product or when it is taken for a size."""
    return bool(abs(x) <= LONGEST_AXIS) if is_count(x) else max(x.shape, default=0) <= LONGEST_AXIS


def bracketed(text: str) -> str:
    return f"{OPEN}{text}{CLOSE}"


def scaled(text: str) -> str:
    return f"‹{text}›"


def with_factor(text: str, form: str, is_negative: bool = False) -> str:
    """The text with its `scaled` part written in a form such as "2 * {}"."""

    def written(part: re.Match[str]) -> str:
        signs = ("+ ", "- ") if part[1] else ("", "-")
        return signs[is_negative] + form.format(part[2])

    return SCALED.sub(written, text)


def words_in(text: str) -> list[str]:
    """The names, numbers and operators, by which we measure the size of an edit."""
    return re.findall(r"[\w.]+|[-+*/@<>]?=|[-+*/@<>‹]", text)


def plain(text: str) -> str:
    """The text with ordinary brackets."""
    return text.replace(OPEN, "(").replace(CLOSE, ")")


def tidy(text: str) -> str:
    """The text without those of our brackets that change nothing."""

    def meaning(source: str) -> str:
        try:
            return ast.dump(ast.parse(plain(source)))
        except SyntaxError:
            return ""

    while pair := re.search(f"{OPEN}([^{OPEN}{CLOSE}]*){CLOSE}", text):
        before, inner, after = text[: pair.start()], pair[1], text[pair.end() :]
        is_clearer = _is_matrix_product(inner) and (before.endswith("* ") or after.startswith(" *"))
        is_needless = not is_clearer and meaning(before + inner + after) == meaning(text)
        if re.search(r"( \* |[^\w)\]⟧ ] ?-)$", before) and not re.match(r"[.\[]| ?\*\*| @", after):
            is_needless |= _is_product(inner)
        text = before + (inner if is_needless else f"({inner})") + after
    return text


def _is_matrix_product(text: str) -> bool:
    return isinstance(getattr(ast.parse(f"({text})", mode="eval").body, "op", None), ast.MatMult)


def _is_product(text: str) -> bool:
    """Whether a factor in front of it can do without brackets."""
    node = ast.parse(f"({text})", mode="eval").body
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div):
        node = node.left
    return isinstance(node, ast.Name | ast.Constant | ast.Call | ast.Attribute | ast.Subscript)


class Source:
    """A statement's text, in which expressions can be replaced."""

    def __init__(self, text: str, first_line: int) -> None:
        self.first_line = first_line
        self.bytes = text.encode()  # The parser counts bytes.
        self.starts = [0, *itertools.accumulate(map(len, self.bytes.splitlines(True)))]

    def of(self, node: Any, changes: Mapping[Any, str] = {}) -> str:
        """The text of a node, or of everything for None, with other texts for some nodes in it."""
        start, end = self._span(node) if node else (0, len(self.bytes))
        pieces = []
        for (a, b), new in sorted((self._span(old), new) for old, new in changes.items()):
            pieces += [self.bytes[start:a].decode(), new]
            start = b
        return "".join(pieces) + self.bytes[start:end].decode()

    def _span(self, node: Any) -> tuple[int, int]:
        first, last = (self.starts[n - self.first_line] for n in (node.lineno, node.end_lineno))
        return first + node.col_offset, last + node.end_col_offset
