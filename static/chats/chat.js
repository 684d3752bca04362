// The chat's header follows its transcript: a hand-off or another tab may change the agent and the title.
import { setTitle } from "../runs/tab_title.js";

const transcript = document.querySelector("live-transcript");
// A reader of a shared chat has neither.
const dropdown = document.getElementById("chat-agent");
const files = document.getElementById("chat-files");
let agent = dropdown?.value;

function showAgent() {
  if (![...dropdown.options].some((option) => option.value === agent)) dropdown.add(new Option(agent), 1);
  dropdown.value = agent;
  document.getElementById("agent-deleted").hidden = Boolean(agent);
}

transcript.addEventListener("transcript:changed", ({ detail }) => {
  if (!dropdown || detail.agent === agent) return;
  agent = detail.agent;
  showAgent();
});

transcript.addEventListener("transcript:frame", ({ detail: { type, title } }) => {
  if (type !== "chat" || !title) return;
  setTitle(`${title} · primer`);
  for (const element of document.querySelectorAll("[data-chat-title]")) element.textContent = title;
});

transcript.addEventListener("transcript:frame", ({ detail: { type, workspace } }) => {
  if (type === "chat" && workspace && files) Object.assign(files, { href: `${files.dataset.workspaces}${workspace}/`, hidden: false });
});

dropdown?.addEventListener("change", () => {
  if (dropdown.value) {
    htmx.trigger(dropdown, "chosen");
  } else {
    showAgent();
    document.getElementById("pick-agent").click();
  }
});
dropdown?.addEventListener("htmx:afterRequest", ({ detail }) => detail.successful || showAgent());

document.getElementById("chat-menu").addEventListener("click", ({ currentTarget }) => currentTarget.hidePopover());
