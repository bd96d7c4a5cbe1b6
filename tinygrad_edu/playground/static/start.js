// Start Python with this package in it. The worker does so in a browser, and the tests in Node.js.
import { instance } from "./packages/@viz-js/viz/index.js";
import createPyodideModule from "./packages/pyodide/asm.js";
import { loadPyodide } from "./packages/pyodide/index.js";

const C_STACK = 144 * 1024; // Bytes. Chromium's own stack ends when about 165 kB of these are used.

// Python watches its C stack, of 10 MB. But WebAssembly keeps the calls themselves on the browser's
// stack, and Python crashes when that ends. With a small C stack it raises RecursionError first.
function limitDepthOfCalls(wasm) {
  const lowest = wasm._emscripten_stack_get_base() - C_STACK;
  wasm._PyUnstable_ThreadState_SetStackProtection(wasm._PyThreadState_Get(), lowest, C_STACK);
}

// `indexURL` is the folder of Pyodide, and `packages` the bytes of python.zip or a promise of them.
export async function startPython(indexURL, packages) {
  let wasm;
  const create = async (settings) => (wasm = await createPyodideModule(settings));
  const [pyodide, graphviz, archive] = await Promise.all([
    loadPyodide({ indexURL, createPyodideModule: create, stdin: () => null }),
    instance(),
    packages,
  ]);
  limitDepthOfCalls(wasm);
  pyodide.unpackArchive(archive, "zip", { extractDir: pyodide.pyimport("site").getsitepackages()[0] });
  // This Graphviz cannot measure text, and knows the widths of only a few fonts. style.css agrees.
  const { FONT } = pyodide.pyimport("tinygrad_edu.viz.style");
  const layout = (dot, format, engine) =>
    graphviz.renderString(dot.replaceAll(FONT, "DejaVu Sans"), { format, engine });
  pyodide.pyimport("tinygrad_edu.viz").use_layout(layout);
  pyodide.pyimport("tqdm").tqdm.monitor_interval = 0; // It would try to start a thread.
  return pyodide;
}
