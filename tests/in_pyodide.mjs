// Run by in_pyodide.py: start Python from a built site, and call pytest in it.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [site, tools, checkout, ...options] = process.argv.slice(2);
const { startPython } = await import(pathToFileURL(`${site}/start.js`));
const packages = new Uint8Array(readFileSync(`${site}/packages/python.zip`));
const pyodide = await startPython(`${site}/packages/pyodide/`, packages);
pyodide.mountNodeFS("/tools", tools);
pyodide.mountNodeFS("/checkout", checkout);
pyodide.FS.chdir("/checkout");
pyodide.runPython("import sys; sys.path.append('/tools'); sys.dont_write_bytecode = True");
const always = ["-rfEs", "--no-fold-skipped", "--capture=sys", "-p", "no:cacheprovider"];
process.exitCode = pyodide.pyimport("pytest").main(pyodide.toPy([...always, ...options]));
