// Approval and question cards, wherever they are shown.
import "./focus.js";
import { Gone, load, replace } from "./fragments.js";

// Adds the new cards. One that was settled elsewhere stays in its place and says by whom, so that no other card's
// Approve slides under the pointer.
export async function syncCards(container, fresh) {
  const votesIn = (parent) => new Map([...parent.children].map((card) => [card.dataset.key, card.dataset.votes]));
  const [shown, votes] = [votesIn(container), votesIn(fresh)];
  for (const card of [...fresh.children].filter((each) => !shown.has(each.dataset.key))) {
    container.append(card);
    htmx.process(card);
  }
  const changed = [...container.querySelectorAll('[data-status="open"]')].filter((card) => votes.get(card.dataset.key) !== card.dataset.votes);
  await Promise.all(changed.map(refreshCard));
}

export async function refreshCard(card) {
  try {
    const fresh = (await load(card.dataset.url)).firstElementChild;
    const hasChanged = ["status", "votes"].some((name) => fresh.dataset[name] !== card.dataset[name]);
    if (card.isConnected && hasChanged) replace(card, fresh);
  } catch (error) {
    if (!(error instanceof Gone)) throw error;
    card.remove();
  }
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest(".item-card [data-show]");
  if (!button) return;
  for (const panel of button.closest(".item-card").querySelectorAll("[data-panel]")) {
    panel.hidden = panel.dataset.panel !== button.dataset.show;
    if (!panel.hidden) panel.querySelector('textarea, input:not([type="hidden"]), [data-show]').focus();
  }
});

// A guard's card opens the result that held the value. Bring the value into view.
document.addEventListener("htmx:afterSettle", ({ target }) => {
  const text = target.querySelector?.(":scope > .source-text");
  const mark = text?.querySelector("mark");
  if (mark) text.scrollTop = mark.offsetTop - text.clientHeight / 2;
});
