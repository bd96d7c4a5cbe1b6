// The part of the page that shows what Python replied.
import DOMPurify from "dompurify";
import { startSteppers } from "./stepper.js";

export const $ = (id) => document.getElementById(id);
let showsPass = false;

// The student's code can change whatever Python sends, so none of it is trusted.
const HARMLESS = {
  FORBID_TAGS: ["style", "a", "form", "img", "image", "dialog", "audio", "video"],
  FORBID_ATTR: ["id", "name", "for", "href", "xlink:href", "src", "popover"],
};
export const showHtml = (id, html = "") => ($(id).innerHTML = DOMPurify.sanitize(html, HARMLESS));

export function clear(ids = ["error", "report", "hints", "picture", "output"]) {
  for (const id of ids) $(id).replaceChildren();
  $("results").classList.remove("edited");
  $("picture").classList.add("stale");
}

export function showReply({ error = "", html, picture, passed }) {
  $("error").textContent = error;
  showHtml("report", html);
  showsPass = passed;
  if (picture) showPicture(picture);
}

// After an edit a pass says nothing. Other feedback helps with that edit, so it stays, in grey.
export function outdate() {
  if (showsPass) $("report").replaceChildren();
  $("results").classList.add("edited");
  $("picture").classList.add("stale");
}

// The finished picture comes first. A step that the student has gone to stays through an edit,
// and so does the focus, which the arrow keys need.
function showPicture(html) {
  const before = $("picture").querySelector("input");
  const hadFocus = $("picture").contains(document.activeElement);
  showHtml("picture", html);
  $("picture").classList.remove("stale");
  startSteppers();
  const slider = $("picture").querySelector("input");
  if (!slider) return;
  slider.value = before?.max === slider.max ? before.value : slider.max;
  slider.dispatchEvent(new Event("input"));
  if (hadFocus) slider.closest(".tg-stepper").focus({ preventScroll: true });
}
