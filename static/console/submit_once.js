// A form or a button is sent once, however often it is clicked. Django admin loads this too.

// A download, or a navigation that was stopped, leaves the page in place and says nothing.
const LEAVING_MS = 5000;
const busy = new Set();

function holdWhileLeaving(element) {
  busy.add(element);
  setTimeout(() => busy.delete(element), LEAVING_MS);
}

// The server carries out one key once, so a form that may rightly be sent again needs another.
function renewKey(form) {
  for (const key of form.querySelectorAll('[name="submission"]')) key.value = crypto.getRandomValues(new Uint32Array(4)).join("-");
}

function ignore(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

// By the second click of a double click, the answer to the first may have put another button under the pointer.
addEventListener("click", (event) => {
  const button = event.target.closest?.("button, input");
  const posts = button?.matches("[hx-post]") || (button?.type === "submit" && button.form?.matches('[method="post"], [hx-post]'));
  if (posts && button.matches('button, [type="submit"]') && (event.detail > 1 || busy.has(button))) ignore(event);
}, true);

addEventListener("submit", (event) => busy.has(event.target) && ignore(event), true);
addEventListener("submit", ({ target, defaultPrevented }) => {
  if (!defaultPrevented && target.getAttribute("method") === "post") holdWhileLeaving(target);
});

// A preview or a test sends its form's fields, and is no submission of it.
document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (!detail.elt.matches("form")) detail.formData.delete("submission");
});

document.addEventListener("htmx:beforeSend", ({ detail: { elt, xhr, requestConfig } }) => {
  if (requestConfig.verb === "get") return;
  busy.add(elt);
  xhr.addEventListener("loadend", () => {
    if (xhr.getResponseHeader("HX-Redirect") || xhr.getResponseHeader("HX-Refresh")) return holdWhileLeaving(elt);
    busy.delete(elt);
    // After a failure the key stays, since the request may have been carried out all the same.
    if (xhr.status >= 200 && xhr.status < 300) renewKey(elt);
  });
});

// Back shows the page as it was left. A form that is only a button, such as Start chat, is then a new request.
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) busy.clear();
  for (const form of document.forms) if (!form.querySelector('input:not([type="hidden"], [type="submit"]), select, textarea')) renewKey(form);
});
