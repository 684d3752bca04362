// A form's text may hold 4 MB and its files far more, so a long spec that is pasted is sent as a file.
import { toast } from "../console/toasts.js";

const MOST_PASTED = 1_000_000;

function attach(field, text) {
  const files = new DataTransfer();
  files.items.add(new File([text], "pasted spec"));
  field.form.elements.spec_file.files = files.files;
  field.value = "";
  toast("That spec is long, so it is attached as a file.");
}

const isSpec = (field) => field.matches?.('.toolset-form [name="spec"]');

// Before the browser lays the text out, which takes seconds.
document.addEventListener("paste", (event) => {
  const text = isSpec(event.target) ? event.clipboardData.getData("text") : "";
  if (text.length <= MOST_PASTED) return;
  event.preventDefault();
  attach(event.target, text);
});

document.addEventListener("input", ({ target }) => {
  if (isSpec(target) && target.value.length > MOST_PASTED) attach(target, target.value);
});
