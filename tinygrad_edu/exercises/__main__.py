"""Exercises on backpropagation that grade themselves. Begin with `start`, and then `check`."""

import argparse
import io
import sys
from contextlib import redirect_stdout
from pathlib import Path

from tinygrad_edu.exercises import catalogue
from tinygrad_edu.exercises.sheet import COMMAND, Sheet


def main(argv: list[str] | None = None) -> int:
    """The exit status is 1 unless every checked answer passed, and 2 if nothing could be done."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Not every console or pipe can encode δ.
        sys.stdout.reconfigure(errors="backslashreplace")
    options = _parser().parse_args(argv)
    try:
        with redirect_stdout(sys.stderr):  # What a checked file prints stays out of the report.
            report = _run(options)
    except (LookupError, ValueError) as error:
        print(error, *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
        return 2
    print(report)
    return 0 if report else 1


def _run(options: argparse.Namespace) -> object:
    sheet = Sheet.from_file(options.sheet) if "sheet" in options else catalogue
    if getattr(options, "names", None):
        sheet = sheet.select(*options.names)
    match options.action:
        case "show":
            return sheet.get(options.name)
        case "hint":
            return sheet.get(options.name).hint(options.level)
        case "start":
            sheet.write_starter(options.file)
            return f"Wrote {options.file}. Open it: its first lines say how to check your answers."
        case "check":
            if not Path(options.file).suffix and not Path(options.file).exists():
                raise LookupError(
                    f"There is no file {options.file}. For one exercise, write "
                    f"check --only {options.file}."
                )
            return sheet.check_file(options.file, options.seed)
        case "list":
            return sheet
    return _parser().format_help()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=COMMAND, description=__doc__)
    actions = parser.add_subparsers(dest="action")
    listing = actions.add_parser("list", help="list the exercises")
    show = actions.add_parser("show", help="show a statement and its stub")
    hint = actions.add_parser("hint", help="show the first hint, or more")
    start = actions.add_parser("start", help="write a starter file, never over an existing one")
    check = actions.add_parser("check", help="run a file, and check the answers in it")
    for action in parser, listing, show, hint, start, check:  # Before the command, or after it.
        action.add_argument(
            "--from", dest="sheet", default=argparse.SUPPRESS, help="an instructor's .py file"
        )
    for action in show, hint:
        action.add_argument("name", help="an exercise's name or number")
    for action in start, check:
        action.add_argument("file", nargs="?", default="answers.py", help="default: answers.py")
        action.add_argument("--only", dest="names", nargs="+", metavar="NAME", help="or numbers")
    hint.add_argument("level", nargs="?", type=int, default=1, help="how many hints to show")
    check.add_argument("--seed", type=int, help="the same inputs each time, not fresh ones")
    return parser


if __name__ == "__main__":
    sys.exit(main())
