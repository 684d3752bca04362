// The agent form, in the dialog or on a page of its own.
import { followProvider } from "./model_choice.js";
import { editParts } from "./prompt_parts.js";
import { pickTools } from "./tool_picker.js";

const prepared = new WeakSet();

function tickKnowledgeTools(form) {
  for (const box of form.querySelectorAll('[name="tools"][value^="knowledge__"]:not(:checked)')) box.click();
}

function prepare() {
  const form = document.querySelector(".agent-form");
  if (!form || prepared.has(form)) return;
  prepared.add(form);
  followProvider(form);
  pickTools(form.querySelector("#panel-tools"));
  form.addEventListener("input", ({ target }) => target.name === "collections" && target.checked && tickKnowledgeTools(form));
  editParts(form.querySelector('[data-field="system_prompt"]'));
}

document.addEventListener("htmx:afterSwap", prepare);
prepare();
