"""Take a file of answers apart into one piece of code for each exercise, without running it."""

import ast
import contextlib
import symtable
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from tinygrad_edu.exercises.statements import SECTION


class Block(NamedTuple):
    """A top-level statement with its comments, and the global names that it has to do with."""

    text: str
    binds: set[str]  # Without imports: two blocks that both use `np` need not belong together.
    mentions: set[str]


def sections_of(source: str, stubs: Mapping[str, str]) -> dict[str, str]:
    """Each section of a downloaded file, and each answer that has none. `stubs` are by name."""
    head, *parts = SECTION.split(source)
    if not parts:
        return _answers_in(source, stubs)
    sections: dict[str, str] = {}
    current, above = "", head
    for name, code in zip(parts[::2], parts[1::2], strict=True):
        if current and (name == current or _is_pasted(name, above, code)):
            sections[current] += f"# %% Exercise: {name}{code}"
        else:
            current, sections[name] = name, sections.get(name, head) + code.removeprefix("\n")
        above = code
    sections = {name: _tidy(code) for name, code in sections.items() if code.strip()}
    others: dict[str, str] = {}
    for code in head, *sections.values():
        with contextlib.suppress(SyntaxError):  # A section may hold unfinished work.
            others = _answers_in(code, stubs) | others
    return others | sections


def _is_pasted(name: str, above: str, below: str) -> bool:
    """The first release's downloads do not mark a section line that is part of an answer.

    A real one follows two blank lines in any download, and in other files it heads its function.
    """
    return not above.endswith("\n\n\n") and f"def {name}(" not in below


def is_stub(code: str, name: str, stub: str) -> bool:
    """Whether the code's function of this name only does what the stub does, or a blank one."""
    try:
        body = _body_of(name, code)
    except SyntaxError:
        return False
    return body is not None and body in (_body_of(name, stub), "raise NotImplementedError")


def _body_of(name: str, code: str) -> str | None:
    """Without comments and docstring. None, unless the last block to bind the name is a `def`."""
    last = [block.text for block in _blocks(code) if name in block.binds][-1:]
    match ast.parse("".join(last)).body:
        case [ast.FunctionDef(body=body) as function]:
            return "\n".join(map(ast.unparse, body[bool(ast.get_docstring(function)) :]))
    return None


def _answers_in(source: str, stubs: Mapping[str, str]) -> dict[str, str]:
    blocks = list(_blocks(source))
    names = [name for name in stubs if any(name in block.binds for block in blocks)]
    answers = {name: _answer(name, blocks, names) for name in names}
    return {name: code for name, code in answers.items() if not is_stub(code, name, stubs[name])}


def _answer(name: str, blocks: list[Block], exercises: Collection[str]) -> str:
    """The whole file, less the other answers and what builds on them, unless this one needs it."""
    others = set(exercises) - {name}
    foreign = set(others)
    while more := {n for b in blocks if b.mentions & foreign for n in b.binds} - foreign - {name}:
        foreign |= more

    own_names = {n for block in blocks for n in block.binds}
    wanted = {name}

    def is_needed(block: Block) -> bool:
        # A mention is enough, since `table.append(1)` changes the table without binding it.
        may_change = not block.binds & others and block.mentions & (wanted - others - {name})
        return bool(block.binds & wanted or may_change)

    while more := {n for b in blocks if is_needed(b) for n in b.mentions & own_names} - wanted:
        wanted |= more
    return _tidy("".join(b.text for b in blocks if is_needed(b) or not b.mentions & foreign))


def _blocks(source: str) -> Iterator[Block]:
    """A comment belongs to the statement below it, unless it is indented under the one above."""
    lines = [f"{line}\n" for line in source.split("\n")]
    statements = ast.parse(source).body
    start = 0
    for statement, following in zip(statements, [*statements[1:], None], strict=False):
        end = (statement.end_lineno or 0) if following else len(lines)
        if following and following.lineno == end:  # As in `a; b`
            continue
        for number, line in enumerate(lines[end:], end + 1):
            if line.strip() and not line[0].isspace():
                break
            end = number if line.strip() else end
        text, start = "".join(lines[start:end]), end
        symbols = list(_globals_in(symtable.symtable(text, "", "exec")))
        binds = {each.get_name() for each in symbols if each.is_assigned()}
        yield Block(text, binds, {each.get_name() for each in symbols})


def _globals_in(scope: symtable.SymbolTable) -> Iterator[symtable.Symbol]:
    yield from (symbol for symbol in scope.get_symbols() if symbol.is_global())
    for child in scope.get_children():
        yield from _globals_in(child)


def _tidy(code: str) -> str:
    return code.lstrip("\n").rstrip() + "\n"
