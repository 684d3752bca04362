"""A skill from what someone uploads: SKILL.md alone, a zip, or the files of a folder."""

import io
import re
import stat
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress

from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from agents.skills import folders, limits
from agents.skills.files import SKILL_FILE, is_hidden, require_within_limits
from agents.skills.models import SETTINGS, Skill
from primer_site.core.errors import Conflict
from primer_site.core.formats.yaml_files import YamlError
from primer_site.core.models import User
from primer_site.core.text import storable

# Room for SKILL.md itself, in any script.
SKILL_FILE_BYTES = 4 * (limits.MAX_INSTRUCTIONS_LENGTH + limits.MAX_METADATA_LENGTH)
UNREADABLE_ZIP = (zipfile.BadZipFile, zlib.error, NotImplementedError, RuntimeError, EOFError, OSError, ValueError)


def store_upload(uploads: Mapping[str, UploadedFile], actor: User, may_replace: bool) -> tuple[Skill, bool]:
    """Takes each upload by its path. Gives the skill, and whether it is new. Raises ValidationError or Conflict."""
    contents = _contents(uploads)
    if len(found := folders.skill_files_among(contents)) != 1:
        many = f"This holds {len(found)} skills. Upload one at a time, or keep them in a harness."
        raise ValidationError(many if found else f"There is no {SKILL_FILE} in this.", "not_a_skill")
    try:
        values = folders.read_folder(contents, found[0]).values
    except YamlError as error:
        raise ValidationError(f"{SKILL_FILE}, line {error.line}: {error.detail}", "not_a_skill") from None
    if not values["id"]:
        raise ValidationError(f"{SKILL_FILE} has no name. Add a line such as `name: expense-reports`.", "not_a_skill")
    with transaction.atomic():
        stored = Skill.lock(storable(values["id"]))
        if stored and not may_replace:
            raise Conflict(f"The skill {stored.id} exists already. Choose to replace it, or change the name.", "exists")
        skill = stored or Skill(id=values["id"])
        for name in SETTINGS:
            setattr(skill, name, values[name])
        try:
            skill.commit(actor)
        except ValidationError as error:
            raise ValidationError(_in_the_files_words(error), "not_a_skill") from None
    return skill, stored is None


def _in_the_files_words(error: ValidationError) -> str:
    problems = error.message_dict.items() if hasattr(error, "error_dict") else [("files", error.messages)]
    labels = {"id": "The name: ", "description": "The description: ", "instructions": "The instructions: "}
    return " ".join(labels.get(name, "") + " ".join(messages) for name, messages in problems)


def _contents(uploads: Mapping[str, UploadedFile]) -> dict[str, bytes]:
    kept = {path: upload for path, upload in uploads.items() if not is_hidden(path)}
    _require_room([upload.size or 0 for upload in kept.values()])
    contents = {path: upload.read() for path, upload in kept.items()}
    if len(contents) != 1:
        return contents
    ((path, data),) = contents.items()
    if data.startswith(b"PK"):
        return _unzipped(data)
    # A browser may have saved it as "SKILL (1).md".
    return contents if "/" in path else {SKILL_FILE: data}


def _require_room(sizes: list[int]) -> None:
    """Before anything is read. The model then checks the exact limits."""
    require_within_limits(len(sizes) - 1, sum(sizes) - SKILL_FILE_BYTES)


def _unzipped(data: bytes) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if len(archive.infolist()) > limits.MAX_ZIP_ENTRIES:
                raise ValidationError(f"A zip may have {limits.MAX_ZIP_ENTRIES:,} entries.", "max_length")
            entries = {_path_of(entry): entry for entry in archive.infolist()}
            entries = {path: entry for path, entry in entries.items() if not (path.endswith("/") or is_hidden(path))}
            _require_room([entry.file_size for entry in entries.values()])
            return {path: _read_entry(archive, path, entry) for path, entry in entries.items()}
    except UNREADABLE_ZIP:
        raise ValidationError("The zip cannot be read. It may be damaged or have a password.", "not_a_skill") from None


def _path_of(entry: zipfile.ZipInfo) -> str:
    # macOS writes UTF-8 without saying so, and Windows PowerShell writes backslashes.
    name = entry.filename
    if not entry.flag_bits & 0x800:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    # Other agents keep skills in a folder such as .claude/skills, which would count as hidden.
    return re.sub(r"^\.\w+/(?=skills/)", "", name.replace("\\", "/").removeprefix("./"))


def _read_entry(archive: zipfile.ZipFile, path: str, entry: zipfile.ZipInfo) -> bytes:
    if stat.S_ISLNK(entry.external_attr >> 16):
        raise ValidationError(f"{path[:100]} is a link, and a skill holds only plain files.", "bad_path")
    if path.startswith("/") or ".." in path.split("/"):
        raise ValidationError(f"{path[:100]} leads out of the zip's folder.", "bad_path")
    # Only deflate is unpacked a bounded piece at a time.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValidationError("Make the zip with the usual compression, deflate.", "not_a_skill")
    with archive.open(entry) as file:
        return file.read(entry.file_size)
