// Python lives here, so that a long run never freezes the page. views.py does the work.
import { startPython } from "./start.js";

const MOST_PRINTED = 20000; // Characters for each run. An endless loop may print.
const BEAT = 100; // Milliseconds between reports of the line that is running
const folder = new URL("packages/", import.meta.url).href;
const fail = (error) => postMessage({ failed: String(error) });
let room = MOST_PRINTED;

// Count bytes for the progress bar, and state the type that not every server gives to .wasm.
const plainFetch = fetch;
self.fetch = async (url) => {
  const response = await plainFetch(url).catch(() => null);
  if (!response?.ok) fail(`${url} did not arrive. Reload the page.`); // Pyodide would only log it.
  const transform = (chunk, stream) => (postMessage({ loaded: chunk.length }), stream.enqueue(chunk));
  const body = response.body.pipeThrough(new TransformStream({ transform }));
  return new Response(body, { headers: { "Content-Type": "application/wasm" } });
};

const decoder = new TextDecoder();
function write(bytes) {
  if (room > 0) {
    const text = decoder.decode(bytes, { stream: true }).slice(0, room);
    room -= text.length;
    postMessage({ printed: room > 0 ? text : `${text}\n(The rest is left out.)` });
  }
  return bytes.length;
}

const packages = fetch(`${folder}python.zip`).then((response) => response.arrayBuffer());
const pyodide = await startPython(`${folder}pyodide/`, packages);
self.fetch = plainFetch;
const views = pyodide.pyimport("tinygrad_edu.playground.views");
pyodide.setStdout({ write, isatty: true });
pyodide.setStderr({ write });

// While it runs, Python keeps looking for a signal's number in this "buffer". It finds one at every
// beat, and then tells its line. A real buffer would need a second thread, and special HTTP headers.
const signal = views.whereabouts.report_to((line) => postMessage({ line: line ?? null }));
let lastBeat = 0;
pyodide.setInterruptBuffer({
  get 0() {
    if (Date.now() - lastBeat < BEAT) return 0;
    lastBeat = Date.now();
    return signal;
  },
  set 0(cleared) {},
});

onmessage = ({ data }) => {
  room = MOST_PRINTED;
  try {
    postMessage({ reply: JSON.parse(views.reply_to(JSON.stringify(data))) });
  } catch (error) {
    fail(error); // Python itself has ended, as when it runs out of stack.
  }
};
postMessage({ ready: true });
