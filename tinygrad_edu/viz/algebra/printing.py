"""Write a Formula as text or as LaTeX, with only the brackets that it needs."""

import copy
import functools
import itertools
import operator
from collections.abc import Callable

import numpy as np

from tinygrad_edu.ops.elementwise import divide
from tinygrad_edu.ops.op import Op
from tinygrad_edu.ops.shapes import broadcast
from tinygrad_edu.viz.algebra import spelling
from tinygrad_edu.viz.algebra.formula import Formula, as_formula
from tinygrad_edu.viz.algebra.settings import as_given, as_typed, key_as_typed

# Where paths meet, any number of terms is added up.
sum_of_terms = Op("+", lambda *terms: functools.reduce(operator.add, terms))
only_if = Op("if", lambda formula, condition: formula)
MOST_TERMS = 12
LONGEST_LINE, LONGEST_CALL = 90, 20  # In letters. A longer line gives names to its longer calls.

# How tightly each kind of formula holds together.
BRANCH, LOGIC, COMPARISON, SUM, PRODUCT, MATRIX, FRACTION, POWER, WHOLE = range(9)

# Each form as text and as LaTeX, with its own tightness and then what it asks of each operand.
FORMS: dict[str, tuple[str, str, int, tuple[int, ...]]] = {
    "-": ("{} − {}", "{} - {}", SUM, (SUM, PRODUCT)),
    "neg": ("−{}", "-{}", SUM, (PRODUCT,)),
    "/": ("{} / {}", r"\frac{{{}}}{{{}}}", PRODUCT, (PRODUCT, POWER)),
    "//": ("⌊{} / {}⌋", r"\lfloor {} / {} \rfloor", WHOLE, (PRODUCT, POWER)),
    "%": ("({} mod {})", r"\left({} \bmod {}\right)", WHOLE, (POWER, POWER)),
    "**": ("{}^{}", "{{{}}}^{{{}}}", POWER, (WHOLE, WHOLE)),
    # On a matrix, W⁻¹, W², √W and A / W would read as matrix algebra. ⊙ and ⊘ say "each entry".
    "⊙**": ("{}^⊙{}", r"{{{}}}^{{\odot {}}}", POWER, (WHOLE, WHOLE)),
    "⊙sqrt": ("{}^⊙½", r"{{{}}}^{{\odot 1/2}}", POWER, (WHOLE,)),
    "⊙/": ("{} ⊘ {}", r"{} \oslash {}", PRODUCT, (FRACTION, FRACTION)),
    "⊙exp": ("exp⊙({})", r"\exp_{{\odot}}\left({}\right)", WHOLE, (BRANCH,)),
    "⊙log": ("log⊙({})", r"\log_{{\odot}}\left({}\right)", WHOLE, (BRANCH,)),
    "square": ("{}²", "{{{}}}^{{2}}", POWER, (WHOLE,)),
    "@": ("{} {}", r"{} \, {}", MATRIX, (MATRIX, FRACTION)),
    "inner": ("{}ᵀ {}", r"{{{}}}^{{\top}} {}", MATRIX, (WHOLE, FRACTION)),
    "outer": ("{} {}ᵀ", r"{} \, {{{}}}^{{\top}}", MATRIX, (FRACTION, WHOLE)),
    "T": ("{}ᵀ", r"{{{}}}^{{\top}}", POWER, (WHOLE,)),
    "Σ": ("Σ {}", r"\sum {}", SUM, (FRACTION,)),
    "Σ rows": ("Σ_rows {}", r"\sum_{{\text{{rows}}}} {}", SUM, (FRACTION,)),
    "half_square": ("½‖{}‖²", r"\tfrac{{1}}{{2}} \left\| {} \right\|^2", PRODUCT, (SUM,)),
    "⊙half_square": ("½‖{}‖²_F", r"\tfrac{{1}}{{2}} \left\| {} \right\|_F^2", PRODUCT, (SUM,)),
    "sqrt": ("√({})", r"\sqrt{{{}}}", FRACTION, (SUM,)),
    "| |": ("|{}|", r"\left|{}\right|", WHOLE, (SUM,)),
    "<": ("{} < {}", "{} < {}", COMPARISON, (SUM, SUM)),
    ">": ("{} > {}", "{} > {}", COMPARISON, (SUM, SUM)),
    "<=": ("{} ≤ {}", r"{} \le {}", COMPARISON, (SUM, SUM)),
    ">=": ("{} ≥ {}", r"{} \ge {}", COMPARISON, (SUM, SUM)),
    "==": ("{} = {}", "{} = {}", COMPARISON, (SUM, SUM)),
    "!=": ("{} ≠ {}", r"{} \ne {}", COMPARISON, (SUM, SUM)),
    "logical_and": ("{} and {}", r"{} \text{{ and }} {}", LOGIC, (COMPARISON, COMPARISON)),
    "logical_or": ("{} or {}", r"{} \text{{ or }} {}", LOGIC, (COMPARISON, COMPARISON)),
    "if": ("{} if {}", r"{} \text{{ if }} {}", BRANCH, (SUM, LOGIC)),
    "logical_not": ("not {}", r"\text{{not }} {}", LOGIC, (COMPARISON,)),
}
# LaTeX's own layout holds these operands together.
LAID_OUT = {"/": (SUM, SUM), "**": (WHOLE, SUM)}


class Printer:
    """Writes formulas in one notation. With `figures`, each name gives way to what that writes."""

    def __init__(
        self, figures: Callable[[Formula], str] | None = None, latex: bool = False
    ) -> None:
        self.latex, self.figures = latex, figures

    def __call__(self, f: Formula, least: int = BRANCH) -> str:
        """`f`, in brackets if it holds together less tightly than `least`."""
        written, tightness = self._write(f)
        if tightness >= least:
            return written
        # A condition among numbers counts as 1 where it holds, and else as 0.
        return self._bracket(written, "[]" if BRANCH < tightness < SUM else "()")

    def _bracket(self, written: str, pair: str = "()") -> str:
        left, right = (rf"\left{pair[0]}", rf"\right{pair[1]}") if self.latex else tuple(pair)
        return left + written + right

    def _words(self, words: str) -> str:
        return spelling.words_as_latex(words) if self.latex else words

    def _write(self, f: Formula) -> tuple[str, int]:
        if f.op is None:
            if self.figures and (f.label or f.ndim):
                return self.figures(f), SUM if not f.ndim and f.numbers < 0 else WHOLE
            return self._name(f) if f.label else self._constant(f)
        if f.op.name == "+":
            return self._sum(f.args), SUM
        if f.op is broadcast:
            return self._write(as_formula(f.args[0] * np.ones(f.shape)))
        form, args = _form_of(f)
        if not form:
            written, tightness = self._write(args[0])
            return (written, tightness) if tightness >= SUM else (self(args[0], SUM), WHOLE)
        if form == "*":
            return self._product(_factors(f)), PRODUCT
        if form not in FORMS or len(FORMS[form][3]) != len(args):
            return self._call(f), WHOLE
        text, latex, tightness, asks = FORMS[form]
        asks = LAID_OUT.get(form, asks) if self.latex else asks
        if form == "-" and _ends_open(args[0]):
            asks = (PRODUCT, PRODUCT)
        if tightness == LOGIC and args[0].op and args[0].op.name == form:
            asks = (LOGIC, *asks[1:])
        return (latex if self.latex else text).format(*map(self, args, asks)), tightness

    def _name(self, f: Formula) -> tuple[str, int]:
        spell = spelling.name_as_latex if self.latex else spelling.name_as_text
        if not f.by:
            return spell(f.label, f.dotted), WHOLE
        form = r"\frac{{\partial {}}}{{\partial {}}}" if self.latex else "∂{}/∂{}"
        return form.format(spell(f.label), spell(f.by)), FRACTION

    def _constant(self, f: Formula) -> tuple[str, int]:
        written = spelling.filling(f.numbers) or spelling.as_constant(f.numbers, 6)
        is_plain = f.ndim == 0 and written.lstrip("-").replace(".", "").isdecimal()
        return written if is_plain else self._words(written), SUM if written[0] == "-" else WHOLE

    def _sum(self, terms: tuple[Formula, ...]) -> str:
        shown = terms if len(terms) <= MOST_TERMS else terms[: MOST_TERMS // 2]
        minus = "-" if self.latex else "−"
        written = self._term(shown[0], len(terms) == 1)
        for count, term in enumerate(shown[1:], 2):
            part = self._term(term, count == len(terms))
            written += f" {minus} {part[1:]}" if part[0] in "-−" else f" + {part}"
        if len(shown) < len(terms):
            written += " + " + self._words(f"({len(terms) - len(shown):,} more terms)")
        return written

    def _term(self, f: Formula, is_last: bool) -> str:
        """Σ a + b would read as the sum of a + b."""
        return self._bracket(self(f, SUM)) if _ends_open(f) and not is_last else self(f, SUM)

    def _product(self, factors: list[Formula]) -> str:
        """Numbers first, then the tensors. Readers need the brackets in (W δ) ⊙ s."""
        numbers = [factor for factor in factors if not factor.ndim]
        tensors = [factor for factor in factors if factor.ndim]

        def write(factor: Formula) -> str:
            if self.latex and factor.op is divide:
                return self(factor)
            return self(factor, MATRIX if factor.ndim and len(tensors) == 1 else FRACTION)

        times, entrywise = (r" \cdot ", r" \odot ") if self.latex else (" · ", " ⊙ ")
        return times.join(filter(None, [*map(write, numbers), entrywise.join(map(write, tensors))]))

    def _call(self, f: Formula) -> str:
        """Any other operation as a function, with its settings."""
        op = f.primitive
        if "key" in f.settings and op.name in ("index", "scatter"):
            key = key_as_typed(f.settings, map(self, f.args[1:]), self._words)
            if op.name == "index":
                return self(f.args[0], WHOLE) + key
            shape = self._words(f"shape={f.shape}")
            return self._words("place") + self._bracket(f"{self(f.args[0])}, {key}, {shape}")
        args = as_given(op, f.args)
        # A bare `a = b` would read as a keyword.
        parts = [self(arg, SUM) for arg in args[:MOST_TERMS]]
        if len(args) > MOST_TERMS:
            parts.append(self._words(f"{len(args) - MOST_TERMS:,} more"))
        parts += [self._words(setting) for setting in as_typed(op, f.settings, f.args[0].ndim)]
        stem, prime, place = ("pow" if op.name == "**" else op.name).partition("′")
        name = self._words("σ" if stem == "sigmoid" else spelling.name_as_text(stem))
        if self.latex:
            name, prime = f"{{{name.removesuffix('{}')}}}", "'" * len(prime)
        return f"{name}{prime}{self._words(place)}{self._bracket(', '.join(parts))}"


def _factors(f: Formula) -> list[Formula]:
    form, args = _form_of(f)
    return [factor for arg in args for factor in _factors(arg)] if form == "*" else [f]


def _ends_open(f: Formula) -> bool:
    """Whether it ends in a Σ, which would swallow what follows."""
    form, args = _form_of(f)
    return form.startswith("Σ") or (form in ("+", "") and bool(args) and _ends_open(args[-1]))


def _reads_as_matrix_algebra(name: str, f: Formula) -> bool:
    """A power or a root does on any matrix. 1 / W, exp(W) and log(W) do if W is square."""
    if name not in ("**", "sqrt", "half_square", "/", "exp", "log"):
        return False
    shape = f.shape if name == "**" else f.args[-1].shape
    if len(shape) < 2 or min(shape[-2:]) < 2:
        return False
    return name in ("**", "sqrt", "half_square") or shape[-1] == shape[-2]


def _form_of(f: Formula) -> tuple[str, tuple[Formula, ...]]:
    """The form in which an operation is written, and the operands that show. "" is no sign."""
    if f.op is None:
        return "", ()
    name, args, first = f.op.name, f.args, f.args[0]
    if hasattr(f.op, "steps") and not (name == "outer" and all(arg.ndim == 1 for arg in args)):
        return "call", args  # It is made of several steps, and only shares its name with a form.
    if name == "astype" or (name == "reshape" and f.size == 1):
        return "", args
    if name == "gate" and first.is_number and first.numbers == 1:
        return "", args[1:]
    if name in ("*", "gate"):
        return "*", args
    if name == "logical_and" and args[1].is_number and args[1].numbers:
        return "", args
    if name == "**" and args[1].label == "T" and not args[1].by:  # x^T would be the transpose.
        return "pow", args
    if _reads_as_matrix_algebra(name, f):
        return "⊙" + name, args
    if name == "abs" and not f.ndim:  # Around a tensor, the bars would be a norm or a determinant.
        return "| |", args
    if name == "**" and args[-1].is_number and args[-1].numbers == 2:
        return "square", args[:1]
    if name == "@" and all(arg.ndim == 1 for arg in args):
        return "inner", args
    if name == "transpose" and f.ndim == 2:
        return "T", args
    if name == "sum" and len(f.settings.get("axis", ())) == first.ndim:
        return "Σ", args
    if name == "sum" and first.ndim == 2 and f.settings.get("axis") == (0,):
        return "Σ rows", args
    return name, args


as_text, as_latex = Printer(), Printer(latex=True)


def _has_call(f: Formula) -> bool:
    return any(arg.settings or _has_call(arg) for arg in f.args)


def abbreviated(f: Formula) -> tuple[Formula, list[tuple[Formula, Formula]]]:
    """A long formula with u1, u2 and so on in place of its calls, and what each stands for."""
    if not 8 < f.length < 100 or not _has_call(f) or len(as_text(f)) <= LONGEST_LINE:
        return f, []
    taken, parts = set(f.names()), dict[str, tuple[Formula, Formula]]()
    free = (name for number in itertools.count(1) if (name := f"u{number}") not in taken)

    def shortened(whole: Formula) -> Formula:
        if not whole.args:
            return whole
        part = copy.copy(whole)
        part.args = tuple(map(shortened, whole.args))
        if whole is f or not part.settings or len(text := as_text(part)) <= LONGEST_CALL:
            return part
        if text not in parts:
            parts[text] = Formula(part.numbers, next(free)), part
        return parts[text][0]

    return shortened(f), list(parts.values())
