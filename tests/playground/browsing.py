"""What the browser's tests share: a sheet, its answers, a server, and a student's moves."""

import contextlib
import csv
import io
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from tinygrad_edu.exercises.__main__ import main as exercises_main

# The sheet imports a helper, which reads its file only during a check.
SHEET = """from tinygrad_edu import exercises
import powers
first = exercises.get("output_delta")
@exercises.from_forward({"x": "n"})
def cube(x):
    "Cubes <b>and</b> </script>."
    return (x ** powers.power()).sum()
"""
HELPER = """from pathlib import Path
def power():
    return int(Path(__file__).with_name("power.txt").read_text())
def inverse(x):
    return 1 / x  # Not for students
"""
DATA = "3"
SQUARE = "import tinygrad_edu as tg\nx = tg.Value({})\nloss = x * x\n"
DELTA = """import numpy as np
def helper(z):
    return 1 / (1 + np.exp(-z))
def output_delta(z, y):
    a = helper(z)
    delta = (a - y){}
    return delta
"""
RIGHT_DELTA = DELTA.format(" * a * (1 - a)")
CUBE = "def helper(x):\n    return 3 * x**2\ndef cube(x):\n    return helper(x)\n"


class PlainServer(SimpleHTTPRequestHandler):
    """It has never heard of WebAssembly, lets all be cached, and notes what it is asked for."""

    extensions_map = {".js": "text/javascript", ".wasm": "text/plain", ".mjs": "text/plain"}  # noqa: RUF012

    def __init__(self, request, client, server):
        super().__init__(request, client, server, directory=server.home)

    def end_headers(self):
        self.send_header("Cache-Control", "max-age=1000000")
        super().end_headers()

    def log_message(self, *_):
        self.server.asked.append(self.path)


@contextlib.contextmanager
def serving(home):
    """A test can publish another site by setting `.home`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), PlainServer) as server:
        server.home, server.asked = home, []
        server.site = f"http://127.0.0.1:{server.server_port}/course/week%201/"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def without_python(context, address):
    """Another tab, for what the page does by itself."""
    page = context.new_page()
    page.add_init_script("Worker = class { terminate() {} }")
    page.goto(address)
    page.wait_for_selector(".cm-content")
    return page


def type_in(page, code):
    page.focus(".cm-content")
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(code)


def code_of(page):
    return "\n".join(page.locator(".cm-line").all_text_contents())


def run(page, code=None):
    if code is not None:
        type_in(page, code)
    page.click("#run")
    page.wait_for_selector("body:not(.busy)")
    return page.inner_text("#results")


def open_exercise(page, name):
    page.wait_for_selector(".cm-content")
    page.click("nav >> text=Exercises")
    page.select_option("#picker", name)


def download(page, folder):
    with page.expect_download() as started:
        page.click("#download")
    started.value.save_as(file := folder / started.value.suggested_filename)
    return file


def load(page, text):
    """Load a file with this text, and wait until its answers have been checked."""
    page.set_input_files("#file", {"name": "a.py", "mimeType": "", "buffer": text.encode()})
    page.wait_for_function("() => !document.getElementById('file').value")


def marks(folder, sheet):
    """The row that `mark` gives the one file in the folder."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exercises_main(["mark", str(folder), "--from", str(sheet)])
    (row,) = csv.DictReader(io.StringIO(printed.getvalue()))
    return row
