// Run by the build, under Node.js. It loads the exercises as the browser will, and describes them.
// It also compiles what Python has imported by then, which is much of its start in a browser. Only
// Pyodide itself can: bytecode belongs to one version of Python.
import { writeFileSync } from "node:fs";
import { loadPyodide } from "pyodide";

const [packages, runtime, description] = process.argv.slice(2);
const pyodide = await loadPyodide({ stdin: () => null });
pyodide.mountNodeFS("/packages", packages);
pyodide.mountNodeFS("/pyodide", runtime);
pyodide.runPython(`
import json, py_compile, sys, zipfile
sys.path.append("/packages")
from tinygrad_edu.playground import sheets, views

try:
    outcome = {"exercises": sheets.describe()}
except (ValueError, ImportError) as error:  # A sheet is refused, or needs IPython.
    outcome = {"problem": str(error)}

UNCHECKED = py_compile.PycInvalidationMode.UNCHECKED_HASH  # Unpacking changes the files' dates.
files = {getattr(module, "__file__", None) or "" for module in list(sys.modules.values())}
with zipfile.ZipFile("/pyodide/python_stdlib.zip", "a", zipfile.ZIP_DEFLATED) as standard:
    for file in sorted(each for each in files if each.endswith(".py")):
        if name := file.partition(".zip/")[2]:
            py_compile.compile(standard.extract(name), "out", file, invalidation_mode=UNCHECKED)
            standard.write("out", name + "c")
        elif file.startswith("/packages/"):
            py_compile.compile(file, invalidation_mode=UNCHECKED)
`);
writeFileSync(description, pyodide.runPython("json.dumps(outcome)"));
