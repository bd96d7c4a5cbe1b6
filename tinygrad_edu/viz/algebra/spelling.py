"""How names and numbers are written, as text and in LaTeX. Any label stays text."""

import re
import unicodedata

import numpy as np

from tinygrad_edu.ops.op import Data

MOST_ENTRIES = 12  # A larger tensor is given by its shape and its size.
PER_LAYER = "WbzaZAδ"  # A number after these letters is a layer, and goes on top.
PLAIN_NAME = re.compile(r"…|[^\W\d][\w.]*(\[[-\d, ]+\]|\(\w+\))?(_\w+)?")
ONE_LETTER = re.compile(r"([^\W\d_])([0-9]*)(?:\[([0-9, ]+)\])?(?:_([0-9]+))?")

# LaTeX has these only in mathematics, which is also where MathJax and KaTeX know the escapes.
SYMBOLS = {
    **{char: "\\" + char for char in "#$%&_{}"},
    **{char: "{" + char + "}" for char in "<>|"},
    "\\": r"\backslash{}",
    "^": r"{\wedge}",
    "~": r"{\sim}",
    "′": "{}'",
    "∂": r"\partial{}",
    "ŷ": r"\hat{y}",
    **{char: f"{{}}_{{{digit}}}" for digit, char in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{
        char: "\\" + unicodedata.name(char).split()[-1].lower().replace("lamda", "lambda") + "{}"
        for char in "αβγδεζηθικλμνξπρστυφχψω"
    },
    **{
        char: "\\" + unicodedata.name(char).split()[-1].title().replace("Lamda", "Lambda") + "{}"
        for char in "ΓΔΘΛΞΠΣΦΨΩ"
    },
}
_SYMBOL = re.compile(f"([{re.escape(''.join(SYMBOLS))}])")


def name_as_text(name: str, dotted: bool = False) -> str:
    """A name in a formula. One such as `a + b` is quoted, so that it reads as one thing.

    A tangent has a dot on its letter, as in ẋ1, or else is written d(name).
    """
    if dotted and ONE_LETTER.fullmatch(name):
        return unicodedata.normalize("NFC", f"{name[0]}\u0307") + name[1:]
    text = name if PLAIN_NAME.fullmatch(name) else f'"{name}"'
    return f"d({text})" if dotted else text


def words_as_latex(words: str) -> str:
    """Any text, for use inside mathematics."""
    parts = filter(None, _SYMBOL.split(words))
    return "".join(SYMBOLS.get(part) or rf"\text{{{part}}}" for part in parts)


def name_as_latex(name: str, dotted: bool = False) -> str:
    """W1 as W with a raised (1), x1 with a lowered 1, and a longer name as upright words."""
    match = ONE_LETTER.fullmatch(name)
    if not match:
        return words_as_latex(name_as_text(name, dotted))
    letter, number, entry, copy = match.groups("")
    if not number and (entry or copy):  # Else x[1] and x_1 would look like x1.
        return name_as_latex(letter, dotted) + words_as_latex(name[1:])
    above, below = (number, [entry, copy]) if letter in PER_LAYER else ("", [number, entry, copy])
    written = letter if letter.isascii() else words_as_latex(letter).removesuffix("{}")
    written = rf"\dot{{{written}}}" if dotted else written
    lowered = ",".join(filter(None, below))
    return written + (f"^{{({above})}}" if above else "") + (f"_{{{lowered}}}" if lowered else "")


def filling(numbers: Data) -> str:
    """`zeros(2, 3)` or `ones(2, 3)` if that is the whole tensor, and else nothing."""
    for word, number in ("zeros", 0), ("ones", 1):
        if np.ndim(numbers) and np.all(numbers == number):
            return f"{word}({', '.join(map(str, np.shape(numbers)))})"
    return ""


def as_constant(numbers: Data, digits: int) -> str:
    """The same as `in_figures`, except that 1.0000001 must not read as 1."""
    text = in_figures(numbers, digits)
    is_misleading = not np.ndim(numbers) and "." not in text and float(text) != numbers
    return in_figures(numbers, 12) if is_misleading else text


def in_figures(numbers: Data, digits: int = 4, most: int = MOST_ENTRIES) -> str:
    """A number or a small tensor written out, and a large one by its shape and its size."""
    array = np.asarray(numbers, float)
    if array.ndim == 0:
        return f"{array + 0:.{digits}g}"  # Adding 0 turns -0 into 0.
    if array.size <= most and len(array) <= most:
        return f"[{', '.join(in_figures(row, digits) for row in array)}]"
    shape = "×".join(map(str, array.shape))
    return f"[{shape} entries up to ±{np.abs(array).max(initial=0):.3g}]"
