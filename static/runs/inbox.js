// The Inbox's pages follow the nav's socket.
import { refreshCard, syncCards } from "./cards.js";
import { coalesced, load } from "./fragments.js";

const results = document.getElementById("results");

async function refreshList() {
  const address = location.href;
  const fresh = await load(address, { "HX-Target": "results" });
  if (address !== location.href) return;
  const cards = results.querySelector(".cards");
  if (cards) {
    await syncCards(cards, fresh.querySelector(".cards") ?? new DocumentFragment());
  } else if (fresh.textContent.trim() !== results.textContent.trim()) {
    results.replaceChildren(fresh);
    htmx.process(results);
  }
}

const refreshItem = () => Promise.all([...document.querySelectorAll(".item-card.open")].map(refreshCard));

document.addEventListener("inbox:changed", coalesced(results ? refreshList : refreshItem));
