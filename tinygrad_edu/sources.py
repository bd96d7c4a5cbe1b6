"""The code in a user's script or notebook."""

import ast
import json
import linecache
import re
import sys
import tokenize
from pathlib import Path

BARE_MAGIC = re.compile(r"^(?=(pip|conda|cd) [^=])")  # Jupyter takes these without their %.
# How IPython spells a magic that only measures or hushes the code that it is given.
WRAPPER = re.compile(
    r"^(?P<start>.*?)get_ipython\(\)\.run_(?:line_magic\('time'|(?P<cell>cell)_magic\("
    r"'(?:time|capture|prun)', '.*?'), (?P<code>['\"].*)\)$",
    re.MULTILINE,
)


class UnusableFile(ValueError):
    """A file that cannot be run or written. The message says why."""


def is_notebook(path: Path) -> bool:
    return path.suffix.lower() == ".ipynb"


def code_in(path: Path) -> dict[str, str]:
    """The text of a script, or of each code cell of a notebook, by the name that it runs under.

    What is written for IPython, such as `%time` or `!pip`, comes translated into Python.
    """
    if not path.is_file():
        raise UnusableFile(
            f"There is no file {path.name} in {path.absolute().parent}. Check its name."
        )
    try:
        if is_notebook(path):
            return _notebook_cells(path)
        with tokenize.open(path) as file:
            return {str(path): _as_python(file.read())}
    except OSError as error:
        raise UnusableFile(f"{path.name} cannot be read: {error.strerror}.") from None
    except (SyntaxError, UnicodeError):
        raise UnusableFile(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None


def remember_source(file: str, source: str) -> None:
    """Let tracebacks and the checker quote code that is in no file of its own."""
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)


def _notebook_cells(path: Path) -> dict[str, str]:
    try:
        cells = json.loads(path.read_bytes())["cells"]
        sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (ValueError, LookupError, TypeError):
        raise UnusableFile(f"{path.name} is not a notebook. Save it again from Jupyter.") from None
    texts = (source.replace("\r\n", "\n") for source in sources)
    return {f"{path}, code cell {n}": _as_python(text) for n, text in enumerate(texts, 1)}


def syntax_error_in(source: str) -> SyntaxError | None:
    """Why the text is not Python, if it is not."""
    try:
        ast.parse(source)
    except SyntaxError as error:
        return error
    except ValueError as error:  # Some versions raise this for a null byte.
        return SyntaxError(str(error))
    return None


def _as_python(source: str) -> str:
    if not syntax_error_in(source) or sys.platform == "emscripten":  # A browser has no IPython.
        return source
    from IPython.core.inputtransformer2 import TransformerManager  # Most files never need it.

    code = source.lstrip("\n")
    blank_lines = source.removesuffix(code)  # IPython drops them, which would renumber the rest.
    try:
        translated = TransformerManager().transform_cell(BARE_MAGIC.sub("%", code))
    except SyntaxError:  # Its tokenizer, too, can find the text broken.
        return source
    return blank_lines + WRAPPER.sub(_unwrapped, translated)


def _unwrapped(magic: re.Match[str]) -> str:
    """Inside a magic's string, code could neither be followed by the checker nor quoted."""
    code = _as_python(ast.literal_eval(magic["code"])).rstrip("\n")
    return f"\n{code}" if magic["cell"] else magic["start"] + (code or "pass")
