from typing import Any

from django import template

from agents.models import Agent
from agents.replays.verdicts import PASSED, latest_replay, verdict_of

register = template.Library()


@register.inclusion_tag("replays/version_checks.html", takes_context=True)
def version_checks(context: template.Context, agent: Agent, number: int) -> dict[str, Any]:
    checks = agent.checks.only("agent", "test_changed_at")
    replays = [replay for check in checks if (replay := latest_replay(check, number))]
    passed = sum(verdict_of(replay).status == PASSED for replay in replays)
    counts = {"checks": len(checks), "tried": len(replays), "passed": passed}
    return counts | {"agent": agent, "number": number, "csrf_token": context.get("csrf_token")}
