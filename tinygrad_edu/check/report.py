"""The result of a gradient check, and how it prints."""

import math
from typing import NamedTuple

import numpy as np

from tinygrad_edu.check.mistake import Mistake
from tinygrad_edu.check.verdicts import Verdict
from tinygrad_edu.ops.arrays import Array


class InputReport(NamedTuple):
    """The check of one input. If the claim has the wrong shape, there are no verdicts."""

    name: str
    shape: tuple[int, ...]
    claimed: Array
    verdicts: list[Verdict]

    @property
    def passed(self) -> bool:
        """Whether the shape and every entry are right."""
        return self.claimed.shape == self.shape and all(v.passed for v in self.verdicts)

    @property
    def measured(self) -> Array:
        """The gradient by finite differences."""
        return np.reshape([verdict.measured for verdict in self.verdicts], self.claimed.shape)

    def relative_error(self, i: int) -> float:
        """The gap at flat position i, as a share of the larger of the two numbers."""
        claimed, measured = float(self.claimed.flat[i]), self.verdicts[i].measured
        if claimed == measured:
            return 0
        if not (math.isfinite(claimed) and math.isfinite(measured)):
            return math.inf
        return abs(claimed - measured) / max(abs(claimed), abs(measured))

    def entry(self, i: int) -> str:
        """The name of the entry at flat position i, such as W[0, 2]."""
        place = ", ".join(map(str, np.unravel_index(i, self.shape)))
        return f"{self.name}[{place}]" if self.shape else self.name

    def mistake(self) -> Mistake:
        """Where this input's gradient is wrong."""
        if self.claimed.shape != self.shape:
            return Mistake(
                "shape",
                f"The gradient for {self.name} has shape {self.claimed.shape}, but needs the "
                f"shape of {self.name} itself, {self.shape}.",
            )
        wrong = [i for i, verdict in enumerate(self.verdicts) if not verdict.passed]
        worst = max(wrong, key=self.relative_error)
        verdict = self.verdicts[worst]
        if math.isnan(verdict.measured) and not verdict.kink:
            return Mistake(
                "unknown",
                f"f is not defined on either side of {self.entry(worst)}, so it has no slope. "
                "Keep class labels and the like out of the inputs: lambda z: loss(z, labels).",
            )
        found = _between(verdict.kink) if verdict.kink else f"{verdict.measured:.8g}"
        return Mistake(
            "unknown",
            f"The gradient for {self.name} is wrong in {len(wrong)} of {len(self.verdicts)} "
            f"entries. At {self.entry(worst)} it is {self.claimed.flat[worst]:.8g}, but finite "
            f"differences give {found}.",
        )

    def notes(self) -> list[str]:
        """What a reader should know about entries that passed."""
        notes = []
        kinks = [(i, v.kink) for i, v in enumerate(self.verdicts) if v.kink and v.passed]
        if kinks:
            (i, slopes), others = kinks[0], len(kinks) - 1
            notes.append(
                f"{self.entry(i)} is on a kink, where {_between(slopes)} passes."
                + (f" So are {others} more of its entries." if others else "")
            )
        if faint := sum(verdict.too_faint for verdict in self.verdicts):
            notes.append(
                f"For {faint} of the entries of {self.name}, the slope is too small beside f's "
                "rounding noise to be measured to 1%. They were checked as closely as that allows."
            )
        return notes

    def row(self) -> list[str]:
        """This input's line of the table."""
        # An entry that passed as zero, on a kink or within the noise has no relative error.
        errors = [
            self.relative_error(i)
            for i, v in enumerate(self.verdicts)
            if not v.passed or not (v.too_faint or v.kink or self.claimed.flat[i] == 0)
        ]
        error = f"{max(errors):.1e}" if errors else "-"
        return [self.name, str(self.shape), error, "ok" if self.passed else "WRONG"]


def _between(slopes: tuple[float, float]) -> str:
    return f"any slope from {min(slopes):.6g} to {max(slopes):.6g}"


class Report:
    """What `gradcheck` found. It is true on a pass, and prints as a table."""

    def __init__(self, source: str, inputs: list[InputReport], notes: list[str]) -> None:
        self.source = source
        self.diagnosis: Mistake | None = None
        self.inputs = inputs
        self.notes = notes + [note for checked in inputs for note in checked.notes()]

    def __bool__(self) -> bool:
        return all(checked.passed for checked in self.inputs)

    @property
    def mistake(self) -> Mistake | None:
        """None on a pass, else what is wrong with the first input that failed."""
        located = (checked.mistake() for checked in self.inputs if not checked.passed)
        return self.diagnosis or next(located, None)

    def __repr__(self) -> str:
        outcome = "passed: {} agrees" if self else "FAILED: {} disagrees"
        rows = [["input", "shape", "relative error", ""], *(i.row() for i in self.inputs)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(
            [
                f"Gradient check {outcome.format(self.source)} with finite differences.",
                *(f"  {'  '.join(map(str.ljust, row, widths))}".rstrip() for row in rows),
                *(checked.mistake().message for checked in self.inputs if not checked.passed),
                *self.notes,
            ]
        )
