"""Colours for code, as classes that the stylesheet knows."""

import time
from functools import cache
from itertools import groupby
from typing import Any

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from pygments.lexers import get_lexer_by_name  # type: ignore[import-untyped]
from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String  # type: ignore[import-untyped]

# A model chooses the text, and some of Pygments' rarer lexers take very long on odd input.
_NAMES = (
    "bash sh shell zsh console c cpp c++ csharp cs c# css dart diff patch docker dockerfile elixir go golang graphql "
    "haskell hcl terraform html ini java javascript js jsx json jsonl kotlin lua make makefile nginx php powershell "
    "ps1 protobuf python py r ruby rb rust rs scala scss sql mysql postgresql swift toml typescript ts tsx xml yaml yml"
)
LANGUAGES = frozenset(_NAMES.split())
ALIASES = {"yml": "yaml", "patch": "diff", "jsonl": "json"}
# The time is checked only between tokens, and a pattern may take long on one long line.
MAX_LINE_LENGTH = 1_000

_CLASSES = {
    **dict.fromkeys([Keyword, Operator.Word, Name.Tag, Comment.Preproc], "hl-keyword"),
    **dict.fromkeys([Name.Function, Name.Class, Name.Decorator, Name.Builtin, Name.Attribute], "hl-name"),
    **dict.fromkeys([Number, Keyword.Constant, Name.Constant, Name.Variable], "hl-value"),
    **dict.fromkeys([Comment, Generic.Prompt, Generic.Subheading], "hl-comment"),
    **dict.fromkeys([String, Generic.Inserted], "hl-string"),
    Generic.Deleted: "hl-removed",
}


def highlighted(code: str, language: str, deadline: float) -> SafeString:
    """Its text is exactly `code`. Past `deadline`, by this thread's clock, the rest has no colours."""
    language = language.lower()
    if language not in LANGUAGES or max(map(len, code.split("\n"))) > MAX_LINE_LENGTH or time.thread_time() > deadline:
        return escape(code)
    pieces, at = [], 0
    for _, kind, text in _lexer(language).get_tokens_unprocessed(f"{code}\n"):
        if not code.startswith(text := text[: len(code) - at], at) or time.thread_time() > deadline:
            break
        pieces.append((_class_of(kind), text))
        at += len(text)
    html = []
    for name, run in groupby([*pieces, ("", code[at:])], lambda piece: piece[0]):
        text = escape("".join(text for _, text in run))
        html.append(f'<span class="{name}">{text}</span>' if name and text else text)
    return mark_safe("".join(html))


@cache
def _lexer(language: str) -> Any:
    # Without that option, PHP is coloured only after its opening tag.
    return get_lexer_by_name(ALIASES.get(language, language), startinline=True)


@cache
def _class_of(kind: Any) -> str:
    return _CLASSES.get(kind) or (_class_of(kind.parent) if kind.parent else "")
