// <live-transcript>. The socket brings the answer being written, and word that something stored has changed.
// All that is stored is then read from the server as HTML, so a reload and a live page cannot differ.
import { syncCards } from "./cards.js";
import { Composer } from "./composer.js";
import { Drafts } from "./drafts.js";
import { coalesced, Gone, load, merge, update } from "./fragments.js";
import { Scrolling } from "./scrolling.js";
import { Socket } from "./socket.js";
import { tellOf } from "./tab_title.js";

const POLL_MS = 1500;

class LiveTranscript extends HTMLElement {
  connectedCallback() {
    this.column = this.querySelector(".column");
    [this.earlier, this.entries, this.cards, this.progress] = [".earlier", ".entries", ".cards", ".progress"].map((name) => this.#own(name));
    // The last message on the page, and the last that the socket has told of.
    this.shownSeq = this.heardSeq = Number(this.dataset.seq);
    this.refresh = coalesced(() => this.#readChanges());
    const readEarlier = coalesced(() => this.#readEarlier());
    this.earlier.addEventListener("click", readEarlier);
    if (this.dataset.socket) this.#goLive(readEarlier);
    else this.poller = setInterval(() => this.#isRunning && this.checkVisibility() && !document.hidden && this.refresh(), POLL_MS);
  }

  disconnectedCallback() {
    this.socket?.close();
    clearInterval(this.poller);
  }

  // A subagent's card holds a transcript of its own.
  #own(selector) {
    return this.column.querySelector(`:scope > ${selector}`);
  }

  get #isRunning() {
    return this.#own(".state").hasAttribute("data-live");
  }

  #goLive(readEarlier) {
    const scroller = this.column.parentElement;
    this.connection = this.querySelector(".connection");
    this.drafts = new Drafts(this.#own(".drafts"), this.querySelector(".draft-template"), this.dataset.files);
    this.scrolling = new Scrolling(scroller, this.querySelector(".latest"));
    this.socket = new Socket(() => `${this.dataset.socket}?after=${this.heardSeq}`, {
      onFrame: (frame) => this.#hear(frame),
      onDrop: () => this.#dropped(),
    });
    new IntersectionObserver((seen) => seen.at(-1).isIntersecting && readEarlier(), { root: scroller, rootMargin: "300px" }).observe(this.earlier);
    const wanted = /^#message-(\d+)$/.exec(location.hash);
    if (wanted) this.#reveal(Number(wanted[1]));
    if (!this.querySelector(".composer")) return;
    this.composer = new Composer(this, this.socket);
    this.composer.dropStored(this.entries);
    this.addEventListener("composer:sent", () => this.scrolling.toEnd());
    this.addEventListener("click", ({ target }) => {
      const button = target.closest("[data-say]");
      if (button && this.composer.send(button.dataset.say)) button.remove();
    });
  }

  // A tool's result is on the card of the entry before it.
  async #reveal(seq) {
    while (!this.earlier.hidden && this.entries.firstElementChild.dataset.key > seq) await this.#readEarlier();
    const entry = [...this.entries.children].findLast((each) => each.dataset.key <= seq);
    if (!entry) return;
    if (entry.dataset.key < seq) for (const fold of entry.querySelectorAll(".call > details")) fold.open = true;
    entry.classList.add("found");
    this.scrolling.to(entry);
  }

  #hear(frame) {
    // What comes before the first "ready" was there when the page opened.
    if (this.wasReady) tellOf(frame);
    this.dispatchEvent(new CustomEvent("transcript:frame", { detail: frame, bubbles: true }));
    switch (frame.type) {
      case "delta":
        if (frame.text) this.#report({});
        return this.drafts.add(frame);
      case "progress":
        return this.#report(frame);
      case "call_progress":
        return;
      case "error":
        // Stop was pressed just as the run ended.
        return frame.code === "run_ended" || this.composer?.refused(frame);
      case "ready":
        this.wasReady = true;
        this.#warn("");
        this.composer?.connected();
        break;
      case "message":
        this.heardSeq = frame.message.seq;
        if (frame.message.role === "assistant") {
          this.drafts.storedAs(this.heardSeq);
          this.#report({});
        }
        break;
      case "run":
        this.drafts.runChanged(frame.run);
        if (!["queued", "running"].includes(frame.run.status)) this.#report({});
    }
    this.refresh();
  }

  #dropped() {
    this.composer?.disconnected();
    this.#report({});
    this.#warn("The connection was lost. Connecting again…");
    // A refused socket gives no reason. This finds out whether the login or the conversation has gone.
    this.refresh();
  }

  #report({ detail = "", code }) {
    if (this.progress.textContent === detail) return;
    Object.assign(this.progress, { textContent: detail, hidden: !detail, className: `progress ${code ? "notice warning" : "activity"}` });
  }

  #warn(text) {
    if (this.connection) Object.assign(this.connection, { textContent: text, hidden: !text });
  }

  async #readChanges() {
    if (!this.isConnected) return;
    const unsettled = this.entries.querySelector(":scope > :has(> .call > * > summary > [data-unsettled])");
    let after = unsettled ? unsettled.dataset.key - 1 : this.shownSeq;
    for (let hasMore = true; hasMore; ) {
      // No further than the socket has told of, or an answer would show beside its own draft.
      const fresh = await this.#load(`${this.dataset.changes}?after=${after}&through=${this.socket ? this.heardSeq : ""}`);
      hasMore = fresh.querySelector(".entries").hasAttribute("data-more");
      after = Number(fresh.querySelector("data").value);
      await this.#show(fresh, after);
    }
  }

  async #show(fresh, reached) {
    const [cards, state, last] = [fresh.querySelector(".cards"), fresh.querySelector(".state"), this.entries.lastElementChild];
    merge(this.entries, fresh.querySelector(".entries"));
    update(this.#own(".state"), state);
    this.shownSeq = Math.max(this.shownSeq, reached);
    this.drafts?.dropThrough(this.shownSeq, this.entries);
    if (this.composer) {
      this.composer.dropStored(this.entries);
      this.composer.stopButton.hidden = !this.#isRunning;
    }
    this.dispatchEvent(new CustomEvent("transcript:changed", { detail: { ...state.dataset } }));
    // Once the conversation has moved on, each call's own card says how it was decided.
    if (!cards.children.length && (last !== this.entries.lastElementChild || !this.#isRunning)) this.cards.replaceChildren();
    await syncCards(this.cards, cards);
  }

  async #readEarlier() {
    if (this.earlier.hidden) return;
    const first = this.entries.firstElementChild;
    const fresh = (await this.#load(`${this.dataset.earlier}?before=${first.dataset.key}`)).firstElementChild;
    // Scrolling and a search's link may both have asked.
    if (first !== this.entries.firstElementChild) return;
    const [added, top] = [[...fresh.children], first.getBoundingClientRect().bottom];
    this.earlier.hidden = !fresh.hasAttribute("data-more");
    this.entries.prepend(...added);
    for (const entry of added) htmx.process(entry);
    this.column.parentElement.scrollTop += first.getBoundingClientRect().bottom - top;
  }

  async #load(url) {
    try {
      return await load(url);
    } catch (error) {
      if (error instanceof Gone) {
        this.disconnectedCallback();
        this.#warn(`This conversation has been deleted${this.composer ? "" : ", or is no longer shared with you"}.`);
        // What was being typed stays, to be copied.
        if (!this.composer?.field.value) this.composer?.form.remove();
      }
      throw error;
    }
  }
}

customElements.define("live-transcript", LiveTranscript);
