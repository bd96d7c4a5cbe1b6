"""What a picture of a graph has in it: which boxes and arrows, and how much is left out."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from tinygrad_edu.engine.graph import parents_in
from tinygrad_edu.ops.linalg import linear
from tinygrad_edu.viz.graphs.box import Box, Use
from tinygrad_edu.viz.graphs.graph import Graph
from tinygrad_edu.viz.graphs.layering import Layer, find_layers
from tinygrad_edu.viz.graphs.merging import modules_by_level

FOLD_ABOVE = 30  # Values. A scalar network of more than that is too wide for a page.
TRY_UP_TO = 30_000  # Any other graph is folded if that leaves a third, and if trying is quick.
MOST_OPEN = 40  # Boxes. A picture with more folds its Modules.
MOST_SOURCES = 8  # For one box of a graph that is cut, so that one wide node does not fill it.
MOST_PARALLEL = 4  # More arrows than this between two boxes become one.
WRAP_ABOVE, WRAP_UP_TO = 12, 100  # A longer row is wrapped, unless it has too many boxes in all.


@dataclass(eq=False)
class Arrow:
    """One or more inputs of `target`, by their positions, that come from one box."""

    source: Box
    target: Box
    positions: list[int]

    @property
    def place(self) -> int | None:
        """Which operand of the target it is. None if it stands for several."""
        return None if self.positions[1:] else self.target.inputs[self.positions[0]].place

    @property
    def uses(self) -> list[Use]:
        return [use for position in self.positions for use in self.target.uses(position)]


class Outline:
    """At most `max_nodes` boxes of a graph: those that are the fewest steps behind its root."""

    def __init__(self, graph: Graph, max_nodes: int, fold: bool | None, wrap: bool | None) -> None:
        self.size = sum(not node.is_literal for node in parents_in(graph.results)) + 1
        if fold or (fold is None and self.size > min(FOLD_ABOVE, max_nodes)):
            is_meant = fold or graph.neurons
            if is_meant or self.size <= TRY_UP_TO:
                graph.fold(np.inf if is_meant else self.size)
        self.is_wrapped = False
        self._choose(graph, max_nodes)
        self.modules: list[Any] = []  # Those that are folded into one box each, unasked.
        if fold is not False and not (graph.is_folded or graph.chosen or self.size > TRY_UP_TO):
            for level in modules_by_level(graph.results):
                if len(self.boxes) > MOST_OPEN or self.cut:
                    self.modules += level
                    graph = Graph(graph.output, graph.variables, self.modules)
                    self._choose(graph, max_nodes)
        if wrap is None:
            is_long = bool(self.modules) or max(self.columns().values()) >= WRAP_ABOVE
            wrap = is_long and not self.cut and sum(map(_needs_room, self.boxes)) <= WRAP_UP_TO
        if wrap:
            self.is_wrapped = True
            merged = Graph(graph.output, graph.variables, graph.chosen, formulas=True)
            self._choose(graph if graph.is_folded else merged, max_nodes)
        self._layers = find_layers(graph.results, graph.neurons)

    @property
    def left_out(self) -> int:
        """How many Values are in no box."""
        held = ((*box.nodes, *box.inner, *box.hidden) for box in self.boxes)
        return self.size - len({node for nodes in held for node in nodes})

    def layer(self, box: Box) -> Layer | None:
        """The frame that a box stands in."""
        if box.nodes:
            return None if box.hidden else self._layers.get(box.nodes[0])
        readers = [arrow.target for arrow in self.arrows if arrow.source is box]
        return self.layer(readers[0]) if len(readers) == 1 and not box.name else None

    def columns(self) -> dict[Box, int]:
        """How far each box is from the output, along the longest way."""
        column = defaultdict(int, {self.boxes[0]: 0})
        for arrow in sorted(self.arrows, key=lambda arrow: -arrow.target.nodes[0].birth):
            column[arrow.source] = max(column[arrow.source], column[arrow.target] + 1)
        return column

    def _choose(self, graph: Graph, max_nodes: int) -> None:
        self.graph = graph
        self._search(max_nodes, max_nodes)
        if self.cut or len(self.arrows) > MOST_SOURCES * max_nodes:
            self._search(max_nodes, MOST_SOURCES)

    def _search(self, max_nodes: int, most_sources: int) -> None:
        self.boxes = [self.graph.root]
        self.arrows: list[Arrow] = []
        self.cut: list[Box] = []  # Those with a source that is left out.
        found: set[Box] = set()
        for target in self.boxes:
            sources: dict[Box, list[int]] = {}
            for position, given in enumerate(self.graph.inputs(target)):
                shows_numbers = not self.is_wrapped and target.op is not linear
                if not target.hides(given.source) and (shows_numbers or _needs_room(given.source)):
                    sources.setdefault(given.source, []).append(position)
            for count, (source, positions) in enumerate(sources.items()):
                if source not in found and count < most_sources and len(self.boxes) < max_nodes:
                    found.add(source)
                    self.boxes.append(source)
                if source in found:
                    self.arrows += _arrows(source, target, positions)
            if not found.issuperset(sources):
                self.cut.append(target)


def _needs_room(box: Box) -> bool:
    """Whether it is more than a plain number, which the formula that reads it shows too."""
    return box.kind != "constant" or box.ndim > 0


def _arrows(source: Box, target: Box, positions: list[int]) -> list[Arrow]:
    if len(positions) > MOST_PARALLEL:
        return [Arrow(source, target, positions)]
    return [Arrow(source, target, [position]) for position in positions]
