from datetime import timedelta

MAX_RECIPIENTS = 50
MAX_SECRET_LENGTH = 1_000
# Of a model's text or a call's arguments, in characters. The link leads to the rest.
MAX_TEXT_IN_MAIL = 20_000

MAX_IN_DIGEST = 50
SEND_SECONDS = 20
MAX_AT_ONCE = 4
# A delivery that has been "sending" for this long has lost its worker.
LOST_AFTER = timedelta(minutes=2)
FIRST_WAIT_SECONDS = 2
LONGEST_WAIT_SECONDS = 3_600
TRIED_FOR = timedelta(days=1)
KEPT_FOR = timedelta(days=30)

LINK_CODE_LASTS = timedelta(minutes=10)
# Slack's own: what it advises for a message, and what it takes in a section and on a button.
SLACK_MESSAGE_LENGTH = 4_000
SLACK_SECTION_LENGTH = 3_000
SLACK_BUTTON_LENGTH = 75
MAX_MESSAGES_PER_ANSWER = 10
MAX_SECTIONS_PER_CARD = 3
