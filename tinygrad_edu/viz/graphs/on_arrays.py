"""What the scalars of a folded box do one by one, as one operation on arrays.

Each scalar reads certain entries of other boxes. Their positions give the index that stands in the
formula, such as z[:, 0]. No numbers are compared.
"""

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from tinygrad_edu.engine import Value
from tinygrad_edu.engine.graph import backward_order
from tinygrad_edu.engine.mode import recording
from tinygrad_edu.ops.elementwise import fixed_power, identity
from tinygrad_edu.ops.linalg import linear
from tinygrad_edu.ops.op import Data, Op, Settings
from tinygrad_edu.ops.piecewise import select
from tinygrad_edu.ops.shapes import Shape, broadcast_to, concatenate, stack_op
from tinygrad_edu.viz.graphs.box import Box, Use, parent_of
from tinygrad_edu.viz.graphs.composite import Composite

Arrays: TypeAlias = Sequence[Any]  # One for each input of a box.


def on_arrays(box: Box) -> Op:
    """The operation that makes the array of `box` from those of its inputs."""
    if box.on_arrays is None:
        sizes = [len(each.nodes) for each in (box, *box.parents)]
        is_plain = max(sizes) == 1 and not box.is_joined
        box.on_arrays = box.primitive if is_plain else _recorded(box)
    return box.on_arrays


def _recorded(box: Box) -> Op:
    op = box.primitive
    # Only what needs a gradient is recorded, and the index into a constant must be written too.
    arguments = [
        Value(x.array, requires_grad=x.source.requires_grad or _has_rule(box, x.place))
        for x in box.inputs
    ]
    function = _layer if box.neurons else _joined if box.is_joined else _each
    with recording(True), np.errstate(all="ignore"):
        out = _filled(function(box, arguments), np.shape(box.array))
        out = out if out.op else identity(out)
    is_one_step = list(map(id, out.parents)) == list(map(id, arguments))
    if is_one_step and out.settings == box.settings and not isinstance(op, Composite):
        return out.op  # type: ignore[no-any-return]
    steps = backward_order(out)
    is_same_call = isinstance(op, Composite) and len(steps) == len(op.steps)
    return Composite(op.name if is_same_call else "", steps, list(arguments))


def _has_rule(box: Box, place: int) -> bool:
    return box.is_joined or place in box.primitive.differentiable


def layer_width(box: Box) -> int:
    """How many neurons read each sample. 1 unless all samples go through the same neurons."""
    width = len({neuron.bias for neuron in box.neurons})
    for count, neuron in enumerate(box.neurons):
        first = box.neurons[count - count % width]
        if neuron.bias is not box.neurons[count % width].bias or neuron.x != first.x:
            return 1
    return 1 if len(box.neurons) % width else width


def samples_of(box: Box) -> list[Use]:
    """The uses of x by the first neuron of each sample. The others read the same."""
    return [(p, 1) for neuron in box.neurons[:: layer_width(box)] for p in neuron.products]


def _layer(box: Box, arrays: Arrays) -> Data:
    width, n_in = layer_width(box), len(box.neurons[0].products)
    is_regular = width == len({neuron.bias for neuron in box.neurons})
    neurons = box.neurons[:width] if is_regular else box.neurons
    operands = (
        (samples_of(box), (len(box.neurons) // width, n_in)),
        ([(p, 0) for neuron in neurons for p in neuron.products], (len(neurons), n_in)),
        ([(neuron.sums[0], 0) for neuron in neurons], (len(neurons),)),
    )
    shapes = [tuple(size for size in shape if size > 1) for _, shape in operands]
    x, W, b = (
        _filled(_read(box, arrays, uses, shape), shape)
        for (uses, _), shape in zip(operands, shapes, strict=True)
    )
    if n_in == 1:
        z = (x[:, None] if x.ndim and width > 1 else x) * W + b
    elif not is_regular:
        z = (x * W).sum(-1) + b
    else:
        z = linear(x, W, b) if width > 1 else x @ W + b
    return z


def _joined(box: Box, arrays: Arrays) -> Data:
    """A sum of many terms, or a stack."""
    uses = (box.operands or [])[0]
    if box.op is stack_op:
        return _read(box, arrays, uses, box.array.shape)
    totals = []
    for given in box.inputs:
        count = len(given.uses or []) // len(box.nodes)
        is_whole = not box.shape and count == np.size(given.array)
        axes = np.shape(given.array) if is_whole else (count,) * (count > 1)
        terms = _read(box, arrays, given.uses or [], box.shape + axes, in_any_order=bool(axes))
        terms = _filled(terms, box.shape + axes) if axes else terms
        totals.append(terms.sum(-1 if box.shape else None) if axes else terms)
    return functools.reduce(operator.add, totals)


def _each(box: Box, arrays: Arrays) -> Data:
    """The same operation for each node."""
    op, operands = box.primitive, []
    for uses in box.operands or []:
        # A call may use one argument several times.
        operands.append(_read(box, arrays, uses[:: len(uses) // len(box.nodes)], box.shape))
    if op is fixed_power:  # It takes only one exponent, and `**` takes an array too.
        return operands[0] ** operands[1]
    if box.shape and op.routing and len(operands) == 1:  # The sum of one number is that number.
        return operands[0]
    if box.shape and not (op.elementwise or op is select):
        return _one_by_one(op, box.settings)(*operands)
    return op.forward(*operands) if isinstance(op, Composite) else op(*operands, **box.settings)


def _one_by_one(op: Op, settings: Settings) -> Op:
    """`op` on each entry, for one that may do something else with a whole array."""

    def rule(position: int) -> Callable[..., Data]:
        def share(grad: Data, out: Data, *inputs: Data) -> Data:
            return op.vjp(position, grad, out, inputs, settings)

        return np.vectorize(share, [float])

    count = len(op.arguments if isinstance(op, Composite) else op.rules)
    forward = np.vectorize(functools.partial(op.forward, **settings), [float])
    return Op(f"each_{op.name}", forward, *map(rule, range(count)), elementwise=True)


def _read(
    box: Box, arrays: Arrays, uses: list[Use], shape: Shape, in_any_order: bool = False
) -> Any:
    """The entries that `uses` read, in `shape` or in one that broadcasts to it."""
    wanted, pieces, place_of, start = set(uses), [], dict[Use, int](), 0
    for given, array in zip(box.inputs, arrays, strict=True):
        reads = [use for use in given.uses or [] if use in wanted]
        places = {node: place for place, node in enumerate(given.source.nodes)}
        for count, use in enumerate(reads):  # Raw numbers are in a box in the order of their use.
            place_of[use] = start + (places[parent_of(use)] if places else count * (array.size > 1))
        pieces += [array] * bool(reads)
        start += array.size * bool(reads)
    if len(pieces) == 1 and parent_of(uses[0]).ndim:  # A tensor is read as a whole.
        return pieces[0]
    whole = pieces[0] if len(pieces) == 1 else _side_by_side(pieces)
    index = np.array([place_of[use] for use in uses])
    index = np.sort(index.reshape(len(box.nodes), -1)) if in_any_order else index
    return _indexed(whole, index.reshape(shape))


def _side_by_side(pieces: Arrays) -> Any:
    return concatenate([piece if piece.ndim == 1 else piece.reshape(-1) for piece in pieces])


def _indexed(x: Any, index: Data) -> Any:
    """The entries of x at the flat `index`, by the plainest way of writing that."""
    places = np.arange(x.size).reshape(x.shape)
    for way in _ways(x.shape, index):
        found = way(places)
        sizes = zip(found.shape[::-1], index.shape[::-1], strict=False)
        fits = found.ndim <= index.ndim and all(size in (1, full) for size, full in sizes)
        if fits and np.all(found == index):
            return way(x)
    return x[np.unravel_index(index, x.shape)]


def _ways(shape: Shape, index: Data) -> Iterator[Callable[[Any], Any]]:
    yield lambda x: x
    first = tuple(map(int, np.unravel_index(index.flat[0], shape)))
    yield lambda x: x[first]
    if len(shape) == 1:
        yield from (lambda x: x[:, None], lambda x: x[first[0] : first[0] + index.size])
    if len(shape) == 2:
        yield from (lambda x: x[first[0]], lambda x: x[:, first[1]], lambda x: x.T)
    if math.prod(shape) == index.size:
        yield lambda x: x.reshape(index.shape)


def _filled(x: Any, shape: Shape) -> Any:
    if x.shape == shape:
        return x
    return x.reshape(shape) if x.size == math.prod(shape) else broadcast_to(x, shape)
