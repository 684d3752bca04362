// What every page can do. Listeners sit on the document, so they also serve what HTMX swaps in later.
import "./copy.js";
import "./dialog.js";
import "./form_drafts.js";
import "./lists.js";
import "./nav.js";
import "./submit_once.js";
import "./tabs.js";
import { failureText, toast } from "./toasts.js";

document.addEventListener("htmx:configRequest", (event) => {
  event.detail.headers["X-CSRFToken"] = document.body.dataset.csrfToken;
});

for (const name of ["htmx:responseError", "htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(name, (event) => {
    if (!event.defaultPrevented) toast(failureText(event.detail.xhr), "error");
  });
}

// The server knows no reader's time zone.
document.addEventListener("mouseover", ({ target }) => {
  if (target.matches?.("time[datetime]")) target.title = new Date(target.dateTime).toLocaleString();
});
