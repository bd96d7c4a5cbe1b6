"""Write the playground, a web page that runs tinygrad_edu with nothing to install."""

import argparse
import contextlib
import functools
import sys
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tinygrad_edu.playground.building import CannotBuild, build


class Files(SimpleHTTPRequestHandler):
    """Windows may call .js plain text, which browsers refuse to run as a module."""

    extensions_map = {".js": "text/javascript"}  # noqa: RUF012


def main(argv: list[str] | None = None) -> int:
    """The exit status is 2 if the site could not be written or served."""
    parser = argparse.ArgumentParser(prog="python -m tinygrad_edu.playground", description=__doc__)
    parser.add_argument("folder", type=Path, help="new, empty, or written by this command before")
    parser.add_argument("--from", dest="sheet", type=Path, help="an instructor's exercises")
    parser.add_argument("--serve", action="store_true", help="then show it on this computer alone")
    parser.add_argument("--port", type=int, default=8000, help="for --serve; default: 8000")
    options = parser.parse_args(argv)
    try:
        published = build(options.folder, options.sheet)
    except (CannotBuild, LookupError, ValueError, OSError) as error:
        parser.exit(2, f"{error}\n")
    print(f"Wrote {options.folder}. Put it on any web server, or look at it with --serve.")
    if published:
        print(f"Students can read these files of yours: {', '.join(published)}")
    if options.serve:
        try:
            files = functools.partial(Files, directory=options.folder)
            server = ThreadingHTTPServer(("127.0.0.1", options.port), files)
        except (OSError, OverflowError) as error:
            parser.exit(2, f"Cannot serve on port {options.port}: {error}. Try another --port.\n")
        print(f"Open http://127.0.0.1:{server.server_port}/ in a browser. Ctrl-C ends.", flush=True)
        with server, contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()
    return 0


if __name__ == "__main__":
    sys.exit(main())
