"""The edits of one suspect that are worth a run of the program.

An edit is first tried on the spot, while the student's function waits. Most of them fail there,
give a shape that cannot be right, or give the same numbers as an earlier one.
"""

import ast
import inspect
import itertools
import re
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tinygrad_edu.check.line.bench import Bench
from tinygrad_edu.check.line.edits import Change, Editor
from tinygrad_edu.check.line.restatements import restatements
from tinygrad_edu.check.line.scope import (
    Scope,
    Source,
    contents,
    is_count,
    numbers_in,
    with_factor,
    words_in,
)
from tinygrad_edu.check.line.suspects import Backward, Suspect
from tinygrad_edu.check.recording.hooks import Site
from tinygrad_edu.check.recording.memory import ancestors
from tinygrad_edu.check.recording.probe import Stop
from tinygrad_edu.check.recording.program import Draft, Move, Statement
from tinygrad_edu.ops.arrays import Array
from tinygrad_edu.state.snapshot import ABSENT

PASSED_OVER = "the forward pass goes on with {}, but the backward pass is that for {}"
TIERS, FARTHEST_MOVE, LARGEST_BATCH = 3, 8, 350
TRIES_IN_A_RUN, ENTRIES_IN_A_RUN = 10, 100_000  # Trying so many on the spot takes as long as a run.


class Edit(NamedTuple):
    """A new `text` for the suspect's statement, or a `move` that concerns it."""

    suspect: Suspect
    kind: str
    words: str
    tier: int = 0
    text: str = ""
    move: Move | None = None
    scope: Scope | None = None
    is_gradient: bool = False  # Its value is the true gradient by some value of the forward pass.
    is_news: bool = False  # And the student has not computed that gradient anywhere.
    is_forward: bool = False  # Its value occurs in the forward pass.
    mends: frozenset[int] = frozenset()  # The inputs whose gradients it has turned out to improve.
    cost: float = 0
    change: tuple[str, ...] = ()  # The words that it drops and adds.

    @property
    def added(self) -> tuple[str, ...]:
        return self.change[self.change.index("→") + 1 :] if "→" in self.change else ()

    @property
    def dropped(self) -> tuple[str, ...]:
        return self.change[: self.change.index("→")] if "→" in self.change else ()

    @property
    def statement(self) -> Statement:
        return self.suspect.site.statement


class Candidates:
    """The edits of the suspects in one draft."""

    def __init__(self, bench: Bench, backward: Backward, draft: Draft) -> None:
        self.bench, self.backward, self.draft = bench, backward, draft
        self.seen: set[Any] = set()
        self._found: dict[tuple[Suspect, int], list[Edit]] = {}
        self.values = {
            contents(s.operand.value) for own in backward.tape.sights.values() for s in own
        }
        self.shapes = backward.labels.shapes | {s.value.shape for s in backward.recording.in_loss}

    def of(self, suspect: Suspect, tier: int) -> list[Edit]:
        """Those of one tier, beginning with any whose value is a true gradient."""
        if (suspect, tier) not in self._found:
            self._found[suspect, tier] = self._find(suspect, tier)
        return self._found[suspect, tier]

    def _find(self, suspect: Suspect, tier: int) -> list[Edit]:
        sites = [site for site in self.backward.tape.counts if site.result is suspect.site]
        edits = [edit for site in sites for edit in self._at(site, suspect, tier)]
        edits.sort(
            key=lambda edit: not (edit.is_gradient or (edit.is_forward and suspect.is_unlike))
        )
        return [*(() if tier else moves(suspect)), *edits[:LARGEST_BATCH]]

    def unused_values(self, suspect: Suspect) -> Iterator[Edit]:
        """For a line of the forward pass: a value that was computed for it, and is passed over."""
        site, in_loss = suspect.site, self.backward.recording.in_loss
        source = Source(site.statement.source(site.statement.text), site.statement.node.lineno)
        for other in self.backward.results.values():
            for step in [sight.operand.step for sight in other.sights[:1] if other.site.name]:
                if not step or step in in_loss or other.sights[0].time > suspect.sights[0].time:
                    continue
                before = {
                    s.name for s in ancestors([step]) & in_loss if s.value.shape == step.value.shape
                }
                for node in ast.walk(site.node) if not site.statement.header else ():
                    if hasattr(node, "ctx") and ast.unparse(node) in before:
                        words = PASSED_OVER.format(ast.unparse(node), other.site.name)
                        yield Edit(
                            suspect, "forward", words, text=source.of(None, {node: other.site.name})
                        )

    def _at(self, site: Site, suspect: Suspect, tier: int) -> list[Edit]:
        """Run up to the site. In a loop, go to the middle, since the ends have special values."""
        due, edits = self.backward.tape.counts[site] // 2 + 1, list[Edit]()

        def look(seen: Site, value: Any) -> None:
            tape = self.bench.probe.recorder
            if seen is site and tape.counts[site] == due:
                tape.is_paused = True
                frame: Any = inspect.currentframe()
                scope = Scope(self.backward, self.bench.probe, site, frame.f_back.f_back)
                edits.extend(self._screened(scope, value, suspect, tier))
                raise Stop

        self.bench.record(self.draft, look)
        return edits

    def _screened(self, scope: Scope, value: Any, suspect: Suspect, tier: int) -> Iterator[Edit]:
        statement = scope.site.statement
        text = statement.source(self.draft.text(statement))
        source, tree, old = Source(text, statement.node.lineno), scope.site.tree, numbers_in(value)
        editor, forward = Editor(scope, source, tree), self.backward.labels
        changes: Iterator[Change] = editor.changes(tier)
        if tier == 0 and scope.site is suspect.site and not statement.header:
            changes = itertools.chain(restatements(tree, source, scope), changes)
        assert scope.terms is not None  # Later the variables are gone.
        if old is not None:
            self.seen.add(self._key(scope.site, text, old))
        inside = set(ast.walk(editor.root))
        # Of several edits that do the same, the shortest is kept.
        texts = [(source.of(None, change.texts), change) for change in changes]
        for new, change in sorted(texts, key=lambda pair: len(words_in(pair[0]))):
            new = new[1:-1] if statement.header else new
            if (statement, new) in self.seen or self.bench.budget < 0:
                continue
            self.bench.budget -= 1 / TRIES_IN_A_RUN + getattr(old, "size", 1) / ENTRIES_IN_A_RUN
            self.seen.add((statement, new))
            edit = Edit(suspect, change.kind, change.words, tier, new, scope=scope)
            if not inside.issuperset(change.texts):
                yield edit
                continue
            result = scope.value(with_factor(source.of(editor.root, change.texts), "2 * {}"))
            numbers = numbers_in(result)
            is_test = statement.header == "test"  # Its value in one round says little.
            if result is ABSENT or ((numbers is None) != (old is None) and not is_test):
                continue
            if numbers is None or old is None or is_test:
                yield edit
            elif self._fits(old, numbers, tier == 0 or bool(scope.site.is_part and not old.ndim)):
                key = self._key(scope.site, new, numbers)
                if key not in self.seen:
                    self.seen.add(key)
                    is_gradient, is_forward = forward.looks_true(numbers), forward.has(numbers)
                    is_news = is_gradient and not self._is_known(numbers)
                    yield edit._replace(
                        is_gradient=is_gradient, is_news=is_news, is_forward=is_forward
                    )

    def _is_known(self, numbers: Array) -> bool:
        """Whether the student has these numbers already, or they are as plain as a sum's ones."""
        is_plain = numbers.size > 1 and np.ptp(numbers.astype(float)) < 1e-9 * np.abs(numbers).max()
        return is_plain or contents(numbers) in self.values

    def _key(self, site: Site, text: str, numbers: Array) -> Hashable:
        """The same for two edits that will do the same."""
        marks = re.findall(r"‹|\.copy\(", text)
        # In a loop, two indices or two zeros may be equal in this round and differ in the next.
        if self.backward.tape.counts[site] > 1:
            is_vague = is_count(numbers) or not numbers.any()
            marks += [text] if is_vague else sorted(set(re.findall(r"\[[^]]*[a-z][^]]*\]", text)))
        return site, contents(numbers), *marks

    def _fits(self, old: Array, new: Array, is_free: bool) -> bool:
        """Whether the new value is finite, and has a shape that may be right."""
        is_free |= old.shape not in self.shapes or self.backward.has_wrong_shape
        has_shape = new.shape == old.shape or (is_free and new.shape in self.shapes)
        # Such as a + (1 - a), which would take a factor out by a trick.
        is_one_in_disguise = new.size > 1 and new.dtype.kind == "f" and abs(new - 1).max() <= 1e-14
        return has_shape and bool(np.isfinite(new).all()) and not is_one_in_disguise


def moves(suspect: Suspect) -> Iterator[Edit]:
    """Other places for a statement, or for one that changes what it reads."""
    statement = suspect.site.statement
    block, parent = statement.siblings, statement.parent
    if statement.frame[0].startswith("elif"):
        return
    position = block.index(statement)
    for writer in block[max(position - FARTHEST_MOVE, 0) : position][::-1]:
        words = f"it reads a value that line {writer.node.lineno} has changed already"
        yield Edit(suspect, "order", words, move=Move(statement, writer, False))
        yield Edit(suspect, "order", words, move=Move(writer, statement, True))
    while parent and parent.header:  # A loop or an `if`.
        words = f"it is inside the block of line {parent.node.lineno}, and does not belong there"
        for is_after in True, False:
            yield Edit(suspect, "order", words, move=Move(statement, parent, is_after))
        parent = parent.parent
    for loop in block[max(position - 1, 0) : position + 2]:
        if loop is not statement and isinstance(loop.node, ast.For | ast.While):
            is_after = loop.node.lineno < statement.node.lineno
            words = (
                f"it runs once, and is needed in each round of the loop in line {loop.node.lineno}"
            )
            anchor = loop.blocks["body"][-1 if is_after else 0]
            yield Edit(suspect, "order", words, move=Move(statement, anchor, is_after))
