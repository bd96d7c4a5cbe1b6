"""The formula at the top of a box, such as `W1 x + b1`. Its operators are Python's."""

from collections.abc import Mapping

import numpy as np

from tinygrad_edu.engine.node import Node
from tinygrad_edu.ops.elementwise import add, identity
from tinygrad_edu.ops.indexing import gather
from tinygrad_edu.ops.linalg import linear
from tinygrad_edu.ops.op import Data, Op, Settings
from tinygrad_edu.ops.shapes import stack_op
from tinygrad_edu.viz.algebra.settings import as_given, as_typed, key_as_typed
from tinygrad_edu.viz.algebra.spelling import as_constant, filling
from tinygrad_edu.viz.graphs.box import Box
from tinygrad_edu.viz.graphs.composite import Composite
from tinygrad_edu.viz.graphs.on_arrays import on_arrays
from tinygrad_edu.viz.graphs.outline import MOST_PARALLEL, Arrow

# How tightly each operator binds.
INFIX = {"+": 1, "-": 1, "*": 2, "/": 2, "@": 2, "//": 2, "%": 2, "**": 4}
SIGN, WHOLE = 3, 5
COMMUTATIVE = {"+", "*", "maximum", "minimum"}
UNNAMED = "•"
ORDINALS = "1st", "2nd", "3rd", "4th"
LONGEST_NAME = 16  # A longer one is not repeated in the formulas that use it.

Term = tuple[str, int]  # Some text, and how tightly it holds together.


def formula(
    box: Box, arrows: list[Arrow], names: Mapping[Box, str]
) -> tuple[str, dict[Arrow, str]]:
    """How a result was computed from the `arrows` into it, and the marks that they need.

    An operand without a name is a dot. Where dots could be mixed up, they and their arrows are
    marked 1st, 2nd and so on.
    """
    op, operands = on_arrays(box), dict[int, Box]()
    for position, given in enumerate(box.inputs):
        if not box.hides(given.source):
            operands[position] = given.source
    if box.is_joined and box.op is add and not box.neurons:
        return f"sum of {sum(map(len, box.operands or [])) // len(box.nodes):,} terms", {}
    if len(operands) > MOST_PARALLEL and (op.name or box.is_joined) and not box.neurons:
        counted = f"{len(operands):,} inputs", WHOLE
        return _written(box.primitive, box.settings, [counted], 0)[0], {}

    terms = {place: _term(source, names) for place, source in operands.items()}
    unclear = [
        place
        for place in terms
        if any(terms[place] == terms[i] and operands[place] != operands[i] for i in terms)
    ]
    marks = {} if op.name in COMMUTATIVE else {p: _ordinal([*terms].index(p)) for p in unclear}
    shown = {place: (marks[place], WHOLE) if place in marks else terms[place] for place in terms}

    if isinstance(op, Composite) and not op.name:
        arguments = {x: shown.get(i, (UNNAMED, WHOLE)) for i, x in enumerate(op.arguments)}
        text = _written_out(op.steps[0], arguments, None)[0]
    elif {text for text, _ in shown.values()} == {UNNAMED} and not box.settings and not names[box]:
        text = box.primitive.name if op is identity else op.name
    else:
        text = _written(op, box.settings, [*shown.values()], np.ndim(box.inputs[0].array))[0]
    # Without that word, a stack would pass for its input.
    if box.is_joined and box.op is stack_op and text != "stack":
        text = f"stack({text})"
    single = (arrow for arrow in arrows if len(arrow.positions) == 1)
    return text, {a: marks[a.positions[0]] for a in single if a.positions[0] in marks}


def _ordinal(place: int) -> str:
    return ORDINALS[place] if place < len(ORDINALS) else f"{place + 1}th"


def _term(box: Box, names: Mapping[Box, str]) -> Term:
    name = names.get(box, box.name).strip()
    if box.kind == "constant" and (box.ndim == 0 or (filling(box.array) and not name)):
        return _number(box.array)
    if not 0 < len(name) <= LONGEST_NAME:
        return UNNAMED, WHOLE
    # A label may be a formula itself, such as "a+b".
    return f"({name})" if any(sign in name for sign in " +-*/@") else name, WHOLE


def _number(number: Data) -> Term:
    text = filling(number) or as_constant(number, 4)
    return f"({text})" if text.startswith("-") else text, WHOLE


def _written_out(node: Node, arguments: dict[Node, Term], data: Data) -> Term:
    """The steps from the arguments to `node`, as one formula."""
    if node in arguments or node.op is None:
        return arguments.get(node) or _number(data)
    terms = [_written_out(p, arguments, x) for p, x in zip(node.parents, node.inputs, strict=True)]
    return _written(node.op, node.settings, terms, np.ndim(node.inputs[0]))


def _written(op: Op, settings: Settings, terms: list[Term], ndim: int) -> Term:
    """One operation. `ndim` is that of its first operand."""

    def operand(place: int, least: int) -> str:
        text, tightness = terms[place]
        return text if tightness >= least else f"({text})"

    if op is linear:  # In a batch the samples are rows, and so the product is the other way round.
        x, W, b = (operand(place, WHOLE) for place in range(3))
        return (f"{x} {W}ᵀ" if ndim > 1 else f"{W} {x}") + f" + {b}" * (b != "0"), INFIX["+"]
    if op is identity:
        return terms[0]
    if op is gather:
        return operand(0, WHOLE) + key_as_typed(settings, (text for text, _ in terms[1:])), WHOLE
    if op.name in INFIX and len(terms) == 2:
        tightness = INFIX[op.name]
        left, right = operand(0, tightness + (op.name == "**")), operand(1, tightness + 1)
        return f"{left} {op.name.replace('-', '−')} {right}", tightness
    if op.name == "neg":
        return "−" + operand(0, SIGN + 1), SIGN
    if op.name == "transpose" and settings.get("axes") == (1, 0):
        return operand(0, WHOLE) + "ᵀ", WHOLE
    typed = as_typed(op, {key: settings[key] for key in settings if key not in ("n", "eps")}, ndim)
    return f"{op.name}({', '.join([text for text, _ in as_given(op, terms)] + typed)})", WHOLE
