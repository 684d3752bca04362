// Shows on a call's card how far its server says it has come. A report may arrive before the card does.
const latest = new Map();

function show() {
  for (const line of document.querySelectorAll("[data-progress]")) {
    const frame = latest.get(line.dataset.progress);
    if (!frame) continue;
    const [bar, words] = line.children;
    if (frame.total) Object.assign(bar, { max: frame.total, value: frame.done ?? 0 });
    words.textContent = frame.detail || (frame.total ? `${frame.done ?? 0} of ${frame.total}` : "Working…");
    line.hidden = false;
  }
}

document.addEventListener("transcript:frame", ({ detail: frame }) => {
  if (frame.type === "call") latest.delete(frame.call.id);
  if (frame.type !== "call_progress") return;
  latest.set(frame.call, frame);
  show();
});
document.addEventListener("transcript:changed", show, { capture: true });
