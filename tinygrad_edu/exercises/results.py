"""What a check found, for one answer and for a whole file."""

from collections import Counter
from typing import Any

import numpy as np

from tinygrad_edu.check import Mistake
from tinygrad_edu.exercises.display import GREEN, GREY, RED, Card, columns

COLOURS = {"passed": GREEN, "FAILED": RED, "not started": GREY, "missing": GREY}


class Result(Card):
    """True on a pass. Otherwise `.mistake` says what is wrong, and `.inputs` where it showed."""

    def __init__(
        self,
        name: str,
        seed: int,
        mistake: Mistake | None = None,
        inputs: dict[str, Any] | None = None,
    ) -> None:
        self.name, self.seed, self.mistake, self.inputs = name, seed, mistake, inputs or {}
        self.status = "passed"
        paragraphs = []
        if mistake:
            self.status = {"not_started": "not started", "missing": "missing"}.get(
                mistake.kind, "FAILED"
            )
            paragraphs = [mistake.message, mistake.cure]
        if self.status == "FAILED" and self.inputs:
            shown = [(name, _brief(each)) for name, each in self.inputs.items()]
            paragraphs += [f"The inputs, from seed {seed}:", columns(shown)]
        super().__init__(f"{name}: {self.status}", *paragraphs, colour=COLOURS[self.status])

    def __bool__(self) -> bool:
        return self.mistake is None


class Summary:
    """True if every answer passed. `.results` has each exercise's Result under its name."""

    def __init__(self, results: list[Result]) -> None:
        self.results = {result.name: result for result in results}

    def __bool__(self) -> bool:
        return all(self.results.values())

    def _cards(self) -> list[Card]:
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
        if counts["missing"] == len(results) > 0:
            lists.append("Is this the right file? An instructor's sheet needs --from SHEET.")
        failures = [result for result in results if result.status == "FAILED"]
        unfinished = RED if failures else GREY
        colour = GREEN if self else unfinished
        return [*failures, Card(", ".join(tally), *lists, colour=colour)]

    def __repr__(self) -> str:
        return f"\n\n{'-' * 40}\n".join(map(repr, self._cards()))

    def _repr_html_(self) -> str:
        return "".join(card._repr_html_() for card in self._cards())


def _brief(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, np.ndarray):
        return f"shape {value.shape}"
    if isinstance(value, list):
        return ", ".join(map(_brief, value))
    return "a function" if callable(value) else repr(value)
