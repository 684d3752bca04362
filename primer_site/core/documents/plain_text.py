from bs4.dammit import UnicodeDammit


def decode(data: bytes, is_html: bool = False) -> tuple[str, str]:
    """The text, without a byte order mark, and its encoding: the mark's, else UTF-8, else Windows-1252."""
    # A detector that guesses by statistics misreads short files, even valid UTF-8. A web page may name its own.
    read = UnicodeDammit(data, is_html=is_html, user_encodings=["utf-8"] if is_html else ["utf-8", "cp1252"])
    return read.unicode_markup or "", read.original_encoding or "utf-8"
