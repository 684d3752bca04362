"""Putting a loaded skill's files in the conversation's workspace."""

from agents.runs.models import Run
from agents.skills import files
from agents.skills.models import SkillVersion
from agents.workspaces.conversations import own_workspace, owns_workspace
from agents.workspaces.models import Workspace
from agents.workspaces.paths import SKILLS_FOLDER
from agents.workspaces.writing import install_files


def workspace_for(run: Run, tool_ids: list[str]) -> Workspace | None:
    """A chat gets one only if its agent could use it."""
    if run.home.workspace_id:
        return Workspace.objects.filter(pk=run.home.workspace_id).first()
    can_use_one = any(tool.startswith("workspace__") for tool in tool_ids)
    return own_workspace(run.home_id) if can_use_one and owns_workspace(run.home) else None


def lost_paths(skill: SkillVersion) -> list[str]:
    """Those that only its earlier versions have."""
    ever = {path for paths in skill.with_earlier().values_list("paths", flat=True) for path in paths}
    return sorted(ever.difference(skill.paths))


def unpack(skill: SkillVersion, workspace: Workspace) -> str:
    """Gives the folder. Files that were changed there are put right, and those that the skill has lost are removed."""
    contents = {path: files.as_bytes(content) for path, content in skill.read_files().items()}
    contents[files.SKILL_FILE] = skill.skill_file(skill.name).encode()
    folder = f"{SKILLS_FOLDER}/{skill.name}"
    # It keeps them out of any commit that the agent makes.
    ignoring = {f"{SKILLS_FOLDER}/.gitignore": b"*\n"}
    wanted = {f"{folder}/{path}": data for path, data in contents.items()}
    install_files(workspace, ignoring | wanted, removing=[f"{folder}/{path}" for path in lost_paths(skill)])
    return folder
