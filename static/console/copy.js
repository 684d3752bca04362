const CONFIRM_MS = 1500;

document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  const source = button.dataset.copy ? document.querySelector(button.dataset.copy) : button.closest(".code").querySelector("pre");
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(source.textContent);
  } else {
    // Browsers offer the clipboard API only over HTTPS and on localhost.
    getSelection().selectAllChildren(source);
    document.execCommand("copy");
  }
  // Only the words change, so that an icon before them stays.
  const words = button.lastChild;
  button.dataset.label ??= words.textContent;
  words.textContent = "Copied";
  setTimeout(() => (words.textContent = button.dataset.label), CONFIRM_MS);
});
