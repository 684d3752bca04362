// Tabs inside one page: buttons with role="tab", each naming its panel in aria-controls.
const tabsOf = (list) => [...list.querySelectorAll('[role="tab"]')];
const panelOf = (tab) => document.getElementById(tab.getAttribute("aria-controls"));

function selectTab(chosen) {
  for (const tab of tabsOf(chosen.closest('[role="tablist"]'))) {
    tab.setAttribute("aria-selected", tab === chosen);
    tab.tabIndex = tab === chosen ? 0 : -1;
    panelOf(tab).hidden = tab !== chosen;
  }
}

function prepare(root) {
  for (const list of root.querySelectorAll('[role="tablist"]')) {
    const tabs = tabsOf(list);
    const failing = tabs.filter((tab) => panelOf(tab).querySelector('.field-error:not([hidden]), [aria-invalid="true"]'));
    for (const tab of failing) tab.classList.add("has-error");
    selectTab(failing[0] ?? list.querySelector('[aria-selected="true"]') ?? tabs[0]);
  }
}

document.addEventListener("click", (event) => {
  const tab = event.target.closest('[role="tab"]');
  if (tab) selectTab(tab);
});

document.addEventListener("keydown", (event) => {
  if (!event.target.matches('[role="tab"]')) return;
  const tabs = tabsOf(event.target.closest('[role="tablist"]'));
  const here = tabs.indexOf(event.target);
  const there = { ArrowLeft: here - 1, ArrowRight: (here + 1) % tabs.length, Home: 0, End: -1 }[event.key];
  if (there === undefined) return;
  event.preventDefault();
  selectTab(tabs.at(there));
  tabs.at(there).focus();
});

document.addEventListener("htmx:afterSwap", (event) => prepare(event.target));
prepare(document);
