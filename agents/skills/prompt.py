"""Which skills a run has, and what its system prompt says of them."""

from django.db.models import QuerySet

from agents.models import LOAD_SKILL, AgentVersion
from agents.runs.models import Run
from agents.runs.prompt.system import RunPart
from agents.skills.models import SkillVersion

INTRODUCTION = (
    "You have the skills below. When a task fits one, first read its instructions by calling "
    f"{LOAD_SKILL} with its name, and then follow them."
)


def skills_of(version: AgentVersion, run: Run) -> QuerySet[SkillVersion]:
    """As they were when the session, or else the turn, began. An agent's version that is newer moves that moment."""
    return SkillVersion.in_force(version.skills, max(run.home.pinned_at or run.created_at, version.created_at))


def _listing(version: AgentVersion, run: Run) -> str:
    if not version.skills:
        return ""
    described = skills_of(version, run).values_list("name", "description")
    return "\n".join([INTRODUCTION, *(f"- {name}: {' '.join(text.split())}" for name, text in described)])


SKILLS = RunPart(200, _listing)
