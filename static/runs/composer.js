// Writing and sending. A message is shown at once, and kept in the tab until the server has it.
import { isComposing } from "../console/keys.js";
import { Attachments } from "./attachments.js";

export class Composer {
  constructor(root, socket) {
    this.socket = socket;
    this.form = root.querySelector(".composer");
    this.field = this.form.elements.content;
    this.problem = this.form.querySelector(".field-error");
    this.stopButton = this.form.querySelector(".stop");
    this.outbox = root.querySelector(".outbox");
    this.template = root.querySelector(".unsent-template");
    this.storageKey = root.id;
    this.attachments = new Attachments(this.form, (text) => this.complain(text));

    const { typed = "", files = [], unsent = [] } = JSON.parse(sessionStorage.getItem(this.storageKey)) ?? {};
    this.field.value ||= typed;
    this.attachments.restore(files);
    for (const message of unsent) this.#show(message);

    addEventListener("pagehide", () => this.#remember());
    this.field.addEventListener("keydown", (event) => this.#sendOnEnter(event));
    this.stopButton.addEventListener("click", () => this.#stop());
    this.form.addEventListener("submit", async (event) => {
      event.preventDefault();
      this.field.focus();
      if (this.attachments.isUploading && !(await this.attachments.uploaded())) return;
      if (!this.send(this.field.value, this.attachments.files)) return;
      this.field.value = "";
      this.attachments.clear();
    });
  }

  send(content, files = []) {
    const [length, limit] = [[...content].length, Number(this.form.dataset.maxLength)];
    this.complain(length > limit ? `The message has ${length.toLocaleString("en")} characters, and the limit is ${limit.toLocaleString("en")}.` : "");
    if (!(content.trim() || files.length) || length > limit) return false;
    // randomUUID exists only over HTTPS and on localhost.
    const message = { content, files, clientId: crypto.getRandomValues(new Uint32Array(4)).join("-") };
    this.#show(message);
    if (this.isReady) this.#post(message);
    this.form.dispatchEvent(new Event("composer:sent", { bubbles: true }));
    return true;
  }

  // The server stores a client_id once, so sending again is harmless.
  connected() {
    this.isReady = true;
    for (const message of this.#unsent()) this.#post(message);
  }

  disconnected() {
    this.isReady = false;
  }

  dropStored(entries) {
    for (const element of [...this.outbox.children]) {
      if (entries.querySelector(`[data-client-id="${element.dataset.clientId}"]`)) element.remove();
    }
  }

  refused({ detail, client_id }) {
    const element = [...this.outbox.children].find((each) => each.dataset.clientId === client_id);
    if (element) {
      this.field.value = [element.message.content, this.field.value].filter(Boolean).join("\n\n");
      this.attachments.restore(element.message.files);
      element.remove();
    }
    this.complain(detail);
  }

  complain(text) {
    Object.assign(this.problem, { textContent: text, hidden: !text });
  }

  #stop() {
    const wasSent = this.socket.send({ type: "cancel" });
    this.complain(wasSent ? "" : "The run cannot be stopped until the connection is back.");
    this.field.focus();
  }

  #sendOnEnter(event) {
    // A touch keyboard has no Shift+Enter, and an input method uses Enter to pick a word.
    if (event.key !== "Enter" || event.shiftKey || isComposing(event) || matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    this.form.requestSubmit();
  }

  #post({ content, files, clientId }) {
    const attachments = files.length ? files.map((file) => file.id) : undefined;
    this.socket.send({ type: "send", content, attachments, client_id: clientId });
  }

  #show(message) {
    const element = this.outbox.appendChild(this.template.content.firstElementChild.cloneNode(true));
    element.dataset.clientId = message.clientId;
    element.message = message;
    element.firstElementChild.textContent = message.content.trim() ? message.content : message.files.map((file) => file.name).join(", ");
  }

  #unsent() {
    return [...this.outbox.children].map((each) => each.message);
  }

  #remember() {
    const [typed, files, unsent] = [this.field.value, this.attachments.files, this.#unsent()];
    if (typed || files.length || unsent.length) sessionStorage.setItem(this.storageKey, JSON.stringify({ typed, files, unsent }));
    else sessionStorage.removeItem(this.storageKey);
  }
}
