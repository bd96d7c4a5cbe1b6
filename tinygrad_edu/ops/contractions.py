"""einsum, and the products that are special cases of it. Its gradient is another einsum."""

import math
import string
from collections.abc import Iterator

import numpy as np

from tinygrad_edu.ops.op import Data, VariadicOp
from tinygrad_edu.ops.shapes import axes_of, operand, reshape, transpose

# Planning a contraction for BLAS takes about as long as this many plain multiplications.
WORTH_PLANNING = 50_000


def _unused_letters(text: str) -> Iterator[str]:
    return (letter for letter in string.ascii_letters if letter not in text)


def _sizes(terms: list[str], operands: list[Data] | tuple[Data, ...]) -> dict[str, int]:
    """The size of each letter. A size of 1 gives way to any other, as in broadcasting."""
    sizes: dict[str, int] = {}
    for term, x in zip(terms, operands, strict=True):
        for letter, size in zip(term, x.shape, strict=True):
            if sizes.get(letter, 1) == 1:
                sizes[letter] = size
    return sizes


def _einsum(*operands: Data, formula: str) -> Data:
    work = math.prod(_sizes(formula.split("->")[0].split(","), operands).values())
    return np.einsum(formula, *operands, optimize=work > WORTH_PLANNING)


def _einsum_rule(i: int, grad: Data, out: Data, inputs: tuple[Data, ...], formula: str) -> Data:
    # Operand i and the output trade places.
    left, output = formula.split("->")
    terms, operands, x = left.split(","), list(inputs), inputs[i]
    wanted = terms[i]
    terms[i], operands[i] = output, grad
    sizes, fresh, result = _sizes(terms, operands), _unused_letters(formula), ""
    for letter, size in zip(wanted, x.shape, strict=True):
        if letter in result:  # A repeated letter read a diagonal, so the gradient lies on one.
            result += next(fresh)
            terms.append(letter + result[-1])
            operands.append(np.eye(size, dtype=x.dtype))
            continue
        result += letter
        if sizes.get(letter, 1) == 1:  # Summed within this operand: its entries share alike.
            terms.append(letter)
            operands.append(np.ones(size, x.dtype))
    return einsum_op(*operands, formula=f"{','.join(terms)}->{result}")


einsum_op: VariadicOp = VariadicOp("einsum", _einsum, _einsum_rule, linear=True)


def einsum(subscripts: str, *operands: Data, optimize: object = None) -> Data:
    """Sums of products, as in NumPy. A letter names an axis. Those not after `->` are summed.

    >>> tg.einsum("ij,j->i", Value([[1, 2], [3, 4]]), [1, 1])  # A matrix times a vector.
    Value(data=[3. 7.])
    """
    if not isinstance(subscripts, str):
        raise TypeError("einsum on Values needs its subscripts as text, such as 'ij,jk->ik'.")
    operands = tuple(map(operand, operands))
    left, arrow, output = subscripts.replace(" ", "").partition("->")
    terms = left.split(",")
    spare = [x.ndim - len(t.replace("...", "")) for t, x in zip(terms, operands, strict=False)]
    if len(terms) != len(operands) or any(
        n < 0 or (n > 0 and "..." not in term) for n, term in zip(spare, terms, strict=True)
    ):
        raise ValueError(
            f"einsum {subscripts!r} does not fit the shapes {[x.shape for x in operands]}. "
            "Give one term for each operand, and one letter for each axis."
        )
    if not arrow:  # NumPy's default: the letters that occur once, in alphabetical order.
        output = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    # Spell out each "..." in letters, lined up from the right.
    batch = "".join(_unused_letters(subscripts))[: max(spare)]
    if batch and "..." not in output:
        raise ValueError(f"einsum {subscripts!r} needs '...' in its output too.")
    terms = [t.replace("...", batch[len(batch) - n :]) for n, t in zip(spare, terms, strict=True)]
    return einsum_op(*operands, formula=f"{','.join(terms)}->{output.replace('...', batch)}")


def tensordot(a: Data, b: Data, axes: Data = 2) -> Data:
    """Sum the products over the given axes of a and b, as one matrix product."""
    a, b = operand(a), operand(b)
    of_a, of_b = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    of_a, of_b = axes_of(a, of_a), axes_of(b, of_b)
    summed = [a.shape[i] for i in of_a]
    if summed != [b.shape[i] for i in of_b]:
        raise ValueError(f"Axes {of_a} of shape {a.shape} do not match {of_b} of shape {b.shape}.")
    a = transpose(a, [i for i in range(a.ndim) if i not in of_a] + list(of_a))
    b = transpose(b, list(of_b) + [i for i in range(b.ndim) if i not in of_b])
    rows, columns, n = a.shape[: a.ndim - len(of_a)], b.shape[len(of_b) :], math.prod(summed)
    product = reshape(a, (math.prod(rows), n)) @ reshape(b, (n, math.prod(columns)))
    return reshape(product, rows + columns)


def dot(a: Data, b: Data) -> Data:
    """np.dot: a plain product with a scalar, else a sum over a's last axis."""
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return a * b
    return operand(a) @ b if np.ndim(b) <= 2 else tensordot(a, b, (-1, -2))


def inner(a: Data, b: Data) -> Data:
    """np.inner: a sum over the last axis of both."""
    return tensordot(a, b, (-1, -1)) if np.ndim(a) and np.ndim(b) else a * b


def outer(a: Data, b: Data) -> Data:
    """np.outer: every entry of a times every entry of b."""
    return reshape(a, (-1, 1)) * reshape(b, -1)
