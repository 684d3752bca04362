document.addEventListener("keydown", (event) => {
  const link = document.querySelector('.nav-link[href="/search/"]');
  if (event.key !== "k" || !(event.ctrlKey || event.metaKey) || !link || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  if (link.ariaCurrent) document.querySelector('[type="search"]')?.select();
  else link.click();
});
