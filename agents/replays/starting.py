"""Starting a replay of a past turn, or of each check of an agent."""

from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from agents import validation
from agents.models import Agent, AgentVersion
from agents.providers.models import Provider
from agents.replays.models import Replay
from agents.replays.recordings import Script, agent_of_turn, script_of
from agents.runs.client_requests import PastCall, PastMessage, append_conversation
from agents.runs.engine.lifecycle import start_run
from agents.runs.models import Run, Transcript
from agents.runs.state.moves import REPLAY
from agents.runs.state.tree import locked
from primer_site.core import access
from primer_site.core.errors import Conflict
from primer_site.core.ids import new_id
from primer_site.core.models import User


@dataclass(frozen=True)
class Trial:
    """What to replay on. Left out, these are the newest version, and that version's provider and model."""

    version: int | None = None
    provider: str = ""
    model: str = ""


@transaction.atomic
def replay_turn(original: Run, user: User, trial: Trial) -> Replay:
    """`original` is one that the user may see. The replay is theirs alone."""
    version = _version_for(agent_of_turn(original), user, trial)
    return _start(script_of(original), version, user, original=original)


@transaction.atomic
def run_checks(agent: Agent, user: User, trial: Trial) -> list[Replay]:
    """Every operator sees the results."""
    if not (checks := list(agent.checks.all())):
        raise Conflict(f"The agent {agent.id} has no checks. Save one from the page of a run.", "no_checks")
    version = _version_for(agent, user, trial)
    return [
        _start(
            Script(each.messages, each.system_suffix, each.recording, each.steers),
            version,
            user,
            of_check=each,
            expectations=each.expectations,
        )
        for each in checks
    ]


def _version_for(agent: Agent, user: User, trial: Trial) -> AgentVersion:
    access.require(user, access.USE, agent)
    version = agent.versions.filter(number=trial.version or agent.version).first()
    if version is None:
        raise ValidationError({"version": f"The versions of {agent.id} are 1 to {agent.version}."})
    provider_id, model = trial.provider or version.provider, trial.model or version.model
    if (provider := Provider.objects.filter(pk=provider_id).first()) is None:
        raise ValidationError({"provider": f"There is no provider {provider_id}."})
    if problem := validation.model_problem(provider, model) or validation.temperature_problem(
        provider, version.temperature
    ):
        raise ValidationError({"model": problem})
    if (provider_id, model) == (version.provider, version.model):
        return version
    # It belongs to no agent, so it is in no history and cannot be restored.
    settings = version.settings() | {"provider": provider_id, "model": model}
    return AgentVersion.objects.create(agent_name=agent.id, number=version.number, created_by=user.username, **settings)


def _start(script: Script, version: AgentVersion, user: User, **fields: Any) -> Replay:
    home = Transcript.objects.create(
        id=new_id(REPLAY, 20),
        kind=REPLAY,
        owner=user,
        shared="of_check" in fields,
        system_suffix=script.system_suffix,
        pinned_at=timezone.now(),
    )
    with locked(home.id) as tree:
        append_conversation(tree, [_past_message(message) for message in script.messages])
        agent = version.agent_name
        run = start_run(tree, REPLAY, tree.home, version=version, agent_name=agent, chain=[agent])
    return Replay.objects.create(transcript=home, run=run, recording=script.recording, steers=script.steers, **fields)


def _past_message(message: dict[str, Any]) -> PastMessage:
    calls = (
        PastCall(call["tool"], call.get("arguments", {}), call["result"], call.get("is_error", False))
        for call in message.get("calls", ())
    )
    return PastMessage(message["role"], message["content"], tuple(calls))
