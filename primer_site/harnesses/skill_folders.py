"""A harness's skills, each a folder with a SKILL.md under skills/."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from agents.skills import files, folders
from agents.skills.models import Skill
from primer_site.core.formats.yaml_files import Document, YamlError
from primer_site.harnesses.parameters import escape
from primer_site.harnesses.problems import File, Problem, refuse_if_any
from primer_site.harnesses.sources import SKILLS, YAML_SUFFIXES


def read_skills(contents: Mapping[str, bytes]) -> tuple[dict[str, File], dict[str, bytes]]:
    """Each skill as the file of one definition, and the YAML files that are no part of a skill."""
    skill_files = folders.skill_files_among(name for name in contents if name.startswith(SKILLS))
    skills, problems = {}, []
    for name in skill_files:
        if folders.folder_of(name) == SKILLS:
            problems.append(Problem(f"Give the skill a folder of its own, as in {SKILLS}NAME/SKILL.md.", file=name))
            continue
        try:
            skills[name] = File(name, _as_definition(folders.read_folder(contents, name)))
        except YamlError as error:
            problems.append(Problem(error.detail, file=name, line=error.line))
    taken = tuple(map(folders.folder_of, skill_files))
    rest = {name: data for name, data in contents.items() if not name.startswith(taken)}
    problems += dict.fromkeys(filter(None, map(_problem_of_stray, rest)))
    refuse_if_any(problems)
    return skills, {name: data for name, data in rest.items() if name.lower().endswith(YAML_SUFFIXES)}


def _as_definition(folder: folders.SkillFolder) -> Document:
    parts = folder.front_matter.parts
    return replace(
        folder.front_matter, value=folder.values, parts=parts | ({"id": parts["name"]} if "name" in parts else {})
    )


def _problem_of_stray(name: str) -> Problem | None:
    if folders.is_skill_file(name):
        return Problem(f"This file would not be read. Move its folder to {SKILLS}.", file=name)
    if name.startswith(SKILLS) and name.lower().endswith(".md") and PurePosixPath(name).stem.lower() != "readme":
        return Problem("This folder has no SKILL.md, so it would not be read.", file=f"{PurePosixPath(name).parent}/")
    return None


def write_skill(skill: Skill) -> dict[str, str | bytes]:
    """Each file by its path in a harness: as text, or as bytes if it is none."""
    texts: Any = escape([skill.description, skill.front_matter, skill.instructions])
    written: dict[str, str | bytes] = {files.SKILL_FILE: folders.write_skill_file(skill.id, *texts)}
    for path, content in skill.files.items():
        written[path] = escape(content) if isinstance(content, str) else files.as_bytes(content)
    return {f"{SKILLS}{skill.id}/{path}": content for path, content in written.items()}
