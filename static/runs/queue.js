// The Inbox's rows: choosing one for the pane, ticking several, and the keys for both.
import { Gone, load } from "./fragments.js";

const all = (selector) => [...document.querySelectorAll(selector)];
const rows = () => all(".queue-rows > li");
const pane = () => document.getElementById("pane");
const chosen = () => document.querySelector(".queue-rows [aria-current]")?.closest("li");
const ticks = () => all('.queue-rows [name="items"]:enabled');
const hasPane = () => matchMedia("(min-width: 1001px)").matches;

function mark(row) {
  chosen()?.querySelector("a").removeAttribute("aria-current");
  row?.querySelector("a").setAttribute("aria-current", "true");
}

async function choose(row) {
  mark(row);
  row.querySelector("a").focus();
  if (!hasPane() || pane().firstElementChild?.dataset.key === row.dataset.key) return;
  // Until the new card has come, the old one's Approve must not be taken for this row's.
  pane().replaceChildren();
  try {
    const card = await load(row.querySelector("a").href);
    if (chosen() !== row) return;
    pane().replaceChildren(card);
    htmx.process(pane());
  } catch (error) {
    if (!(error instanceof Gone)) throw error;
    settle(row);
  }
}

function settle(row) {
  row.classList.add("settled");
  Object.assign(row.querySelector("input"), { checked: false, disabled: true });
}

function countTicks() {
  const count = ticks().filter((tick) => tick.checked).length;
  for (const label of all(".queue [data-count]")) label.textContent = count;
  for (const part of all(".queue [data-ticked]")) part.hidden = !count;
  for (const part of all(".queue [data-none-ticked]")) part.hidden = count > 0;
  for (const box of all("[data-tick-all]")) box.checked = count > 0 && count === ticks().length;
}

// A settled row keeps its place and new ones go last, so that nothing slides under the pointer.
export function showRows(open = rows()) {
  const fresh = new Map(open.map((row) => [row.dataset.key, row]));
  for (const row of rows()) {
    const now = fresh.get(row.dataset.key);
    fresh.delete(row.dataset.key);
    if (!now) {
      settle(row);
    } else if (now.dataset.votes !== row.dataset.votes) {
      row.dataset.votes = now.dataset.votes;
      row.querySelector("a").replaceChildren(...now.querySelector("a").childNodes);
      if (now.querySelector("input").disabled) Object.assign(row.querySelector("input"), { checked: false, disabled: true });
    }
  }
  document.querySelector(".queue-rows")?.append(...fresh.values());
  mark(rows().find((row) => row.dataset.key === pane().firstElementChild?.dataset.key) ?? chosen());
  countTicks();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest(".queue-rows a");
  if (!link || !hasPane() || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const row = link.closest("li");
  // With no pointer it was Enter. It goes to the card and not to Approve, which a key that is held down would press.
  choose(row).then(() => !event.detail && Object.assign(pane().firstElementChild ?? pane(), { tabIndex: -1 }).focus());
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-tick-all]")) for (const tick of ticks()) tick.checked = target.checked;
  if (target.closest(".queue-list")) countTicks();
});

const STEPS = { j: 1, k: -1, ArrowDown: 1, ArrowUp: -1 };

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.closest('input:not([type="checkbox"]), textarea, select, dialog');
  if (!pane() || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const row = chosen() ?? rows()[0];
  if (event.key in STEPS && (event.key.length === 1 || event.target.closest(".queue-rows"))) {
    event.preventDefault();
    choose(rows()[rows().indexOf(row) + STEPS[event.key]] ?? row);
  } else if (event.key === "x") {
    row.querySelector("input").click();
  } else if (event.key === "Escape") {
    row.querySelector("a").focus();
  }
});

document.addEventListener("htmx:afterSettle", ({ target }) => {
  if (!pane()) return;
  if (target === pane() && pane().querySelector("[data-outcomes]")) {
    for (const tick of ticks()) tick.checked = false;
    document.querySelector('.queue-bar [name="reason"]').value = "";
    pane().scrollIntoView({ block: "nearest" });
  }
  showRows();
});

showRows();
