// The agent form, in the dialog or on a page of its own.
import { followProvider } from "./model_choice.js";
import { editParts } from "./prompt_parts.js";
import { pickTools } from "./tool_picker.js";

const prepared = new WeakSet();

function prepare() {
  const form = document.querySelector(".agent-form");
  if (!form || prepared.has(form)) return;
  prepared.add(form);
  followProvider(form);
  pickTools(form.querySelector("#panel-tools"));
  editParts(form.querySelector('[data-field="system_prompt"]'));
}

document.addEventListener("htmx:afterSwap", prepare);
prepare();
