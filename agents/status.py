"""The status check: what has gone wrong around an agent since it was saved."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from agents import validation
from agents.models import Agent
from agents.pins.changes import changed_tools
from toolsets import catalog
from toolsets.catalog import toolset_problem
from toolsets.contract import SEPARATOR
from toolsets.gate import checks
from toolsets.guard.marks import Marks
from toolsets.web.models import SearchService
from toolsets.web.searching import NOT_SET_UP


@dataclass(frozen=True)
class Problem:
    code: str
    detail: str
    diff: str = ""


@dataclass(frozen=True)
class Exposure:
    """The agent's tools that bring untrusted text, and those through which it could then do something."""

    reads_untrusted: list[str]
    acting: dict[str, Marks]


@dataclass(frozen=True)
class Status:
    problems: tuple[Problem, ...]
    exposure: Exposure

    @property
    def ok(self) -> bool:
        return not self.problems


def status_of(agent: Agent) -> Status:
    marks = checks.marks_of(catalog.find_tools(agent.tools, agent.pins).values())
    acting = {tool_id: each for tool_id, each in marks.items() if each.acts and not each.stays_inside}
    return Status(
        tuple(_problems(agent)), Exposure([tool_id for tool_id in marks if not marks[tool_id].trusted], acting)
    )


def by_toolset(tool_ids: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for tool_id in tool_ids:
        groups[tool_id.partition(SEPARATOR)[0]].append(tool_id)
    return dict(groups)


def _problems(agent: Agent) -> Iterator[Problem]:
    if detail := validation.model_problem(agent.provider, agent.model):
        yield Problem("model_missing", detail)
    if detail := validation.temperature_problem(agent.provider, agent.temperature):
        yield Problem("temperature_out_of_range", detail)
    if detail := agent.provider.tool_count_problem(len(agent.callable_tools)):
        yield Problem("too_many_tools", detail)
    if detail := validation.fallbacks_problem(agent.fallbacks, len(agent.callable_tools)):
        yield Problem("fallback_unusable", f"A fallback cannot be used. {detail}")
    for toolset in by_toolset(agent.tools):
        if cause := toolset_problem(toolset):
            yield Problem("toolset_unreachable", f"The toolset {toolset} cannot be reached. {cause}")
    for tool_id in validation.unlisted_tools(agent.tools):
        yield Problem("tool_missing", f"No toolset lists {tool_id} any more. Untick it, or bring the tool back.")
    if "web__search" in agent.tools and not SearchService.objects.exists():
        yield Problem("search_not_set_up", NOT_SET_UP)
    for change in changed_tools(agent=agent.id):
        advice = "Each call asks an operator until the change is accepted."
        yield Problem(
            "tool_changed", f"The server has changed {change.tool} since it was ticked. {advice}", change.diff
        )
