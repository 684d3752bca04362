// While the person looks elsewhere, the tab's title says what has come.
const RUNS = { completed: "Answer ready", failed: "Failed", parked: "Waiting for a person" };
const ITEMS = { approved: "Approved", rejected: "Rejected" };

let title = document.title;
let news = "";

function show() {
  document.title = news ? `● ${news} · ${title}` : title;
}

export function setTitle(text) {
  title = text;
  show();
}

export function tellOf({ type, run, item }) {
  const said = type === "run" ? run.kind !== "compaction" && RUNS[run.status] : type === "inbox" && ITEMS[item.status];
  if (!said || (!document.hidden && document.hasFocus())) return;
  news = said;
  show();
}

function clear() {
  if (document.hidden || !news) return;
  news = "";
  show();
}

addEventListener("focus", clear);
document.addEventListener("visibilitychange", clear);
