"""What a header may be called and hold."""

import re

HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
HEADER_VALUE = re.compile(r"[\t -~]*")
# The client sets these, or they would let a caller pass for someone or something else.
RESERVED_HEADER = re.compile(
    r"host|connection|upgrade|expect|te|trailer|transfer-encoding|content-(length|type|encoding)|idempotency-key"
    r"|forwarded|proxy-.*|mcp-.*|x-(primer-.*|forwarded-.*|real-ip|(original|rewrite)-ur[il]|(http-)?method.*)",
    re.IGNORECASE,
)


def is_reserved_header(name: str) -> bool:
    # CGI and WSGI servers read an underscore as a hyphen.
    return bool(RESERVED_HEADER.fullmatch(name.replace("_", "-")))
