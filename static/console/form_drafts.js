// What is typed into a form with console/draft.html stays in the tab until it is saved or cancelled, so that Back, a
// reload or an ended sign-in does not lose it. Passwords are never kept. Django admin loads this too.
const PREFIX = "draft:";
const prepared = new WeakSet();

const noticeIn = (form) => form?.querySelector("[data-draft]");
// A control named "action" would hide the form's own property.
const addressOf = (form) => new URL(form.getAttribute("action") ?? "", location.href).href;
const keyOf = (form) => `${PREFIX}${noticeIn(form).dataset.draft}:${addressOf(form)}`;
const allKeys = () => Object.keys(sessionStorage).filter((key) => key.startsWith(PREFIX));
const read = (key) => JSON.parse(sessionStorage.getItem(key));
const amend = (key, changes) => read(key) && sessionStorage.setItem(key, JSON.stringify({ ...read(key), ...changes }));
const isTick = (control) => control.type === "checkbox" || control.type === "radio";

// With opened_with, the server still knows which of the restored fields were edited.
const controlsOf = (form) =>
  [...form.querySelectorAll('textarea, select, input:not([type="password"], [type="file"], [type="submit"], [type="hidden"]), [name="opened_with"]')]
    .filter((control) => control.name && !control.disabled);

function valuesOf(form) {
  const values = {};
  for (const control of controlsOf(form)) {
    values[control.name] ??= [];
    if (!isTick(control) || control.checked) values[control.name].push(control.value);
  }
  return values;
}

function keep(form) {
  const draft = { values: valuesOf(form), address: addressOf(form), openOn: form.closest("dialog[open]") && location.pathname };
  sessionStorage.setItem(keyOf(form), JSON.stringify(draft));
}

function forget(form) {
  sessionStorage.removeItem(keyOf(form));
  noticeIn(form).hidden = true;
}

// For the fields that have a row for each value, such as the parts of a prompt.
function matchRows(form, values) {
  for (const add of form.querySelectorAll("[data-adds]")) {
    const name = add.dataset.adds;
    const missing = (values[name]?.length ?? 0) - form.querySelectorAll(`[name="${name}"]`).length;
    for (let count = 0; count < missing; count++) add.click();
    for (let count = 0; count > missing; count--) form.querySelector(`[data-removes="${name}"]`).click();
  }
}

function fill(form, values) {
  matchRows(form, values);
  const left = structuredClone(values);
  for (const control of controlsOf(form).filter(({ name }) => name in values)) {
    const [property, value] = isTick(control) ? ["checked", values[control.name].includes(control.value)] : ["value", left[control.name].shift() ?? ""];
    if (control[property] === value) continue;
    control[property] = value;
    for (const type of ["input", "change"]) control.dispatchEvent(new Event(type, { bubbles: true }));
  }
}

function prepare(form) {
  if (prepared.has(form)) return;
  const draft = read(keyOf(form));
  // A form that came back with errors already shows what was typed.
  if (draft && !("posted" in noticeIn(form).dataset)) {
    const typed = (values) => JSON.stringify({ ...values, opened_with: null });
    if (typed(draft.values) === typed(valuesOf(form))) return prepared.add(form);
    fill(form, draft.values);
    noticeIn(form).hidden = false;
  }
  prepared.add(form);
  if (draft) keep(form);
}

const prepareAll = () => document.querySelectorAll("[data-draft]").forEach((notice) => prepare(notice.closest("form")));

// A form that is a page of its own was saved if it led elsewhere, unless that is the sign-in page.
function settleSentDrafts() {
  const wasSaved = performance.getEntriesByType("navigation")[0].redirectCount > 0 && !document.querySelector('[name="next"]');
  for (const key of allKeys().filter((each) => read(each).isSent)) {
    if (wasSaved) sessionStorage.removeItem(key);
    else amend(key, { isSent: false });
  }
}

function reopenDialog() {
  const mine = allKeys().filter((key) => key.startsWith(`${PREFIX}${document.body.dataset.user}:`));
  const draft = mine.map(read).find(({ openOn }) => openOn === location.pathname);
  if (draft) document.dispatchEvent(new CustomEvent("dialog:open", { detail: draft.address }));
}

function on(type, handle, capture = false) {
  addEventListener(type, (event) => {
    const form = event.target.closest?.("form") ?? event.target.closest?.("dialog")?.querySelector("form");
    if (form && prepared.has(form)) handle(form, event);
  }, capture);
}

on("input", keep);
on("change", keep);
on("submit", (form, event) => event.defaultPrevented || amend(keyOf(form), { isSent: true }));
on("form:saved", forget);
on("htmx:beforeOnLoad", (form, { detail }) => detail.xhr.getResponseHeader("HX-Redirect") && forget(form));
on("close", (form) => amend(keyOf(form), { openOn: null }), true);
on("click", (form, { target }) => {
  if (target.closest("[data-close], [data-discard-draft]")) forget(form);
  if (!target.closest("[data-discard-draft]")) return;
  if (form.closest("dialog")) document.dispatchEvent(new CustomEvent("dialog:open", { detail: addressOf(form) }));
  else location.reload();
}, true);

document.addEventListener("submit", ({ target }) => {
  if (target.matches("[data-sign-out], #logout-form")) for (const key of allKeys()) sessionStorage.removeItem(key);
});
document.addEventListener("htmx:afterSettle", prepareAll);
// By then each form's own script is ready, and the browser has put back whatever it keeps itself.
addEventListener("pageshow", ({ persisted }) => {
  settleSentDrafts();
  prepareAll();
  if (!persisted) reopenDialog();
});
