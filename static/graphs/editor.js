// The YAML editor: line numbers, the server's problems marked at their lines, and the drawing.
import { isComposing } from "../console/keys.js";
import { draw } from "./drawing.js";

const form = document.querySelector(".graph-editor");
const text = form.elements.source;
const [gutter, marks, frame, report] = [".gutter", ".marks", ".drawing", "#report"].map((part) => form.querySelector(part));
const lineHeight = () => parseFloat(getComputedStyle(text).lineHeight);
let saved = form.querySelector('[role="alert"]') ? null : text.value;
let sent = null;

function showText() {
  gutter.textContent = text.value.split("\n").map((_, index) => index + 1).join("\n");
  form.querySelector("[data-unsaved]")?.toggleAttribute("hidden", text.value === saved);
}

function showReport() {
  const drawing = JSON.parse(report.querySelector("[data-drawing]").dataset.drawing);
  const lines = new Set([...report.querySelectorAll("[data-line]")].map((mistake) => mistake.dataset.line));
  marks.replaceChildren(...[...lines].map(markAt));
  text.setAttribute("aria-invalid", lines.size > 0);
  // While the text is not YAML, the last drawing stays, dimmed.
  frame.classList.toggle("outdated", !drawing);
  if (drawing) draw(frame, drawing);
}

function markAt(line) {
  const mark = document.createElement("div");
  mark.style.top = `${(line - 1) * lineHeight()}px`;
  return mark;
}

function goTo(line) {
  const lines = text.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((length, each) => length + each.length + 1, 0);
  text.focus();
  text.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
  text.scrollTo(0, (line - 1) * lineHeight() - text.clientHeight / 3);
}

function breakLineAndIndent(event) {
  const before = text.value.slice(0, text.selectionStart).split("\n").at(-1);
  const indent = before.match(/^ *(- )?/)[0].length + (before.endsWith(":") ? 2 : 0);
  // Unlike setRangeText, this keeps the browser's undo history.
  if (document.execCommand("insertText", false, `\n${" ".repeat(indent)}`)) event.preventDefault();
}

text.addEventListener("input", showText);
text.addEventListener("scroll", () => {
  gutter.style.translate = marks.style.translate = `0 ${-text.scrollTop}px`;
});
text.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !isComposing(event) && !text.readOnly) breakLineAndIndent(event);
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "s" || !(event.ctrlKey || event.metaKey) || text.readOnly) return;
  event.preventDefault();
  form.requestSubmit();
});

// After a save, the text takes in what someone else had changed meanwhile.
function showMerged() {
  const merged = form.querySelector("[data-merged]");
  if (!merged) return;
  text.value = sent = merged.value;
  merged.remove();
  showText();
}

report.addEventListener("htmx:afterSwap", () => {
  showMerged();
  showReport();
});
report.addEventListener("click", ({ target }) => {
  const mistake = target.closest("[data-line]");
  if (mistake) goTo(Number(mistake.dataset.line));
});
frame.addEventListener("graph:node", ({ detail }) => goTo(detail.line));

form.addEventListener("submit", () => (sent = text.value));
form.addEventListener("form:saved", () => {
  saved = sent;
  showText();
});
form.addEventListener("htmx:beforeOnLoad", ({ detail }) => {
  if (detail.xhr.getResponseHeader("HX-Redirect")) saved = sent;
});
addEventListener("beforeunload", (event) => {
  if (text.value !== saved) event.preventDefault();
});

showText();
showReport();
