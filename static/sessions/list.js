// The list reads itself again whenever a session changes, with the filters and the page that its address names.
import { coalesced, load } from "../runs/fragments.js";
import { Socket } from "../runs/socket.js";

const results = document.getElementById("results");

const refresh = coalesced(async () => {
  const address = location.href;
  const fresh = await load(address, { "HX-Target": "results" });
  if (address !== location.href) return refresh();
  const focused = results.contains(document.activeElement) && document.activeElement.href;
  results.replaceChildren(fresh);
  htmx.process(results);
  [...results.querySelectorAll("a")].find((link) => link.href === focused)?.focus();
});

new Socket(() => "/ws/v1/sessions/", { onFrame: refresh });
