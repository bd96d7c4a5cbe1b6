// The student's work, in localStorage. A piece is an example or an exercise. Under its name are:
//   see, check or exercises   its code, under the name of its view
//   passed                    the code that last passed
//   judged                    the build of the site in which it passed, and that code again
//   task                      the version of the exercise that the code was written for
// `open` has the piece that each view shows. Version 1 of the format lacks `judged` and `task`.
import content from "./content.js";

const build = document.querySelector("meta[name=build]").content;
const prefix = `tinygrad_edu ${new URL(".", location).pathname}`; // Each site on a host has its own.
const keyOf = (what, name) => `${prefix} ${what} ${name}`;
const unstored = new Map();

function storage(use) {
  try {
    return use(localStorage);
  } catch {
    document.getElementById("unsaved").hidden = false; // It is full, or the browser forbids it.
  }
}

export function read(what, name) {
  const key = keyOf(what, name);
  return unstored.has(key) ? unstored.get(key) : storage((kept) => kept.getItem(key));
}

// A text of null removes the entry.
export function write(what, name, text) {
  const key = keyOf(what, name);
  unstored.set(key, text);
  storage((kept) => (text === null ? kept.removeItem(key) : kept.setItem(key, text), unstored.delete(key)));
}

// With the editor's line ends, or a link from Windows would look edited.
export const codeOf = (piece) => (read(piece.view, piece.name) ?? piece.code).replace(/\r\n?/g, "\n");
export const hasPassed = (piece) => read("judged", piece.name) === `${build}\n${codeOf(piece)}`;
// Another build may have another idea of what is right, so its passes are checked again.
export const passedInAnotherBuild = (piece) => read("passed", piece.name) === codeOf(piece) && !hasPassed(piece);

export function isForAnotherSheet(piece) {
  if (!piece.task || codeOf(piece) === piece.code) return false;
  return read("task", piece.name) !== piece.task || passedInAnotherBuild(piece);
}

export function save(piece, code) {
  if (code === codeOf(piece)) return;
  if (isForAnotherSheet(piece)) keepCopy(piece);
  write(piece.view, piece.name, code === piece.code ? null : code);
  if (piece.task) write("task", piece.name, piece.task);
}

function keepCopy(piece) {
  for (let number = 1; ; number++) {
    const copy = answerTo(`${piece.name}_earlier_${number}`);
    if (["", codeOf(piece)].includes(codeOf(copy))) return save(copy, codeOf(piece));
  }
}

export function saveVerdict(piece, code, passed) {
  if (code !== codeOf(piece)) return;
  if (passed || passedInAnotherBuild(piece)) write("task", piece.name, passed ? piece.task : null);
  if (!passed && read("passed", piece.name) !== code) return; // Undo can bring back what passed.
  write("passed", piece.name, passed ? code : null);
  write("judged", piece.name, passed ? `${build}\n${code}` : null);
}

// The exercise of this name or, if the sheet has none, a piece that just holds the answer.
export const answerTo = (name) =>
  content.exercises.find((each) => each.name === name) ?? { view: "exercises", name, title: name, code: "" };

export function earlierAnswers() {
  const start = keyOf("exercises", "");
  const keys = new Set([...(storage(Object.keys) ?? []), ...unstored.keys()]);
  const names = [...keys].filter((key) => key.startsWith(start)).map((key) => key.slice(start.length));
  return names.sort().map(answerTo).filter((each) => !each.task && codeOf(each));
}
