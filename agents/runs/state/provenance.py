"""Who wrote what in a conversation: which transcripts hold untrusted text, and which targets the team has named."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import lru_cache
from typing import Any

from django.db import connection

from agents.models import AgentVersion
from agents.runs.limits import MAX_RESULT_FOR_MODEL
from agents.runs.models import CallStatus, Run, Source, ToolCall, Transcript, Trust
from agents.runs.state.tree import Tree
from primer_site.core.db import fast_rows
from toolsets.guard import naming
from toolsets.guard.addresses import Address, Kind, in_incoming_text

# Of one call. Any more count as unnamed.
MAX_LOOKED_UP = 1_000
MAX_SOURCES_SHOWN = 5
Origin = Source.Origin


def note_team_text(tree: Tree, text: str, echo: str = "", origin: Origin = Origin.TEAM) -> None:
    """Whatever stands whole in it is named from now on, in every run of the conversation."""
    if text.strip():
        _note(tree, origin, **vars(naming.index_text(text, echo)))


def note_users_words(tree: Tree, text: str) -> None:
    """A message, an answer or an input. An end user's are a stranger's, though they never set `is_untrusted`."""
    if not tree.home.end_user:
        note_team_text(tree, text)
    elif keys := in_incoming_text(text):
        _note(tree, Origin.END_USER, keys=naming.as_keys(keys))


def note_approved(tree: Tree, addresses: Iterable[Address]) -> None:
    """Only these exact values are named, and no part of one."""
    if keys := {address.key for address in addresses} - {""}:
        _note(tree, Origin.TEAM, keys=naming.as_keys(keys))


def note_untrusted_text(tree: Tree, transcript: Transcript, text: str = "", echo: str = "") -> None:
    """The links in `text` may be opened, since the model did not make them up."""
    transcript.is_untrusted = True
    if keys := in_incoming_text(text) - in_incoming_text(echo):
        _note(tree, Origin.UNTRUSTED, keys=naming.as_keys(keys))


def _note(tree: Tree, origin: Origin, **fields: str) -> None:
    fast_rows.insert(Source(home_id=tree.home.id, origin=origin, after_seq=tree.home.last_seq, **fields))


def note_result(tree: Tree, transcript: Transcript, call: ToolCall) -> None:
    if not (call.started_at and call.trust):
        return
    text = call.result[:MAX_RESULT_FOR_MODEL] if call.status == CallStatus.SUCCEEDED else ""
    echo = json.dumps(call.arguments, ensure_ascii=False) if text and call.untrusted else ""
    if call.trust == Trust.TRUSTED:
        note_team_text(tree, text, json.dumps(call.arguments, ensure_ascii=False), Origin.TRUSTED)
    elif call.trust == Trust.WORKSPACE and tree.home.has_written_untrusted:
        note_untrusted_text(tree, transcript)
    else:
        note_untrusted_text(tree, transcript, text, echo)


def pass_on(origin: Transcript, reader: Transcript) -> None:
    """Text goes from one transcript to another, as a subagent's prompt or its answer does."""
    reader.is_untrusted |= origin.is_untrusted


def find_unnamed(tree: Tree, run: Run, addresses: Sequence[Address], only_reads: bool) -> list[Address]:
    left, beyond = list(addresses[:MAX_LOOKED_UP]), list(addresses[MAX_LOOKED_UP:])
    for version_id in {above.version_id for above in tree.lineage(run) if above.version_id}:
        left = [address for address in left if not _is_named_in(_own_text(version_id), address)]
    of_strangers = [Origin.UNTRUSTED.value, *([Origin.END_USER.value] if tree.home.end_user else [])]
    for origin in (Origin.TEAM.value, Origin.TRUSTED.value, *(of_strangers if only_reads else ())):
        if left:
            left = _not_in_sources(tree.home.id, origin, left)
    return left + beyond


@lru_cache(maxsize=256)
def _own_text(version_id: int) -> naming.Index:
    """Versions never change."""
    return naming.index_text(AgentVersion.objects.get(pk=version_id).system_text)


def _is_named_in(index: naming.Index, address: Address) -> bool:
    return naming.has_key(index.keys, address) or (address.kind == Kind.WORDS and naming.names(index.text, "", address))


def _not_in_sources(home_id: str, origin: str, addresses: list[Address]) -> list[Address]:
    digests = "digests" if any(address.kind == Kind.WORDS for address in addresses) else "''"
    # The ORM would take longer to build this query than the guard may take in all.
    with connection.cursor() as cursor:
        table = Source._meta.db_table
        cursor.execute(f"SELECT id, keys, {digests} FROM {table} WHERE home_id = %s AND origin = %s", [home_id, origin])
        rows = cursor.fetchall()
    keys = "".join(row[1] for row in rows)
    texts: dict[int, Source | None] = {}

    def stands_in_a_text(address: Address) -> bool:
        needed = naming.digests_needed(address)
        first = needed[0] if needed else ""
        for source_id, _, digests in [row for row in rows if row[2] and first in row[2]]:
            if all(each in digests for each in needed):
                source = texts[source_id] = texts.get(source_id) or fast_rows.get(Source, source_id)
                if source and naming.names(source.text, source.echo, address):
                    return True
        return False

    return [
        address
        for address in addresses
        if not naming.has_key(keys, address) and not (address.kind == Kind.WORDS and stands_in_a_text(address))
    ]


def first_sources(tree: Tree, values: Sequence[str]) -> list[dict[str, Any]]:
    """The untrusted result in which each value first appeared. If none did, the newest untrusted result."""
    tree.save()
    read = ToolCall.objects.filter(run__home=tree.home.id, trust__in=[Trust.UNTRUSTED, Trust.WORKSPACE])
    read = read.filter(started_at__isnull=False, ended_at__isnull=False).order_by("created_at")
    found: dict[tuple[str, str], list[str]] = {}
    for value in values[:MAX_SOURCES_SHOWN]:
        if first := read.filter(result__icontains=searchable(value)).values_list("tool", "id").first():
            found.setdefault(first, []).append(value)
    if not found and (newest := read.values_list("tool", "id").last()):
        found[newest] = []
    return [{"tool": tool, "call": call_id, "holds": holds} for (tool, call_id), holds in found.items()]


def searchable(value: str) -> str:
    """The part of a value to look for. A page may give a link without its scheme."""
    return value.removeprefix("https://").removeprefix("http://")[:200]


def as_stored(addresses: Iterable[Address]) -> list[dict[str, str]]:
    return [asdict(address) for address in addresses]


def as_addresses(stored: list[dict[str, str]] | None) -> list[Address]:
    return [Address(Kind(each["kind"]), each["text"], each["key"]) for each in stored or ()]
