"""Mark a folder, and write what was found for an instructor, for students and for Gradescope."""

import csv
import io
import json
import os
import tempfile
import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

from tqdm import tqdm

from tinygrad_edu.exercises.exercise import Exercise
from tinygrad_edu.exercises.results import Summary
from tinygrad_edu.exercises.sheet import Sheet
from tinygrad_edu.exercises.submissions import Submissions
from tinygrad_edu.exercises.watched import check_watched
from tinygrad_edu.exercises.worker import Job

UNTRIED = ("not_started", "missing")


def mark(job: Job, submissions: Submissions) -> dict[str, Summary]:
    """The summary of each file, by its path from the class's folder."""

    def marked(file: Path) -> Summary:
        copy = Path(scratch, str(threading.get_ident()))  # Code may write where it runs.
        try:
            submissions.lay_out(file, copy)
        except OSError as error:
            return Summary([], [f"{error.filename} cannot be copied: {error.strerror}."])
        home = (submissions.folder / file).parent.absolute()
        return check_watched(job._replace(also_import_from=(copy, home)), copy / file)

    files = submissions.files
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        ThreadPool(min(os.cpu_count() or 1, 8)) as pool,  # Each thread only waits for a process.
    ):
        done = tqdm(
            pool.imap(marked, files), total=len(files), unit="file", disable=None, leave=False
        )
        return {file.as_posix(): summary for summary, file in zip(done, files, strict=True)}


def marks_table(marks: dict[str, Summary], sheet: Sheet) -> str:
    """A row of points for each file, as CSV."""
    rows: list[list[Any]] = [["file", *(exercise.name for exercise in sheet), "total", "problem"]]
    for file, summary in marks.items():
        points = [_earned(exercise, summary) for exercise in sheet]
        rows.append([file, *map(_rounded, [*points, sum(points)]), " ".join(summary.problems)])
    return _as_csv(rows)


def mistakes_table(marks: dict[str, Summary], sheet: Sheet) -> str:
    """How many made each kind of mistake in each exercise, as CSV. Blanks come after mistakes."""
    counts = Counter[tuple[str, str]]()
    for exercise in sheet:
        for summary in marks.values():
            if (result := summary.results.get(exercise.name)) is None:
                counts[exercise.name, "missing"] += 1
            elif result.mistake:
                counts[exercise.name, result.mistake.kind] += 1
    rows = [(name, kind, count) for (name, kind), count in counts.most_common()]
    rows.sort(key=lambda row: row[1] in UNTRIED)
    return _as_csv([("exercise", "kind", "students"), *rows])


def write_feedback(marks: dict[str, Summary], folder: Path) -> None:
    """What `check` would have told each student, under their file's name with .txt added."""
    for file, summary in marks.items():
        path = folder / f"{file}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{summary!r}\n", "utf-8", "backslashreplace")


def for_gradescope(summary: Summary, sheet: Sheet) -> str:
    """The text of Gradescope's results.json, with one test for each exercise."""
    tests = [
        {
            "name": f"{exercise.name}: {exercise.title}",
            "score": _rounded(_earned(exercise, summary)),
            "max_score": _rounded(exercise.points),
            "status": "passed" if result else "failed",
            "output": "This was not reached." if result is None else repr(result),
        }
        for exercise in sheet
        for result in [summary.results.get(exercise.name)]
    ]
    as_text = dict.fromkeys(["output_format", "test_output_format", "test_name_format"], "text")
    return json.dumps({"output": "\n".join(summary.problems), **as_text, "tests": tests}, indent=2)


def _earned(exercise: Exercise, summary: Summary) -> float:
    """An exercise that was not reached earns nothing."""
    result = summary.results.get(exercise.name)
    return 0 if result is None else exercise.points * result.share


def _rounded(points: float) -> float:
    rounded = round(float(points), 4)
    return int(rounded) if rounded.is_integer() else rounded


def _as_csv(rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    table = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    table.writerows([_as_text(x) if isinstance(x, str) else x for x in row] for row in rows)
    return text.getvalue().encode(errors="backslashreplace").decode()  # A name can be any bytes.


def _as_text(cell: str) -> str:
    """A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
