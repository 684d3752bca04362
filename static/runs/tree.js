// While a run is going, its page reads the overview and each open branch again.
import { syncCards } from "./cards.js";
import { coalesced, load, merge } from "./fragments.js";

const POLL_MS = 2000;

async function refreshRegion(region) {
  const fresh = (await load(region.dataset.refresh)).querySelector("[data-refresh]");
  const keys = new Set([...fresh.children].map((child) => child.dataset.key));
  for (const child of [...region.children]) if (!keys.has(child.dataset.key)) child.remove();
  const cards = fresh.querySelector(":scope > .cards");
  region.toggleAttribute("data-live", fresh.hasAttribute("data-live"));
  merge(region, fresh);
  if (cards) await syncCards(region.querySelector(":scope > .cards"), cards);
}

const refresh = coalesced(async () => {
  for (const region of document.querySelectorAll("[data-refresh][data-live]")) {
    if (!document.hidden && !region.closest("details:not([open])")) await refreshRegion(region);
  }
});

setInterval(refresh, POLL_MS);
document.addEventListener("inbox:changed", refresh);
