"""Matrix products, einsum and convolutions all become one form: a sum of products of two views.

What is left to choose is the axis along which the vectors run. An operand that does not lie along
it has to be transposed first, so each choice gets a rough cost, and the cheapest wins.
"""

import math
import string
from typing import Any

import numpy as np

from tinygrad_edu.compiler.forms import before_copy, product
from tinygrad_edu.compiler.instructions import is_constant
from tinygrad_edu.compiler.layouts import order_of, steps_of, with_innermost
from tinygrad_edu.compiler.native.entries import copy
from tinygrad_edu.compiler.native.machine import vectors
from tinygrad_edu.compiler.native.products import letter_steps
from tinygrad_edu.compiler.traced import Traced
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.ops.elementwise import multiply
from tinygrad_edu.ops.op import Data
from tinygrad_edu.ops.shapes import reshape_op

LARGEST_PRODUCT = 1_000_000_000  # Multiplications. Up to here our loops keep up with BLAS.
# In the time of one multiplication of vectors: to transpose an entry, and to add up a vector.
TO_TRANSPOSE, TO_ADD_LANES = 0.6, 6
LONG_ROW = 16  # Entries. From here on, looking one up is faster than multiplying them all.


def matrix_product(a: Any, b: Any) -> Data:
    """a @ b, or None to leave it to BLAS."""
    if a.ndim == b.ndim == 2 and (picks := _only_entries(a)) is not None:
        return a[np.arange(len(a)), picks][:, None] * b[picks]
    rows, columns = "m" * (a.ndim > 1), "n" * (b.ndim > 1)
    is_one_product = b.ndim <= 2
    work = (a.size if is_one_product else math.prod(a.shape[-2:])) * (b.shape[-1] if columns else 1)
    if work > LARGEST_PRODUCT:
        return a.reshape(-1, a.shape[-1]) @ b if is_one_product and a.ndim > 2 else None
    if a.node.op is reshape_op and a.ndim == b.ndim == 2:
        # Its rows were joined for BLAS. Left apart, they may lie in memory in any order.
        apart = before_copy(a.node.parents[0])
        if apart.ndim > 2 and apart.shape[-1] == a.shape[-1]:
            return Traced(apart) @ b
    batch = string.ascii_uppercase[: max(a.ndim, b.ndim, 2) - 2]
    left, right = (batch[len(batch) - max(x.ndim - 2, 0) :] for x in (a, b))
    return sum_of_products(a, b, f"{left}{rows}k,{right}k{columns}->{batch}{rows}{columns}")


def _only_entries(a: Any) -> Array | None:
    """The place of each row's only entry that is not 0, as in an identity matrix, or None."""
    factors = a.node.parents if a.node.op is multiply else [a.node]
    for factor in factors:
        if is_constant(factor) and factor.shape == a.shape and a.shape[1] >= LONG_ROW:
            is_set = factor.array != 0
            if is_set.sum(1).max() <= 1:
                return np.asarray(is_set.argmax(1))
    return None


def einsum(*operands: Any, formula: str) -> Data:
    """Any number of operands, two at a time, in the order that NumPy finds cheapest."""
    left, output = formula.split("->")
    terms = list(zip(left.split(","), operands, strict=True))
    if any(len(set(term)) < len(term) for term, _ in terms):
        return None
    for group in np.einsum_path(formula, *(x.array for x in operands), optimize="greedy")[0][1:]:
        chosen = [terms.pop(i) for i in sorted(group, reverse=True)]
        while len(chosen) > 1:
            (one, a), (other, b) = chosen.pop(), chosen.pop()
            needed = output + "".join(term for term, _ in terms + chosen)
            kept = "".join(letter for letter in dict.fromkeys(needed) if letter in one + other)
            chosen.append((kept, sum_of_products(a, b, f"{one},{other}->{kept}")))
        terms += chosen
    ((term, x),) = terms
    return _arranged(x, term, output)


def _arranged(x: Any, term: str, output: str) -> Data:
    """x summed over the letters that the output lacks, and lined up with the output."""
    summed = tuple(i for i, letter in enumerate(term) if letter not in output)
    x = x.sum(summed, keepdims=True) if summed else x
    x = x.transpose([*summed, *(term.index(letter) for letter in output if letter in term)])
    sizes = iter(x.shape[len(summed) :])
    return x.reshape([next(sizes) if letter in term else 1 for letter in output])


def sum_of_products(a: Any, b: Any, formula: str, prefer: str = "") -> Data:
    """An einsum of two operands. Its vectors run along a letter of `prefer`, if they can."""
    left, output = formula.split("->")
    terms, operands = left.split(","), [a, b]
    sizes = dict.fromkeys(left.replace(",", ""), 1)
    for term, x in zip(terms, operands, strict=True):
        sizes |= {letter: size for letter, size in zip(term, x.shape, strict=True) if size > 1}
    shape = tuple(sizes[letter] for letter in output)
    if math.prod(shape) == math.prod(sizes.values()):  # There is nothing to add up.
        return _arranged(a, terms[0], output) * _arranged(b, terms[1], output)

    steps = [letter_steps(x.array, term, sizes) for term, x in zip(terms, operands, strict=True)]
    letters = [letter for letter in reversed(sizes) if sizes[letter] > 1]
    letters = [letter for letter in letters if letter in prefer] or letters
    along = min(letters, key=lambda letter: _cost(letter, sizes, output, steps, operands))
    for i, (term, x) in enumerate(zip(terms, operands, strict=True)):
        if steps[i][along] not in (0, 1):
            order = with_innermost(order_of(steps_of(x.array)), term.index(along))
            operands[i] = copy(x, order=order)
    axes = range(len(output))
    order = with_innermost(axes, output.index(along)) if along in output else tuple(axes)
    return product(*operands, formula=formula, along=along, shape=shape, order=order)


def _cost(
    along: str, sizes: dict[str, int], output: str, steps: list[dict[str, int]], operands: list[Any]
) -> float:
    width, length = vectors().size // operands[0].dtype.itemsize, sizes[along]
    moved = [x for x, each in zip(operands, steps, strict=True) if each[along] not in (0, 1)]
    work, results = math.prod(sizes.values()), math.prod(sizes[letter] for letter in output)
    # A loaded vector serves several results, if the other operand has axes of its own.
    reuse = [
        math.prod(sizes[k] for k in output if not each[k]) if each[along] else 8 for each in steps
    ]
    cost: float = work / length * math.ceil(length / width) * max(1, sum(1 / n for n in reuse))
    cost += TO_TRANSPOSE * sum(x.size for x in moved if not is_constant(x.node))
    if along not in output:
        return cost + TO_ADD_LANES * results
    is_last = along == [letter for letter in output if sizes[letter] > 1][-1]
    return cost if is_last else cost + TO_TRANSPOSE * results
