from collections.abc import Mapping


class NotDelivered(Exception):
    """Its text is shown to admins. Unless it is `final`, the delivery is tried again."""

    def __init__(self, cause: str, final: bool = False, retry_after: int = 0) -> None:
        super().__init__(cause)
        self.final, self.retry_after = final, retry_after


def http_failure(status: int, headers: Mapping[str, str]) -> NotDelivered:
    seconds = headers.get("Retry-After", "")
    may_pass = status in (408, 429) or status >= 500
    return NotDelivered(f"The server answered HTTP {status}.", not may_pass, int(seconds) if seconds.isdecimal() else 0)
