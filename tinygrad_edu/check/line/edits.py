"""The small edits that may mend a statement. Nothing here knows whether one does.

They come in tiers, the likeliest first: changes to what is written, another value in place of one
that is there, and something that is missing.
"""

import ast
import inspect
import itertools
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tinygrad_edu.check.line.scope import (
    SCALED,
    Scope,
    Source,
    bracketed,
    is_count,
    is_modest,
    scaled,
)
from tinygrad_edu.state.code import is_users

OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.MatMult: "@"}
SWAPS = {"+": "-*", "-": "+", "*": "/@+", "/": "*", "@": "*"}
COMPARISONS = ">", ">=", "<", "<=", "==", "!="
RELATIVES = [
    ("sum", "mean", "max", "prod"),
    ("dot", "outer", "multiply"),
    ("matmul", "outer", "multiply"),
    ("add", "subtract"),
    ("maximum", "minimum"),
    ("sin", "cos"),
    ("exp", "log"),
    ("abs", "sign"),
    ("argmax", "argmin"),
    ("zeros", "ones"),
    ("zeros_like", "ones_like"),
]
REDUCTIONS = "sum", "mean", "max", "amax", "var", "std"
PRODUCTS = "dot", "matmul", "outer", "multiply", "inner"
# The slopes of activations: whose it is, its formula, the range of what it is written with, and the
# operations of which the forward pass must have one. Python's own max and `if` leave no trace.
SLOPES = [
    ("the sigmoid", "{0} * (1 - {0})", 0, 1, "sigmoid exp ** expit"),
    ("the sigmoid", "(1 - {0})", 0, 1, "sigmoid exp ** expit"),
    ("tanh", "(1 - {0}**2)", -1, 1, "tanh exp"),
    ("the ReLU", "({0} > 0)", -np.inf, np.inf, ""),
    ("tanh", "(1 - np.tanh({0})**2)", -np.inf, np.inf, "tanh"),
    ("the absolute value", "np.sign({0})", -np.inf, np.inf, "abs"),
    ("the sine", "np.cos({0})", -np.inf, np.inf, "sin"),
    ("the exponential", "np.exp({0})", -np.inf, np.inf, "exp"),
]


class Change(NamedTuple):
    """New texts for some nodes. `words` say what was wrong, without giving the cure away."""

    texts: dict[Any, str]
    kind: str
    words: str


class Editor:
    """Proposes changes to the expression at which `scope` was taken."""

    def __init__(self, scope: Scope, source: Source, statement: Any) -> None:
        self.scope, self.source, self.root = scope, source, scope.site.node
        self.parents = {c: p for p in ast.walk(statement) for c in ast.iter_child_nodes(p)}
        self.nodes = self._expressions(self.root)
        # The indices in what is assigned to are open to the same changes.
        targets = getattr(statement, "targets", [getattr(statement, "target", None)])
        indexed = [
            t for t in targets if isinstance(t, ast.Subscript) and scope.site.result is scope.site
        ]
        self.indices = [node for target in indexed for node in self._expressions(target.slice)]

    def _expressions(self, root: Any) -> list[Any]:
        wanted = ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.BinOp, ast.UnaryOp
        return [
            node
            for node in ast.walk(root)
            if isinstance(node, (*wanted, ast.Compare, ast.Constant, ast.IfExp))
            and type(getattr(node, "ctx", None)) is not ast.Store
            and getattr(self.parents.get(node), "func", None) is not node
        ]

    def text(self, node: Any) -> str:
        return bracketed(self.source.of(node))

    def changes(self, tier: int) -> Iterator[Change]:
        propose = [self._rewritten, self._replaced, self._completed][tier]
        for node in self.nodes + self.indices:
            numbers = self.scope.numbers(self.text(node))
            twins = [n for n in self.nodes + self.indices if self.text(n) == self.text(node)]
            for new, kind, words in propose(node, self.text(node), numbers):
                if new.endswith("> 0)") and np.all(self.scope.numbers(new)):
                    continue  # A mask that lets everything through is a 1 in disguise.
                whole = self._item_around(node)
                words = words if whole is node else "{} is not the item that is needed there"
                if numbers is not None and kind in ("unknown", "wrong_argument"):
                    # A 1 in place of a slope leaves that slope out.
                    is_one = numbers.dtype.kind == "f" and (numbers == 1).all()
                    kind = "missing_derivative" if is_one else kind
                words = words.replace("{}", " ".join(self.source.of(whole).split()))
                if len(twins) > 1 and node is twins[0] and not SCALED.search(new):
                    yield Change(dict.fromkeys(twins, bracketed(new)), kind, words)
                yield Change({node: bracketed(new)}, kind, words)

    def _item_around(self, node: Any) -> Any:
        """For a part of an index, the item that it picks. Else the node itself."""
        inner = node
        while (outer := self.parents.get(inner)) is not None:
            if isinstance(outer, ast.Subscript) and outer.slice is inner:
                return outer
            inner = outer
        return node

    def _is_term(self, node: Any) -> bool:
        """Whether it is a whole product, and so the one place for one more factor."""
        parent = self.parents.get(node)
        is_factor = isinstance(getattr(parent, "op", None), ast.Mult | ast.Div | ast.USub)
        return node is self.root or not (is_factor or isinstance(node, ast.Constant))

    def _rewritten(self, node: Any, old: str, x: Any) -> Iterator[tuple[str, str, str]]:
        """Changes that need no other value."""
        for part in self._expressions(node)[1:8]:
            y: Any = self.scope.numbers(self.text(part))
            if (x is None) == (y is None) and (type(part), type(node)) != (ast.Constant, ast.BinOp):
                if getattr(node, "attr", "") == "T" or (np.ndim(x) > 1 and np.array_equal(x.T, y)):
                    yield self.text(part), "missing_transpose", "{} is the wrong way round"
                elif part in getattr(node, "args", ()) and np.shape(x) == np.shape(y):
                    yield self.text(part), "wrong_argument", "{} applies a function too many"
                elif x is not None and isinstance(node, ast.UnaryOp):
                    yield self.text(part), "sign", "the sign of {} is wrong"
                else:
                    yield self.text(part), "unknown", "{} does more than the chain rule asks for"
        if isinstance(node, ast.BinOp) and (sign := OPERATORS.get(type(node.op))):
            a, b = self.text(node.left), self.text(node.right)
            for other in SWAPS[sign]:
                yield f"{a} {other} {b}", "unknown", "the operator in {} is wrong"
            # With a vector on one side, the transpose does the same, and is what the books write.
            if sign in "-/" or (sign == "@" and np.ndim(x) != 1):
                kind = {"-": "sign", "@": "missing_transpose"}.get(sign, "unknown")
                yield f"{b} {sign} {a}", kind, "the two sides of {} are the wrong way round"
        elif isinstance(node, ast.Compare) and len(node.ops) == 1:
            a, b = self.text(node.left), self.text(node.comparators[0])
            for other in COMPARISONS:
                yield f"{a} {other} {b}", "missing_derivative", "the test {} picks wrong entries"
        elif isinstance(node, ast.Call):
            yield from self._other_calls(node)
        elif isinstance(node, ast.Subscript):
            parts = [p for p in getattr(node.slice, "elts", [node.slice]) if type(p) is ast.Slice]
            for part, new in itertools.product(parts, [":", "1:", ":-1", "::-1"]):
                yield self.source.of(node, {part: new}), "unknown", "{} is the wrong part"
            for axis in (0, 1) if x is not None else ():
                yield (
                    f"{self.text(node.value)}.sum(axis={axis})",
                    "missing_sum",
                    "{} is only one part of a sum",
                )
        elif isinstance(node, ast.Constant) and isinstance(node.value, bool):
            yield str(not node.value), "unknown", "the setting {} is wrong"
        if isinstance(self.scope.value(old), range | list | zip):
            yield f"reversed(list({old}))", "order", "{} goes in the wrong order"
        if x is None or x.dtype == bool:
            return
        if is_count(x):
            is_written_out = isinstance(node, ast.Constant | ast.UnaryOp)
            for new in (x + 1, x - 1) if is_written_out else (f"{old} + 1", f"{old} - 1"):
                yield str(new), "wrong_argument", "{} is not the number that is needed there"
            yield f"2 * {old}", "unknown", "{} lacks a factor"
        if self._is_term(node):
            yield f"-{old}", "sign", "the sign of {} is wrong"
            yield scaled(old), "scale", "{} is off by a factor"
        if x.ndim and is_modest(x):
            yield from self._rearranged(old, x)

    def _rearranged(self, old: str, x: Any) -> Iterator[tuple[str, str, str]]:
        turned = "missing_transpose", "{} is the wrong way round"
        if x.ndim == 2:
            yield f"{old}.T", *turned
        for a, b in itertools.combinations(range(x.ndim if x.ndim > 2 else 0), 2):
            yield f"{old}.swapaxes({a}, {b})", *turned
        for axes in [(), (0, 1), (x.ndim - 2, x.ndim - 1)][: x.ndim + (x.ndim == 3)]:
            yield f"np.flip({old}, {axes or None})", "unknown", "{} is in the wrong order"
        for axis, keep in itertools.product(range(x.ndim), ["", ", keepdims=True"]):
            yield f"{old}.sum(axis={axis}{keep})", "missing_sum", "{} has not been summed"
        for new in ("ravel()", "reshape(-1, 1)", "reshape(1, -1)") if x.size in x.shape else ():
            yield f"{old}.{new}", "unknown", "the shape of {} is wrong"
        if old.strip("⟦⟧").isidentifier():
            yield f"{old}.copy()", "unknown", "{} is changed in place while it is still needed"

    def _other_calls(self, node: ast.Call) -> Iterator[tuple[str, str, str]]:
        callee = self.source.of(node.func)
        start, dot, name = callee.rpartition(".")
        others = [start + dot + o for group in RELATIVES if name in group for o in group]
        sides = [self.text(side) for side in [getattr(node.func, "value", node), *node.args][-2:]]
        others = [
            other for other in others if not other.endswith("outer") or self._are_vectors(sides)
        ]
        alike = self.scope.functions(len(node.args))
        for other in others + (alike if callee in alike else []):
            yield (
                self.source.of(node, {node.func: other}),
                "unknown",
                f"{callee} is the wrong function",
            )
        if len(node.args) == 2:
            swapped = dict(zip(node.args, map(self.text, node.args[::-1]), strict=True))
            yield (
                self.source.of(node, swapped),
                "missing_transpose" if name in PRODUCTS else "wrong_argument",
                "the arguments of {} are the wrong way round",
            )
        if name in REDUCTIONS:
            own = [self.text(a) for a in node.args[: 1 if start in ("np", "numpy", "") else 0]]
            axes = [[], ["axis=0"], ["axis=1"], ["axis=-1"], ["axis=(0, 2, 3)"], ["axis=(0, 1, 2)"]]
            for axis, keep in itertools.product(axes, [[], ["keepdims=True"]]):
                new = f"{callee}({', '.join(own + axis + keep)})"
                yield new, "missing_sum", "{} goes over the wrong axes"

    def _replaced(self, node: Any, old: str, x: Any) -> Iterator[tuple[str, str, str]]:
        """Another value in its place."""
        wrong = "wrong_argument", "{} is not the value that is needed there"
        if x is None:  # Another list, dict or object of the same sort.
            sort = type(self.scope.value(old))
            if sort in (list, tuple, dict) or is_users(sort):
                yield from (
                    (t, *wrong) for t in self.scope.held if type(self.scope.value(t)) is sort
                )
            return
        for text, y in self.scope.terms.items():
            # To compute a variable anew where it is used would hide the line that got it wrong.
            is_detour = hasattr(node, "ctx") and len(re.findall(r"[(*/@:]|. [-+] ", text)) > 1
            is_detour |= hasattr(node, "ctx") and bool(re.search(r"dot\(|@", text))
            is_alike = is_count(x) == is_count(y) and (x.ndim == 0) == (y.ndim == 0)
            is_alike |= node is self.root and isinstance(node, ast.Constant) and not y.ndim
            is_alike &= x.ndim > 0 or (x.dtype == bool) == (y.dtype == bool)
            if is_alike and not is_detour and (x.size == y.size or x.size + y.size < 2000):
                is_term = text[1:].startswith((f"{old[1:-1]} - ", f"{old[1:-1]} + "))
                yield (
                    (text, "missing_path", "a term is missing from {}")
                    if is_term
                    else (text, *wrong)
                )
                if y.ndim == x.ndim == 2:
                    yield f"{text}.T", *wrong
            if is_count(x) and is_count(y) and y > 1 and not isinstance(node, ast.Constant):
                yield f"{old} * {text}", "wrong_argument", "{} lacks a factor"
            if x.ndim and is_count(y) and text[1:-1] in self.scope.own:
                yield f"{old}[{text}]", "unknown", "only one part of {} belongs there"
        if x.dtype.kind == "f" and not isinstance(node, ast.Constant):
            for helper in self.scope.functions(1):
                yield f"{helper}({old})", *wrong
            forms = ["np.tanh({})", "1 / (1 + np.exp(-{}))"]
            # Arithmetic on what goes into a helper, or comes out, would hide a wrong helper.
            if not self._is_of_a_helper(self.parents.get(node)):
                forms += ["{}**2", "np.sqrt({})", "1 - {}"]
                forms += ["({} > 0)"] * (not isinstance(node, ast.Call))
            yield from ((form.format(old), *wrong) for form in forms)

    def _is_of_a_helper(self, node: Any) -> bool:
        callee = isinstance(node, ast.Call) and self.scope.value(self.source.of(node.func))
        return inspect.isfunction(function := getattr(callee, "__func__", callee)) and is_users(
            function
        )

    def _completed(self, node: Any, old: str, x: Any) -> Iterator[tuple[str, str, str]]:
        """A slope, a factor or a term that is missing, or a product that must be built anew."""
        if x is None or x.dtype.kind != "f" or isinstance(node, ast.Constant):
            return
        # A single number may lack a whole array, of the shape of what it goes into.
        site = self.scope.site
        whole: Any = x if x.ndim else self.scope.numbers(site.name if site.is_part else site.text)
        fitting = {t: y for t, y in self.scope.terms.items() if _fits(y.shape, np.shape(whole))}
        slopes = list(self._slopes(x.shape))
        if self._is_term(node) and not self._is_of_a_helper(self.parents.get(node)):
            for name, slope in slopes:
                yield f"{old} * {slope}", "missing_derivative", f"the slope of {name} is missing"
            for (text, y), sign in itertools.product(fitting.items(), "*/"):
                kind = "missing_derivative" if y.ndim else "unknown"
                yield f"{old} {sign} {text}", kind, "a factor is missing from {}"
            for sign in "+-":
                yield f"{old} {sign} 1", "unknown", "a term is missing from {}"
            for text, y in fitting.items():
                if text[1:-1] in map(str.strip, self.source.of(self.root).split("+")):
                    continue  # It is a term already.
                if y.shape == x.shape and text[1:-1] in self.scope.held:
                    yield f"{old} + {text}", "missing_path", "a term is missing from {}"
                if y.ndim or not x.ndim:
                    yield f"{old} + {scaled(text)}", "missing_path", "a term is missing from {}"
        factors = _factors(node)
        for (_, slope), kept in itertools.product(slopes, factors if len(factors) > 1 else []):
            if self._is_term(node):
                is_none = np.array_equal(self.scope.value(self.text(kept)), x)
                kind = "missing_derivative" if is_none else "wrong_derivative"
                yield f"{self.text(kept)} * {slope}", kind, "the slope in {} is the wrong one"
        if not isinstance(node, ast.Name):
            for _, slope in slopes:
                yield slope, "unknown", "{} is not the slope that is needed there"
        yield from self._products(node)

    def _slopes(self, shape: tuple[int, ...]) -> Iterator[tuple[str, str]]:
        """The usual slopes, at each value of the forward pass that has this shape."""
        forward = self.scope.backward.labels
        used = {node.primitive.name for node in forward.order}
        for text, y in self.scope.terms.items():
            is_turned = y.shape != shape
            if shape in (y.shape, y.shape[::-1]) and (forward.moves(y) or not used):
                at = f"{text}.T" if is_turned else text
                for helper in self.scope.functions(1):
                    yield "an activation", f"{helper}({at})"
                    yield "the sigmoid", f"{helper}({at}) * (1 - {helper}({at}))"
                for name, formula, low, high, operations in SLOPES:
                    is_used = not (used and operations) or not used.isdisjoint(operations.split())
                    if is_used and low <= y.min() and y.max() <= high:
                        yield name, formula.format(at)

    def _are_vectors(self, texts: list[str]) -> bool:
        """Whether their outer product has the size of some value of the forward pass."""
        sides = [x for x in map(self.scope.numbers, texts) if x is not None and x.size in x.shape]
        sizes = set(map(math.prod, self.scope.backward.labels.shapes))
        return len(sides) == len(texts) and math.prod(x.size for x in sides) in sizes

    def _products(self, node: Any) -> Iterator[tuple[str, str, str]]:
        sides = []
        if isinstance(getattr(node, "op", None), ast.MatMult | ast.Mult):
            sides = [node.left, node.right]
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in PRODUCTS:
            sides = [node.func.value, *node.args][-2:]  # type: ignore[attr-defined]
        texts = [self.text(s.value if getattr(s, "attr", "") == "T" else s) for s in sides]
        texts = [t for t in texts if (y := self.scope.numbers(t)) is not None and is_modest(y)]
        pairs = [texts] if len(texts) == 2 else []
        if type(getattr(node, "op", None)) is not ast.Mult:
            pairs += [[a, b] for a in texts for b, y in self.scope.terms.items() if y.ndim]
        for pair in pairs:
            for a, b in pair, pair[::-1]:
                outer = ["np.outer({}, {})"] * self._are_vectors(pair)
                for form in "{} @ {}", "{}.T @ {}", "{} @ {}.T", *outer:
                    kind = "missing_transpose" if pair is texts else "wrong_argument"
                    yield form.format(a, b), kind, "the product {} is not the right one"


def _fits(shape: tuple[int, ...], whole: tuple[int, ...]) -> bool:
    """Whether an array of this shape is broadcast to `whole`."""
    pairs = zip(shape[::-1], whole[::-1], strict=False)
    return len(shape) <= len(whole) and all(a in (1, b) for a, b in pairs)


def _factors(node: Any) -> list[Any]:
    """The factors of a product, and the products of its first few."""
    if isinstance(getattr(node, "op", None), ast.Mult):
        return list(dict.fromkeys([node.left, *_factors(node.left), *_factors(node.right)]))
    return [node]
