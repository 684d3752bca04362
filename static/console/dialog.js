// A link with data-dialog opens its address in the page's one <dialog>.
import { failureText } from "./toasts.js";

const dialog = document.getElementById("dialog");
let address = null;
let hasDraft = false;

function open(wanted) {
  // Esc is easily hit by mistake, so a form that was typed in comes back as it was left.
  if (!(hasDraft && address === wanted)) {
    address = wanted;
    hasDraft = false;
    htmx.trigger(dialog, "htmx:abort");
    dialog.replaceChildren(document.getElementById("dialog-waiting").content.cloneNode(true));
    htmx.ajax("GET", address, { source: dialog, target: dialog }).catch(() => {}); // showFailure reports it.
  }
  if (!dialog.open) dialog.showModal();
  focusFirstField();
}

function focusFirstField() {
  const wanted = ['[aria-invalid="true"]', "[autofocus]", "input, select, textarea", ".form-footer [data-close]", "button"];
  const candidates = wanted.flatMap((selector) => [...dialog.querySelectorAll(selector)]);
  candidates.find((element) => !element.disabled && element.checkVisibility())?.focus();
  dialog.querySelector('[role="alert"], [data-scroll-to]')?.scrollIntoView({ block: "nearest" });
}

function showFailure(event) {
  if (event.target !== dialog) return;
  event.preventDefault();
  dialog.querySelector("h2").textContent = "This could not be opened";
  dialog.querySelector(".empty").textContent = failureText(event.detail.xhr);
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-dialog]");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    open(link.href);
  } else if (event.target.closest("dialog [data-close]")) {
    hasDraft = false;
    event.target.closest("dialog").close();
  } else if (event.target.closest("[data-close]")) {
    if (history.length > 1) history.back();
    else location.assign("/");
  }
});

document.addEventListener("dialog:open", ({ detail }) => {
  hasDraft = false;
  open(detail);
});

dialog?.addEventListener("input", () => (hasDraft = true));
dialog?.addEventListener("htmx:responseError", showFailure);
dialog?.addEventListener("htmx:sendError", showFailure);
dialog?.addEventListener("htmx:afterSwap", ({ detail }) => {
  // A form on the page may show its answer in the dialog too.
  if (!detail.requestConfig?.elt.matches("[data-opens-dialog]")) return;
  address = null;
  dialog.showModal();
});
dialog?.addEventListener("htmx:afterSettle", (event) => {
  if (event.target === dialog) focusFirstField();
});
dialog?.addEventListener("close", () => {
  if (dialog.querySelector("[data-reload-on-close]")) location.reload();
});
