"""A name for every box in a graph, different for each, so that formulas can speak of it."""

import re
from collections.abc import Hashable

import numpy as np

from tinygrad_edu.ops import elementwise, losses, shapes
from tinygrad_edu.ops.op import Data, Op
from tinygrad_edu.viz.algebra.formula import Formula, as_formula
from tinygrad_edu.viz.algebra.spelling import filling
from tinygrad_edu.viz.graphs.box import Box
from tinygrad_edu.viz.graphs.variables import distinct
from tinygrad_edu.viz.style import one_line, printable

LONGEST_NAME = 60
STAND_INS = {"z": "s", "a": "h", "c": "k", "i": "j"}
TOO_PLAIN = (elementwise.negative, elementwise.identity, shapes.cast)
WEIGHTED_SUMS = ("@", "linear", "conv2d")
USUAL = {"b": "mask", "i": "i", "u": "i"}  # For a nameless raw array, by the kind of its dtype.


def is_function_of_one(box: Box) -> bool:
    """Whether `box` is a named function of each entry of its first input, as an activation is."""
    op = box.op
    if not op or not op.name[:1].isalpha() or op.routing or op in TOO_PLAIN:
        return False
    first, *others = box.parents
    has_others = any(other.requires_grad or other.ndim for other in others)
    return not has_others and (op.elementwise or box.ndim == first.ndim == 0)


def _by_role(order: list[Box]) -> dict[Box, str]:
    """z for each whole weighted sum, such as W @ a + b, and a for each function of one."""
    sums: set[Box] = set()
    roles: dict[Box, str] = {}
    for box in reversed(order):
        if box.neurons or box.primitive.name in WEIGHTED_SUMS:
            sums.add(box)
        elif sums:
            sources = box.parents
            if box.op is elementwise.add and not sums.isdisjoint(sources):
                sums.add(box)
                has_bias = any(source.kind == "parameter" for source in sources)
                roles |= {**dict.fromkeys(sources, ""), box: "z" * has_bias}
            elif sources[0] in sums and is_function_of_one(box):
                roles |= {sources[0]: "z", box: "a"}
    return roles


class Names:
    """Labels and variables if there are any. Else z and a around an activation, or v1, v2, ..."""

    def __init__(self, root: Box, order: list[Box], *, root_is_loss: bool) -> None:
        wishes: dict[Hashable, str] = {}  # In the order of the forward pass.
        ours: dict[Box, str] = _by_role(order)
        self._zs = {box for box, role in ours.items() if role == "z"}
        one_hots: set[Box] = set()  # `cross_entropy` turns labels into these rows.
        for box in reversed(order):
            for position, source in enumerate(box.parents):
                is_written_out = not source.ndim or (not source.name and filling(source.array))
                if source not in wishes and (source.nodes or not is_written_out):
                    wishes[source] = _label(source)
                    if not source.nodes:
                        ours[source] = USUAL.get(source.array.dtype.kind, "c")
                        if box.op is losses.cross_entropy and position and _is_one_hot(source):
                            one_hots.add(source)
            wishes[box] = _label(box)
        # Our own letters give way to labels such as x or z1.
        in_use = {wish.rstrip("0123456789") for wish in wishes.values()}
        for box, letter in ours.items():
            if letter and not wishes[box]:
                wishes[box] = STAND_INS.get(letter, letter) if letter in in_use else letter
                if letter == "a" and (z := re.fullmatch(r"z(\d+)", wishes[box.parents[0]])):
                    wishes[box] += z[1]  # The activation of z3 is a3.
        if root_is_loss:
            # A variable such as `cost` would make every gradient longer, and so it is L too.
            is_own = root.nodes[0].label or re.fullmatch(r"\w\d*", root.name)
            wishes[root] = _label(root) if is_own and root.name not in ("", "loss") else "L"
        else:  # The seed is the gradient of some loss that lies beyond the graph.
            wishes[root], wishes["loss"] = wishes.get(root) or _label(root) or "output", "L"

        self.unnamed = {thing for thing, wish in wishes.items() if not wish}
        self.of = distinct(wishes)
        self.loss = self.of.get("loss", self.of[root])
        self._taken = set(self.of.values())
        self._labels = {box: Formula(box.array.argmax(-1), self.of[box]) for box in one_hots}
        self.of |= {box: f"onehot({self.of[box]})" for box in one_hots}

    def is_weighted_sum(self, box: Box) -> bool:
        """Whether `box` is the z of a layer, whatever it is called."""
        return box in self._zs or self.is_layer_sum(box)

    def is_layer_sum(self, box: Box) -> bool:
        """Whether `box` is called z, z1 or the like, so that its gradient is a δ."""
        name = self.of[box]
        is_z = box.op is not None and re.fullmatch(r"z[\d_\[\], ]*", name) is not None
        return is_z and name != self.loss and "δ" + name[1:] not in self._taken

    def value(self, box: Box, data: Data) -> Data:
        """The name of a box, as a Formula. A raw number stays what it is."""
        if box in self._labels:
            return one_hot(self._labels[box], data.shape[-1])
        if box not in self.of:
            return Formula(data) if box.ndim else data
        if box in self.unnamed and not box.requires_grad and not box.ndim:
            return Formula(data)
        return Formula(data, self.of[box])

    def unused(self, name: str) -> str:
        """A name for something that has no box, such as the seed."""
        return self.unused(name + "_") if name in self._taken else name

    def gradient(self, box: Box, data: Data) -> Formula:
        """The name of a box's gradient: ∂L/∂w, or δ1 for ∂L/∂z1."""
        if self.is_layer_sum(box):
            return Formula(data, "δ" + self.of[box][1:])
        return Formula(data, self.loss, by=self.of[box])


def _label(box: Box) -> str:
    return one_line(printable(box.name), LONGEST_NAME) if box.name else ""


def one_hot(labels: Formula, classes: int) -> Formula:
    """For each label, a row of zeros with a 1 at that place."""
    return as_formula(Op("onehot", lambda k: 1.0 * (k[..., None] == np.arange(classes)))(labels))


def _is_one_hot(rows: Box) -> bool:
    return bool(np.isin(rows.array, (0, 1)).all() and np.all(rows.array.sum(-1) == 1))
