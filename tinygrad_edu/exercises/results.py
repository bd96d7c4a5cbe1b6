"""What a check found, for one answer and for a whole file."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tinygrad_edu.check import Mistake
from tinygrad_edu.exercises.display import GREEN, GREY, RED, Card, Cards, code, columns

COLOURS = {"passed": GREEN, "FAILED": RED, "not started": GREY, "missing": GREY}


class Result(Cards):
    """True on a pass. Otherwise `.mistake` says what is wrong, and `.inputs` where it showed.

    `.share` is the part of the exercise's points that the answer earns, from 0 to 1.
    """

    def __init__(
        self,
        name: str,
        seed: int,
        mistake: Mistake | None = None,
        inputs: dict[str, Any] | None = None,
    ) -> None:
        self.name, self.seed, self.mistake, self.inputs = name, seed, mistake, inputs or {}
        self.share = float(mistake is None)
        statuses = {"not_started": "not started", "missing": "missing"}
        self.status = statuses.get(mistake.kind, "FAILED") if mistake else "passed"
        self._described = [(name, _brief(each)) for name, each in self.inputs.items()]

    def cards(self) -> list[Card]:
        """The feedback. Only now is the message read, which starts the search for the line."""
        paragraphs = []
        if mistake := self.mistake:
            paragraphs = [*_paragraphs(mistake.message), mistake.cure]
            if mistake.correction:
                paragraphs.append("If you are stuck, the last hint now corrects your code.")
        if self.status == "FAILED" and self._described:
            paragraphs += [f"The inputs, from seed {self.seed}:", columns(self._described)]
        return [Card(f"{self.name}: {self.status}", *paragraphs, colour=COLOURS[self.status])]

    def __bool__(self) -> bool:
        return self.mistake is None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"inputs": {}}  # They may be functions, which pickle cannot send.


class Summary(Cards):
    """True if every answer passed. `.results` has each exercise's Result under its name.

    `.problems` are what kept code from running, such as a broken cell or an endless loop.
    """

    def __init__(self, results: list[Result], problems: Sequence[str] = ()) -> None:
        self.results = {result.name: result for result in results}
        self.problems = problems

    def __bool__(self) -> bool:
        return all(self.results.values())

    def cards(self) -> list[Card]:
        """The failures in full, and then the tally, where a terminal leaves it in view."""
        results = self.results.values()
        counts = Counter(result.status for result in results)
        tally = [f"{counts['passed']} of {len(results)} passed"]
        lists = []
        for status in COLOURS:
            if names := [result.name for result in results if result.status == status]:
                lists.append(f"{status.capitalize()}: {', '.join(names)}")
                if status != "passed":
                    tally.append(f"{len(names)} {status.lower()}")
        failures = [result for result in results if result.status == "FAILED"]
        unfinished = RED if failures else GREY
        colour = GREEN if self else unfinished
        told = {result.mistake.message for result in failures if result.mistake}
        untold = [problem for problem in self.problems if problem not in told]
        cards = [Card("Problems with the file", *untold, colour=RED)] if untold else []
        if results:
            cards += [card for result in failures for card in result.cards()]
            cards.append(Card(", ".join(tally), *lists, colour=colour))
        return cards


def _paragraphs(message: str) -> Iterator[str]:
    """The checker quotes code after a colon and two spaces. Here it gets a line of its own."""
    for line in message.splitlines():
        words, _, quoted = line.partition(":  ")
        yield from [f"{words}:", code(quoted)] if quoted else [line]


def _brief(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, np.ndarray):
        return f"shape {value.shape}"
    if isinstance(value, list):
        return ", ".join(map(_brief, value))
    return "a function" if callable(value) else repr(value)
