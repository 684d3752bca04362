// The Tools tab. Searching hides rows and never removes them, so every tick is still posted.
export function pickTools(panel) {
  const search = panel.querySelector("[data-tool-search]");
  const onlySelected = panel.querySelector("[data-only-selected]");
  const groups = [...panel.querySelectorAll("[data-toolset]")].map((element) => ({
    element,
    header: element.querySelector("[data-whole-toolset]"),
    count: element.querySelector("[data-toolset-count]"),
    tools: [...element.querySelectorAll(".tool")].map((row) => {
      const box = row.querySelector("input");
      return { row, box, text: `${box.value} ${row.textContent}`.toLowerCase() };
    }),
  }));
  const shown = (group) => group.tools.filter((tool) => !tool.row.hidden);
  const countTicked = (tools) => tools.filter((tool) => tool.box.checked).length;

  function filter() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    for (const group of groups) {
      for (const { row, box, text } of group.tools) {
        const hidden = (onlySelected.checked && !box.checked) || !words.every((word) => text.includes(word));
        if (row.hidden !== hidden) row.hidden = hidden;
      }
      group.element.hidden = (words.length > 0 || onlySelected.checked) && !shown(group).length;
    }
    panel.querySelector("[data-no-tools]").hidden = groups.some((group) => !group.element.hidden);
    count();
  }

  // A header stands for the rows in sight: it never ticks a tool that the search has hidden.
  function count() {
    let total = 0;
    for (const group of groups) {
      const inSight = shown(group);
      const [ticked, tickedInSight] = [countTicked(group.tools), countTicked(inSight)];
      group.header.checked = tickedInSight > 0 && tickedInSight === inSight.length;
      group.header.indeterminate = tickedInSight > 0 && !group.header.checked;
      group.header.disabled = !inSight.length;
      const narrowed = inSight.length < group.tools.length ? `, ${inSight.length} shown` : "";
      group.count.textContent = `${ticked} of ${group.tools.length}${narrowed}`;
      total += ticked;
    }
    panel.querySelector("[data-tool-count]").textContent = `${total} selected`;
  }

  panel.addEventListener("input", ({ target }) => {
    if (target === search || target === onlySelected) return filter();
    const group = groups.find(({ header }) => header === target);
    if (group) for (const { box } of shown(group)) box.checked = target.checked;
    count();
  });
  // Enter in a search box should not save the agent.
  search.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  filter();
}
