// The dialog of an embedded file browser reloads no page, so it has to be closed once its work is done.
document.addEventListener("workspace-changed", ({ target }) => {
  target.closest("dialog")?.querySelector("[data-close]").click();
});
