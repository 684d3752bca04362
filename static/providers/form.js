// The provider form: fields that follow the kind, rows of models, and the list that Fetch models brings.
const rowsOf = (form) => [...form.querySelectorAll("[data-model-row]")];
const nameIn = (row) => row.querySelector('[name="model_name"]');
const windowIn = (row) => row.querySelector('[name="model_window"]');
const rowNamed = (form, name) => rowsOf(form).find((row) => nameIn(row).value.trim() === name);

function showKind(form) {
  const { value: kind, dataset: traits } = form.elements.kind.selectedOptions[0];
  const field = (name) => form.querySelector(`[data-field="${name}"]`);
  for (const note of form.querySelectorAll("[data-kinds]")) note.hidden = !note.dataset.kinds.split(" ").includes(kind);
  field("base_url").hidden = kind === "local";
  field("base_url").querySelector(".optional").hidden = "needsUrl" in traits;
  field("api_key").querySelector(".optional").hidden = "needsKey" in traits;
  form.elements.base_url.placeholder = traits.url;
  form.querySelector("[data-fetch-models]").hidden = !("listsModels" in traits);
}

function changeKind(form) {
  const { starterModel, starterWindow } = form.dataset;
  showKind(form);
  form.querySelector("#probe").replaceChildren();
  if (form.elements.kind.value !== "local") removeRow(form, rowNamed(form, starterModel));
  else if (rowsOf(form).every((row) => !nameIn(row).value)) addRow(form, starterModel, starterWindow);
}

function addRow(form, name = "", contextWindow = "") {
  const last = rowsOf(form).at(-1);
  const row = rowNamed(form, name) ?? rowNamed(form, "") ?? last.parentElement.appendChild(last.cloneNode(true));
  if (nameIn(row).value.trim() !== name) row.querySelector('[name="model_vision"]').value = "";
  nameIn(row).value = name;
  windowIn(row).value = contextWindow;
  return row;
}

function removeRow(form, row) {
  if (!row) return;
  if (rowsOf(form).length > 1) row.remove();
  else nameIn(row).value = windowIn(row).value = "";
  tickListed(form);
}

function tickListed(form) {
  const listed = new Set(rowsOf(form).map((row) => nameIn(row).value.trim()));
  for (const box of form.querySelectorAll("[data-found-models] [data-window]")) box.checked = listed.has(box.value);
}

async function fillWindow(form, row) {
  const query = new URLSearchParams({ kind: form.elements.kind.value, name: nameIn(row).value });
  const response = await fetch(`${form.dataset.windowUrl}?${query}`);
  const known = response.ok && (await response.json()).context_window;
  if (known && !windowIn(row).value) {
    windowIn(row).value = known;
    // Selected, so that typing replaces it.
    if (document.activeElement === windowIn(row)) windowIn(row).select();
  }
}

function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const form = event.target.closest?.("[data-provider-form]");
    const element = form && event.target.closest(selector);
    if (element) handle(form, element, event);
  });
}

on("change", '[name="kind"]', changeKind);
on("change", '[name="model_name"]', (form, input) => fillWindow(form, input.closest("[data-model-row]")));
on("change", "[data-window]", (form, box) => {
  if (box.checked) addRow(form, box.value, box.dataset.window);
  else removeRow(form, rowNamed(form, box.value));
});
on("click", "[data-add-model]", (form) => nameIn(addRow(form)).focus());
on("click", "[data-remove-model]", (form, button) => {
  removeRow(form, button.closest("[data-model-row]"));
  form.querySelector("[data-add-model]").focus();
});
on("input", "[data-model-filter]", (form, filter) => {
  for (const box of form.querySelectorAll("[data-found-models] [data-window]")) {
    box.closest("label").hidden = !box.value.toLowerCase().includes(filter.value.trim().toLowerCase());
  }
});
on("keydown", "[data-model-filter]", (form, filter, event) => event.key === "Enter" && event.preventDefault());
on("htmx:load", "#probe > *", (form, result) => {
  const boxes = result.querySelectorAll("[data-window]");
  if (boxes.length === 1 && !rowNamed(form, boxes[0].value)) addRow(form, boxes[0].value, boxes[0].dataset.window);
  tickListed(form);
  result.scrollIntoView({ block: "nearest" });
});

const setUp = () => document.querySelectorAll("[data-provider-form]").forEach(showKind);
document.addEventListener("htmx:afterSwap", setUp);
setUp();
