// The file answers.py, in which each answer follows a line `# %% Exercise: NAME`.
import content from "./content.js";
import { answerTo, codeOf, earlierAnswers, save } from "./saved.js";

// Such a line inside an answer would split it, so in the file it gets an ending that Load removes.
const HEADING = "# %% Exercise: ";
const ENDING = " (part of this answer)";
const withHeadings = (code, change) =>
  code.split("\n").map((line) => (line.startsWith(HEADING) ? change(line) : line)).join("\n");
const escaped = (code) => withHeadings(code, (line) => line + ENDING);
const unescaped = (code) => withHeadings(code, (line) => (line.endsWith(ENDING) ? line.slice(0, -ENDING.length) : line));

export function download() {
  const pieces = [...content.exercises, ...earlierAnswers()];
  const sections = pieces.map((each) => `${HEADING}${each.name}\n${escaped(codeOf(each)).trimEnd()}\n`);
  const href = URL.createObjectURL(new Blob([sections.join("\n\n")], { type: "text/x-python" }));
  Object.assign(document.createElement("a"), { href, download: "answers.py" }).click();
}

// Save what Python found in a file. Gives the pieces that it answers, or null if the student declines.
export function takeOver(fileName, { sections, stubs }) {
  const differs = (a, b) => a.trim() !== b.trim();
  const isBegun = (piece) => differs(codeOf(piece), piece.code);
  const inFile = (piece) => unescaped(sections[piece.name]);
  const found = Object.keys(sections)
    .map(answerTo)
    .filter((each) => differs(inFile(each), each.code) && !(stubs.includes(each.name) && isBegun(each)));
  const changed = found.filter((each) => differs(codeOf(each), inFile(each)));
  const lost = changed.filter(isBegun).map((each) => each.name).join(", ");
  if (lost && !confirm(`${fileName} has other answers to ${lost}. Replace yours?`)) return null;
  for (const each of changed) save(each, inFile(each));
  return found;
}
