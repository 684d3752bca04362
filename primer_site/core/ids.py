import secrets

from django.core.validators import RegexValidator

validate_id = RegexValidator(
    r"\A[a-z0-9][a-z0-9_-]{0,62}\Z",
    "Use at most 63 lowercase letters, digits, hyphens and underscores, starting with a letter or digit.",
)


def new_id(prefix: str, digits: int = 8) -> str:
    """Eight digits suit definitions. Rows that come by the million need twenty, or they would collide."""
    return f"{prefix}-{secrets.token_hex(digits // 2)}"
