// Markdown that arrives in pieces. Finished blocks are rendered once, so a piece costs the same however long the text is.
// The stored answer, which the server renders, takes its place at the end.
import { nodesOf, parser } from "./markdown.js";

const LONGEST_TAIL = 4000;
// A long table or list is parsed whole, and less often the longer it gets: at 30,000 characters, every 150 ms.
const CHARACTERS_PER_MS = 200;

const blocksOf = (text) => parser.parse(text, {}).filter((token) => token.level === 0 && token.map);

function splitAtLine(text, line) {
  const lines = text.split("\n");
  return [lines.slice(0, line).join("\n"), lines.slice(line).join("\n")];
}

// Leaves the nodes that have not changed, so that a selection or a scrolled table stays as it is.
function patch(parent, shown, fresh) {
  for (const node of shown.slice(fresh.length)) node.remove();
  return fresh.map((node, index) => {
    const old = shown[index];
    if (!old) return parent.appendChild(node);
    if (old.isEqualNode(node)) return old;
    if (!old.cloneNode().isEqualNode(node.cloneNode())) {
      old.replaceWith(node);
      return node;
    }
    patch(old, [...old.childNodes], [...node.childNodes]);
    return old;
  });
}

export class StreamedMarkdown {
  // The text that is not finished, and the number of elements before those that show it.
  #tail = "";
  #finished = 0;
  // A long code block that is still open: its first line, and the node that shows its unfinished line.
  #fence = null;
  #isDue = false;

  constructor(element, filesUrl = "") {
    Object.assign(this, { element, filesUrl });
  }

  add(text) {
    this.#tail += text.replaceAll("\r", "");
    if (this.#isDue) return;
    this.#isDue = true;
    const soon = () => requestAnimationFrame(() => this.#render());
    if (this.#tail.length > 2 * LONGEST_TAIL) setTimeout(soon, this.#tail.length / CHARACTERS_PER_MS);
    else soon();
  }

  #render() {
    this.#isDue = false;
    if (this.#fence && this.#continueFence()) return;
    const last = this.#finishEarlierBlocks();
    if (last?.type === "fence" && this.#tail.length > LONGEST_TAIL && this.#tail.includes("\n")) this.#openFence();
    if (!(this.#fence && this.#continueFence())) this.#show(this.#tail);
  }

  // Gives the last block, if it is all that is left.
  #finishEarlierBlocks() {
    const [blocks, lines] = [blocksOf(this.#tail), this.#tail.split("\n")];
    // A block's unfinished first line may yet join it to the one before, and so may the end of a formula.
    const standsAlone = ({ map: [line] }) => line < lines.length - 1 && (!lines[line - 1].trim() || this.#tail.length > LONGEST_TAIL);
    const first = blocks.slice(1).findLast(standsAlone);
    if (first) this.#finish(...splitAtLine(this.#tail, first.map[0]));
    return (first ?? blocks[0]) === blocks.at(-1) ? blocks.at(-1) : null;
  }

  #openFence() {
    const [opening, rest] = splitAtLine(this.#tail.replace(/^\s*\n/, ""), 1);
    this.#finish(opening, rest);
    const element = this.element.lastElementChild.querySelector("code");
    this.#fence = { opening, unfinished: element.appendChild(new Text()) };
  }

  // False once the fence has closed and other text has followed.
  #continueFence() {
    const { opening, unfinished } = this.#fence;
    const [fence, next] = blocksOf(`${opening}\n${this.#tail}`);
    if (next) {
      unfinished.data = fence.content;
      [this.#fence, this.#tail] = [null, splitAtLine(this.#tail, next.map[0] - 1)[1]];
      return false;
    }
    const finishedLines = fence.content.split("\n").length - 1;
    const [finished, rest] = splitAtLine(fence.content, finishedLines);
    if (finishedLines) unfinished.before(`${finished}\n`);
    this.#tail = splitAtLine(this.#tail, finishedLines)[1];
    unfinished.data = rest;
    return true;
  }

  #finish(text, rest) {
    this.#show(`${text}\n`);
    [this.#finished, this.#tail] = [this.element.childElementCount, rest];
  }

  #show(text) {
    patch(this.element, [...this.element.children].slice(this.#finished), nodesOf(text, this.filesUrl));
  }
}
