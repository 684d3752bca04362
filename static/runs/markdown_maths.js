// Finds formulas by the rules of primer_site/core/web/maths.py, and has the server set them.
const MAX_FORMULA_LENGTH = 4000;
const FORMULAS_PER_REQUEST = 100;
const GATHER_MS = 100;

const INLINE = new RegExp(
  [
    /\\\((?<round>(?:[^\\]|\\[^()])+)\\\)/,
    /\\\[(?<square>(?:[^\\]|\\[^[\]])+)\\\]/,
    /\$\$(?<double>(?:[^\\$]|\\[\s\S])+)\$\$/,
    /(?<![A-Za-z0-9$])\$(?<single>(?!\s)(?:[^\\$`\n]|\\.)+)(?<!\s)\$(?![A-Za-z0-9${(])/,
  ].map((pattern) => pattern.source).join("|"),
  "y",
);
const SIGN_OF_MATHS = /^\s|[\\^_=+<>]/;
const PRICES = /^(?:[)\],;:]|\d[^\\^_=+<>\s]*\s[^\\^_=+<>*-]*$)/;
const CLOSING = { $$: "$$", "\\[": "\\]" };

// The server's HTML by formula, or null while it is being fetched. A key is "b" or "i", for block or inline, and the TeX.
const known = new Map();
let timer = 0;

async function fetchMissing() {
  const waiting = () => [...document.querySelectorAll("[data-formula]")];
  const keys = [...new Set(waiting().map((each) => each.dataset.formula))].filter((key) => !known.has(key)).slice(0, FORMULAS_PER_REQUEST);
  for (const key of keys) known.set(key, null);
  try {
    if (!keys.length) return;
    const body = new URLSearchParams(keys.map((key) => ["formula", key]));
    const response = await fetch("/maths/", { method: "POST", body, headers: { "X-CSRFToken": document.body.dataset.csrfToken } });
    (await response.json()).forEach((html, index) => known.set(keys[index], html));
  } catch (error) {
    // They stay as they were written.
    console.warn(error);
  } finally {
    timer = keys.length ? setTimeout(fetchMissing) : 0;
  }
  for (const element of waiting()) if (known.get(element.dataset.formula)) element.outerHTML = known.get(element.dataset.formula);
}

export function formula(parser, tex, isBlock) {
  const [key, { escapeHtml }] = [(isBlock ? "b" : "i") + tex.trim(), parser.utils];
  if (known.get(key)) return known.get(key);
  timer ||= setTimeout(fetchMissing, GATHER_MS);
  return `<span class="maths${isBlock ? " block" : ""}" data-formula="${escapeHtml(key)}"><code>${escapeHtml(tex.trim())}</code></span>`;
}

export const fitsAFormula = (tex) => tex.length <= MAX_FORMULA_LENGTH;

function inlineFormula(state, silent) {
  if (!"\\$".includes(state.src[state.pos])) return false;
  INLINE.lastIndex = state.pos;
  const found = INLINE.exec(state.src.slice(0, Math.min(state.posMax, state.pos + MAX_FORMULA_LENGTH)));
  if (!found) return false;
  const { round, square, double, single } = found.groups;
  if ((square && !SIGN_OF_MATHS.test(square)) || PRICES.test(single ?? double ?? "")) return false;
  if (!silent) Object.assign(state.push("formula", "", 0), { content: round ?? square ?? double ?? single, meta: { isBlock: Boolean(square ?? double) } });
  state.pos += found[0].length;
  return true;
}

function blockFormula(state, start, end, silent) {
  const line = (number) => state.src.slice(state.bMarks[number] + state.tShift[number], state.eMarks[number]).trimEnd();
  const [opening, lines] = [line(start).slice(0, 2), [line(start).slice(2)]];
  const closing = CLOSING[opening];
  if (state.sCount[start] - state.blkIndent >= 4 || !closing || lines[0].includes(closing)) return false;
  for (let number = start + 1; number < end; number++) {
    const text = line(number);
    lines.push(text);
    if (text.endsWith(closing)) {
      if (silent) return true;
      Object.assign(state.push("formula", "", 0), { content: lines.join("\n").slice(0, -2), meta: { isBlock: true }, map: [start, number + 1] });
      state.line = number + 1;
      return true;
    }
    if (!text || text.includes(closing) || text.startsWith(opening)) break;
  }
  return false;
}

export function readMaths(parser) {
  parser.inline.ruler.before("escape", "formula", inlineFormula);
  parser.block.ruler.before("table", "formula", blockFormula, { alt: ["paragraph", "blockquote", "list"] });
  parser.renderer.rules.formula = (tokens, index) => formula(parser, tokens[index].content, tokens[index].meta.isBlock);
}
