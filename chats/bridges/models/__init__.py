"""The rows of bridges and their deliveries."""

from chats.bridges.models.bridges import FIELDS_OF, REQUIRED_BY, SMTP_PORTS, Bridge, Event, Kind, bridges_of
from chats.bridges.models.deliveries import Delivery, DeliveryStatus, HeldMail
from chats.bridges.models.slack import LinkCode, SlackEvent, SlackLink, SlackThread

__all__ = [
    "FIELDS_OF",
    "REQUIRED_BY",
    "SMTP_PORTS",
    "Bridge",
    "Delivery",
    "DeliveryStatus",
    "Event",
    "HeldMail",
    "Kind",
    "LinkCode",
    "SlackEvent",
    "SlackLink",
    "SlackThread",
    "bridges_of",
]
