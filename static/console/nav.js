const nav = document.querySelector(".menu nav");

document.addEventListener("click", (event) => {
  const toggle = event.target.closest("[data-menu]");
  toggle?.setAttribute("aria-expanded", toggle.getAttribute("aria-expanded") !== "true");
});

// A section stays as its reader left it, unless the present page is in it.
for (const section of nav?.querySelectorAll("details") ?? []) {
  const summary = section.firstElementChild;
  const key = `nav:${summary.textContent}`;
  if (key in localStorage && !section.querySelector("[aria-current]")) section.open = localStorage[key] === "open";
  summary.addEventListener("click", () => (localStorage[key] = section.open ? "folded" : "open"));
}

const here = nav?.querySelector("[aria-current]");
// scrollIntoView would also move the place from which Tab starts.
if (here) nav.scrollTop = here.getBoundingClientRect().bottom - nav.getBoundingClientRect().bottom + 3 * here.offsetHeight;
