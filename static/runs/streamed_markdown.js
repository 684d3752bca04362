// Markdown that arrives in pieces. Finished blocks are rendered once, so a piece costs the same however long the text is.
// The stored answer, which the server renders, takes its place at the end.

// The last block may still grow, and its first characters may yet join it to the one before.
const OPEN_BLOCKS = 2;
const LONGEST_TAIL = 4000;

const parser = markdownit({ html: false, breaks: true });
const { escapeHtml } = parser.utils;
const LINK = 'target="_blank" rel="noopener noreferrer nofollow"';

const link = (address) => (/^(https?|mailto):/i.test(address) ? `<a href="${escapeHtml(address)}" ${LINK}>` : "<a>");
const code = (tokens, index) =>
  `<div class="code"><div class="code-bar"><span>${escapeHtml(tokens[index].info.trim().split(" ")[0])}</span>` +
  '<button type="button" class="button quiet small" data-copy="">Copy</button></div>' +
  `<pre tabindex="0"><code>${escapeHtml(tokens[index].content)}</code></pre></div>`;

Object.assign(parser.renderer.rules, {
  fence: code,
  code_block: code,
  link_open: (tokens, index) => link(tokens[index].attrGet("href")),
  // Loading an image would let a model send what it has read to any host, inside the address.
  image: (tokens, index) => {
    const address = tokens[index].attrGet("src");
    return `${link(address)}${escapeHtml(tokens[index].content || address)}</a>`;
  },
  // Without the style attribute, which the content security policy forbids.
  th_open: () => "<th>",
  td_open: () => "<td>",
});

const blocksOf = (text) => parser.parse(text, {}).filter((token) => token.level === 0 && token.map);

function splitAtLine(text, line) {
  const lines = text.split("\n");
  return [lines.slice(0, line).join("\n"), lines.slice(line).join("\n")];
}

export class StreamedMarkdown {
  // The text that is not finished, and the nodes that show it.
  #tail = "";
  #tailNodes = [];
  // A long code block that is still open: its first line, and the element that holds its finished lines.
  #fence = null;
  #frame = 0;

  constructor(element) {
    this.element = element;
  }

  add(text) {
    this.#tail += text.replaceAll("\r", "");
    this.#frame ||= requestAnimationFrame(() => this.#render());
  }

  #render() {
    this.#frame = 0;
    for (const node of this.#tailNodes) node.remove();
    if (this.#fence && this.#continueFence()) return;
    const blocks = blocksOf(this.#tail);
    const kept = this.#tail.length > LONGEST_TAIL ? 1 : OPEN_BLOCKS;
    if (blocks.length > kept) this.#finish(...splitAtLine(this.#tail, blocks.at(-kept).map[0]));
    if (this.#tail.length > LONGEST_TAIL) this.#breakLongBlock(blocks.at(-1));
    if (!(this.#fence && this.#continueFence())) this.#tailNodes = this.#append(this.#tail);
  }

  #breakLongBlock(block) {
    if (block?.type === "fence") {
      const [opening, rest] = splitAtLine(this.#tail.trimStart(), 1);
      this.#finish(opening, rest);
      this.#fence = { opening, element: this.element.lastElementChild.querySelector("code") };
    } else {
      const cut = this.#tail.lastIndexOf("\n") + 1 || this.#tail.lastIndexOf(" ") + 1 || this.#tail.length;
      this.#finish(this.#tail.slice(0, cut), this.#tail.slice(cut));
    }
  }

  // False once the fence has closed and other text has followed.
  #continueFence() {
    const { opening, element } = this.#fence;
    const [fence, next] = blocksOf(`${opening}\n${this.#tail}`);
    if (next) {
      element.append(fence.content);
      [this.#fence, this.#tail] = [null, splitAtLine(this.#tail, next.map[0] - 1)[1]];
      return false;
    }
    const finishedLines = fence.content.split("\n").length - 1;
    const [finished, unfinished] = splitAtLine(fence.content, finishedLines);
    if (finishedLines) element.append(`${finished}\n`);
    this.#tail = splitAtLine(this.#tail, finishedLines)[1];
    this.#tailNodes = [element.appendChild(new Text(unfinished))];
    return true;
  }

  #finish(text, rest) {
    this.#append(text);
    this.#tail = rest;
  }

  #append(text) {
    const template = document.createElement("template");
    template.innerHTML = parser.render(text);
    const nodes = [...template.content.children];
    this.element.append(...nodes);
    return nodes;
  }
}
