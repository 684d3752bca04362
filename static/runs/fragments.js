// The server renders all that is stored. These bring its fragments into a page without disturbing the reader.

export class Gone extends Error {}

export async function load(url, headers = {}) {
  const response = await fetch(url, { cache: "no-store", headers: { "HX-Request": "true", ...headers } });
  if (response.headers.has("HX-Refresh")) location.reload();
  if (response.status === 404) throw new Gone();
  if (!response.ok || response.headers.has("HX-Refresh")) throw new Error(`${url} answered ${response.status}`);
  const template = document.createElement("template");
  template.innerHTML = await response.text();
  return template.content;
}

export function replace(old, fresh) {
  old.replaceWith(fresh);
  htmx.process(fresh);
}

// Adds the children whose data-key is new. In the others it replaces each data-part, unless its data-version is the same.
export function merge(container, fresh) {
  const known = new Map([...container.children].map((child) => [child.dataset.key, child]));
  let previous = null;
  for (const child of [...fresh.children]) {
    const old = known.get(child.dataset.key);
    if (old) {
      for (const part of child.querySelectorAll("[data-part]")) update(old.querySelector(`[data-part="${part.dataset.part}"]`), part);
    } else {
      if (previous) previous.after(child);
      else container.append(child);
      htmx.process(child);
    }
    previous = old ?? child;
  }
}

export function update(old, fresh) {
  if (fresh.dataset.version === undefined || fresh.dataset.version !== old.dataset.version) replace(old, fresh);
}

const TRY_AGAIN_MS = 2000;

// A function that runs `work`, never twice at once. Calls made meanwhile lead to one more run, and a failure to another try.
export function coalesced(work) {
  let isRunning = false;
  let isWanted = false;
  return async function ask() {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    while (isWanted) {
      isWanted = false;
      try {
        await work();
      } catch (error) {
        if (error instanceof Gone) break;
        console.warn(error);
        isWanted = true;
        await new Promise((resolve) => setTimeout(resolve, TRY_AGAIN_MS));
      }
    }
    isRunning = false;
  };
}
