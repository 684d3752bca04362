"""Cutting a text to a number of tokens."""

from collections.abc import Sequence

from primer_site.core.text import estimate_tokens


def start_within(text: str, tokens: float, *, min_length: int = 1, breaks: Sequence[str] = ()) -> str:
    """As much of the text as fits, and at least `min_length` characters.

    A cut text ends after the first of `breaks` that its second half has.
    """
    # No token is estimated at more than four characters.
    start = text[: max(int(tokens * 4), min_length)]
    while len(start) > min_length and (size := estimate_tokens(start)) > tokens:
        start = start[: max(int(len(start) * tokens / size), min_length)]
    if len(start) < len(text):
        for each in breaks:
            if (end := start.rfind(each)) > len(start) // 2:
                return start[: end + len(each)]
    return start
