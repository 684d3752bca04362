// A session's page. The transcript's socket says when something has changed, and the server renders it anew.
import { draw } from "../graphs/drawing.js";
import { coalesced, load, merge, update } from "../runs/fragments.js";
import { refreshNode } from "./node_panel.js";

// A map changes hundreds of times a second.
const REST_MS = 200;
// News of the runs below the root may be lost, and nothing else would bring it.
const POLL_MS = 5000;
const byId = (id) => document.getElementById(id);
const hasEnded = () => byId("session-status").dataset.status === "ended";
let filesAreStale = false;

function showDrawing(drawing) {
  byId("tab-graph").hidden = !drawing;
  if (drawing) draw(document.querySelector(".drawing"), drawing);
}

const drawingIn = (root) => JSON.parse(root.getElementById("session-walk").dataset.drawing);

function showFiles() {
  if (!filesAreStale || !document.querySelector('[role="tabpanel"]:not([hidden]) .workspace-panel')) return;
  filesAreStale = false;
  htmx.trigger(document.body, "workspace-changed");
}

const refresh = coalesced(async () => {
  const [fresh, hadEnded] = [await load(location.href), hasEnded()];
  showDrawing(drawingIn(fresh));
  for (const part of [...fresh.children]) {
    if (part.id === "session-runs") merge(byId(part.id), part);
    else update(byId(part.id), part);
  }
  // After a retry, the tree has to go on following a run that it had seen end.
  if (hadEnded && !hasEnded()) for (const branch of document.querySelectorAll(".branch")) branch.toggleAttribute("data-live", true);
  showFiles();
  await refreshNode();
  await new Promise((resolve) => setTimeout(resolve, REST_MS));
});

document.addEventListener("transcript:frame", ({ detail: frame }) => {
  filesAreStale ||= frame.type === "call" || frame.type === "ready";
  if (frame.type !== "delta") refresh();
});
for (const name of ["click", "keyup"]) document.querySelector('[role="tablist"]').addEventListener(name, () => setTimeout(showFiles));
setInterval(() => hasEnded() || document.hidden || refresh(), POLL_MS);
showDrawing(drawingIn(document));
