// The model dropdown and the temperature's range follow the chosen provider.
export function followProvider(form) {
  const { provider, model, temperature } = form.elements;
  const offers = new Map(Object.entries(JSON.parse(provider.dataset.offers)));
  const placeholder = temperature.placeholder;

  function showRange() {
    const range = offers.get(provider.value)?.temperatures;
    temperature.placeholder = range ? `${placeholder}, or ${range.join(" to ")}` : placeholder;
  }

  provider.addEventListener("change", () => {
    const names = offers.get(provider.value)?.models;
    const options = names?.map((name) => new Option(name, name, false, name === model.value));
    model.replaceChildren(...(options ?? [new Option("Choose a provider first", "")]));
    showRange();
  });
  showRange();
}
