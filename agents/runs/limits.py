from django.core.exceptions import ValidationError

from primer_site.core.errors import TooLarge

MAX_MESSAGE_LENGTH = 250_000
MAX_CLIENT_ID_LENGTH = 200
MAX_REASON_LENGTH = 2_000
MAX_QUESTION_LENGTH = 10_000
MAX_CHOICES = 20
MAX_CHOICE_LENGTH = 300
MAX_CALLS_PER_STEP = 128
# Of one tool result, in characters: what a model gets at most, and what a socket frame carries.
MAX_RESULT_FOR_MODEL = 50_000
MAX_RESULT_IN_FRAME = 4_000
MAX_SLEEP_SECONDS = 366 * 24 * 3600
MAX_LOSSES = 5
# How long a provider's rate limit may keep one step waiting, in all.
MAX_PROVIDER_WAIT_SECONDS = 3600
MAX_WAIT_SECONDS = 60
# How long an outside client waits for a person, and how many messages it may send at once.
PARKED_REQUEST_SECONDS = 60
MAX_REQUEST_MESSAGES = 2_000
MAX_SAID_ON_CARD = 2_000
MAX_DECIDED_AT_ONCE = 200
# How long a server of an older revision of MCP may hold a call open for a form.
HELD_FORM_SECONDS = 600


def check_text(field: str, text: str) -> None:
    if len(text) > MAX_MESSAGE_LENGTH:
        raise TooLarge(f"The {field} has {len(text):,} characters, and the limit is {MAX_MESSAGE_LENGTH:,}.")
    if not text or text.isspace():
        raise ValidationError({field: ValidationError("This field may not be blank.", "blank")})
