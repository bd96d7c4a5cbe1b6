"""Finding the layers of `nn` in a graph.

The shape of the graph and the labels that `nn` gives are enough to tell.
"""

import functools
import re
from collections import Counter
from dataclasses import dataclass, field

from tinygrad_edu.engine.graph import results_since
from tinygrad_edu.engine.node import Node
from tinygrad_edu.nn.activations import ACTIVATIONS, Activation
from tinygrad_edu.ops.elementwise import add, multiply
from tinygrad_edu.ops.linalg import linear

LAYERS = ("linear", "conv2d", "batch_norm", "layer_norm")  # Each takes x and then its parameters.
WHOLE_STEPS = (*LAYERS, "max_pool2d", "avg_pool2d", "dropout")  # Never part of a longer formula.
SCALAR_BIAS = re.compile(r"b(\d*)\[(\d+)\]")


@dataclass(eq=False)
class Layer:
    """One frame in the picture. Its number is empty for a layer outside any model."""

    number: str


@dataclass(eq=False)
class Neuron:
    """One run of a scalar neuron: z = b + w₀x₀ + w₁x₁ + …, one product and one sum at a time."""

    layer: Layer
    row: str
    products: list[Node] = field(default_factory=list)
    sums: list[Node] = field(default_factory=list)

    @property
    def bias(self) -> Node:
        return self.sums[0].parents[0]

    @functools.cached_property
    def x(self) -> list[int | bytes]:
        """Its inputs, for comparing: raw numbers by their bytes, and Values by their ids."""
        inputs = (product.parents[1] for product in self.products)
        return [x.array.tobytes() if x.is_literal else id(x) for x in inputs]


def find_neurons(results: list[Node]) -> dict[Node, Neuron]:
    """The scalar neurons among `results`, which come oldest first, each under its z."""
    neurons: dict[Node, Neuron] = {}
    layers: dict[tuple[str, int], Layer] = {}
    namesakes: dict[str, dict[Node, int]] = {}  # Two models both have a b1[0].
    for node in results:
        if node.op is not add or node.ndim or not _is_weighted(node.parents[1]):
            continue
        so_far, term = node.parents
        if not so_far.label:
            neuron = neurons.pop(so_far, None)
        elif so_far.op is None and (bias := SCALAR_BIAS.fullmatch(str(so_far.label))):
            models = namesakes.setdefault(bias[0], {})
            model = models.setdefault(so_far, len(models))
            neuron = Neuron(layers.setdefault((bias[1], model), Layer(bias[1])), bias[2])
        else:
            continue
        if neuron:
            neuron.products.append(term)
            neuron.sums.append(node)
            neurons[node] = neuron
    return neurons


def find_layers(results: list[Node], neurons: dict[Node, Neuron]) -> dict[Node, Layer]:
    """The layer of each node that is in one: its parameters, z, a and what lies between them."""
    linears = [node for node in results if node.op is linear]
    zs = {z: Layer(_number(z)) for z in linears}
    zs |= {z: neuron.layer for z, neuron in neurons.items()}
    layers = dict(zs)

    uses = Counter(parameter for z in linears for parameter in z.parents[1:])
    for z in linears:  # A parameter that layers share stands outside them all.
        layers |= {p: zs[z] for p in z.parents[1:] if uses[p] == 1 and p.op is None}
    for neuron in neurons.values():
        weights = (product.parents[0] for product in neuron.products)
        parts = neuron.bias, *weights, *neuron.products, *neuron.sums
        layers |= dict.fromkeys(parts, neuron.layer)

    for a in results if zs else ():
        if a.primitive.name in ACTIVATIONS and a.parents[0] in zs:
            layers.setdefault(a, zs[a.parents[0]])
        for (maker, args, *_), start in a.scopes:  # A user's activation may take several steps.
            if isinstance(maker, Activation) and isinstance(args[0], Node) and args[0] in zs:
                layers |= dict.fromkeys(results_since(a, start), zs[args[0]])
    return layers


def _is_weighted(term: Node) -> bool:
    return term.op is multiply and term.parents[0].op is None and term.parents[0].is_parameter


def _number(z: Node) -> str:
    """The 1 of the label z1."""
    match = re.fullmatch(r"z(\d*)", str(z.label))
    return match[1] if match else ""
