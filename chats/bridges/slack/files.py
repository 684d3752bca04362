"""A Slack message with files. Slack wants its answer within 3 s, so a job fetches them and then sends the message."""

import asyncio
from contextlib import suppress
from typing import Any

import aiohttp
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import connection
from yarl import URL

from agents.runs.models import Message
from agents.workspaces.writing import MAX_FILE_BYTES
from chats import actions, attachments
from chats.bridges.models import Bridge, SlackThread
from chats.bridges.slack.payloads import SharedFile, SlackMessage
from chats.bridges.slack.replies import post_ephemeral
from chats.models import Attachment, Chat
from primer_site.core.errors import Refusal, words_of
from primer_site.core.outbound.http import client_session
from primer_site.core.runtime import jobs
from primer_site.core.runtime.event_loop import db

FILE_HOST = URL("https://files.slack.com")
SECONDS = 60
REFUSALS = (Refusal, ValidationError, PermissionDenied)


class NotFetched(Exception):
    """Its text completes a sentence that starts with the file's name."""


def send_later(thread: SlackThread, said: SlackMessage, content: str) -> None:
    message = {"chat": thread.chat_id, "content": content, "client_id": f"slack:{said.key}"}
    files = [file.model_dump() for file in said.files]
    jobs.start_job(JOB.name, message | {"files": files, "user": said.user, "thread_ts": said.thread_ts})


async def _fetch_and_send(message: dict[str, Any]) -> None:
    if not (thread := await db(_thread_awaiting, message)):
        return
    uploads: list[Attachment] = []
    problems = []
    for file in map(SharedFile.model_validate, message["files"]):
        name = file.name or "A file"
        try:
            if len(uploads) == attachments.MAX_PER_MESSAGE:
                raise NotFetched(f"was left out, since a message takes at most {attachments.MAX_PER_MESSAGE} files.")
            uploads.append(await asyncio.to_thread(_upload, thread.chat, name, await _fetch(thread.bridge, file)))
        except NotFetched as error:
            problems.append(f"{name} {error}")
        except REFUSALS as refusal:
            problems.append(words_of(refusal) if name in words_of(refusal) else f"{name}: {words_of(refusal)}")
    await db(_send, thread, message, uploads, problems)


def _thread_awaiting(message: dict[str, Any]) -> SlackThread | None:
    """None if the chat is gone, or the job is running again after it has sent the message."""
    if Message.objects.filter(transcript=message["chat"], client_id=message["client_id"]).exists():
        return None
    return SlackThread.objects.select_related("bridge", "chat__transcript__owner").filter(chat=message["chat"]).first()


def _upload(chat: Chat, name: str, data: bytes) -> Attachment:
    """Reading a document would hold a database thread for too long, so this has a thread and a connection."""
    try:
        return attachments.upload(chat, name, data)
    finally:
        connection.close()


def _send(thread: SlackThread, message: dict[str, Any], uploads: list[Attachment], problems: list[str]) -> None:
    if message["content"] or uploads:
        owner, ids = thread.chat.transcript.owner, [each.id for each in uploads]
        try:
            actions.send_message(thread.chat_id, owner, message["content"], message["client_id"], ids)
        except REFUSALS as refusal:
            problems = [*problems, words_of(refusal)]
            for upload in uploads:
                with suppress(Refusal):
                    attachments.discard(upload)
    for problem in problems:
        post_ephemeral(thread.bridge, thread.channel, message["user"], problem, message["thread_ts"])


async def _fetch(bridge: Bridge, file: SharedFile) -> bytes:
    url, data = _address(bridge, file), bytearray()
    try:
        async with (
            client_session(timeout=aiohttp.ClientTimeout(SECONDS)) as session,
            # A redirect could take the token elsewhere.
            session.get(url, headers={"Authorization": f"Bearer {bridge.token}"}, allow_redirects=False) as response,
        ):
            # To an app that may not read files, Slack gives its sign-in page.
            is_sign_in = response.content_type == "text/html" and file.mimetype != "text/html"
            if response.status in (302, 401, 403) or (response.status == 200 and is_sign_in):
                raise NotFetched("could not be fetched. An admin must give the Slack app the scope files:read.")
            if response.status != 200:
                raise NotFetched(f"could not be fetched: Slack answered HTTP {response.status}. Send it again.")
            while len(data) <= MAX_FILE_BYTES and (block := await response.content.read(2**16)):
                data += block
    except (aiohttp.ClientError, OSError):
        raise NotFetched("could not be fetched, since Slack did not answer. Send it again.") from None
    return bytes(data)


def _address(bridge: Bridge, file: SharedFile) -> URL:
    """The bot token goes with the request, so only to Slack's file host or to where the bridge sends it anyway."""
    with suppress(ValueError):
        url = URL(file.url_private_download or file.url_private or "")
        if not url.user and url.origin() in (FILE_HOST, URL(bridge.real_url or FILE_HOST).origin()):
            return url
    raise NotFetched("is not stored in this Slack workspace, so it was left out. Upload a copy of it.")


JOB = jobs.JobKind("slack_files", _fetch_and_send)
