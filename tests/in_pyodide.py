"""Run tests in the playground's own Python, under Node.js. The arguments are pytest's.

    python -m tests.in_pyodide tests/core tests/engine

There NumPy's integers have 32 bits, and the stack is small. A test that needs what Pyodide lacks
says so with `@pytest.mark.native("threads")` or `pytest.importorskip("pandas")`,
and is listed as skipped.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from tinygrad_edu.playground.building import BUILDS, build, install_wheels

TESTS = Path(__file__).parent
# With all that they import, since pip would choose that for this Python and not for Pyodide.
TOOLS = ["pytest", "iniconfig", "packaging", "pluggy", "pygments"]
TOOLS += ["hypothesis", "sortedcontainers", "autograd"]


def main(arguments):
    with tempfile.TemporaryDirectory() as scratch:
        site, tools = Path(scratch, "site"), Path(scratch, "tools")
        build(site)
        (site,) = site.glob(BUILDS)
        install_wheels(tools, TOOLS)
        for package in [
            site,
            site / "packages/pyodide",
        ]:  # Node.js must be told that .js are modules.
            (package / "package.json").write_text('{"type": "module"}')
        node = ["node", "--stack-size=1750"]  # It then holds as many calls as Chromium's worker.
        script = [TESTS / "in_pyodide.mjs", site, tools, TESTS.parent]
        return subprocess.call([*node, *script, *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
