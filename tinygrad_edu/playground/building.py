"""Put the site together from `static/`, this package, and what npm and pip fetch."""

import base64
import contextlib
import hashlib
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from string import Template
from typing import Any

from tinygrad_edu.playground import sheets

HERE = Path(__file__).parent
PACKAGES = tomllib.loads((HERE / "packages.toml").read_text("utf-8"))
MARKER = ".tinygrad_edu_playground"
OFFLINE = "A package could not be fetched. Are you online?"
PYODIDE_DATA = ("pyodide.asm.wasm", "python_stdlib.zip", "pyodide-lock.json")
ENTRANCE = ("page.js", "index.html")  # All other files are in a folder that is named by their hash.
BUILDS = "playground-" + "[0-9a-f]" * 12
# What the first release wrote in place of that folder.
UNHASHED = ["content.js", "editor.js", "python.js", "start.js", "stepper.js", "worker.js"]
UNHASHED += ["stepper.css", "style.css", "lib/python.zip", *(f"lib/{n}" for n in PACKAGES["npm"])]
BROWSER_LIMITS = (
    "The browser has NumPy and tinygrad_edu, but no other packages and no IPython magics. It has "
    "the files in the sheet's folder that the sheet imports, or opens by a relative path. Change "
    "the sheet so that it needs no more."
)


class CannotBuild(Exception):
    """The message says what is missing or in the way."""


def build(folder: Path, sheet_file: Path | None = None) -> list[str]:
    """Write the site, and give the names of the instructor's files that are in it.

    The folder is not touched until everything has been fetched, and the sheet has run in Pyodide.
    """
    if folder.is_file() or (any(folder.glob("*")) and not (folder / MARKER).exists()):
        raise CannotBuild(f"{folder} holds what this command did not write. Name a new folder.")
    with tempfile.TemporaryDirectory() as scratch:
        site, npm, pip = (Path(scratch, name) for name in ("site", "npm", "pip"))
        needs = _needs_of(sheet_file, Path(scratch)) if sheet_file else {"names": [], "files": []}
        shutil.copytree(HERE / "static", site)
        _add_scripts(site / "packages", npm)
        _add_python(pip)
        if sheet_file:
            sheets.pack(sheet_file, needs["files"], pip / HERE.parent.name / HERE.name)
        exercises = _run_in_pyodide(site / "packages", npm, pip, needs["names"])
        shutil.make_archive(str(site / "packages/python"), "zip", pip)
        _add_content(site, exercises)
        _publish(site, folder)
    return needs["files"]


def _add_scripts(packages: Path, fetched: Path) -> None:
    """Copy each npm package's module. Not all servers know .mjs."""
    if not (npm := shutil.which("npm")):
        raise CannotBuild("Building the playground needs npm. Install Node.js, which brings it.")
    pins = [f"{name}@{version}" for name, (version, _) in PACKAGES["npm"].items()]
    _call([npm, "install", "--ignore-scripts", "--no-audit", "--prefix", fetched, *pins], OFFLINE)
    for name, (_, module) in PACKAGES["npm"].items():
        package = fetched / "node_modules" / name
        (packages / name).mkdir(parents=True)
        shutil.copyfile(package / module, packages / name / "index.js")
        for notice in [package / "package.json", *package.glob("LICENSE*")]:
            shutil.copy(notice, packages / name)
    pyodide = fetched / "node_modules/pyodide"
    shutil.copyfile(pyodide / "pyodide.asm.mjs", packages / "pyodide/asm.js")
    for name in PYODIDE_DATA:
        shutil.copy(pyodide / name, packages / "pyodide")


def install_wheels(folder: Path, wheels: list[str]) -> None:
    """Unpack Pyodide's builds of these packages, without their dependencies."""
    if not importlib.util.find_spec("pip"):
        raise CannotBuild("Building the playground needs pip. Run: python -m ensurepip")
    options = ["--no-deps", "--no-compile", "--only-binary=:all:", "--target", folder]
    options.append("--ignore-requires-python")  # It is not this Python that will run them.
    options += ["--no-user", "--prefix="]  # pip's settings may ask for another place as well.
    target = ["--platform", PACKAGES["platform"], "--python-version", PACKAGES["python"]]
    _call([sys.executable, "-m", "pip", "install", *options, *target, *wheels], OFFLINE)


def _add_python(fetched: Path) -> None:
    """A folder of all that the browser's Python imports."""
    install_wheels(fetched, PACKAGES["wheels"])
    shutil.copytree(HERE.parent, fetched / HERE.parent.name)
    for unneeded in [*fetched.glob("numpy/**/tests"), *fetched.glob("**/__pycache__")]:
        shutil.rmtree(unneeded, ignore_errors=True)  # One of them may lie inside another.
    for stub in list(fetched.glob("**/*.pyi")):
        stub.unlink()


def _needs_of(sheet_file: Path, scratch: Path) -> dict[str, list[str]]:
    file, needs = sheet_file.parent.resolve() / sheet_file.name, scratch / "needs.json"
    command = [sys.executable, "-m", sheets.__name__, file, needs]
    sys.stderr.write(_call(command, f"{sheet_file} does not run."))  # A notebook's failed cells
    found: dict[str, list[str]] = json.loads(needs.read_text())
    return found


def _run_in_pyodide(packages: Path, npm: Path, pip: Path, names: list[str]) -> list[dict[str, str]]:
    """Precompile, and describe the exercises. Those with these names must be among them."""
    script = shutil.copy(HERE / "precompile.mjs", npm)  # There, it finds Pyodide.
    command = ["node", script, pip, packages / "pyodide", npm / "outcome.json"]
    printed = _call(command, "Pyodide did not run. Update Node.js.")
    outcome = json.loads((npm / "outcome.json").read_text())
    exercises: list[dict[str, str]] = outcome.get("exercises", [])
    lost = [name for name in names if all(each["name"] != name for each in exercises)]
    if lost or "problem" in outcome:
        problem = outcome.get("problem", f"It does not define {', '.join(lost)} there.")
        cause = f"{printed}{problem}\n{BROWSER_LIMITS}"
        raise CannotBuild(f"The sheet runs on this computer, but not in the browser.\n{cause}")
    return exercises


def _call(command: list[Any], failure: str) -> str:
    """Gives what the command wrote to standard error."""
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode:
        raise CannotBuild(f"{failure}\n{done.stderr[-2000:]}")
    return done.stderr


def _add_content(site: Path, exercises: list[dict[str, str]]) -> None:
    """What the page shows before Python has loaded, and the stepper's script and style."""
    examples = tomllib.loads((HERE / "examples.toml").read_text("utf-8"))
    content = {view: [each | {"view": view} for each in examples[view]] for view in examples}
    downloads = ["python.zip", *(f"pyodide/{name}" for name in PYODIDE_DATA)]
    size = sum((site / "packages" / name).stat().st_size for name in downloads)
    text = json.dumps({**content, "exercises": exercises, "bytes": size})
    (site / "content.js").write_text(f"export default {text};\n", "utf-8")

    stepper = HERE.parent / "viz/stepper"
    shutil.copy(stepper / "stepper.css", site)
    script = (stepper / "stepper.js").read_text("utf-8")
    (site / "stepper.js").write_text(f"export function startSteppers() {{\n{script}}}\n", "utf-8")
    (site / ".gitignore").write_text(
        "# The site needs all of this, whatever else is ignored.\n!*\n"
    )


def _publish(site: Path, folder: Path) -> None:
    """Each build's files have new addresses, so that no cache can mix two builds."""
    files = sorted(file for file in site.rglob("*") if file.is_file())
    name = "playground-" + hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:12]
    earlier = [*folder.glob(BUILDS)] or [folder / each for each in UNHASHED]

    imports = {package: f"./{name}/packages/{package}/index.js" for package in PACKAGES["npm"]}
    import_map = json.dumps({"imports": imports})  # The page's policy lets it in by its hash.
    digest = base64.b64encode(hashlib.sha256(import_map.encode()).digest()).decode()
    page = Template((site / "index.html").read_text("utf-8"))
    text = page.substitute(build=name, imports=import_map, digest=digest)
    (site / "index.html").write_text(text, "utf-8")

    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARKER).touch()
    for file in files:  # Only contents, and no permissions.
        if (path := file.relative_to(site)).as_posix() not in ENTRANCE:
            (folder / name / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, folder / name / path)
    for each in ENTRANCE:
        shutil.copyfile(site / each, folder / each)
    for old in earlier:  # It holds an earlier sheet, which the instructor may want gone.
        if old.is_file():
            old.unlink()
        elif old.is_dir() and old.name != name:
            shutil.rmtree(old)
        with contextlib.suppress(OSError):  # This removes only folders that are now empty.
            os.removedirs(old.parent)
