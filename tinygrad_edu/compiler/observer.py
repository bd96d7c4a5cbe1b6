"""Which Python code runs during a call. That tells which variables the call may have read."""

import datetime
import dis
import functools
import sys
import traceback
from collections.abc import Callable, Collection
from types import BuiltinFunctionType, CodeType, FrameType, ModuleType
from typing import Any, TypeAlias

from tinygrad_edu.state.code import is_users, is_users_file

Place: TypeAlias = tuple[str, int]  # A file and a line.
Trace: TypeAlias = Callable[[FrameType, Any, Any], Any]

# What these do only shows on the screen or in a log, like print.
PRINTERS = {"logging", "warnings", "_py_warnings", "importlib", "ipykernel", "IPython", "tqdm"}
# The global variables of these hold none of the user's settings.
LIBRARIES = {"tinygrad_edu", "numpy", "scipy", "pandas", "llvmlite"}
LIBRARIES |= sys.stdlib_module_names | PRINTERS
HARMLESS = "sleep", "fspath", "text_encoding"
SYSTEM = {"time", "posix", "nt", "io", "_io", "_socket"}


def package_of(module_name: object) -> str:
    return str(module_name).partition(".")[0]


def is_watched(variables: dict[str, Any]) -> bool:
    """Whether these globals may hold settings: those of the user, or of a package unknown to us."""
    package = package_of(variables.get("__name__"))
    if package in LIBRARIES:  # Unless it is the user's file, with a name such as test.py.
        return is_users_file(variables.get("__file__") or "<frozen")
    return not package.startswith("namedtuple_")


def users_line(frames: list[tuple[FrameType, int]]) -> Place:
    """The last of these lines that is the user's own, or else the last."""
    frame, line = ([each for each in frames if is_users(each[0])] or frames)[-1]
    return frame.f_code.co_filename, line


def run_traced(function: Callable[[], Any], trace: Trace | None) -> Any:
    """`function()` under this trace function, and so hidden from a debugger."""
    before = sys.gettrace()
    try:
        sys.settrace(trace)
        return function()
    finally:
        sys.settrace(before)


class Observer:
    """Notes the user's functions that run, the libraries' that those call, and their errors."""

    def __init__(self) -> None:
        self.functions: list[tuple[CodeType, dict[str, Any]]] = []  # Each with its globals.
        self.errors: dict[Place, BaseException] = {}  # Also those that were caught.
        self.outside: tuple[str, Place] | None = None  # The first use of a clock, a file or so.
        self.is_complete = True
        self._ours: set[int] = set()  # The globals of this package's modules.
        self._is_watched: dict[tuple[int, int], bool] = {}

    def run(self, function: Callable[[], Any]) -> Any:
        """Observe a call that is hidden from a debugger."""
        return run_traced(function, self._on_call)

    def run_in_view(self, function: Callable[[], Any]) -> Any:
        """Observe a call. Python has one trace function, so we pass events on to a debugger's."""
        if _pdb_is_monitoring():
            self.is_complete = False
            return function()
        theirs = sys.gettrace()

        def shared(frame: FrameType, event: Any, arg: Any) -> Any:
            nonlocal theirs
            our_local = self._on_call(frame, event, arg)
            their_local = theirs and theirs(frame, event, arg)
            if sys.gettrace() is not shared:  # Coverage installs itself again at each call.
                theirs = sys.gettrace()
                sys.settrace(shared)
            return (
                _both(our_local, their_local)
                if our_local and their_local
                else our_local or their_local
            )

        ours = shared if theirs else self._on_call
        try:
            sys.settrace(ours)
            return function()
        finally:
            if sys.gettrace() is ours:
                sys.settrace(theirs)
            else:  # A debugger has begun or ended in the call, and stays that way.
                self.is_complete = False

    def line_that_names(self, name: str) -> Place:
        """The first line of the user's that has this variable, or else where the call began."""
        users = [code for code, names in self.functions if is_watched(names)]
        for code in users:
            for each in dis.get_instructions(code):
                if each.opname.startswith("LOAD") and each.argval == name and each.positions:
                    return code.co_filename, each.positions.lineno or code.co_firstlineno
        first = users[0] if users else Observer.run.__code__
        return first.co_filename, first.co_firstlineno

    def _on_call(self, frame: FrameType, event: str, arg: Any) -> Any:
        if id(frame.f_globals) in self._ours:
            return None
        key = id(frame.f_code), id(frame.f_globals)
        if key not in self._is_watched and self._note(frame):
            self._is_watched[key] = is_watched(frame.f_globals)
        return self._on_error if self._is_watched.get(key) else None

    def _note(self, frame: FrameType) -> bool:
        """Note a function, unless it works for us or for a printer. True if that is settled."""
        if package_of(frame.f_globals.get("__name__")) == "tinygrad_edu":
            self._ours.add(id(frame.f_globals))
            return True
        if frame.f_globals.get("__name__") == "pdb" and frame.f_code.co_name == "set_trace":
            self.is_complete = False  # From Python 3.14 on, pdb leaves the trace function alone.
        for caller, line in traceback.walk_stack(frame):
            if package_of(caller.f_globals.get("__name__")) in ("tinygrad_edu", *PRINTERS):
                return False
            if is_watched(caller.f_globals):
                self.functions.append((frame.f_code, frame.f_globals))
                code, variables = frame.f_code, frame.f_builtins | frame.f_globals
                for variable in variables_of(code):
                    thing = variables.get(variable, sys.modules.get(variable))
                    if not self.outside and (name := outside_name(thing, code.co_names)):
                        place = caller.f_code.co_filename, line
                        self.outside = (
                            name,
                            self.line_that_names(name) if caller is frame else place,
                        )
                break
        return True

    def _on_error(self, frame: FrameType, event: str, arg: Any) -> Any:
        if event == "exception" and not issubclass(arg[0], StopIteration | GeneratorExit):
            self.errors.setdefault((frame.f_code.co_filename, frame.f_lineno), arg[1])
        return self._on_error


def _pdb_is_monitoring() -> bool:
    """From Python 3.14 on, pdb would stop twice at each line if a trace function were set."""
    if sys.version_info < (3, 14):
        return False
    return str(sys.monitoring.get_tool(sys.monitoring.DEBUGGER_ID)).startswith("bdb")


def _both(ours: Trace, theirs: Trace) -> Trace:
    """One trace function for a frame. The other's may name a new one for its next event."""

    def both(frame: FrameType, event: str, arg: Any) -> Trace:
        ours(frame, event, arg)
        return _both(ours, theirs(frame, event, arg) or theirs)

    return both


@functools.lru_cache(maxsize=1024)
def variables_of(code: CodeType) -> list[str]:
    """The globals and modules that this code names. `co_names` also has the attributes."""
    loads = "LOAD_GLOBAL", "LOAD_NAME", "IMPORT_NAME"
    return [each.argval for each in dis.get_instructions(code) if each.opname in loads]


def outside_name(thing: Any, attributes: Collection[str]) -> str | None:
    """The name by which a thing, or one of these attributes of it, asks a clock or the system."""
    inside = vars(thing) if isinstance(thing, ModuleType) else {}
    for each in thing, *(inside[name] for name in attributes if name in inside):
        if each is datetime.datetime or each is datetime.date:
            return next((name for name in ("now", "today", "utcnow") if name in attributes), None)
        is_systems = isinstance(each, BuiltinFunctionType) and each.__module__ in SYSTEM
        if each is input or (is_systems and each.__name__ not in HARMLESS):
            return str(each.__name__)
    return None
