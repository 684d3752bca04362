// The Inbox's pages follow the nav's socket.
import { refreshCard } from "./cards.js";
import { coalesced, load } from "./fragments.js";
import { showRows } from "./queue.js";

const results = document.getElementById("results");

const refreshCards = () => Promise.all([...document.querySelectorAll(".item-card.open")].map(refreshCard));

async function refreshList() {
  const address = location.href;
  const fresh = await load(address, { "HX-Target": "results" });
  if (address !== location.href) return;
  if (results.querySelector(".queue")) {
    showRows([...fresh.querySelectorAll(".queue-rows > li")]);
    await refreshCards();
  } else if (fresh.textContent.trim() !== results.textContent.trim()) {
    results.replaceChildren(fresh);
    htmx.process(results);
    showRows();
  }
}

document.addEventListener("inbox:changed", coalesced(results ? refreshList : refreshCards));
