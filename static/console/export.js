// An export link takes the search and filters of its list along. The API calls the search `search`.
document.addEventListener("click", ({ target }) => {
  const link = target.closest("[data-export]");
  if (!link) return;
  const fields = [...new FormData(link.closest("form"))].filter(([, value]) => value);
  const query = new URLSearchParams(fields.map(([name, value]) => [name === "q" ? "search" : name, value]));
  query.set("as", new URL(link.href).searchParams.get("as"));
  link.search = query;
});
