import re
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from chats.bridges.models import FIELDS_OF, REQUIRED_BY, Bridge, Event, Kind
from chats.bridges.models.bridges import CREDENTIALS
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
    remove_secret = forms.BooleanField(label="Remove the stored password", required=False)
    recipients = AddressesField(required=False)
    events = forms.MultipleChoiceField(
        label="Send when", choices=Event.choices, required=False, widget=forms.CheckboxSelectMultiple
    )

    class Meta:
        model = Bridge
        fields = [
            *("id", "kind", "agent", "url", "username", "token", "secret", "remove_secret", "channel", "sender"),
            *("recipients", "events", "enabled"),
        ]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in CREDENTIALS:
            self.fields[name].widget = secret_input(is_stored=bool(self.initial.pop(name, None)))
        self.instance.secrets_given = [name for name in CREDENTIALS if self.data.get(name, "").strip()]
        if not (self.instance.kind == Kind.EMAIL and self.instance.secret):
            self.fields["remove_secret"].widget = forms.HiddenInput()

    def clean_token(self) -> str:
        return self.cleaned_data["token"] or self.instance.token

    def clean_secret(self) -> str:
        typed, removes = self.cleaned_data["secret"], self["remove_secret"].data
        if typed and removes:
            raise ValidationError("Type a new password or tick Remove, but not both.", "conflict")
        return "" if removes else typed or self.instance.secret


class BridgeForm(AnyBridgeForm):
    """Only the fields of its instance's kind, in that kind's words."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        names = ["id", *FIELDS_OF[self.instance.kind], "enabled"]
        names.insert(names.index("secret") + 1, "remove_secret")
        self.fields = {name: self.fields[name] for name in names}
        for name, (label, help_text) in WORDS[self.instance.kind].items():
            self.fields[name].label, self.fields[name].help_text = label, help_text
        for name in REQUIRED_BY[self.instance.kind]:
            self.fields[name].required = not (name in CREDENTIALS and getattr(self.instance, name))
