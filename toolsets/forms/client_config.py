from typing import Any

from django import forms

from primer_site.core.forms import PLAIN, ConsoleForm
from primer_site.core.models import User
from toolsets.mcp.client_config import add_servers, read_config
from toolsets.models import StoredToolset

EXAMPLE = '{"mcpServers": {"files": {"command": "npx", "args": ["-y", "package"]}}}'


class NeverSentBack(forms.Textarea):
    """It may hold secrets, so after an error it is the browser that keeps what was typed."""

    def format_value(self, value: Any) -> None:
        return None


class ClientConfigForm(ConsoleForm, forms.Form):
    config = forms.CharField(
        label="JSON",
        widget=NeverSentBack({"rows": 12, "class": "mono", "placeholder": EXAMPLE, "hx-preserve": "true", **PLAIN}),
        help_text="As Claude Desktop, Cursor or VS Code keep it. Each command in it is run on primer’s workers.",  # noqa: RUF001
    )

    def clean_config(self) -> Any:
        return read_config(self.cleaned_data["config"])

    def commit(self, admin: User) -> list[StoredToolset]:
        return add_servers(self.cleaned_data["config"], admin)
