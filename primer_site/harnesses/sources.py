"""Getting a harness's YAML and skills out of a folder or a git repository. No link is followed."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from pathlib import Path, PurePosixPath

from django.core.exceptions import ValidationError

from agents.skills.files import is_hidden
from agents.skills.folders import is_skill_file
from primer_site.core.outbound.git import GIT_URL, GitError, fetched, files_in
from primer_site.core.text import storable
from primer_site.harnesses import limits, recipes
from primer_site.harnesses.kinds import KINDS
from primer_site.harnesses.problems import HarnessError, Problem, refuse_if_any

MANIFESTS = ("harness.yaml", "harness.yml")
YAML_SUFFIXES = (".yaml", ".yml")
SKILLS = "skills/"


def validate_path(path: str) -> None:
    if path.startswith("/") or ".." in PurePosixPath(path).parts or not path.isprintable():
        raise ValidationError("Give a folder inside the source, such as harnesses/support.")


@dataclass(frozen=True)
class Snapshot:
    # A URL, an absolute path, or a recipe.
    source: str
    files: dict[str, bytes]
    commit: str = ""


@dataclass(frozen=True)
class Entry:
    name: str
    mode: int
    size: int
    read: Callable[[], bytes]


def fetch(source: str, ref: str, path: str) -> Snapshot:
    if source.startswith(recipes.PREFIX):
        if not (recipe := recipes.RECIPES.get(source)):
            raise HarnessError(Problem(f"The recipes are {', '.join(recipes.RECIPES)}.", "source"))
        return Snapshot(source, _read(_entries(recipe.folder, recipe.folder)))
    if GIT_URL.match(source):
        return _from_git(source, ref, path)
    try:
        folder = Path(os.path.expanduser(source)).resolve()  # noqa: PTH111  (Path's own raises for an unknown user)
        is_bare_repository = (folder / "HEAD").is_file()
        if ref or is_bare_repository:
            return _from_git(str(folder), ref, path)
        if not (top := (folder / path).resolve()).is_relative_to(folder):
            raise HarnessError(Problem("This is a link that leads out of the source.", "path"))
        if not top.is_dir():
            raise HarnessError(Problem(f"There is no folder {top}.", "source"))
        return Snapshot(str(folder), _read(_entries(top, top)))
    except OSError as error:
        raise HarnessError(Problem(f"{error.filename} cannot be read: {error.strerror}.", "source")) from None


def _is_wanted(name: str) -> bool:
    """Also true of a misspelt folder, or a file such as policies.yaml, which would otherwise be left out unseen."""
    parts = PurePosixPath(name).parts
    return not is_hidden(name) and (name in MANIFESTS or bool(intended_folder(parts[0])))


def intended_folder(name: str) -> str:
    folders = {spelling: kind.folder for kind in KINDS for spelling in (kind.name, kind.folder)}
    stem = name.lower().removesuffix(".yaml").removesuffix(".yml")
    return next((folders[close] for close in get_close_matches(stem, folders, 1, 0.85)), "")


def _read(entries: Iterable[Entry]) -> dict[str, bytes]:
    wanted, of_skills, problems = [], [], []
    for entry in entries:
        if not stat.S_ISREG(entry.mode):
            problems.append(Problem("A harness holds only plain files and folders, and no links.", file=entry.name))
        elif is_skill_file(entry.name) or (entry.name.startswith(SKILLS) and entry.name.count("/") > 1):
            of_skills.append(entry)
        elif entry.name.lower().endswith(YAML_SUFFIXES):
            wanted.append(entry)
        if len(of_skills) > limits.MAX_SKILL_FILES:
            raise HarnessError(Problem(f"A harness's skills may have {limits.MAX_SKILL_FILES:,} files.", "source"))
        if len(wanted) > limits.MAX_FILES:
            raise HarnessError(Problem(f"A harness may have {limits.MAX_FILES} YAML files.", "source"))
    if sum(entry.size for entry in wanted) > limits.MAX_BYTES:
        problems.append(Problem(f"A harness may have {limits.MAX_BYTES // 2**20} MB of YAML.", "source"))
    if sum(entry.size for entry in of_skills) > limits.MAX_SKILL_BYTES:
        problems.append(Problem(f"A harness's skills may hold {limits.MAX_SKILL_BYTES // 2**20} MB.", "source"))
    refuse_if_any(problems)
    return {storable(entry.name): entry.read() for entry in (*wanted, *of_skills)}


def _entries(top: Path, folder: Path) -> Iterator[Entry]:
    for path in sorted(folder.iterdir()):
        if _is_wanted(name := path.relative_to(top).as_posix()):
            status = path.lstat()
            if stat.S_ISDIR(status.st_mode):
                yield from _entries(top, path)
            else:
                yield Entry(name, status.st_mode, status.st_size, path.read_bytes)


def _from_git(url: str, ref: str, path: str) -> Snapshot:
    try:
        with fetched(url, ref) as (git, commit):
            files = files_in(git, f"{commit}:{'/'.join(PurePosixPath(path).parts)}")
            entries = [
                Entry(name, mode, size, partial(git, "cat-file", "blob", blob))
                for name, mode, size, blob in files
                if _is_wanted(name)
            ]
            return Snapshot(url, _read(entries), commit)
    except GitError as error:
        raise HarnessError(Problem(str(error), error.field)) from None
