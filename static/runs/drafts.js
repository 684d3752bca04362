// Answers that are being written. Each stays until its stored message is on the page.
import { showAll } from "./markdown.js";
import { StreamedMarkdown } from "./streamed_markdown.js";

export class Drafts {
  #current = null;

  constructor(container, template, filesUrl) {
    Object.assign(this, { container, template, filesUrl, agent: "" });
  }

  // The server leaves no gap between deltas, so an offset only matters when it is 0 and starts the answer anew.
  add({ run, offset, text }) {
    if (offset === 0) this.#discard();
    if (!text) return;
    if (!this.#current) {
      const element = this.container.appendChild(this.template.content.firstElementChild.cloneNode(true));
      element.querySelector(".speaker span").textContent = document.querySelector(`[data-agent-name="${this.agent}"]`)?.textContent ?? this.agent;
      this.#current = { run, element, text: new StreamedMarkdown(element.querySelector(".prose"), this.filesUrl) };
    }
    this.#current.text.add(text);
  }

  storedAs(seq) {
    if (this.#current) this.#current.element.dataset.storedAs = seq;
    this.#current = null;
  }

  runChanged(run) {
    this.agent = run.agent ?? "";
    if (run.id !== this.#current?.run || run.status !== "running") this.#discard();
  }

  dropThrough(seq, entries) {
    for (const element of [...this.container.children].filter((each) => Number(each.dataset.storedAs) <= seq)) {
      // Whoever has watched all of a huge answer arrive goes on seeing all of it.
      const button = entries.querySelector(`:scope > [data-key="${element.dataset.storedAs}"] > [data-show-all]`);
      if (button) showAll(button);
      element.remove();
    }
  }

  #discard() {
    this.#current?.element.remove();
    this.#current = null;
  }
}
