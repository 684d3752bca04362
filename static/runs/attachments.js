// The files of the message being written. Each is uploaded as soon as it is chosen, pasted or dropped.

const headers = { "X-CSRFToken": document.body.dataset.csrfToken };

export class Attachments {
  #uploads = new Set();
  #problems = [];

  constructor(form, complain) {
    Object.assign(this, { complain, list: form.querySelector(".attachments"), template: form.querySelector(".file-template") });
    const picker = form.querySelector('[type="file"]');
    this.url = picker?.dataset.url;
    if (!picker) return;
    form.querySelector(".attach").addEventListener("click", () => picker.click());
    picker.addEventListener("change", () => {
      this.#add(picker.files);
      picker.value = "";
    });
    form.addEventListener("paste", (event) => {
      // A spreadsheet copies its cells both as text and as a picture of them.
      if (!event.clipboardData.types.includes("text/rtf")) this.#take(event, event.clipboardData);
    });
    const area = form.closest("live-transcript");
    area.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
    area.addEventListener("drop", (event) => this.#take(event, event.dataTransfer));
  }

  get files() {
    return [...this.list.querySelectorAll("[data-file]")].map((chip) => JSON.parse(chip.dataset.file));
  }

  // False if an upload that was under way has failed.
  async uploaded() {
    return (await Promise.all(this.#uploads)).every(Boolean);
  }

  get isUploading() {
    return this.#uploads.size > 0;
  }

  clear() {
    this.list.replaceChildren();
  }

  restore(files) {
    for (const file of files) this.#fill(this.#chip(file.name), file);
  }

  #take(event, { files }) {
    if (!files.length) return;
    event.preventDefault();
    this.#add(files);
  }

  #add(files) {
    if (!this.isUploading) this.#problems = [];
    this.complain(this.#problems.join("\n"));
    for (const file of files) {
      const upload = this.#upload(file).finally(() => this.#uploads.delete(upload));
      this.#uploads.add(upload);
    }
  }

  async #upload(file) {
    const chip = this.#chip(file.name);
    const body = new FormData();
    body.set("file", file);
    let problem = `${file.name} could not be uploaded. Try again.`;
    try {
      const response = await fetch(this.url, { method: "POST", headers, body });
      const answer = await response.json();
      if (response.ok) {
        this.#fill(chip, answer);
        return true;
      }
      problem = answer.errors[0].detail;
    } catch (error) {
      console.warn(error);
    }
    chip.remove();
    this.#problems.push(problem);
    this.complain(this.#problems.join("\n"));
    return false;
  }

  #chip(name) {
    const chip = this.list.appendChild(this.template.content.firstElementChild.cloneNode(true));
    chip.querySelector(".truncate").textContent = name;
    const button = chip.querySelector("button");
    button.ariaLabel = `Remove ${name}`;
    button.addEventListener("click", () => {
      chip.remove();
      // If this fails, the server removes the unsent file later.
      if (chip.dataset.file) fetch(JSON.parse(chip.dataset.file).url, { method: "DELETE", headers }).catch(console.warn);
    });
    return chip;
  }

  #fill(chip, file) {
    chip.dataset.file = JSON.stringify(file);
    if (file.media_type.startsWith("image/")) chip.prepend(Object.assign(new Image(), { src: file.url, alt: "" }));
  }
}
