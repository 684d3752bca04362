// The starters in a chat that has no messages yet.
const transcript = document.querySelector("live-transcript");

transcript.addEventListener("click", ({ target, detail }) => {
  const starter = target.closest("[data-opening-of] .starter");
  if (!starter || detail > 1) return;
  const form = transcript.querySelector(".composer");
  const field = form.elements.content;
  // What was already typed is kept, for the user to finish and send.
  const hasDraft = Boolean(field.value.trim());
  field.value = hasDraft ? `${starter.value}\n${field.value}` : starter.value;
  if (hasDraft) field.focus();
  else form.requestSubmit();
});

transcript.addEventListener("transcript:changed", ({ detail: { agent } }) => {
  const opening = transcript.querySelector("[data-opening-of]");
  if (!agent || !opening?.checkVisibility() || opening.dataset.openingOf === agent) return;
  htmx.ajax("GET", `${opening.dataset.agents}${agent}/opening/`, { target: opening, swap: "outerHTML" });
});
