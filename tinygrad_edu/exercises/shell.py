"""The IPython that runs a notebook's magics. It starts no other program, and opens no window."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magics.script import ScriptMagics
from IPython.utils.text import SList
from traitlets.config import Config

# These magics define nothing, and would take long or wait for a key.
NEEDLESS = {"timeit", "pinfo", "pinfo2", "debug"}


class Shell(InteractiveShell):
    """A student's `!pip install` or `%%bash` must not change the instructor's machine."""

    def system(self, command: str) -> None:
        """Skip `!command`, and the magics that are built on it, such as `%pip`."""

    def getoutput(self, *command: Any, **options: Any) -> SList:
        """Skip `lines = !command`."""
        return SList()

    def ask_exit(self) -> None:
        """What `exit()` calls."""
        raise SystemExit

    def enable_matplotlib(self, gui: str | None = None) -> tuple[str, str]:
        """Leave matplotlib as it is."""
        return "inline", "agg"


@contextmanager
def shell_for(module: ModuleType) -> Iterator[Shell]:
    """A shell whose variables are the module's. It leaves the user's own profile alone."""
    config = Config({"HistoryManager": {"enabled": False}})
    with tempfile.TemporaryDirectory() as profile:
        shell = Shell(user_module=module, config=config, ipython_dir=profile)
        for name in [*NEEDLESS, "script", *ScriptMagics(shell).script_magics]:
            shell.find_cell_magic(name)  # If it were loaded later, it would replace ours.
            shell.register_magic_function(lambda line, cell=None: None, "line_cell", name)
        try:
            yield shell
        finally:
            shell.cleanup()
