// Keeps the nav's count live, and tells the page with an `inbox:changed` event.
import { Socket } from "./socket.js";

const MOST_SHOWN = 99;
const badge = document.getElementById("inbox-count");

function onFrame({ count }) {
  badge.textContent = count > MOST_SHOWN ? `${MOST_SHOWN}+` : count || "";
  document.dispatchEvent(new Event("inbox:changed"));
}

if (badge) new Socket(() => "/ws/v1/inbox/", { onFrame });
