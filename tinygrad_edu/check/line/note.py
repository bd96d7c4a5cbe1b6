"""What the search has found, as a teaching assistant would write it beside the code."""

import ast
import itertools
import re
from collections import Counter

from tinygrad_edu.check.line.bench import Bench
from tinygrad_edu.check.line.breaks import Stale
from tinygrad_edu.check.line.candidates import Edit
from tinygrad_edu.check.line.costs import FAR_FETCHED, HEAP, cost_of
from tinygrad_edu.check.line.lesson import Lesson, dead_end, lesson_for
from tinygrad_edu.check.line.repair import Attempt, Repair, draft_of
from tinygrad_edu.check.line.scope import words_in
from tinygrad_edu.check.line.suspects import Suspect
from tinygrad_edu.check.mistake import Mistake, Places, of_kind
from tinygrad_edu.check.recording.program import Statement, on_one_line
from tinygrad_edu.check.verdict.findings import InputReport, symptoms_of
from tinygrad_edu.phrases import listed

MOST_PLACES, MOST_VERIFIED = 3, 6
HINT = "Hint: look at this line first. No correction could be confirmed."
NOT_ASKED_FOR = "the formula is not the one that the chain rule gives"
UPDATE_LAST = "Work out all the gradients first, and change the weights only after that."


def find_line(bench: Bench, is_swapped: bool = False) -> Mistake | None:
    """The note on the student's code, or None if there is no evidence for any line."""
    repair = Repair(bench)
    return Writer(repair, repair.first).note(is_swapped) if repair.first else None


class Writer:
    """Puts a repair into words. The `first` attempt was on the student's own version."""

    def __init__(self, repair: Repair, first: Attempt) -> None:
        self.cures, self.bench = repair.cures, repair.bench
        self.backward, self.steps = first.backward, first.best(first.steps, 0)
        # Factors in several lines make up for one that is wrong, if one edit does as well.
        if any(self._is_one_good_edit(edits) for edits in self.cures):
            self.cures = [edits for edits in self.cures if not _are_factors(edits)]

    def note(self, is_swapped: bool) -> Mistake | None:
        if is_swapped:
            statements = (site.statement for site in self.backward.results)
            last = [s for s in statements if isinstance(s.node, ast.Return)][-1:]
            return Mistake("order", last[0].heading, places=places_of(last)) if last else None
        cure = self._verified()
        if (stale := self.backward.stale) and (statement := self.backward.stale_statement):
            is_apt = all(edit.move or ".copy(" in edit.text for edit in cure)
            return _on_stale(statement, stale).replace(correction=_correction(cure * is_apt))
        if cure:
            return self._corrected(cure)
        ranked = self._ranked()
        trial = self.bench.trial
        is_zero = not (self.cures or self.steps or any(trial.claims[k].any() for k in trial.wrong))
        if is_zero and (end := dead_end(self.backward)):
            words = "No gradient gets back through this line, so all before it get none."
            places = places_of([end, *ranked])
            return of_kind("missing_path", f"{end.heading}\n{words}", places=places)
        if not (ranked and (self.cures or self.steps or self._has_evidence())):
            return None
        lesson = lesson_for(ranked[0], self.backward)
        edits = [*(edit for own in self.cures[:1] for edit in own), *self.steps]
        edits = [e for e in edits if e.statement is ranked[0] and e.cost < FAR_FETCHED][:1]
        sentences = [*self._right(ranked[:1]), _sentence(lesson, lesson.why), HINT]
        lines = [ranked[0].heading, " ".join(filter(None, sentences)), lesson.forward]
        return of_kind(
            _kind(lesson, edits),
            "\n".join(filter(None, lines)),
            places=places_of(ranked),
            derivation=lesson.derivation,
        )

    def _verified(self) -> list[Edit]:
        """The cheapest cure that a teacher would write, if the whole check passes with it."""
        self.bench.budget = float("inf")
        everything = self.cures
        for edits in everything[:MOST_VERIFIED]:
            is_first = self.backward.stale or self._ranked()[0] in self._statements(edits)
            is_heap = len(edits) > 1 and cost_of(edits) > HEAP
            if (
                is_first
                and not (is_heap or _spoils(edits) or _may_cancel(edits))
                and all(map(self._is_sound, edits))
            ):
                if not self._has_rival(edits) and self.bench.passes(draft_of(edits)):
                    return edits
                self.cures = [other for other in self.cures if other is not edits]
        self.cures = everything  # They still point to their lines.
        return []

    def _is_one_good_edit(self, edits: list[Edit]) -> bool:
        return len(edits) == 1 and cost_of(edits) < FAR_FETCHED and self._is_sound(edits[0])

    def _is_sound(self, edit: Edit) -> bool:
        """An edit can give the right numbers by undoing the error elsewhere, or by chance."""
        if edit.move:
            return True
        written = {word for site in self.backward.results for word in words_in(site.statement.text)}
        numbers = (
            {word for word in edit.change if word[0].isdigit()} - written - {"0", "1", "2", "0.5"}
        )
        old, new = (
            _needless(ast.parse(edit.statement.source(text)))
            for text in (edit.statement.text, edit.text)
        )
        is_detour = edit.suspect.is_too_late and len(edit.added) > 2
        # Dividing a true gradient by what a later line multiplies it by.
        is_detour |= (
            edit.suspect.is_exact
            and "/" in edit.added
            and edit.kind == "missing_derivative"
            and not edit.is_gradient
        )
        is_patch = edit.kind in ("sign", "scale", "missing_path") and not edit.dropped
        is_detour |= is_patch and self._has_doubtful_helper(edit.suspect)
        # Deleting a whole term with its setting, such as a penalty that has the wrong sign.
        settings = edit.scope.settings if edit.scope and self.bench.is_script else set()
        is_detour |= len(edit.dropped) > 2 + len(edit.added) and not settings.isdisjoint(
            edit.dropped
        )
        return not (is_detour or numbers or new > old)

    def _has_doubtful_helper(self, caller: Suspect) -> bool:
        """Whether it works on what a helper has just returned, and that may be wrong itself."""
        operands = caller.steps.union(*(step.sources for step in caller.own_steps))
        return any(
            isinstance(s.statement.node, ast.Return)
            and s.own_steps & operands
            and not s.is_innocent
            for s in self.backward.suspects
            if s.statement.function is not caller.statement.function and not s.is_exact
            if any(isinstance(node, ast.Call) for node in ast.walk(caller.site.node))
        )

    def _has_rival(self, edits: list[Edit]) -> bool:
        """Whether it names one of two settings that happen to be equal, for no better reason."""

        def settings(cure: list[Edit]) -> set[str]:
            return {word for e in cure if e.scope for word in e.scope.settings & set(e.change)}

        return not self.bench.is_script and any(
            cost_of(other) == cost_of(edits)
            and settings(other)
            and settings(edits) not in (set(), settings(other))
            for other in self.cures
        )

    def _corrected(self, edits: list[Edit]) -> Mistake:
        statements, lines = self._statements(edits), list[str]()
        lesson = (
            Lesson() if edits[0].kind == "forward" else lesson_for(statements[0], self.backward)
        )
        if lesson.kind == "missing_path" and all(e.kind in ("scale", "sign") for e in edits):
            lesson = lesson._replace(why="")  # A term is there, with the wrong factor.
        for statement in statements:
            own = [edit for edit in edits if edit.statement is statement]
            # A later edit would speak of code that only the first has put there.
            is_kept = own[0].move or set(own[0].added) <= set(words_in(own[-1].text))
            words = own[0].words + ", and that is not all" * (len(own) > 1)
            words = words if is_kept else NOT_ASKED_FOR
            if lines:
                lines += [statement.heading, _sentence(Lesson(), words)]
            else:
                sentences = [*self._right(statements), _sentence(lesson, lesson.why or words)]
                lines += [
                    statement.heading,
                    " ".join(sentences),
                    *filter(None, [lesson.forward]),
                ]
        # A slip in a helper and one at its call can look alike, and only the student can tell.
        alone = (c[0].statement for c in self.cures if self._is_one_good_edit(c))
        for other in [s for s in alone if s.function is not statements[0].function][:1]:
            lines.append(f"A change in line {other.node.lineno} would mend it too.")
        is_whole = (
            len(statements) == 1 and not any(e.move for e in edits) and _is_whole(statements[0])
        )
        fix = statements[0].quoted(edits[-1].text) if is_whole else None
        own = [edit for edit in edits if edit.statement is statements[0]]
        return of_kind(
            _kind(lesson, own),
            "\n".join(lines),
            places=places_of([*statements, *self._ranked()]),
            fix=fix,
            correction=_correction(edits),
            derivation=lesson.derivation,
        )

    def _ranked(self) -> list[Statement]:
        """The statements of cheap cures, then the suspects, with those of costly cures between."""
        costs = []
        for edits in self.cures:
            is_odd = 2 * _spoils(edits) + (not all(map(self._is_sound, edits)))
            is_odd -= is_odd == 1 and all(e.kind == "scale" and e.suspect.is_share for e in edits)
            moved = [s for edit in edits if edit.move for s in edit.move[:2] if not s.blocks]
            is_heap = len(edits) > 1 and cost_of(edits) > HEAP
            costs += [
                (cost_of(edits) + is_heap + is_odd, s) for s in (*self._statements(edits), *moved)
            ]
        suspects = [s for s in self.backward.suspects if self.bench.is_script or not s.is_in_loss]
        suspected = list(dict.fromkeys(suspect.statement for suspect in suspects))
        # One edit that mends everything is good evidence whatever it costs, if the labels agree.
        alone = (c for c in self.cures if len(c) == 1 and self._is_sound(c[0]))
        fitting = (
            c for c in alone if c[0].suspect.own_steps & self.backward.gap or not self.backward.gap
        )
        least = max(FAR_FETCHED, min(map(cost_of, fitting), default=0)) + 0.01
        for suspect in suspects:
            rank = (
                suspected.index(suspect.statement)
                + 4 * suspect.is_innocent
                + 3 * (not suspect.sights)
            )
            costs.append((least + rank / 4, suspect.statement))
        is_cured = any(all(map(self._is_sound, edits)) for edits in self.cures)
        mending = [
            e
            for e in self.steps[:1]
            if e.statement in suspected[:MOST_PLACES] and e.cost < FAR_FETCHED
            if e.suspect.is_in_gap or not self.backward.first_break
        ]
        costs += [(least - 0.02, edit.statement) for edit in mending if not is_cured]
        return [statement for _, statement in sorted(costs, key=lambda pair: pair[0])]

    def _statements(self, edits: list[Edit]) -> list[Statement]:
        """Those that are edited, in the order of the suspects. A far-fetched edit comes last."""
        order = [s.site.statement for s in self.backward.suspects] + [e.statement for e in edits]
        ranked = sorted(edits, key=lambda e: (e.cost >= FAR_FETCHED, order.index(e.statement)))
        return list(dict.fromkeys(edit.statement for edit in ranked))

    def _right(self, blamed: list[Statement]) -> list[str]:
        """A sentence on the named gradients that are right, and that no blamed line changes."""
        results = self.backward.results.values()
        spoiled = {
            s.site.name
            for own in results
            if own.site.statement in blamed
            for s in (own, *own.feeds)
        }
        spoiled |= {
            s.site.name.partition("[")[0] for s in results if s.site.is_part or not s.is_gradient
        }
        # In a blamed line, a name from another function may mean something else.
        near, read = {s.function for s in blamed}, {w for s in blamed for w in words_in(s.text)}
        meant = (s for s in results if s.statement.function in near or s.site.name not in read)
        names = [s.site.name for s in meant if s.is_exact or (s.is_gradient and s.is_in_use)]
        names = list(
            dict.fromkeys(name for name in names if name and name.partition("[")[0] not in spoiled)
        )
        return (
            [f"{listed(names, 6, 5)} {'are' if len(names) > 1 else 'is'} right."] if names else []
        )

    def _has_evidence(self) -> bool:
        """Whether a value that is computed, and not looked up, stands out from the others."""
        open_ = [s for s in self.backward.suspects if not s.is_innocent]
        knows_some = any(s.is_forward or s.has_gradient for s in self.backward.results.values())
        is_computed = any(s.sights and not hasattr(s.site.node, "ctx") for s in open_)
        return is_computed and (knows_some or len(open_) <= MOST_PLACES)


def _on_stale(statement: Statement, stale: Stale) -> Mistake:
    if stale.name:
        other, cure = (
            stale.reader.site.statement,
            "Work out the slope in a copy, or in a new array.",
        )
        words = f"It changes {stale.name} in place, and line {other.node.lineno} still needs it"
    else:
        other, cure = stale.writer.site.statement, UPDATE_LAST
        words = (
            f"It reads a weight that line {other.node.lineno} has updated. The chain rule needs it"
        )
    message = f"{statement.heading}\n{words} as it was in the forward pass."
    return Mistake("order", message, cure, places_of([statement, other]))


def _spoils(edits: list[Edit]) -> bool:
    """Whether one edit rescales what is right, for another to make up for it."""
    scaling = (edit.suspect for edit in edits if edit.kind in ("scale", "sign", "unknown"))
    return len(edits) > 1 and any(suspect.has_factor_one for suspect in scaling)


def _are_factors(edits: list[Edit]) -> bool:
    """Whether several edits only multiply or divide."""
    adds = (not edit.dropped and edit.kind in ("scale", "unknown") for edit in edits)
    return len(edits) > 1 and all(adds) and any(edit.kind == "scale" for edit in edits)


def _may_cancel(edits: list[Edit]) -> bool:
    """An edit that did no good by itself may fit by chance. One is allowed, in a mended line."""
    changes = Counter(edit.change for edit in edits)
    good = [
        e.mends or e.is_gradient or e.is_forward or e.move or changes[e.change] > 1 for e in edits
    ]
    blind = [edit.statement for edit, is_good in zip(edits, good, strict=True) if not is_good]
    mended = {edit.statement for edit in itertools.compress(edits, good)}
    return len(blind) > 1 or not mended.issuperset(blind)


def _kind(lesson: Lesson, edits: list[Edit]) -> str:
    """What the labels prove comes first, then what the edit suggests, and then where it lies."""
    kinds = {edit.kind for edit in edits if not _is_varying_factor(edit)} - {"unknown"}
    return kinds.pop() if len(kinds) == 1 and not lesson.why else lesson.kind


def _is_varying_factor(edit: Edit) -> bool:
    """Among single numbers, a slope fits as a factor just as a constant does."""
    varying = edit.scope.fractions.keys() - edit.scope.settings if edit.scope else set()
    return edit.kind == "scale" and not varying.isdisjoint(edit.added)


def _sentence(lesson: Lesson, words: str) -> str:
    meaning = lesson.meaning.replace("what this", "What this")
    return (
        f"{meaning}: {words}."
        if meaning and words
        else f"Here {words}."
        if words
        else meaning and f"{meaning}."
    )


def _needless(tree: ast.AST) -> int:
    """How often it has a term twice, or transposes, signs or factors that cancel."""
    text, count = ast.unparse(tree), 0
    for node in ast.walk(tree):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
            count += ast.unparse(node.right) in ast.unparse(node.left).split(" * ")
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            count += ast.unparse(node.right) in ast.unparse(node.left).split(" + ")
        if getattr(node, "attr", "") == "T":
            count += ".T" in ast.unparse(node.value)  # type: ignore[attr-defined]
    return count + len(re.findall(r"- ?\(?-|\+ -|-= -", text))


def places_of(statements: list[Statement]) -> Places:
    """The first few different ones, as a Mistake lists them."""
    return tuple(dict.fromkeys(statement.place for statement in statements))[:MOST_PLACES]


def _correction(edits: list[Edit]) -> str:
    latest = {edit.statement: edit for edit in edits if not edit.move}
    shown = [e for e in edits if e.move or any(e is last for last in latest.values())]
    changes = [_change(edit, len(shown) > 1) for edit in shown]
    return f"With {' and '.join(changes)} the whole check passes." if changes else ""


def _change(edit: Edit, is_one_of_several: bool) -> str:
    if edit.move:
        moved, anchor, is_after = edit.move
        side = "before" if not is_after else "after the block of" if anchor.blocks else "after"
        return f"line {moved.node.lineno} moved to just {side} line {anchor.node.lineno}"
    code = on_one_line(edit.statement.quoted(edit.text))
    return f" {code}  in line {edit.statement.node.lineno}" if is_one_of_several else f" {code} "


def _is_whole(statement: Statement) -> bool:
    """Whether its text can stand in for the line. The first line of a loop is no statement."""
    return not statement.header or (isinstance(statement.node, ast.Return) and any(statement.frame))


def combined(findings: list[InputReport], plain: Mistake | None, note: Mistake | None) -> Mistake:
    """What the numbers show, which is `plain` if they show a kind, and what the code shows."""
    is_certain = bool(note and (note.correction or note.kind == "order"))
    found = plain or symptoms_of(findings, briefly=is_certain)
    if not note:
        return found
    is_plain = plain and plain.kind != "unknown" and note.kind not in ("order", "forward")
    is_shape = found.kind == "shape" and note.kind not in ("missing_transpose", "missing_sum")
    is_shape |= found.kind == "shape" and all(x.claimed.size == x.measured.size for x in findings)
    best = found if is_plain or is_shape or note.kind == "unknown" else note
    message = f"{note.message}\n{found.message}".rstrip()
    return note.replace(kind=best.kind, cure=best.cure or found.cure, message=message)
