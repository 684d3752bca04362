import re
from typing import Any

from django import forms

from chats.bridges.models import FIELDS_OF, REQUIRED_BY, Bridge, Event, Kind
from primer_site.core.forms import DefinitionForm, secret_input

# By kind and field: the label and the help.
WORDS: dict[str, dict[str, tuple[str, str]]] = {
    Kind.SLACK: {
        "agent": ("Agent", "It answers mentions and direct messages."),
        "token": (
            "Bot token",
            "Starts with xoxb-. No Slack app yet? Leave it blank, and the next page helps make one.",
        ),
        "secret": ("Signing secret", "Under Basic Information in the Slack app's settings."),
        "channel": (
            "Channel for operators",
            "An ID such as C0123456789. All that waits for them goes there.",
        ),
        "url": ("API address", "Leave it blank for slack.com."),
    },
    Kind.EMAIL: {
        "url": ("SMTP server", "smtp+tls://mail.example.com for STARTTLS, smtps:// for TLS, or smtp:// for neither."),
        "username": ("Username", "Leave it blank if the server needs no login."),
        "secret": ("Password", ""),
        "sender": ("From", "An address such as primer@example.com."),
        "recipients": (
            "Also send to",
            "Users with an email address get their own mail. These get all that you can see.",
        ),
    },
    Kind.WEBHOOK: {
        "url": ("URL", "It gets a POST of JSON for each event that you can see."),
        "secret": ("Secret", "The receiver checks X-Hub-Signature-256 with it."),
    },
}


class AddressesField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        return re.findall(r"[^\s,;]+", value or "")


class AnyBridgeForm(DefinitionForm):
    token = forms.CharField(required=False)
    secret = forms.CharField(required=False)
    recipients = AddressesField(required=False)
    events = forms.MultipleChoiceField(
        label="Send when", choices=Event.choices, required=False, widget=forms.CheckboxSelectMultiple
    )

    class Meta:
        model = Bridge
        fields = [
            *("id", "kind", "agent", "url", "username", "token", "secret", "channel", "sender", "recipients"),
            *("events", "enabled"),
        ]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in Bridge.secret_fields:
            self.fields[name].widget = secret_input(is_stored=bool(self.initial.pop(name, None)))

    def clean_token(self) -> str:
        return self.cleaned_data["token"] or self.instance.token

    def clean_secret(self) -> str:
        return self.cleaned_data["secret"] or self.instance.secret


class BridgeForm(AnyBridgeForm):
    """Only the fields of its instance's kind, in that kind's words."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields = {name: self.fields[name] for name in ("id", *FIELDS_OF[self.instance.kind], "enabled")}
        for name, (label, help_text) in WORDS[self.instance.kind].items():
            self.fields[name].label, self.fields[name].help_text = label, help_text
        for name in REQUIRED_BY[self.instance.kind]:
            self.fields[name].required = not (name in Bridge.secret_fields and getattr(self.instance, name))
