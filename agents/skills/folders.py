"""Reading and writing a skill's folder: SKILL.md, which is YAML front matter and then Markdown, and other files."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from posixpath import basename, dirname
from typing import Any

from agents.skills.files import SKILL_FILE, as_content
from primer_site.core.documents.plain_text import decode
from primer_site.core.formats.yaml_files import Document, YamlError, read_yaml, write_yaml
from primer_site.core.text import UNSTORABLE

OPENING = re.compile(r"\s*---[ \t]*\n")
CLOSING = re.compile(r"^---[ \t]*(\n|\Z)", re.MULTILINE)
# YAML refuses `description: Use when: …`, which many published skills have and other programs read.
# So it does `argument-hint: [file] [format]`. The text may go on over indented lines.
UNQUOTED_PROSE = re.compile(
    r"^(description|compatibility|argument-hint):(?: +| *\n +)([^\s\"'|>].*(?:\n +\S.*)*)", re.MULTILINE
)
HOW_TO_BEGIN = "Begin with a line of ---, then `name:` and `description:`, then another line of ---."


@dataclass(frozen=True)
class SkillFolder:
    # The fields that the API takes. `id` is "" if neither the front matter nor the folder gives a name.
    values: dict[str, Any]
    front_matter: Document


def is_skill_file(path: str) -> bool:
    return basename(path).lower() == SKILL_FILE.lower()


def skill_files_among(paths: Iterable[str]) -> list[str]:
    """One for each skill. A SKILL.md further down in a skill's folder is just one of its files."""
    found: list[str] = []
    for path in sorted(filter(is_skill_file, paths), key=lambda path: (path.count("/"), path)):
        if not any(path.startswith(folder_of(other)) for other in found):
            found.append(path)
    return found


def folder_of(skill_file: str) -> str:
    """With its slash, or "" at the top."""
    return skill_file[: -len(SKILL_FILE)]


def read_folder(contents: Mapping[str, bytes], skill_file: str) -> SkillFolder:
    """Raises YamlError, with a line of `skill_file`."""
    front_matter, instructions = _split(contents[skill_file])
    given = dict(front_matter.value)
    name, description = given.pop("name", None), given.pop("description", None)
    if not isinstance(description, str) or not description.strip():
        line = front_matter.line_of(["description"])
        raise YamlError(line, "Give a description, as text: what the skill does, and when to use it.")
    folder = folder_of(skill_file)
    files = {
        path.removeprefix(folder): as_content(data)
        for path, data in contents.items()
        if path.startswith(folder) and path != skill_file
    }
    values = {"description": description.strip(), "instructions": instructions, "front_matter": given, "files": files}
    return SkillFolder({"id": basename(dirname(skill_file)) if name is None else str(name), **values}, front_matter)


def _split(data: bytes) -> tuple[Document, str]:
    if not data:
        raise YamlError(1, f"The file is empty. {HOW_TO_BEGIN}")
    text = re.sub(r"\r\n?", "\n", decode(data)[0])
    if odd := UNSTORABLE.search(text):
        raise YamlError(text.count("\n", 0, odd.start()) + 1, "This is not text. Save it as UTF-8.")
    if not (opening := OPENING.match(text)):
        raise YamlError(1, f"There is no front matter. {HOW_TO_BEGIN}")
    if not (closing := CLOSING.search(text, opening.end())):
        raise YamlError(1, f"The front matter never ends. {HOW_TO_BEGIN}")
    # Blank lines stand for the opening, so that an error names the file's own line.
    front_matter = _read_front_matter("\n" * opening[0].count("\n") + text[opening.end() : closing.start()])
    if not isinstance(front_matter.value, dict):
        raise YamlError(front_matter.line, f"The front matter has no fields. {HOW_TO_BEGIN}")
    body = text[closing.end() :]
    first_line = body.rfind("\n", 0, len(body) - len(body.lstrip())) + 1
    return front_matter, body[first_line:].rstrip() + "\n" * body.endswith("\n")


def _read_front_matter(source: str) -> Document:
    try:
        read = read_yaml(source)
    except YamlError as error:
        try:
            return read_yaml(UNQUOTED_PROSE.sub(_quoted, source))
        except YamlError:
            raise error from None
    # A colon makes a mapping of a description that starts on a line of its own.
    is_misread = isinstance(read.value, dict) and isinstance(read.value.get("description"), dict)
    return read_yaml(UNQUOTED_PROSE.sub(_quoted, source)) if is_misread else read


def _quoted(field: re.Match[str]) -> str:
    """It takes as many lines as before, so that an error names the file's own line."""
    text = " ".join(line.strip() for line in field[2].split("\n"))
    return f"{field[1]}: {json.dumps(text, ensure_ascii=False)}" + "\n" * field[0].count("\n")


def write_skill_file(name: str, description: str, front_matter: Mapping[str, Any], instructions: str) -> str:
    return f"---\n{write_yaml({'name': name, 'description': description, **front_matter})}---\n\n{instructions}"
