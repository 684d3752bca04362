"""The parts of Slack's requests that we read."""

from typing import Annotated

from pydantic import AliasPath, BaseModel, Field

Id = Annotated[str, Field(max_length=30)]
# Other subtypes are edits, joins and the like.
WRITTEN_BY_A_PERSON = (None, "file_share", "thread_broadcast")


class SharedFile(BaseModel):
    name: str | None = None
    mimetype: str | None = None
    # A file that is kept elsewhere, or was shared from another organisation, has none.
    url_private_download: str | None = None
    url_private: str | None = None


class SlackMessage(BaseModel):
    team: Id = Field(validation_alias="team_id")
    bot_user: Id = Field("", validation_alias=AliasPath("authorizations", 0, "user_id"))
    type: str = Field(validation_alias=AliasPath("event", "type"))
    user: Id = Field(validation_alias=AliasPath("event", "user"))
    channel: Id = Field(validation_alias=AliasPath("event", "channel"))
    channel_type: str = Field("", validation_alias=AliasPath("event", "channel_type"))
    ts: Id = Field(validation_alias=AliasPath("event", "ts"))
    thread_ts: Id = Field("", validation_alias=AliasPath("event", "thread_ts"))
    text: str = Field("", validation_alias=AliasPath("event", "text"))
    files: list[SharedFile] = Field([], validation_alias=AliasPath("event", "files"))

    @property
    def is_for_us(self) -> bool:
        return self.type == "app_mention" or self.channel_type == "im"

    @property
    def key(self) -> str:
        return f"{self.channel}:{self.ts}"


class Click(BaseModel):
    team: Id = Field(validation_alias=AliasPath("team", "id"))
    user: Id = Field(validation_alias=AliasPath("user", "id"))
    channel: Id = Field(validation_alias=AliasPath("channel", "id"))
    thread_ts: Id = Field("", validation_alias=AliasPath("message", "thread_ts"))
    action: str = Field(validation_alias=AliasPath("actions", 0, "action_id"))
    item_id: str = Field(validation_alias=AliasPath("actions", 0, "value"))
    ts: Id = Field(validation_alias=AliasPath("actions", 0, "action_ts"))

    @property
    def key(self) -> str:
        return f"{self.channel}:{self.user}:{self.ts}"


class Envelope(BaseModel):
    type: str
    challenge: str = ""
    event_type: str = Field("", validation_alias=AliasPath("event", "type"))
    subtype: str | None = Field(None, validation_alias=AliasPath("event", "subtype"))
    bot_id: str | None = Field(None, validation_alias=AliasPath("event", "bot_id"))

    @property
    def is_a_persons_message(self) -> bool:
        return self.event_type in ("message", "app_mention") and self.subtype in WRITTEN_BY_A_PERSON and not self.bot_id
