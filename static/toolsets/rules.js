// Adds, moves and removes the rules of a policy. They are posted in the order that they are on the page.
const editor = document.querySelector("[data-rules]");
const list = editor.querySelector("ol");
const buttonIn = (parent, action) => parent.querySelector(`[data-rule-action=${action}]`);

// Each returns what takes the focus. A rule's neighbour is the one moved, so that the pressed button keeps it.
const actions = {
  add() {
    list.append(editor.querySelector("template").content.cloneNode(true));
    return list.lastElementChild.querySelector("textarea");
  },
  up(rule) {
    rule.after(rule.previousElementSibling);
    return buttonIn(rule, rule.previousElementSibling ? "up" : "down");
  },
  down(rule) {
    rule.before(rule.nextElementSibling);
    return buttonIn(rule, rule.nextElementSibling ? "down" : "up");
  },
  remove(rule) {
    rule.remove();
    return buttonIn(editor, "add");
  },
};

function renumber() {
  [...list.children].forEach((rule, index) => {
    rule.ariaLabel = `Rule ${index + 1}`;
    buttonIn(rule, "up").disabled = !rule.previousElementSibling;
    buttonIn(rule, "down").disabled = !rule.nextElementSibling;
  });
}

editor.addEventListener("click", (event) => {
  const button = event.target.closest("[data-rule-action]");
  if (!button) return;
  const focused = actions[button.dataset.ruleAction](button.closest("li"));
  renumber();
  focused.focus();
  editor.dispatchEvent(new Event("input", { bubbles: true }));
});
renumber();
