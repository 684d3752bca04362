// Sends a chosen folder with the path of each file, and without hidden ones such as those in .git.
const HIDDEN = /\/(\.|__MACOSX\/|__pycache__\/)/;

document.addEventListener("change", ({ target }) => {
  if (!target.matches("input[webkitdirectory]")) return;
  const kept = new DataTransfer();
  const files = [...target.files].filter((file) => !HIDDEN.test(file.webkitRelativePath));
  for (const file of files) kept.items.add(file);
  // The folder's own name may be a hidden one, such as .skills.
  target.form.elements.paths.value = files.map((file) => file.webkitRelativePath.replace(/^\.+/, "")).join("\n");
  target.files = kept.files;
});
