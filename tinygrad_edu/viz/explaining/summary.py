"""The backward pass as a few equations. On an MLP, these come out as the four δ equations.

Nothing here knows those equations. The pass is made once more, on formulas, and each gradient is
substituted into the next rule. A gradient gets an equation of its own where the user has named the
Value, or where several rules need it. At z = W a + b three do, and that is all there is to δ.
"""

import operator
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import reduce
from textwrap import indent
from typing import Any

from tinygrad_edu.ops.linalg import linear
from tinygrad_edu.ops.op import Data
from tinygrad_edu.viz.algebra.formula import Formula, as_formula
from tinygrad_edu.viz.algebra.printing import Printer, abbreviated, as_latex, as_text, sum_of_terms
from tinygrad_edu.viz.explaining.names import is_function_of_one
from tinygrad_edu.viz.explaining.rules import Derivation, Rules, ones_for
from tinygrad_edu.viz.explaining.steps import exported
from tinygrad_edu.viz.explaining.textbook import PREDICTIONS, Textbook
from tinygrad_edu.viz.graphs.box import Box
from tinygrad_edu.viz.graphs.layering import WHOLE_STEPS

MOST_RECOGNISED = 300  # Short forms are looked for in graphs of up to so many results.
# How long a formula may be and still stand in place of a name.
LONGEST_IN_A_RULE, LONGEST_IN_FORWARD, LONGEST_GRADIENT = 5, 24, 24


class Equation:
    """A name, `left`, and its formula, `right`. It speaks of the Value `node`."""

    def __init__(self, box: Box, left: Formula, right: Formula) -> None:
        self.box, self.left, self.right = box, left, right
        self.node: Any = box.nodes[0] if box.nodes else None
        self.roughly: Formula | None = None  # The textbook's form, if an ε keeps it from holding.

    @property
    def name(self) -> str:
        """The left side, such as δ1 or ∂L/∂W1."""
        return as_text(self.left)

    @property
    def value(self) -> Any:
        """What the right side comes to. It is computed from the formulas, not by the engine."""
        return exported(self.right.numbers)

    def latex(self) -> str:
        """The equation as a line of an aligned environment, or as several if it is long."""
        return " \\\\\n\\text{where } ".join(self._lines(as_latex, "&=", r"\approx"))

    def __repr__(self) -> str:
        return "\n    where ".join(self._lines(as_text, "=", "≈"))

    def _lines(self, write: Printer, equals: str, about: str) -> list[str]:
        right, parts = abbreviated(self.right)
        lines = [f"{write(name)} {equals} {write(f)}" for name, f in [(self.left, right), *parts]]
        if self.roughly is not None:
            lines[0] += f" {about} {write(self.roughly)}"
        return lines


class Summary:
    """Equations for the `forward` pass, the `backward` pass, and the `slopes` that it mentions.

    `given` has the numbers behind each name that the user did not choose, such as the x of a raw
    array. `summary["δ1"]` finds an equation by its left side.
    """

    def __init__(self, derivation: Derivation) -> None:
        self._derivation, self._names = derivation, derivation.names
        is_small = len(derivation.order) <= MOST_RECOGNISED
        self._textbook = Textbook(derivation) if is_small else None
        self._made = self._short_forms()
        self._rules = self._written_out(set(), LONGEST_IN_A_RULE)
        self.backward: list[Equation] = []
        self.slopes: list[Equation] = []
        self._has_short_cut = False
        self._derive()
        self.forward = self._definitions()
        self.given = self._given()

    def _short_forms(self) -> dict[Box, Box]:
        """For each result, youngest first, the box that says how it was made."""
        made, inner = {}, set[Box]()
        for box in self._derivation.order:
            if box not in inner:
                found = self._textbook and self._textbook.activation(box)
                made[box], steps = found or (box, [])
                inner.update(steps)
        for box, short in made.items():
            self._names.of[short] = self._names.of[box]
        return made

    def _derive(self) -> None:
        root, edges = self._derivation.root, self._derivation.edges
        is_seeded = self._derivation.is_seeded
        seed = Formula(self._derivation.grad(root), self._names.unused("seed"))
        seed = seed if is_seeded else ones_for(root)
        waiting = Counter(source for made in self._made.values() for _, source in edges(made))
        shares = defaultdict(list, {root: [seed]})
        logits = {made.parents[0] for made in self._made.values() if made.op in PREDICTIONS}
        for box, made in self._made.items():
            upstream, sources = _added(shares.pop(box)), list(edges(made))
            is_needed_often = len({source for _, source in sources}) > 1 and not _is_brief(upstream)
            is_long = upstream.length > LONGEST_GRADIENT
            is_delta = self._names.is_layer_sum(box)
            has_short_form = box in logits and self._textbook and self._textbook.at_logits(box)
            if is_needed_often or is_long or is_delta or has_short_form or self._is_named(box):
                name = self._give_name(box, upstream)
                upstream = upstream if upstream.is_number and not is_delta else name
            for position, source in sources:
                shares[source].append(self._share(made, position, upstream))
                waiting[source] -= 1
                if source.op is None and not waiting[source]:
                    self._give_name(source, _added(shares.pop(source)))
        if not self._made:
            self._give_name(root, seed)
        if self._has_short_cut:  # Then some slopes are no longer spoken of.
            written = "\n".join(map(repr, self.backward))
            self.slopes = [slope for slope in self.slopes if slope.name in written]

    def _is_named(self, box: Box) -> bool:
        """Whether the user named it. The δ equations skip the a that `nn` labels in its layers."""
        is_labelled_by_nn = re.fullmatch(r"a\d*(\[\d+\])?", str(box.nodes[0].label)) and any(
            source.op is linear or source.neurons or "[" in source.name for source in box.parents
        )
        return bool(box.name) and box is not self._derivation.root and not is_labelled_by_nn

    def _give_name(self, box: Box, gradient: Formula) -> Formula:
        is_derived = gradient.length > 8 or any(leaf.by for leaf in gradient.leaves())
        equation = Equation(box, self._names.gradient(box, gradient.numbers), gradient)
        if self._textbook and is_derived and (found := self._textbook.at_logits(box)):
            short, is_exact = found
            equation.right, equation.roughly = (short, None) if is_exact else (gradient, short)
            self._has_short_cut = True
        self.backward.append(equation)
        return equation.left

    def _share(self, box: Box, position: int, upstream: Formula) -> Formula:
        rules = self._rules
        if not (is_function_of_one(box) and self._names.is_weighted_sum(box.inputs[0].source)):
            return rules.share(box, position, upstream)
        # Textbooks leave an activation's slope as σ′(z), so we spell it out on a line of its own.
        spelled_out = rules.run(box, position, ones_for(box))
        slope = rules.slope(box, 0, spelled_out.numbers)
        if as_text(slope) != as_text(spelled_out):
            self.slopes.append(Equation(box, slope, spelled_out))
        return rules.fitted(box, position, as_formula(upstream * slope))

    def _definitions(self) -> list[Equation]:
        """An equation for each result that has a name, or that another equation mentions."""
        mentioned = {self._names.of[self._derivation.root]}
        for equation in *self.backward, *self.slopes:
            mentioned.update([self._names.of[equation.box]], equation.right.names())
        rules, found = self._written_out(mentioned, LONGEST_IN_FORWARD), []
        for box, made in self._made.items():
            if self._names.of[box] in mentioned:
                right = rules.made(made)
                mentioned.update(right.names())
                found.append(Equation(box, self._names.value(box, box.array), right))
        return found[::-1]

    def _given(self) -> list[Equation]:
        """An equation for each name that has none yet, unless it is a label or a variable."""
        variables = self._derivation.graph.variables
        boxes = {name: box for box, name in self._names.of.items() if isinstance(box, Box)}
        known, given = {equation.left.label for equation in self}, []
        for leaf in (leaf for equation in self for leaf in equation.right.leaves()):
            if leaf.label and not leaf.by and leaf.label not in known:
                known.add(leaf.label)
                box = boxes.get(leaf.label) or Box([], array=leaf.numbers)
                own = variables.name(box.nodes[0]) if box.nodes else variables.holding(box.array)
                if leaf.label != own:
                    given.append(Equation(box, leaf, Formula(leaf.numbers)))
        return given

    def _written_out(self, kept: set[str], longest: int) -> Rules:
        """Rules that write an unnamed box as its formula, if that is short and it is not `kept`."""
        formulas: dict[Box, Formula] = {}

        def term(box: Box, data: Data) -> Data:
            return formulas[box] if box in formulas else self._names.value(box, data)

        rules = Rules(self._derivation, term)
        for box, made in reversed(self._made.items()):
            is_unnamed = box in self._names.unnamed and self._names.of[box] not in kept
            length = sum(formulas[s].length if s in formulas else 1 for s in made.parents)
            if is_unnamed and made.primitive.name not in WHOLE_STEPS and length < longest:
                formulas[box] = formulas[made] = rules.made(made)
        return rules

    def __iter__(self) -> Iterator[Equation]:
        return iter([*self.forward, *self.backward, *self.slopes])

    def __getitem__(self, name: str) -> Equation:
        for equation in *self, *self.given:
            left = equation.left
            # L answers for the loss, whatever its name, and ∂L/∂z1 for δ1.
            is_gradient = left.by or (left.label.startswith("δ") and equation in self.backward)
            other = f"∂L/∂{self._names.of[equation.box]}" if is_gradient else None
            if name in (equation.name, other):
                return equation
        known = ", ".join(equation.name for equation in self.backward[:20])
        raise KeyError(f"No equation gives {name!r}. The backward pass has: {known}.")

    def sections(self) -> list[tuple[str, list[Equation]]]:
        """The lists of equations that are not empty, each with its title."""
        has_rows = any(e.box.op is linear and e.box.ndim > 1 for e in self.forward)
        sections = [
            ("Forward, with one sample in each row" if has_rows else "Forward", self.forward),
            ("Backward", self.backward),
            ("Slopes", self.slopes),
        ]
        return [section for section in sections if section[1]]

    def _with_given(self) -> list[tuple[str, list[Equation]]]:
        """The stepper leaves those out, since its picture shows them."""
        return [("Given", self.given)] * bool(self.given) + self.sections()

    def latex(self) -> str:
        """The equations as an `align*` environment, which needs amsmath."""
        lines = []
        for title, equations in self._with_given():
            lines += [rf"& \textbf{{{title}}}", *(equation.latex() for equation in equations)]
        return "\\begin{align*}\n" + " \\\\\n".join(lines) + "\n\\end{align*}"

    _repr_latex_ = latex

    def __repr__(self) -> str:
        lines = []
        for title, equations in self._with_given():
            lines += [title, *(indent(repr(equation), "    ") for equation in equations)]
        return "\n".join(lines)


def _added(terms: list[Formula]) -> Formula:
    # A short sum is made term by term, which tidies it.
    return as_formula(reduce(operator.add, terms) if len(terms) <= 4 else sum_of_terms(*terms))


def _is_brief(formula: Formula) -> bool:
    """Whether a name would be no shorter: a number, or another name with perhaps a sign."""
    is_name = formula.length <= 2 and not (formula.op and "_backward" in formula.op.name)
    return is_name or (formula.length <= 6 and not any(formula.names()))
