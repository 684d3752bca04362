// Adds, moves and removes the parts of the system prompt.
export function editParts(field) {
  const list = field.querySelector("[data-parts]");
  const textOf = (part) => part.querySelector("textarea");

  function relabel() {
    const parts = [...list.children];
    parts.forEach((part, index) => {
      textOf(part).ariaLabel = index ? `System prompt, part ${index + 1}` : "System prompt";
      const [up, down, remove] = part.querySelectorAll("button");
      up.disabled = index === 0;
      down.disabled = index === parts.length - 1;
      for (const button of [up, down, remove]) button.ariaLabel = `${button.title}: part ${index + 1}`;
    });
  }

  // Each returns the part that takes the focus.
  const actions = {
    add() {
      const part = list.firstElementChild.cloneNode(true);
      textOf(part).value = "";
      return list.appendChild(part);
    },
    up(part) {
      part.after(part.previousElementSibling);
      return part;
    },
    down(part) {
      part.before(part.nextElementSibling);
      return part;
    },
    remove(part) {
      const neighbour = part.previousElementSibling ?? part.nextElementSibling;
      part.remove();
      return neighbour;
    },
  };

  field.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-part-action]");
    if (!button) return;
    const part = actions[button.dataset.partAction](button.closest("[data-part]"));
    relabel();
    textOf(part).focus();
    field.dispatchEvent(new Event("input", { bubbles: true })); // So that the dialog knows there is a draft.
  });
  relabel();
}
