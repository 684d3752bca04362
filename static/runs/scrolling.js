// Keeps the end of a transcript in view, unless the reader has scrolled up.
const NEAR_END_PX = 40;

export class Scrolling {
  #follows = true;
  #lastTop = 0;

  constructor(scroller, latestButton) {
    Object.assign(this, { scroller, latestButton });
    const sizes = new ResizeObserver(() => this.#follows && this.toEnd());
    sizes.observe(scroller);
    sizes.observe(scroller.firstElementChild);
    scroller.addEventListener("scroll", () => this.#scrolled());
    // A fold that was just opened should stay where it was clicked.
    scroller.addEventListener("click", ({ target }) => target.closest("summary") && this.#holdStill());
    latestButton.addEventListener("click", () => this.toEnd());
    this.toEnd();
  }

  toEnd() {
    this.#follow(true);
    this.scroller.scrollTop = this.scroller.scrollHeight;
    this.#lastTop = this.scroller.scrollTop;
  }

  to(element) {
    element.scrollIntoView({ block: element.offsetHeight > this.scroller.clientHeight ? "start" : "center" });
    this.#lastTop = this.scroller.scrollTop;
    this.#follow(this.#isAtEnd);
  }

  get #isAtEnd() {
    const { scrollHeight, scrollTop, clientHeight } = this.scroller;
    return scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
  }

  #scrolled() {
    if (this.#isAtEnd || this.scroller.scrollTop < this.#lastTop) this.#follow(this.#isAtEnd);
    this.#lastTop = this.scroller.scrollTop;
  }

  #holdStill() {
    this.#follows = false;
    requestAnimationFrame(() => this.#follow(this.#isAtEnd));
  }

  #follow(follows) {
    this.#follows = follows;
    this.latestButton.hidden = follows;
  }
}
