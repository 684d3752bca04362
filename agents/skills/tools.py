from typing import Annotated

from pydantic import Field

from agents.runs.calls.results import tokens_per_result
from agents.runs.limits import MAX_RESULT_FOR_MODEL
from agents.runs.models import Run
from agents.runs.prompt.excerpts import start_within
from agents.skills import files, limits, unpacking
from agents.skills.models import SkillVersion
from agents.skills.prompt import skills_of
from agents.validation import named
from agents.workspaces.paths import MOUNT, SKILLS_FOLDER
from primer_site.core.documents.reader import NotRead, read_document
from primer_site.core.errors import Refusal
from primer_site.core.text import estimate_tokens
from toolsets.contract import CallContext, Result, ToolError
from toolsets.functions import FunctionToolset

MAX_FILES_LISTED = 50
TOKENS_OF_NOTES = 60
LEAST_CHARACTERS = 400

toolset = FunctionToolset("system", trusted=True, acts=False, targets=(), stays_inside=True)


@toolset.tool(safe_to_repeat=True)
def load_skill(
    context: CallContext,
    skill: Annotated[str, Field(max_length=200, description="Its name, as your list of skills gives it.")],
    file: Annotated[
        str | None,
        Field(max_length=2 * limits.MAX_PATH_LENGTH, description="One of its files to read, such as references/a.md."),
    ] = None,
    offset: Annotated[int, Field(ge=0, description="Characters to skip, as the note on a cut result says.")] = 0,
) -> Result:
    """Read the instructions of one of your skills, or one of its files."""
    run = Run.objects.select_related("home", "version").get(id=context.run_id)
    if not (run.version and run.version.skills):
        raise ToolError("There are no skills here.")
    if (found := skills_of(run.version, run).filter(name=skill).first()) is None:
        raise ToolError(f"You have no skill {skill}. Yours are {named(run.version.skills)}.")
    path = (file or "").removeprefix(f"{MOUNT}/").removeprefix("./").removeprefix(f"{SKILLS_FOLDER}/{skill}/")
    if path not in ("", files.SKILL_FILE, *found.paths):
        raise ToolError(f"The skill {skill} has no file {file}. It has {named([files.SKILL_FILE, *found.paths])}.")
    if path in found.paths:
        text, ending = _text_of(found, path), ""
    else:
        # The files of an earlier version may still be in the workspace.
        touches_files = found.paths or (run.home.workspace_id and unpacking.lost_paths(found))
        where = _unpack(found, run, run.version.tools) if touches_files and not offset else ""
        text, ending = found.instructions + _file_list(found), f"\n\n[{where}]" if where else ""
    # Operators write skills, so an address in one is named, as it is in the agent's own prompt.
    return Result(_part_that_fits(text, offset, run, ending) + ending, is_trusted=True)


def _unpack(skill: SkillVersion, run: Run, tool_ids: list[str]) -> str:
    """What to tell the model of where the files are."""
    try:
        if (workspace := unpacking.workspace_for(run, tool_ids)) is None:
            return ""
        folder = unpacking.unpack(skill, workspace)
    except Refusal as refusal:
        return f"Its files could not be put in the workspace. {refusal.detail}"
    scripts = (
        "Run its scripts with workspace__exec." if "workspace__exec" in tool_ids else "You cannot run its scripts."
    )
    return f"Its files are in the workspace, under {folder}/. {scripts}"


def _file_list(skill: SkillVersion) -> str:
    if not skill.paths:
        return ""
    rest = len(skill.paths) - MAX_FILES_LISTED
    listed = ", ".join(skill.paths[:MAX_FILES_LISTED]) + (f" and {rest} more" if rest > 0 else "")
    return f"\n\n[To read one of this skill's files, give its path as `file`: {listed}]"


def _text_of(skill: SkillVersion, path: str) -> str:
    content = skill.read_files()[path]
    if isinstance(content, str):
        return content or "[The file is empty.]"
    try:
        return read_document(path, files.as_bytes(content)).text
    except NotRead as refusal:
        raise ToolError(refusal.detail) from None


def _part_that_fits(text: str, offset: int, run: Run, ending: str) -> str:
    """The loop would cut a longer result, and leave the model no way to read the rest."""
    if offset >= len(text):
        raise ToolError(f"That is past the end, which is at character {len(text):,}.")
    room = tokens_per_result(run) - TOKENS_OF_NOTES - estimate_tokens(ending)
    part = text[offset : offset + MAX_RESULT_FOR_MODEL - LEAST_CHARACTERS - len(ending)]
    part = start_within(part, room, min_length=LEAST_CHARACTERS)
    if (end := offset + len(part)) == len(text):
        return part
    return f"{part}\n\n[Cut at character {end:,} of {len(text):,}. For the rest, load it again with offset={end}.]"
