// Answers that are being written. Each stays until its stored message is on the page.
import { StreamedMarkdown } from "./streamed_markdown.js";

export class Drafts {
  #current = null;

  constructor(container, template) {
    Object.assign(this, { container, template, agent: "" });
  }

  // The server leaves no gap between deltas, so an offset only matters when it is 0 and starts the answer anew.
  add({ run, offset, text }) {
    if (offset === 0) this.#discard();
    if (!text) return;
    if (!this.#current) {
      const element = this.container.appendChild(this.template.content.firstElementChild.cloneNode(true));
      element.querySelector(".speaker span").textContent = this.agent;
      this.#current = { run, element, text: new StreamedMarkdown(element.querySelector(".prose")) };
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

  dropThrough(seq) {
    for (const element of [...this.container.children]) if (Number(element.dataset.storedAs) <= seq) element.remove();
  }

  #discard() {
    this.#current?.element.remove();
    this.#current = null;
  }
}
