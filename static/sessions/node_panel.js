// The panel that shows one node of a session's graph.
import { select } from "../graphs/drawing.js";
import { load, merge } from "../runs/fragments.js";

const panel = document.getElementById("node-panel");
const frame = document.querySelector(".drawing");
let [wanted, shown] = [null, null];

export async function refreshNode() {
  const address = wanted;
  if (!address) return;
  const fresh = await load(address);
  if (address !== wanted) return;
  const keys = new Set([...fresh.children].map((child) => child.dataset.key));
  for (const child of [...panel.children]) if (shown !== address || !keys.has(child.dataset.key)) child.remove();
  merge(panel, fresh);
  panel.hidden = false;
  shown = address;
}

async function open(address) {
  wanted = address;
  await refreshNode();
  panel.firstElementChild.scrollIntoView({ block: "nearest" });
}

frame.addEventListener("graph:node", ({ detail: node }) => {
  select(frame, node.id);
  open(`${location.pathname}nodes/${node.id}/?walk=${document.getElementById("session-walk").dataset.walk}`);
});

panel.addEventListener("click", (event) => {
  const link = event.target.closest("[data-panel-link]");
  if (link) {
    event.preventDefault();
    open(link.href);
  } else if (event.target.closest("[data-close-node]")) {
    frame.querySelector('[aria-pressed="true"]')?.focus();
    select(frame, null);
    wanted = shown = null;
    panel.hidden = true;
    panel.replaceChildren();
  }
});
