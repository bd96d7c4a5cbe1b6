"""`explain`: the backward pass behind a Value, for reading."""

import functools
import gc
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tinygrad_edu import core
from tinygrad_edu.engine import Value
from tinygrad_edu.engine.backward import checked_seed
from tinygrad_edu.engine.inspection import BackwardPass
from tinygrad_edu.printing import allow_symbols
from tinygrad_edu.viz.explaining.rules import Derivation, Rules
from tinygrad_edu.viz.explaining.steps import Step, outcome, start, steps_of
from tinygrad_edu.viz.explaining.summary import Summary
from tinygrad_edu.viz.explaining.tangents import Trace
from tinygrad_edu.viz.from_core import as_public
from tinygrad_edu.viz.graphs.diagram import Diagram, chosen_modules
from tinygrad_edu.viz.graphs.graph import Graph
from tinygrad_edu.viz.stepper import page, slides
from tinygrad_edu.viz.stepper.frames import MOST_SUMMARISED, Script
from tinygrad_edu.viz.style import type_name

MOST_PRINTED, AT_EACH_END = 300, 15  # In steps. A longer pass prints only its two ends.


def explain(
    value: Value | core.Value,
    seed: Any = None,
    *,
    tangent: Any = None,
    boxes: Any = (),
    names: Mapping[str, Any] | None = None,
) -> "Explanation":
    """The pass that `value.backward()` makes, step by step. No `.grad` is touched.

    For a tensor, the second argument is the upstream gradient.
    With `tangent=x` or `tangent={x: direction}`, it shows forward mode too, as `.trace`. `boxes`
    and `names` are as in `draw`.

    >>> w, x = Value(3.0, label="w"), Value(2.0, label="x")
    >>> explanation = tg.explain(w * x + w)
    >>> explanation.summary["∂L/∂w"], explanation.steps[2].total
    (∂L/∂w = 1 + x, 3.0)
    """
    if not isinstance(value, Value | core.Value):
        raise TypeError(
            f"explain takes a tg.Value, such as the loss, not {type_name(value)}. "
            "For a model, pass its loss on some data."
        )
    allow_symbols()
    root, variables, twins = as_public(value, names)
    if twins and tangent is not None:
        is_one = isinstance(tangent, core.Value)
        tangent = (
            twins.get(tangent, tangent)
            if is_one
            else {twins.get(x, x): v for x, v in tangent.items()}
        )
    backward = BackwardPass(root, checked_seed(root, seed))
    graph = Graph(root, variables, chosen_modules(boxes))
    return Explanation(backward, graph, seed is not None, tangent)


@contextmanager
def _without_collecting() -> Iterator[None]:
    """While a huge graph's boxes are made, the garbage collector's visits would double the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Explanation:
    """One backward pass as `.steps`, and as the equations of its `.summary`.

    It prints as text. In a notebook, and in the page that `.save` writes, it is a stepper.
    """

    def __init__(self, backward: BackwardPass, graph: Graph, is_seeded: bool, tangent: Any) -> None:
        self._backward, self._graph, self._is_seeded = backward, graph, is_seeded
        self._tangent = dict(tangent) if isinstance(tangent, Mapping) else tangent
        self.trace = None if tangent is None else Trace(self._rules, tangent)

    @functools.cached_property
    @_without_collecting()
    def _rules(self) -> Rules:
        derivation = Derivation(self._backward, self._graph, self._is_seeded)
        return Rules(derivation, derivation.names.value)

    @functools.cached_property
    @_without_collecting()
    def steps(self) -> list[Step]:
        """One step for each edge that a gradient flows along, in the order of the pass."""
        return steps_of(self._rules)

    @functools.cached_property
    def summary(self) -> Summary:
        """The steps substituted into each other: on an MLP, the δ equations of each layer."""
        return Summary(self._rules.derivation)

    def latex(self) -> str:
        """The summary as an `align*` environment, which needs amsmath."""
        return self.summary.latex()

    def save(self, path: str | os.PathLike[str], **options: Any) -> str:
        """Write the stepper as one HTML file, or as a PDF with a page for each frame.

        It returns the path. The options are `draw`'s.
        """
        path = Path(path)
        if path.suffix.lower() not in (".html", ".htm", ".pdf"):
            raise ValueError(
                f"save writes a web page or slides, so {path.name!r} must end in .html or .pdf. "
                "For other files, write out str(explanation) or explanation.latex()."
            )
        script = self._script(**options)
        if path.suffix.lower() == ".pdf":
            content = slides.pdf(script)
        else:
            content = page.whole(script).encode()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return str(path)

    def _repr_html_(self, **options: Any) -> str:
        return page.fragment(self._script(**options))

    @_without_collecting()
    def _script(self, **options: Any) -> Script:
        options.setdefault("boxes", self._graph.chosen)
        diagram = Diagram(self._graph.output, self._graph.variables, **options)
        drawn = Derivation(self._backward, diagram.outline.graph, self._is_seeded)
        return Script(drawn, diagram, self._tangent)

    def __repr__(self) -> str:
        def numbered(numbers: range) -> list[str]:
            return [f"{i + 1}. {self.steps[i]!r}" for i in numbers]

        count = len(self.steps)
        lines = [f"The backward pass from {outcome(self._rules)} starts with {start(self._rules)}."]
        if count <= MOST_PRINTED:
            lines += numbered(range(count))
        else:
            gap = f"({count - 2 * AT_EACH_END:,} steps are left out here. All are in .steps.)"
            lines += [*numbered(range(AT_EACH_END)), gap, *numbered(range(count)[-AT_EACH_END:])]
        if count > MOST_SUMMARISED:
            lines += ["", f"The equations for all {count:,} steps are in .summary."]
        else:
            lines += ["", repr(self.summary), *(["", repr(self.trace)] if self.trace else [])]
        return "\n".join(lines)
