// The page: which piece of code is open, and what each button does.
import { download, takeOver } from "./answers.js";
import content from "./content.js";
import { makeEditor } from "./editor.js";
import { Python } from "./python.js";
import { $, clear, outdate, showHtml, showReply } from "./results.js";
import * as saved from "./saved.js";

const VIEWS = ["see", "check", "exercises"];
const LONG_RUN = 3; // Seconds, after which the page says where the code is
const UNSEEN_RUN = 10; // Seconds for which the check of an exercise that is not open may hold up others
const say = (text) => ($("status").textContent = text);
let piece, hintLevel, timer;

function list() {
  const option = (each) => {
    const title = (each.task && saved.hasPassed(each) ? "✓ " : "") + each.title;
    return new Option(title, each.name, false, each.name === piece.name);
  };
  $("picker").replaceChildren(...content[piece.view].map(option));
  if (piece.view !== "exercises") return;
  const earlier = Object.assign(document.createElement("optgroup"), { label: "Earlier answers" });
  earlier.append(...saved.earlierAnswers().map(option));
  if (earlier.children.length) $("picker").append(earlier);
  const [passed, unsure] = [saved.hasPassed, saved.passedInAnotherBuild].map((is) => content.exercises.filter(is).length);
  $("progress").textContent = `${passed} of ${content.exercises.length} passed${unsure ? `, ${unsure} to check again` : ""}`;
  $("changed").hidden = !saved.isForAnotherSheet(piece) || saved.passedInAnotherBuild(piece);
}

const isEarlier = (each) => each.view === "exercises" && !each.task;
const named = (view, name) => content[view].find((each) => each.name === name);
const openView = (view, name = saved.read("open", view)) => open(named(view, name) ?? content[view][0]);

function open(newPiece) {
  const { view, name, code, isLinked } = (piece = newPiece);
  history.replaceState(null, "", `#${new URLSearchParams(isLinked ? { view, code } : { view, name })}`);
  if (!isLinked) saved.write("open", view, name);
  document.body.dataset.view = view;
  for (const tab of document.querySelectorAll("nav button")) tab.ariaCurrent = tab.value === view;
  $("run").textContent = view === "see" ? "Run" : "Check";
  $("run").disabled = $("hint").disabled = isEarlier(piece);
  $("earlier").hidden = !isEarlier(piece);
  $("linked").hidden = !piece.awaitsClick;
  showHtml("statement", piece.statement);
  clear();
  hintLevel = 0;
  clearTimeout(timer);
  editor.open(saved.codeOf(piece));
  list();
  if (view === "see" && !piece.awaitsClick) run(piece);
}

function openAddress() {
  const { view: wanted, name, code } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const view = VIEWS.includes(wanted) ? wanted : "see";
  if (code === undefined || view === "exercises") return openView(view, name);
  // Named by its own text, so that edits to it replace no other work.
  const linked = { view, name: `link ${code}`, title: "From a link", code, isLinked: true, awaitsClick: true };
  content[view] = [...content[view].filter((each) => each.name !== linked.name), linked];
  open(linked);
}

// Run any piece. What it gives is shown if that piece is then open.
async function run(ran) {
  const code = saved.codeOf(ran);
  const isShown = () => ran === piece && ran.job === job;
  const job = (ran.job = {
    piece: ran,
    request: { action: ran.view, code, ...(ran.task && { name: ran.name, explain: ran === piece }) },
    onPrint: (text) => isShown() && $("output").append(text.replaceAll("\r", "\n")),
    patience() {
      if (ran.job !== job || code !== saved.codeOf(ran)) return 0;
      return ran === piece ? Infinity : ran.task ? UNSEEN_RUN : 0;
    },
  });
  if (isShown()) clear(["error", "report", "output"]);
  const reply = await python.ask(job);
  if (ran.task && "passed" in reply) saved.saveVerdict(ran, code, reply.passed);
  list();
  if (!isShown()) return;
  showReply(reply.stopped ? { error: `Stopped${placeIn(job)}` } : reply);
  if (code !== saved.codeOf(ran)) return outdate();
  $("results").classList.remove("edited");
  editor.mark(reply.line);
  if (hintLevel) await showHints(); // The last one corrects the code that was checked.
}

async function runOpenPiece() {
  if (isEarlier(piece)) return;
  clearTimeout(timer);
  $("linked").hidden = !(piece.awaitsClick = false);
  await run(piece);
  $("results").scrollIntoView({ block: "nearest" });
}

// One at a time, so that whatever the student asks for meanwhile comes next.
async function checkAll(pieces) {
  for (const each of pieces) await run(each);
}

function placeIn({ line, request }) {
  if (!line) return ".";
  const text = request.code.split("\n")[line - 1]?.trim();
  return ` at line ${line}:  ${text}\nIs that an endless loop? Check that its condition can become false.`;
}

function showState({ isLoading, bytesLoaded, isBusy, running, failure }) {
  document.body.classList.toggle("busy", isBusy);
  // The bar's last part stands for the time that Python takes to start.
  Object.assign($("loading"), { hidden: !isLoading, max: content.bytes * 1.2, value: bytesLoaded });
  say(isLoading ? "Loading Python…" : isBusy ? "Running…" : "");
  if (failure) $("error").textContent = failure;
  const isSlow = running?.piece && running.seconds > LONG_RUN;
  const whose = running?.piece === piece ? "" : ` for "${running?.piece?.title}"`;
  // Without a line that stays, the time goes into our own work.
  const words = running?.line
    ? `Your code${whose} is still running${placeIn(running)}`
    : `Still working on your code${whose}. Finding a mistake, or drawing a large graph, takes a while.`;
  $("slow").textContent = isSlow ? `${words} Stop ends it.` : "";
}

async function showHints() {
  const asker = piece;
  const request = { action: "hint", name: piece.name, level: hintLevel, code: saved.codeOf(piece) };
  const reply = await python.ask({ request });
  if (asker !== piece || !hintLevel) return;
  if (reply.error) $("error").textContent = reply.error;
  showHtml("hints", reply.html);
}

function edited() {
  saved.save(piece, editor.text());
  queueMicrotask(() => editor.mark(null));
  outdate();
  list();
  clearTimeout(timer);
  if (piece.view === "see" && !piece.awaitsClick) timer = setTimeout(run, 250, piece);
}

// Put other code in the editor. No feedback or hint is then about it.
function replaceCode(code) {
  editor.replace(code);
  if (piece.view !== "see") clear();
  hintLevel = 0;
}

// Another tab's edits show here at once, so that the next edit here builds on them.
function catchUp() {
  if (editor.text() !== saved.codeOf(piece)) replaceCode(saved.codeOf(piece));
  list();
}

async function load(file) {
  const data = [...new Uint8Array(await file.arrayBuffer())];
  const reply = await python.ask({ request: { action: "split", data } });
  clear(["error", "report", "output"]);
  if (reply.error) return showReply({ error: `${file.name} was not loaded.\n${reply.error}` });
  const found = takeOver(file.name, reply);
  if (!found) return;
  catchUp();
  await checkAll(found.filter((each) => each.task));
  say(`Answers loaded from ${file.name}: ${found.length}`);
}

const editor = makeEditor($("editor"), edited, runOpenPiece);
const python = new Python(showState);

for (const tab of document.querySelectorAll("nav button")) {
  Object.assign(tab, { disabled: false, onclick: () => openView(tab.value) });
}
$("picker").onchange = ({ target }) => open(named(piece.view, target.value) ?? saved.answerTo(target.value));
$("run").onclick = runOpenPiece;
$("stop").onclick = () => (clearTimeout(timer), python.stop());
$("reset").onclick = () => confirm("Drop your edits to this code?") && replaceCode(piece.code);
$("download").onclick = download;
$("load").onclick = () => $("file").click();
$("file").onchange = () => load($("file").files[0]).finally(() => ($("file").value = ""));
$("hint").onclick = async () => {
  hintLevel++;
  await showHints();
  $("hints").scrollIntoView({ block: "nearest" });
};
$("share").onclick = async () => {
  const link = new URL(`#${new URLSearchParams({ view: piece.view, code: editor.text() })}`, location).href;
  const copied = navigator.clipboard?.writeText(link) ?? Promise.reject(); // It needs https.
  copied.then(() => say("The link is copied."), () => prompt("Copy this link:", link));
};
onhashchange = openAddress;
onstorage = onpageshow = catchUp;

$("unable").remove();
openAddress();
showState(python);
checkAll(content.exercises.filter(saved.passedInAnotherBuild));
