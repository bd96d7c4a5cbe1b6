const NO_PYTHON = "Python could not load. It needs WebAssembly, and all of this site's files.";

// The page's end of the worker. Jobs take their turns, and each gets its reply. A job has a
// `request`. One that runs the student's code also has `onPrint(text)`, and `patience()`: for how
// many seconds it may keep others waiting. With 0 it is no longer wanted.
export class Python {
  isLoading;
  bytesLoaded;
  failure = null; // Why Python could not load
  running = null; // The job, with the `seconds` that it has taken and the `line` that it is at
  #waiting = [];
  #worker;

  constructor(onChange) {
    this.onChange = onChange;
    this.#start();
    setInterval(() => this.running && this.#watch(), 250);
  }

  get isBusy() {
    return Boolean(this.running) || this.#waiting.length > 0;
  }

  ask(job) {
    return new Promise((resolve) => (this.#waiting.push(Object.assign(job, { resolve })), this.#next()));
  }

  // End each job that runs the student's code.
  stop() {
    for (const job of this.#waiting) if (job.patience) job.resolve({ stopped: true });
    this.#waiting = this.#waiting.filter((job) => !job.patience);
    if (this.running?.patience) this.#interrupt();
    this.onChange(this);
  }

  #watch() {
    const job = this.running;
    job.seconds = (performance.now() - job.began) / 1000;
    // Starting again takes seconds, so even a job that is not wanted gets one to finish.
    if (this.#waiting.length && job.patience && job.seconds > Math.max(1, job.patience())) this.#interrupt();
    this.onChange(this);
  }

  // Nothing can interrupt a busy worker on a plain web server, so it is replaced.
  #interrupt() {
    this.#start();
    this.#finish({ stopped: true, line: this.running.line });
  }

  #finish(reply) {
    this.running.resolve(reply);
    this.running = null;
    this.#next();
  }

  #next() {
    while (!this.isLoading && !this.running && this.#waiting.length) {
      const job = this.#waiting.shift();
      if (this.failure) job.resolve({ error: this.failure });
      else if (job.patience?.() === 0) job.resolve({ stopped: true });
      else {
        this.running = Object.assign(job, { began: performance.now() });
        this.#worker.postMessage(job.request);
      }
    }
    this.onChange(this);
  }

  #start() {
    if (this.#worker) this.#worker.onerror = null; // Being ended can count as an error.
    this.#worker?.terminate();
    Object.assign(this, { isLoading: true, bytesLoaded: 0 });
    // A worker from a blob inherits the page's policy, and one from a file would not.
    const source = `import(${JSON.stringify(new URL("worker.js", import.meta.url))})
      .catch((error) => postMessage({ failed: String(error) }));`;
    this.#worker = new Worker(URL.createObjectURL(new Blob([source], { type: "text/javascript" })), {
      type: "module",
    });
    this.#worker.onerror = () => this.isLoading && this.#whileLoading({ failed: "Reload the page." });
    this.#worker.onmessage = ({ data }) =>
      this.isLoading ? this.#whileLoading(data) : this.running && this.#whileRunning(data);
  }

  #whileLoading({ loaded = 0, ready, failed }) {
    this.bytesLoaded += loaded;
    this.isLoading = !ready && !failed;
    if (failed) this.failure = `${NO_PYTHON}\n${failed}`;
    this.#next();
  }

  #whileRunning({ printed, line, reply, failed }) {
    if (printed) this.running.onPrint?.(printed);
    if (line !== undefined) this.running.line = line;
    if (reply) this.#finish(reply);
    if (failed) {
      this.#start();
      this.#finish({ error: `Python crashed, and is starting again. ${failed}` });
    }
  }
}
