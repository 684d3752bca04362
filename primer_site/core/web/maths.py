"""TeX in Markdown, set as MathML. static/runs/markdown_maths.js finds formulas by the same rules."""

import re
from typing import Any

from django.utils.html import escape
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from math_core import LatexError, LatexToMathML

MAX_FORMULA_LENGTH = 4_000
TAGS = {
    *("math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mfrac", "msqrt", "mroot", "mstyle", "mpadded", "mphantom"),
    *("msub", "msup", "msubsup", "munder", "mover", "munderover", "mmultiscripts", "mprescripts", "menclose"),
    *("mtable", "mtr", "mtd"),
}
ATTRIBUTES = {
    *("display", "displaystyle", "scriptlevel", "mathvariant", "accent", "accentunder", "linethickness", "notation"),
    *("form", "stretchy", "symmetric", "largeop", "movablelimits", "lspace", "rspace", "minsize", "maxsize"),
    *("width", "height", "depth", "columnspan", "data-style"),
}

# No formula holds another's opening, so a text full of unclosed ones is still read in one pass.
_INLINE = re.compile(
    r"\\\((?P<round>(?:[^\\]|\\[^()])+)\\\)"
    r"|\\\[(?P<square>(?:[^\\]|\\[^\[\]])+)\\\]"
    r"|\$\$(?P<double>(?:[^\\$]|\\[\s\S])+)\$\$"
    # The dollars hug the formula and touch no word, which leaves "$5 and $6" and "$HOME/$USER" alone.
    r"|(?<![A-Za-z0-9$])\$(?P<single>(?!\s)(?:[^\\$`\n]|\\.)+)(?<!\s)\$(?![A-Za-z0-9${(])"
)
# Without one of these, \[1\] is Markdown's way to write [1].
_SIGN_OF_MATHS = re.compile(r"^\s|[\\^_=+<>]")
# What lies between the dollars of "($$) or ($$)" and of "$5 and 10$".
_PRICES = re.compile(r"[)\],;:]|\d[^\\^_=+<>\s]*\s[^\\^_=+<>*-]*$")
_CLOSING = {"$$": "$$", "\\[": "\\]"}
# A macro that calls itself could fill the memory.
_DEFINES_A_MACRO = re.compile(r"\\([egx]?def|(future)?let|[a-z]*command|Declare[A-Za-z]+)(?![A-Za-z])")
_STYLE = re.compile(r'(<m[^<>]*) style="')

_converter = LatexToMathML(allow_unreliable_rendering=True, fancy_error=False)


def formula(tex: str, is_block: bool) -> str:
    """HTML that has yet to be sanitised. A formula that cannot be set is shown as it was written."""
    content = _mathml(tex.strip(), is_block) or f"<code>{escape(tex.strip())}</code>"
    return f'<span class="maths{" block" * is_block}">{content}</span>'


def _mathml(tex: str, is_block: bool) -> str:
    if len(tex) > MAX_FORMULA_LENGTH or _DEFINES_A_MACRO.search(tex):
        return ""
    # A model that writes 5% means no comment, and expects these to work as they do in other chat programs.
    tex = re.sub(r"(?<!\\)%", r"\\%", tex).replace("{split}", "{aligned}")
    if is_block and "\\\\" in tex and "\\begin" not in tex:
        tex = _within("aligned" if "&" in tex else "gathered", tex)
    if "\\tag" in tex and not re.search(r"\\begin\{(equation|align|gather|multline)\*?\}", tex):
        tex = _within("equation", tex)
    try:
        mathml = _converter.convert_with_local_state(tex, displaystyle=is_block)
    except LatexError:
        return ""
    # The content security policy forbids a style attribute, so the stylesheet matches its text instead.
    return _STYLE.sub(r'\1 data-style="', mathml)


def _within(environment: str, tex: str) -> str:
    return f"\\begin{{{environment}}}{tex}\\end{{{environment}}}"


def _inline_formula(state: StateInline, silent: bool) -> bool:
    found = _INLINE.match(state.src, state.pos, min(state.posMax, state.pos + MAX_FORMULA_LENGTH))
    if not found or (found["square"] and not _SIGN_OF_MATHS.search(found["square"])):
        return False
    if _PRICES.match(found["single"] or found["double"] or ""):
        return False
    if not silent:
        token = state.push("formula", "", 0)
        token.content = found[str(found.lastgroup)]
        token.meta["is_block"] = found.lastgroup in ("square", "double")
    state.pos = found.end()
    return True


def _block_formula(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """One that spans lines is taken whole, before a line such as "- b" or "=" is read as Markdown."""

    def line(number: int) -> str:
        return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].rstrip()

    opening, lines = line(start)[:2], [line(start)[2:]]
    if state.is_code_block(start) or not (closing := _CLOSING.get(opening)) or closing in lines[0]:
        return False
    for number in range(start + 1, end):
        lines.append(text := line(number))
        if text.endswith(closing):
            break
        if not text or closing in text or text.startswith(opening):
            return False
    else:
        return False
    if not silent:
        token = state.push("formula", "", 0)
        token.content, token.meta["is_block"] = "\n".join(lines).removesuffix(closing), True
        state.line = number + 1
    return True


def _render(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    return formula(tokens[index].content, tokens[index].meta["is_block"])


def read_maths(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("escape", "formula", _inline_formula)
    parser.block.ruler.before("table", "formula", _block_formula, {"alt": ["paragraph", "blockquote", "list"]})
    parser.add_render_rule("formula", _render)
