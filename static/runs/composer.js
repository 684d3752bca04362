// Writing and sending. A message is shown at once, and kept in the tab until the server has it.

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

    const { typed = "", unsent = [] } = JSON.parse(sessionStorage.getItem(this.storageKey)) ?? {};
    this.field.value ||= typed;
    for (const { content, client_id } of unsent) this.#show(content, client_id);

    addEventListener("pagehide", () => this.#remember());
    this.field.addEventListener("keydown", (event) => this.#sendOnEnter(event));
    this.stopButton.addEventListener("click", () => this.#stop());
    this.form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (this.send(this.field.value)) this.field.value = "";
      this.field.focus();
    });
  }

  send(content) {
    const [length, limit] = [[...content].length, Number(this.form.dataset.maxLength)];
    this.complain(length > limit ? `The message has ${length.toLocaleString("en")} characters, and the limit is ${limit.toLocaleString("en")}.` : "");
    if (!content.trim() || length > limit) return false;
    // randomUUID exists only over HTTPS and on localhost.
    const clientId = crypto.getRandomValues(new Uint32Array(4)).join("-");
    this.#show(content, clientId);
    if (this.isReady) this.socket.send({ type: "send", content, client_id: clientId });
    this.form.dispatchEvent(new Event("composer:sent", { bubbles: true }));
    return true;
  }

  // The server stores a client_id once, so sending again is harmless.
  connected() {
    this.isReady = true;
    for (const message of this.#unsent()) this.socket.send({ type: "send", ...message });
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
    if (element) this.field.value = [element.firstElementChild.textContent, this.field.value].filter(Boolean).join("\n\n");
    element?.remove();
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
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    this.form.requestSubmit();
  }

  #show(content, clientId) {
    const element = this.outbox.appendChild(this.template.content.firstElementChild.cloneNode(true));
    element.dataset.clientId = clientId;
    element.firstElementChild.textContent = content;
  }

  #unsent() {
    return [...this.outbox.children].map((each) => ({ content: each.firstElementChild.textContent, client_id: each.dataset.clientId }));
  }

  #remember() {
    const [typed, unsent] = [this.field.value, this.#unsent()];
    if (typed || unsent.length) sessionStorage.setItem(this.storageKey, JSON.stringify({ typed, unsent }));
    else sessionStorage.removeItem(this.storageKey);
  }
}
