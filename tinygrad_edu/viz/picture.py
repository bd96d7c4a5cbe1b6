"""A graphviz.Digraph that is laid out by the Graphviz inside pygraphviz, so it needs no `dot`."""

import functools
import os
from pathlib import Path
from typing import Any

import graphviz
import pygraphviz

from tinygrad_edu.ops.spellings import explains

IMAGES = ("svg", "png", "pdf", "jpg", "jpeg", "eps", "ps")
FORMATS = (*IMAGES, "dot", "plain", "json")
PathLike = str | os.PathLike[str]


@explains(dict.fromkeys(["savefig", "show"], 'Write .render("graph.png"), or end a cell with it.'))
class Picture(graphviz.Digraph):  # type: ignore[misc]
    """A Digraph whose `pipe`, `render` and notebook display work on any machine."""

    def __repr__(self) -> str:
        return '<A picture. .render("picture.svg") saves it, and a notebook displays it.>'

    def pipe(
        self,
        format: str | None = None,
        *,
        engine: str | None = None,
        encoding: str | None = None,
        quiet: bool = False,
    ) -> Any:
        """The picture as bytes, or as text if an encoding is given."""
        format = (format or self.format).lower()
        if format not in FORMATS:
            raise ValueError(f"Cannot draw as {format!r}. Use one of: {', '.join(FORMATS)}.")
        _warm_up()
        graph = pygraphviz.AGraph(string=self.source)
        picture = graph.draw(format=format, prog=engine or self.engine)
        return picture.decode(encoding) if encoding else picture

    def render(
        self,
        filename: PathLike | None = None,
        directory: PathLike | None = None,
        view: bool = False,
        cleanup: bool = False,
        format: str | None = None,
        *,
        outfile: PathLike | None = None,
        engine: str | None = None,
        quiet: bool = False,
        quiet_view: bool = False,
    ) -> str:
        """Write the picture and return its path: `render("g.png")` or `render("g", format="png")`.

        No DOT file is left beside it, so there is nothing to clean up. `save` writes one.
        """
        path = Path(directory or self.directory, outfile or filename or self.filename)
        suffix = path.suffix.lower().removeprefix(".")
        format = format or (suffix if outfile or suffix in FORMATS else self.format)
        if suffix != format and not outfile:
            path = path.with_name(f"{path.name}.{format}")
        picture = self.pipe(format, engine=engine)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(picture)
        if view or quiet_view:
            graphviz.view(path, quiet=quiet_view)
        return str(path)

    def save(
        self, filename: PathLike | None = None, directory: PathLike | None = None, **options: Any
    ) -> Any:
        """Write the DOT text or, under the name of an image such as "g.png", that image."""
        if Path(filename or "").suffix.lower().removeprefix(".") in IMAGES:
            return self.render(filename, directory)
        return super().save(filename, directory=directory, **options)


@functools.cache
def _warm_up() -> None:
    """The first layout may print a harmless Fontconfig warning, and there is no switch for it."""
    stderr = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            pygraphviz.AGraph(string="digraph { a }").draw(format="svg", prog="dot")
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
