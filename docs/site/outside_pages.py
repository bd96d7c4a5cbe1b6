"""Bring the notebooks and the changelog into the site, and keep a place for the playground.

Links are written so that they work in the repository. Here they are bent to work in the site.
"""

import re
import shutil
from pathlib import Path

from tinygrad_edu.playground.building import MARKER

DOCS = Path(__file__).parents[1]
CONTENTS = "\n```{toctree}\n:hidden:\n:glob:\n\n[0-9]*\n```\n"
NOT_BUILT = """<!doctype html><meta charset="utf-8"><title>The playground</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<p>This copy of the manual was built without the playground. To add it, run this in the folder of
the built manual: <code>python -m tinygrad_edu.playground playground</code>
<p><a href="../guides/set-up-a-class.html">More about the playground</a>
"""


def setup(app):
    app.connect("config-inited", _copy_pages)
    app.connect("source-read", _bend_links)
    app.connect("build-finished", _remove_copies)
    app.connect("build-finished", _keep_a_place)
    return {"parallel_read_safe": True}


def _copy_pages(app, config):
    """Sphinx reads nothing outside of its folder."""
    shutil.rmtree(DOCS / "notebooks", ignore_errors=True)
    shutil.copytree(DOCS.parent / "notebooks", DOCS / "notebooks", ignore=_not_pages)
    shutil.copy2(DOCS.parent / "CHANGELOG.md", DOCS)


def _not_pages(folder, names):
    return [name for name in names if not name.endswith((".md", ".ipynb"))]


def _bend_links(app, name, source):
    text = re.sub(r"\]\(((?:\.\./)*)docs/", r"](\1", source[0])
    text = re.sub(r"\]\(\.\./((?:\.\./)*notebooks/)", r"](\1", text)
    if name.startswith("notebooks/"):
        text = text.replace("](../tinygrad_edu/", "](../../tinygrad_edu/")
    source[0] = text + CONTENTS * (name == "notebooks/README")


def _remove_copies(app, error):
    shutil.rmtree(DOCS / "notebooks")
    (DOCS / "CHANGELOG.md").unlink()


def _keep_a_place(app, error):
    """Building the playground needs Node.js and a network, so it is a step of its own."""
    folder = Path(app.outdir, "playground")
    if not (error or folder.exists()):
        folder.mkdir()
        (folder / MARKER).touch()
        (folder / "index.html").write_text(NOT_BUILT, "utf-8")
