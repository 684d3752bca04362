const SHOWN_MS = { error: 12000, other: 5000 };
const tray = document.getElementById("toasts");

export function toast(text, level = "success") {
  const element = Object.assign(document.createElement("div"), { className: `toast ${level}`, textContent: text });
  element.role = level === "error" ? "alert" : "status";
  for (const shown of [...tray.children]) if (shown.textContent === text) shown.remove();
  tray.append(element);
  show(element);
}

// Why a request failed: the API's words, an error page's, or failing those the status.
export function failureText(xhr) {
  if (!xhr.status) return "primer cannot be reached. Check that it is running, then try again.";
  const type = xhr.getResponseHeader("Content-Type") ?? "";
  let reason;
  if (type.includes("json")) reason = JSON.parse(xhr.responseText).errors?.map((error) => error.detail).join(" ");
  else if (type.includes("text/plain")) reason = xhr.responseText;
  else reason = new DOMParser().parseFromString(xhr.responseText, "text/html").querySelector("[data-reason]")?.textContent;
  return reason?.trim() || `The request failed with status ${xhr.status}.`;
}

function show(element) {
  // Showing the popover anew lifts it above a dialog that has opened since.
  tray.togglePopover(false);
  tray.togglePopover(true);
  element.addEventListener("click", () => element.remove());
  setTimeout(() => element.remove(), element.matches(".error") ? SHOWN_MS.error : SHOWN_MS.other);
}

[...tray.children].forEach(show);

// A response asks for one with the header HX-Trigger: {"toast": {"text": "…", "level": "success"}}.
document.addEventListener("toast", ({ detail }) => toast(detail.text, detail.level));
