// Markdown as primer_site/core/markdown.py renders it. A rule that is changed here is changed there too.
import { fitsAFormula, formula, readMaths } from "./markdown_maths.js";

const ELSEWHERE = /^((https?|mailto):|[#?]|\/(?!workspace\/|mnt\/data\/))/i;
const FILE = /^((sandbox|file):|(?![a-z][a-z0-9+-]*:).)/i;
const LINE_BREAK = /<br ?\/?>/i;
const WWW = /(?<![\w@./-])(www\.[a-z0-9][\w.~:/?#@!$&+,;=%-]*[\w/=])/;
const TASK = /^\[([ xX])\][ \t]+/;

export const parser = markdownit({ html: false, breaks: true, linkify: true }).use(readMaths);
const { escapeHtml } = parser.utils;
const { validateLink } = parser;

parser.validateLink = (link) => /^file:/i.test(link) || validateLink(link);

function addressOf(link, filesUrl) {
  if (/^www\./i.test(link)) return `https://${link}`;
  if (ELSEWHERE.test(link)) return link;
  return filesUrl && FILE.test(link) ? `${filesUrl}?link=${encodeURIComponent(link)}` : "";
}

function anchor(link, title, { filesUrl }) {
  const attributes = Object.entries({ href: addressOf(link, filesUrl), title }).filter(([, value]) => value);
  return `<a${attributes.map(([name, value]) => ` ${name}="${escapeHtml(value)}"`).join("")} target="_blank" rel="noopener noreferrer nofollow">`;
}

function code(tokens, index) {
  const [text, language] = [tokens[index].content.replace(/\n$/, ""), tokens[index].info.trim().split(" ")[0]];
  if (language === "math" && text && fitsAFormula(text)) return formula(parser, text, true);
  return (
    `<div class="code"><div class="code-bar"><span>${escapeHtml(language)}</span>` +
    '<button type="button" class="button quiet small" data-copy="">Copy</button></div>' +
    `<pre tabindex="0"><code>${escapeHtml(text)}</code></pre></div>`
  );
}

// Without the style attribute, which the content security policy forbids.
function cell(tokens, index) {
  const side = tokens[index].attrGet("style")?.replace("text-align:", "");
  return `<${tokens[index].tag}${side ? ` align="${side}"` : ""}>`;
}

function listItem(tokens, index) {
  const isDone = tokens[index].meta?.isDone;
  if (isDone === undefined) return "<li>";
  return `<li class="task"><input type="checkbox" disabled ${isDone ? 'checked aria-label="Done"' : 'aria-label="Not done"'}>`;
}

Object.assign(parser.renderer.rules, {
  fence: code,
  code_block: code,
  link_open: (tokens, index, options, env) => anchor(tokens[index].attrGet("href"), tokens[index].attrGet("title"), env),
  // Loading an image would let a model send what it has read to any host, inside the address.
  image: (tokens, index, options, env) => {
    const address = tokens[index].attrGet("src");
    return `${anchor(address, "", env)}${escapeHtml(tokens[index].content || address)}</a>`;
  },
  th_open: cell,
  td_open: cell,
  list_item_open: listItem,
});

parser.core.ruler.after("block", "tasks", ({ tokens }) => {
  tokens.forEach((item, index) => {
    const found = item.type === "list_item_open" && tokens[index + 1].type === "paragraph_open" && TASK.exec(tokens[index + 2].content);
    if (!found) return;
    item.meta = { isDone: found[1] !== " " };
    tokens[index + 2].content = tokens[index + 2].content.slice(found[0].length);
  });
});

parser.core.ruler.after("inline", "line_breaks", ({ tokens, Token }) => {
  const split = ({ content, level }) =>
    content.split(LINE_BREAK).flatMap((text) => [new Token("hardbreak", "br", 0), Object.assign(new Token("text", "", 0), { content: text, level })]).slice(1);
  tokens.forEach((token, index) => {
    if (token.type !== "th_open" && token.type !== "td_open") return;
    tokens[index + 1].children = tokens[index + 1].children.flatMap((child) => (child.type === "text" ? split(child) : child));
  });
});

parser.core.ruler.at("linkify", ({ tokens, Token }) => {
  const split = (text) =>
    text.split(WWW).flatMap((content, index) => {
      const words = Object.assign(new Token("text", "", 0), { content });
      return index % 2 ? [Object.assign(new Token("link_open", "a", 1), { attrs: [["href", content]] }), words, new Token("link_close", "a", -1)] : words;
    });
  for (const token of tokens.filter(({ type, content }) => type === "inline" && content.includes("www."))) {
    let depth = 0;
    token.children = token.children.flatMap((child) => {
      depth += { link_open: 1, link_close: -1 }[child.type] ?? 0;
      return child.type === "text" && !depth ? split(child.content) : child;
    });
  }
});

export function nodesOf(text, filesUrl) {
  const template = document.createElement("template");
  template.innerHTML = parser.render(text, { filesUrl });
  return [...template.content.children];
}

// The server renders only the start of a huge text. The rest costs this reader's time, and nobody else's.
export function showAll(button) {
  const prose = button.previousElementSibling;
  const hadFocus = document.activeElement === button;
  prose.replaceChildren(...nodesOf(document.getElementById(button.dataset.showAll).textContent, button.dataset.files));
  button.remove();
  if (!hadFocus) return;
  prose.tabIndex = -1;
  prose.focus({ preventScroll: true });
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-show-all]");
  if (button) showAll(button);
});
