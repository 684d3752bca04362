// The address follows the filter bar, so a filtered list can be reloaded and shared.
document.addEventListener("htmx:afterRequest", ({ target, detail }) => {
  if (!target.matches("[data-filters]") || !detail.successful) return;
  const query = new URLSearchParams([...new FormData(target)].filter(([, value]) => value));
  history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
});

function isEdited(field) {
  if (!field.options) return field.value !== field.defaultValue;
  return field.selectedIndex !== (field.querySelector("[selected]")?.index ?? 0);
}

// HTMX has not heard what was typed or chosen while the scripts were loading.
addEventListener("load", () => {
  const filters = document.querySelector("[data-filters]");
  if (filters && [...filters.querySelectorAll("input, select")].some(isEdited)) filters.requestSubmit();
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector('[data-filters] [type="search"]');
  if (event.key !== "/" || !search || event.target.closest("input, textarea, select, dialog")) return;
  event.preventDefault();
  search.select();
});
