// A card or a button that was used by keyboard is then replaced, and the focus would fall back to the page's top.
const PASSING = ".item-card, .state, #session-buttons";
const CONTROLS = 'textarea, input:not([type="hidden"]), button, a[href]';
let last = null;

const visible = (root, selector) => [...(root?.querySelectorAll(selector) ?? [])].filter((element) => element.checkVisibility());

function successorOf({ key, laterKeys, id }) {
  if (id) return visible(document.getElementById(id), "button")[0] ?? visible(document.getElementById(id), CONTROLS)[0];
  const open = visible(document, ".item-card.open");
  const cardOf = (wanted) => open.find((card) => card.dataset.key === wanted);
  // Still open, so it came back with a problem to mend.
  if (cardOf(key)) return visible(cardOf(key), "[data-panel] :is(textarea, input), form :is(input, button)")[0];
  // The card and not its Approve, which a key that is held down would press.
  const next = laterKeys.map(cardOf).find(Boolean) ?? open[0];
  return next ?? visible(document, ".composer textarea")[0] ?? visible(document, ".item-card").find((card) => card.dataset.key === key);
}

function note({ target, type }) {
  const part = (type === "keydown" || target.matches(":focus-visible")) && target.closest(PASSING);
  if (!part) return (last = null);
  const keys = [...document.querySelectorAll(".item-card")].map((card) => card.dataset.key);
  last = { target, id: part.id, key: part.dataset.key, laterKeys: keys.slice(keys.indexOf(part.dataset.key) + 1) };
}

for (const type of ["focusin", "keydown"]) document.addEventListener(type, note);
document.addEventListener("pointerdown", () => (last = null));

new MutationObserver(() => {
  if (!last || last.target.isConnected || document.activeElement !== document.body) return;
  const successor = successorOf(last) ?? document.getElementById("main");
  if (successor.matches(".item-card")) successor.tabIndex = -1;
  successor.focus();
}).observe(document.body, { childList: true, subtree: true });
