"""The student's code as statements, and versions of it with some statements edited."""

import ast
import copy
import functools
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from tinygrad_edu.check.recording.probe import Guard, Probe, probe_call

BLOCKS = "body", "orelse", "finalbody", "handlers", "cases"
HEADERS = {ast.For: "iter", ast.While: "test", ast.If: "test"}  # The part that may be edited.


@dataclass(eq=False)
class Statement:
    """One statement. Of a loop, an `if` or a lambda, `text` is the expression in its first line.

    `frame` is what stands before and after the text in the file.
    """

    file: str
    node: Any
    parent: "Statement | None"
    text: str = ""
    frame: tuple[str, str] = "", ""
    header: str = ""  # The field of `node` that the text belongs in, if it is only a part.
    blocks: dict[str, list["Statement"]] = field(default_factory=dict)

    @property
    def place(self) -> tuple[str, int]:
        return self.file, self.node.lineno

    @property
    def siblings(self) -> list["Statement"]:
        """The block that it stands in."""
        return next(b for b in self.parent.blocks.values() if self in b) if self.parent else []

    @property
    def function(self) -> "Statement":
        """The innermost `def` around it, or else its file."""
        assert self.parent
        is_scope = isinstance(self.parent.node, ast.FunctionDef | ast.Module)
        return self.parent if is_scope else self.parent.function

    def quoted(self, text: str | None = None) -> str:
        """The statement as it reads in the file, or would with another text."""
        return (self.text if text is None else text).join(self.frame)

    @property
    def heading(self) -> str:
        """Its place and its code, as a report shows them."""
        place = place_in_words(*self.place, getattr(self.function.node, "name", ""))
        return f"{place}:  {on_one_line(self.quoted())}"

    def source(self, text: str) -> str:
        """A text for it as Python can parse it. An expression may span lines only in brackets."""
        return f"({text})" if self.header else text

    def walk(self) -> Iterator["Statement"]:
        """It, and all the statements inside it."""
        yield self
        for block in self.blocks.values():
            for statement in block:
                yield from statement.walk()


class Move(NamedTuple):
    """`statement` goes just before `anchor`, or just after it."""

    statement: Statement
    anchor: Statement
    is_after: bool


class Draft(NamedTuple):
    """A version of the program: new texts for some statements, and new places for others."""

    texts: Mapping[Statement, str]
    moves: tuple[Move, ...] = ()

    def text(self, statement: Statement) -> str:
        return self.texts.get(statement, statement.text)

    @property
    def touched(self) -> set[Statement]:
        return {*self.texts, *(move.statement for move in self.moves)}


# Gives the trees that run in place of a statement with this text. With None for the text, it is
# asked for what a compound statement has besides its blocks, such as a function's defaults.
Rewrite: TypeAlias = Callable[[Statement, str | None], list[Any]]


class Program:
    """Statements, and the `probe` that their rewritten versions call."""

    def __init__(self, probe: Probe) -> None:
        self.probe = probe
        self._statements: dict[ast.AST, Statement] = {}
        self.guarded: Rewrite = functools.cache(_guarded)

    def statement(self, file: str, lines: list[str], node: Any, parent: Any = None) -> Statement:
        """The statement for a node of the file's syntax tree, with all those inside it."""
        if node not in self._statements:
            self._statements[node] = new = Statement(file, node, parent)
            for name in BLOCKS:
                if block := getattr(node, name, None):
                    new.blocks[name] = [self.statement(file, lines, n, new) for n in block]
            if header := HEADERS.get(type(node)):
                before, new.text, _ = segment(lines, getattr(node, header))
                new.header, new.frame = header, (before.lstrip(), ":")
            elif not hasattr(node, "body") and not new.blocks:
                new.text = segment(lines, node)[1]
        self._statements[node].parent = parent or self._statements[node].parent
        return self._statements[node]


def trees(
    statement: Statement,
    draft: Draft,
    rewrite: Rewrite,
    around: Callable[[Statement, list[Any]], list[Any]] = lambda _, own: own,
) -> list[Any]:
    """The syntax trees of one statement, as the draft has it. `around` may wrap those inside it."""
    own = rewrite(statement, draft.text(statement)) if statement.text else []
    if own and not statement.header:
        return own
    node = copy.copy(rewrite(statement, None)[0])
    if statement.header:
        setattr(node, statement.header, own[0].value)
    for name, block in statement.blocks.items():
        order = list(block)
        for moved, anchor, is_after in draft.moves:
            order = [each for each in order if each is not moved]
            if anchor in order:
                order.insert(order.index(anchor) + is_after, moved)
        inner = [tree for s in order for tree in around(s, trees(s, draft, rewrite, around))]
        repeats = name == "body" and isinstance(node, ast.For | ast.While | ast.FunctionDef)
        setattr(node, name, [ROUND, *inner] if repeats else inner or [parsed("pass")])
    return [node]


def syntax_of(statement: Statement, text: str | None) -> Any:
    """A new tree for a text of the statement or, for None, for it without its blocks."""
    if text is not None:
        return ast.parse("\n" * (statement.node.lineno - 1) + statement.source(text))
    shell = copy.copy(statement.node)
    for name in BLOCKS:
        if hasattr(shell, name):
            setattr(shell, name, [])
    if statement.header:
        setattr(shell, statement.header, ast.Constant(None))
    return ast.Module([copy.deepcopy(shell)], [])


def _guarded(statement: Statement, text: str | None) -> list[Any]:
    return list(ast.fix_missing_locations(Guard().visit(syntax_of(statement, text))).body)


@functools.lru_cache(1024)
def parsed(text: str) -> Any:
    """The first statement in a text. It is shared, so it must not be changed."""
    return ast.parse(text).body[0]


ROUND = ast.fix_missing_locations(ast.Expr(probe_call("round")))


def segment(lines: list[str], node: Any) -> tuple[str, str, str]:
    """A node's text, with the start of its first line and the rest of its last."""
    own = [line.encode() for line in lines[node.lineno - 1 : node.end_lineno]]
    whole = b"".join(own)
    start, end = node.col_offset, len(whole) - len(own[-1]) + node.end_col_offset
    return whole[:start].decode(), whole[start:end].decode(), whole[end:].decode()


def place_in_words(file: str, line: int, function: str = "") -> str:
    """Such as "Line 14 of homework.py". A cell in Jupyter has no name, so we name its function."""
    name = os.path.basename(file)
    if re.fullmatch(r"\d+\.py|<.*>", name):
        name = "the cell" + (f" that defines {function}" if function.strip("_") else "")
    return f"Line {line} of {name}"


def on_one_line(text: str) -> str:
    return re.sub(r"\s*(#[^\n'\"]*)?\n\s*", " ", text)
