"""`find_nan`: say in words which operation made a NaN or inf, from what, and what may help."""

from dataclasses import dataclass
from itertools import product
from typing import Any, Literal

import numpy as np

from tinygrad_edu.check.nans.blame import CLEAN, Blame, Origin, Tag, is_entrywise, is_finite
from tinygrad_edu.engine import Value
from tinygrad_edu.engine.backward import checked_seed
from tinygrad_edu.engine.inspection import BackwardPass, local_derivative
from tinygrad_edu.engine.node import Node
from tinygrad_edu.ops.op import Data
from tinygrad_edu.printing import allow_symbols

Entry = tuple[int, ...]
MOST_INPUTS, MOST_ENTRIES = 4, 6
PASSES = ("forward", "backward")
CAN_OVERFLOW = ("+", "-", "*", "/", "**", "@", "linear", "exp", "expm1", "sinh", "cosh", "prod")

NO_GRAPH = (
    "It has no graph to look into. If it is data, drop or fill that entry. If it was computed, do "
    "so outside no_grad() and from a Value that needs a gradient, then ask again."
)
LOGARITHM = (
    "A logarithm needs a positive number. For probabilities, use log_softmax or a loss that takes "
    "logits. Otherwise add a small number, or clip the input."
)
DIVISION = "Keep the divisor away from 0, for example by adding a small number to it."
STEEP = "The slope is infinite at 0. Add a small number first, as in sqrt(x + 1e-12)."
# By operation and phase, for inputs outside of where the function or its slope is finite.
CURES = {
    **dict.fromkeys(product(("log", "log2", "log10", "log1p"), PASSES), LOGARITHM),
    **dict.fromkeys(product(["/"], PASSES), DIVISION),
    ("sqrt", "forward"): "A negative number has no square root. Clip the input at 0.",
    ("sqrt", "backward"): STEEP,
    ("**", "forward"): "0 has no negative power, and a negative number no fractional one.",
    ("**", "backward"): "A power below 1 has no slope at 0, and a negative base none by its "
    "exponent. Keep the base positive, as in (x + 1e-12) ** 0.5.",
}
EXPONENTIAL = " tg.sigmoid, softplus, softmax and logsumexp do their work without overflow."


@dataclass(frozen=True, repr=False)
class Fault:
    """Where a NaN or inf comes from.

    `value` is the result of the operation at fault. In the phase "input", no operation is: `value`
    is the leaf that held the number, or the result that read it from a raw constant.
    """

    value: Node
    phase: Literal["input", "forward", "backward"]
    message: str

    def __repr__(self) -> str:
        return self.message


@np.errstate(all="ignore")
def find_nan(value: Value, seed: Any = None) -> Fault | None:
    """The first operation whose NaN or inf reaches `value` or a leaf's gradient, or else None.

    It makes a backward pass of its own, and leaves `.grad` alone. The second argument is the
    upstream gradient, as for `backward`, and by default all ones.

    >>> tg.find_nan(Value([1.0, 0.0]).sqrt().sum()).phase
    'backward'
    """
    if not isinstance(value, Value):
        raise TypeError(
            f"find_nan takes a Value, such as the loss, not {type(value).__name__}. "
            "Pass the Value itself, not its .data or .item()."
        )
    allow_symbols()
    if value.op is None:
        data = value.read()
        if is_finite(data):
            return None
        held = _holds(value.describe(), data, first_bad(data))
        return Fault(value, "input", f"{held}.\n{NO_GRAPH}")

    seed = checked_seed(value, np.ones(value.shape) if seed is None else seed)
    if not is_finite(seed):
        raise ValueError("The upstream gradient holds a NaN or inf itself. Pass finite numbers.")
    blame, backward = Blame(value), None
    if (tag := blame.in_values()) == CLEAN:
        backward = BackwardPass(value, seed)
        tag = blame.in_gradients(backward)
    return None if tag == CLEAN else _fault(blame, tag, backward)


def first_bad(data: Data) -> Entry:
    """The index of the first NaN, or else of the first infinity."""
    bad = np.isnan(data) if np.isnan(data).any() else np.isinf(data)
    return tuple(map(int, np.argwhere(bad)[0]))


def _fault(blame: Blame, tag: Tag, backward: BackwardPass | None) -> Fault:
    origin, entry = blame.read(tag)
    node, number = origin.node, np.asarray(origin.numbers)[entry]
    operation = _operation(node, blame.order)
    if origin.kind == "given":
        leaf = node.parents[origin.position]
        lines = [f"{_given(blame, tag)}.", NO_GRAPH]
        if leaf.is_parameter:
            lines[1] = "If it is data, drop or fill that entry. If it is a weight that an update "
            lines[1] += "spoiled, call find_nan on the loss of the step before."
        return Fault(node if leaf.is_literal else leaf, "input", "\n".join(lines))
    if origin.kind == "sum":
        name = f"the result of {operation}" if node.op else node.describe(capital=False)
        headline = f"In the backward pass, the gradient of {name} became {number}{at(entry)}."
        cause = f"Each contribution is finite, but their sum is not. {overflow(node.array)}"
        return Fault(node, "backward", f"{headline}\n{cause}")

    grad = backward.grads[node] if backward else None
    place = _place(origin, entry, grad)
    made, lines = f"{operation} made {number}{at(entry)}", _inputs(node, place)
    if origin.kind == "forward":
        lines.insert(0, f"In the forward pass, {made}.")
        if backward:
            lines.append("The output is still finite, but this spoils the gradient.")
    else:
        target = node.parents[origin.position].label or f"its input {origin.position + 1}"
        lines.insert(0, f"In the backward pass, {made} in the gradient of {target}.")
        lines.append(_line("upstream gradient", _pick(grad, place, node)))
        if place is not None:
            local = local_derivative(node, origin.position)
            lines.append(_line("local derivative", _pick(local, place, node)))
    if origin.mask == CLEAN:
        lines.append(_cure(origin, number, place))
    else:
        lines.append(f"{_given(blame, origin.mask)}.")
        lines.append(
            "0 × inf and inf - inf are NaN. Mask just before a softmax, leave an entry of each row "
            "unmasked, and pick entries with tg.where or an index in place of a product."
        )
    return Fault(node, origin.kind, "\n".join(lines))


def _place(origin: Origin, entry: Entry, grad: Data) -> Entry | None:
    """The entry of the operation's result at which it failed, if it works entry by entry."""
    node = origin.node
    if not is_entrywise(node):
        return None
    if np.shape(origin.numbers) == node.shape:
        return entry
    shares = grad * local_derivative(node, origin.position)  # The input was broadcast.
    return None if is_finite(shares) else first_bad(shares)


def _cure(origin: Origin, number: float, place: Entry | None) -> str:
    node = origin.node
    name = node.op.name if node.op else ""
    inputs = [_pick(x, place, node) for x in node.inputs]
    # From finite numbers, only a pole or an overflow makes an infinity.
    is_pole = any(np.any(x == 0) for x in inputs) or "log" in name
    if (name, origin.kind) in CURES and (is_pole or np.isnan(number)):
        return CURES[name, origin.kind]
    is_huge = any(np.any(abs(x) > np.finfo(node.dtype).max ** 0.25) for x in inputs)
    if is_huge or name in CAN_OVERFLOW:
        cure = overflow(origin.numbers)
        return cure + EXPONENTIAL if name == "exp" else cure
    what = "its forward function" if origin.kind == "forward" else "its derivative rule"
    return f"Keep the inputs of {name} where {what} is finite."


def overflow(data: Data) -> str:
    """The limit that numbers like `data` have passed, and the cure."""
    cure = "use float64" if data.dtype == np.float32 else "scale them down"
    return (
        f"This is an overflow: {data.dtype} ends at {np.finfo(data.dtype).max:.2g}. If the numbers "
        f"grew in training, lower the learning rate. Otherwise {cure}."
    )


def at(entry: Entry) -> str:
    """Words for an index. A scalar needs none."""
    return f" at entry {list(entry)}" if entry else ""


def _holds(name: str, data: Data, entry: Entry) -> str:
    return f"{name} already holds {np.asarray(data)[entry]}{at(entry)}"


def _given(blame: Blame, tag: Tag) -> str:
    origin, entry = blame.read(tag)
    leaf = origin.node.parents[origin.position]
    name = leaf.label or ("An unlabelled leaf" if leaf.is_parameter else "A constant")
    reader = _operation(origin.node, blame.order)
    return f"{_holds(name, origin.numbers, entry)}. It is input {origin.position + 1} of {reader}"


def _operation(node: Node, order: list[Node]) -> str:
    """An operation by its name, and by its own label or else the nearest ones."""
    name = f"the operation {node.op.name if node.op else ''}"
    if node.label:
        return f"{name} that gives {node.label}"
    behind, seen = [node], {node}
    for each in behind:
        if each.label:
            break
        behind += [parent for parent in each.parents if parent not in seen]
        seen.update(each.parents)
    ahead: dict[Node, str] = {}
    for user in order:  # Youngest first, so a label nearer to the node replaces a farther one.
        if label := user.label or ahead.get(user):
            ahead.update(dict.fromkeys(user.parents, label))
    before, after = each.label, ahead.get(node)
    if before and after:
        return f"{name} between {before} and {after}"
    if before:
        return f"{name} after {before}"
    return f"{name} before {after}" if after else name


def _inputs(node: Node, place: Entry | None) -> list[str]:
    parents, inputs = node.parents, node.inputs
    lines = []
    for number, (parent, x) in enumerate(zip(parents[:MOST_INPUTS], inputs, strict=False), 1):
        is_constant = not parent.label and not parent.requires_grad
        name = "a constant" if is_constant else parent.describe(capital=False)
        lines.append(_line(f"input {number}, {name}", _pick(x, place, node)))
    if len(inputs) > MOST_INPUTS:
        lines.append(f"  and {len(inputs) - MOST_INPUTS} more inputs")
    return lines


def _pick(data: Data, entry: Entry | None, node: Node) -> Data:
    """The number in `data` that meets one entry of `node`, or without an entry all of them."""
    return np.asarray(data) if entry is None else np.broadcast_to(data, node.shape)[entry]


def _line(name: str, data: Data) -> str:
    if data.ndim == 0:
        return f"  {name}: {data:.6g}"
    if data.size <= MOST_ENTRIES:
        text = np.array2string(data, separator=", ", formatter={"all": "{:.6g}".format})
        return f"  {name}: {' '.join(text.split())}"
    return f"  {name}: shape {data.shape}, from {data.min():.3g} to {data.max():.3g}"
