// A poll that replaces a button while it is being pressed would swallow the click.
document.addEventListener("htmx:beforeSwap", (event) => {
  if (event.target.matches("[hx-trigger^='every']") && event.target.querySelector(":active")) event.preventDefault();
});
