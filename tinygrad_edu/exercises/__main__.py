"""Exercises on backpropagation that grade themselves. Begin with `start`, and then `check`."""

import argparse
import sys
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path

from tinygrad_edu.exercises import marking
from tinygrad_edu.exercises.exercise import chosen_seed
from tinygrad_edu.exercises.results import Summary
from tinygrad_edu.exercises.sheet import COMMAND, Sheet
from tinygrad_edu.exercises.submissions import SUFFIXES, Submissions
from tinygrad_edu.exercises.watched import check_watched
from tinygrad_edu.exercises.worker import Job, Misfit
from tinygrad_edu.printing import allow_symbols
from tinygrad_edu.sources import UnusableFile

FOR_EXCEL = "utf-8-sig"  # Without that signature, Excel garbles names such as Zoë.


def main(argv: list[str] | None = None) -> int:
    """The exit status is 1 unless every checked answer passed, and 2 if nothing could be done."""
    allow_symbols()
    options = _parser().parse_args(argv)
    try:
        with redirect_stdout(sys.stderr):  # What a sheet prints stays out of the report.
            report = _run(options)
    except (LookupError, ValueError, OSError) as error:
        print(error, *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
        return 2
    print(report)
    return 0 if report else 1


def _run(options: argparse.Namespace) -> object:
    is_marking = options.action == "mark" or options.gradescope  # A second run must agree.
    seed = chosen_seed(0 if is_marking and options.seed is None else options.seed)
    job = Job(options.sheet, options.names, seed, options.timeout, options.partial)
    whole_sheet = job.whole_sheet()
    sheet = job.chosen_from(whole_sheet)
    match options.action:
        case "list":
            return sheet
        case "show":
            return sheet.get(options.name)
        case "hint":
            exercise = sheet.get(options.name)
            if options.level >= len(exercise.hints) and options.file.is_file():
                summary = check_watched(job._replace(names=[exercise.name]), options.file)
                exercise.latest = summary.results.get(exercise.name)
            return exercise.hint(options.level)
        case "start":
            sheet.write_starter(options.file)
            return f"Wrote {options.file}. Open it: its first lines say how to check your answers."
        case "check":
            return _check(job, sheet, options.file, options.gradescope)
        case "mark":
            names = [exercise.name for exercise in whole_sheet]
            return _mark(job, sheet, Submissions(options.folder, names, options.sheet), options)
    return _parser().format_help()


def _check(job: Job, sheet: Sheet, file: Path, gradescope: Path | None) -> Summary:
    if not file.suffix and not file.exists():
        raise LookupError(f"There is no file {file}. For one exercise, write check --only {file}.")
    _require_writable("--gradescope", gradescope, "results.json")
    summary = check_watched(job, file)
    if gradescope:
        gradescope.write_text(marking.for_gradescope(summary, sheet), "utf-8")
    has_failed = not all(isinstance(problem, Misfit) for problem in summary.problems)
    if has_failed and all(each.status == "missing" for each in summary.results.values()):
        raise UnusableFile(" ".join(summary.problems))
    return summary


def _mark(job: Job, sheet: Sheet, submissions: Submissions, options: argparse.Namespace) -> str:
    if options.csv and options.summary and options.csv.resolve() == options.summary.resolve():
        raise UnusableFile(f"--csv and --summary both name {options.csv}. Name two files.")
    _require_writable("--csv", options.csv, "marks.csv")
    _require_writable("--summary", options.summary, "mistakes.csv")
    if options.feedback:
        options.feedback.mkdir(parents=True, exist_ok=True)
    if endings := Counter(path.suffix or path.name for path in submissions.others):
        counts = ", ".join(f"{count} {ending}" for ending, count in endings.most_common())
        print(f"Helpers, data and other files, which get no row: {counts}.", file=sys.stderr)
    explain = bool(options.feedback or options.summary)
    marks = marking.mark(job._replace(explain=explain, isolated=True), submissions)
    if options.feedback:
        marking.write_feedback(marks, options.feedback)
    if options.summary:
        options.summary.write_text(marking.mistakes_table(marks, sheet), FOR_EXCEL)
    table = marking.marks_table(marks, sheet)
    if not options.csv:
        return table.removesuffix("\n")
    options.csv.write_text(table, FOR_EXCEL)
    troubled = sum(bool(summary.problems) for summary in marks.values())
    return f"Wrote {options.csv}. Files marked: {len(marks)}. With a problem: {troubled}."


def _require_writable(option: str, file: Path | None, example: str) -> None:
    """A place that cannot be written should show now, and not after all the work."""
    if file and file.suffix.lower() in SUFFIXES:
        raise UnusableFile(f"{option} would overwrite {file}. Name a file such as {example}.")
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.open("a").close()


def _seconds(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or not 0 < float(text) <= 86400:
        raise argparse.ArgumentTypeError(f"needs seconds, above 0 and up to a day, not {text!r}")
    return float(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=COMMAND, description=__doc__)
    actions = parser.add_subparsers(dest="action")
    listing = actions.add_parser("list", help="list the exercises")
    show = actions.add_parser("show", help="show a statement and its stub")
    hint = actions.add_parser("hint", help="show the first hint, or more")
    start = actions.add_parser("start", help="write a starter file, never over an existing one")
    check = actions.add_parser("check", help="run a file or a notebook, and check its answers")
    mark = actions.add_parser("mark", help="mark each .py and .ipynb file in a folder")
    for action in parser, listing, show, hint, start, check, mark:  # Before the command, or after.
        default = None if action is parser else argparse.SUPPRESS
        action.add_argument("--from", dest="sheet", default=default, help="an instructor's .py")
    parser.set_defaults(names=[], seed=None, timeout=10.0, partial=False, gradescope=None)
    for action in show, hint:
        action.add_argument("name", help="an exercise's name or number")
    hint.add_argument("level", nargs="?", type=int, default=1, help="how many hints to show")
    for action in hint, start, check:
        action.add_argument("file", nargs="?", type=Path, default="answers.py", help="answers.py")
    mark.add_argument("folder", type=Path)
    for action in start, check, mark:
        action.add_argument("--only", dest="names", nargs="+", metavar="NAME", help="or numbers")
    for action in check, mark:
        action.add_argument("--seed", type=int, help="fixes the inputs")
        action.add_argument("--partial", action="store_true", help="a share for each gradient")
        action.add_argument(
            "--timeout", type=_seconds, default=10.0, help="seconds for each answer; default: 10"
        )
    mark.add_argument("--csv", type=Path, metavar="FILE", help="write the table to this file")
    mark.add_argument("--summary", type=Path, metavar="FILE", help="a table of the mistakes")
    check.add_argument("--gradescope", type=Path, metavar="RESULTS", help="write results.json")
    mark.add_argument("--feedback", type=Path, metavar="FOLDER", help="a text for each student")
    return parser


if __name__ == "__main__":
    sys.exit(main())
